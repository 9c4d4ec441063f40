"""The base of everything that users write in YAML."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, model_validator

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class UnknownKey(NamedTuple):
    """Stands in for an unknown key's value, so that pydantic's error carries the keys that were meant."""

    known: list[str]


class Settings(BaseModel):
    """Immutable values; unknown keys, NaN and infinity are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _mark_unknown_keys(cls, values: object) -> object:
        if not isinstance(values, dict) or cls.model_config["extra"] != "forbid":
            return values
        known = [field.alias or name for name, field in cls.model_fields.items()]
        return {key: value if key in known else UnknownKey(known) for key, value in values.items()}


def by_dotted_key(values: Mapping[str, Any], prefix: str = "", whole: str = "") -> Iterator[tuple[str, Any]]:
    """Flattens nested settings. The key `whole` is not split up."""
    for name, value in values.items():
        key = f"{prefix}{name}"
        if isinstance(value, dict) and key != whole:
            yield from by_dotted_key(value, f"{key}.", whole)
        else:
            yield key, value
