"""Models on disk: an .npz of plain arrays and a JSON header. Opening one runs no code."""

import contextlib
import io
import json
import warnings
import zipfile
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadgame.errors import InputError
from quadgame.files import write_atomically
from quadgame.games.api import Rules
from quadgame.planners.resources import read_model
from quadgame.settings import by_dotted_key

FORMAT_VERSION = 1
MAX_BYTES = 256 * 2**20  # unpacked
_HEADER = "header"
_DAMAGE = (ValueError, TypeError, KeyError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Model:
    kind: str  # what `quadgame train` calls it
    rules: dict[str, Any]  # that it was trained for, as `model_dump(mode="json")` gives them
    arrays: Mapping[str, NDArray[Any]]
    details: dict[str, Any] = field(default_factory=dict)  # the kind's own, as plain JSON values

    def save(self, path: Path, force: bool = False) -> None:
        header = {"version": FORMAT_VERSION, "kind": self.kind, "rules": self.rules, "details": self.details}
        arrays: dict[str, Any] = {
            **self.arrays,
            _HEADER: np.frombuffer(json.dumps(header).encode(), np.uint8),
        }
        content = io.BytesIO()
        np.savez_compressed(content, **arrays)
        write_atomically(path, content.getvalue(), force)

    def differences(self, rules: Rules, ignore: Collection[str] = ()) -> list[str]:
        """How `rules` differ from those of the training, apart from the top-level keys in `ignore`."""
        trained = dict(by_dotted_key(self.rules))
        with contextlib.suppress(ValueError):  # keys that are newer than the model get their defaults
            trained = dict(by_dotted_key(type(rules).model_validate(self.rules).model_dump(mode="json")))
        return [
            f"{key} is {value}, not {trained.get(key)}"
            for key, value in by_dotted_key(rules.model_dump(mode="json", exclude=set(ignore)))
            if value != trained.get(key)
        ]

    def warn_of_differences(self, name: str, rules: Rules, ignore: Collection[str] = ()) -> None:
        if differences := self.differences(rules, ignore):
            warnings.warn(
                f"the model {name} was trained for other rules ({'; '.join(differences)}), so it may play "
                f"badly; make one for these with `quadgame train {self.kind}`",
                stacklevel=2,
            )


def load_model(name: str, kind: str) -> Model:
    """A shipped model or a file. Call it in a planner's constructor."""
    try:
        with zipfile.ZipFile(io.BytesIO(read_model(name))) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(
                    f"the model {name} unpacks to over {MAX_BYTES >> 20} MiB, which is the limit"
                )
            arrays = {
                member.removesuffix(".npy"): np.lib.format.read_array(
                    archive.open(member), allow_pickle=False
                )
                for member in archive.namelist()
            }
        header = json.loads(arrays.pop(_HEADER).tobytes())
        if header["version"] != FORMAT_VERSION:
            raise InputError(
                f"the model {name} has format {header['version']}, and this quadgame reads {FORMAT_VERSION}; "
                "use the version that wrote it, or train it again"
            )
        model = Model(header["kind"], dict(header["rules"]), arrays, dict(header["details"]))
        finite = all(np.isfinite(array).all() for array in arrays.values())
    except _DAMAGE as error:
        raise InputError(
            f"{name} is damaged or no quadgame model ({error}); `quadgame train {kind}` makes one"
        ) from None
    if model.kind != kind:
        raise InputError(
            f"{name} is a model of the kind '{model.kind}'; this planner needs `quadgame train {kind}`"
        )
    if not finite:
        raise InputError(f"the model {name} holds NaN or infinity; train it again")
    return model
