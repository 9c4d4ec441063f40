"""An LSPE model: what `train lspe` writes, and `lspe` and `rollout` read."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from quadgame.errors import InputError
from quadgame.games.api import Array
from quadgame.games.quad.game import paper_start
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.model_file import Model, load_model
from quadgame.planners.quad.features import FEATURE_SETS, Features, find_features
from quadgame.planners.quad.objective import find_objective
from quadgame.planners.quad.plant_fit import NOMINAL_RESPONSE, plant_constants
from quadgame.planners.quad.policy import GreedyPolicy, expanded_size

KIND = "lspe"
SHIPPED = ("lspe-quad", "lspe-quad-chase", "lspe-quad-chase-red")
MAX_BASE_FEATURES = 80  # q = 3321
_NOT_PLAYED_BY = ("flight", "game_s")


@dataclass(frozen=True)
class ValueModel:
    rules: QuadRules  # `abstract` says which game it was trained in, and so which one it plans for
    feature_set: str
    weights: Array
    discount: float
    response: Array = field(default_factory=NOMINAL_RESPONSE.copy)  # the plant that it was trained on

    @classmethod
    def blank(cls, rules: QuadRules, feature_set: str) -> "ValueModel":
        """All weights zero: it plays as `greedy` does."""
        return cls(rules, feature_set, np.zeros(_size(find_features(feature_set, rules), rules)), 0.0)

    @classmethod
    def load(cls, name: str | None, feature_set: str | None, rules: QuadRules) -> "ValueModel":
        """With no name, the shipped model that fits `rules` best. Warns if it was trained for others."""
        shipped = [each + "-abstract" * rules.abstract for each in SHIPPED]
        models = {each: load_model(each, KIND) for each in (shipped if name is None else [name])}
        for model in models.values():
            model.rules.setdefault("abstract", True)  # 0.1.0 trained in no other game
        name = min(models, key=lambda each: len(models[each].differences(rules, _NOT_PLAYED_BY)))
        model = models[name]
        if rules.costs.function and not model.rules.get("costs", {}).get("function"):
            raise InputError(
                f"lspe and rollout cannot play for the cost {rules.costs.function} with the model {name}, "
                "which has learned the built-in one; make a model with `quadgame train lspe`, or use mppi"
            )
        try:
            trained_with, discount = str(model.details["features"]), float(model.details["discount"])
            weights = model.arrays["weights"].astype(float).ravel()
            response = model.arrays["response"].astype(float).reshape(NOMINAL_RESPONSE.shape)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"the model {name} is incomplete ({error}); train it again") from None
        if feature_set is None and trained_with not in FEATURE_SETS:  # a model file must never run code
            raise InputError(
                f"the model {name} was trained with the features {trained_with}, and a model cannot load "
                "code; name them in the planner's option `features`"
            )
        feature_set = feature_set or trained_with
        if len(weights) != (size := _size(find_features(feature_set, rules), rules)):
            raise InputError(
                f"the model {name} has {len(weights)} weights, but the features {feature_set} need {size}; "
                f"use those that it was trained with ({trained_with}), or train it again"
            )
        model.warn_of_differences(name, rules, _NOT_PLAYED_BY)
        trained_in = rules.model_copy(update={"abstract": bool(model.rules["abstract"])})
        return cls(trained_in, feature_set, weights, discount, response)

    def save(self, path: Path, force: bool = False) -> None:
        arrays = {"weights": self.weights, "response": self.response}
        details = {"features": self.feature_set, "discount": self.discount}
        Model(KIND, self.rules.model_dump(mode="json"), arrays, details).save(path, force)

    def changed(self, **changes: Any) -> "ValueModel":
        return dataclasses.replace(self, **changes)

    def policy(self, earlier: GreedyPolicy | None = None, folder: Path = Path()) -> GreedyPolicy:
        """It takes the user's code from an `earlier` policy, or imports it. `folder` holds the cost's."""
        features = earlier.features if earlier else find_features(self.feature_set, self.rules)
        objective = earlier.objective if earlier else find_objective(self.rules, folder)
        constants = plant_constants(self.rules, self.response)
        return GreedyPolicy(self.rules, features, objective, self.weights, self.discount, constants)


def _size(features: Features, rules: QuadRules) -> int:
    if (count := features(paper_start(rules)[None]).shape[1]) > MAX_BASE_FEATURES:
        raise InputError(f"{count} base features are too many; the limit is {MAX_BASE_FEATURES}")
    return expanded_size(count)
