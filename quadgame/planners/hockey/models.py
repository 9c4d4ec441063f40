"""Air hockey's model files: named networks, and the shape that tells how to use them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, TypeAdapter, model_validator

from quadgame.errors import InputError
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.hockey.network import Network, parameter_count
from quadgame.planners.hockey.ranges import Range, misfits
from quadgame.planners.model_file import Model, load_model
from quadgame.planners.resources import default_model
from quadgame.settings import Settings

MAX_FRAMES = 2000

_LEARNED_RULES = {
    *("length", "width", "goal_width", "puck_radius", "mallet_radius", "reach_x", "reach_y"),
    *("speed", "acceleration", "lag_s", "frame_rate_hz"),
    *("wall_restitution", "wall_tangential", "mallet_restitution", "drag"),
}
_RANGE: TypeAdapter[Range | None] = TypeAdapter(Range | None)

Frames = Annotated[int, Field(ge=1, le=MAX_FRAMES)]


class Shape(Settings):
    """A `window` network reads past frames, as in the post. The other designs read the tracker's state."""

    design: Literal["window", "step", "senses"]
    window: Frames = 1
    horizon: Frames = 1
    reduction: Frames = 1  # every n-th frame of the horizon is predicted
    planned: Annotated[int, Field(ge=0)] = 0  # orders to come that it is told, spread over the horizon

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.horizon % self.reduction:
            raise ValueError(f"a reduction of {self.reduction} does not divide a horizon of {self.horizon}")
        if self.planned > self.horizon:
            raise ValueError(f"a horizon of {self.horizon} frames has no room for {self.planned} orders")
        return self


class Learned(NamedTuple):
    name: str
    model: Model
    shape: Shape

    def network(self, part: str, inputs: int, outputs: int) -> Network:
        """Checked, because kernels trust the sizes."""
        sizes, parameters = (
            self.model.arrays.get(f"{part}.{array}", np.empty(0)) for array in Network._fields
        )
        listed = sizes.tolist() if sizes.ndim == 1 and sizes.dtype == np.int64 else []
        fits = len(listed) > 1 and min(listed) > 0 and (listed[0], listed[-1]) == (inputs, outputs)
        if not (fits and parameters.dtype == np.float32 and parameters.shape == (parameter_count(listed),)):
            raise _unusable(self.name, self.model.kind, f"its network '{part}' is missing or misshapen")
        return Network(sizes.copy(), parameters.copy())


def _unusable(name: str, kind: str, reason: str) -> InputError:
    return InputError(f"the model {name} is damaged ({reason}); `quadgame train {kind}` makes a new one")


def load_learned(name: str | None, kind: str, rules: HockeyRules) -> Learned:
    """Without a name, the shipped model. Refuses rules outside the range that it was trained for."""
    name = name or default_model(f"{kind}-hockey")
    model = load_model(name, kind)
    try:
        shape = Shape.model_validate(model.details.get("shape"))
        trained = _RANGE.validate_python(model.details.get("range"))
    except ValueError:
        raise _unusable(name, kind, "its shape or its range is not valid") from None
    if trained is None:  # 0.1.0 stored none
        model.warn_of_differences(name, rules, HockeyRules.model_fields.keys() - _LEARNED_RULES)
    elif outside := misfits(trained, rules):
        command = f"quadgame train {kind} CONFIG --out {kind}.npz"
        if kind == "selfplay":
            command = f"quadgame train bc CONFIG --out bc.npz && {command} --clone bc.npz"
        raise InputError(
            f"the model {name} was not trained for this table ({'; '.join(outside)}); train one with "
            f"`{command}`, and give the planner the option `model: {kind}.npz`"
        )
    return Learned(name, model, shape)


def model_of(
    kind: str, rules: HockeyRules, trained: Range, shape: Shape, networks: Mapping[str, Network]
) -> Model:
    arrays: dict[str, Any] = {
        f"{part}.{name}": array
        for part, network in networks.items()
        for name, array in network._asdict().items()
    }
    return Model(
        kind, rules.model_dump(mode="json"), arrays, {"shape": shape.model_dump(), "range": dict(trained)}
    )
