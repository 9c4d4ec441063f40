"""Reads an autopilot's parameters and says which to change. It never writes one."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

_AT_ONCE = 8  # requests; ArduPilot queues 20
_TRIES = 6  # ArduPilot does not answer for a name that it lacks, so only silence shows that
_ROUNDING = 1e-4  # values travel as float32


@dataclass(frozen=True)
class Requirement:
    name: str
    remedy: Callable[[float], float | None]  # from its value: the value to set, or None if it is safe
    why: str
    optional: bool = False  # some builds and versions lack it
    renamed: str = ""  # its name in newer versions
    unless: tuple[str, float] | None = None  # it has no effect while this parameter has this value

    def names(self) -> list[str]:
        return [name for name in (self.name, self.renamed, self.unless and self.unless[0]) if name]


def one_of(name: str, safe: Sequence[int], why: str, **options: Any) -> Requirement:
    """The first safe value is the one to advise."""
    return Requirement(name, lambda value: None if value in safe else safe[0], why, **options)


def between(name: str, least: float, most: float, advised: float, why: str, **options: Any) -> Requirement:
    least, most = least - _ROUNDING, most + _ROUNDING
    return Requirement(name, lambda value: None if least <= value <= most else advised, why, **options)


def has_bits(name: str, bits: int, why: str) -> Requirement:
    return Requirement(name, lambda value: int(value) | bits if ~int(value) & bits else None, why)


def lacks_bits(name: str, bits: int, why: str) -> Requirement:
    return Requirement(name, lambda value: int(value) & ~bits if int(value) & bits else None, why)


class Parameters:
    """Asks for each parameter until it is known, and then for all in turn, since a user may change them."""

    def __init__(self, requirements: Sequence[Requirement]) -> None:
        self._requirements = requirements
        self._names = list(dict.fromkeys(name for each in requirements for name in each.names()))
        self._values: dict[str, float] = {}
        self._asked: Counter[str] = Counter()
        self._turn = 0

    @property
    def complete(self) -> bool:
        return bool(self._values) and all(
            name in self._values or self._asked[name] > _TRIES for name in self._names
        )

    def to_ask(self) -> list[str]:
        """Call a few times a second, and only while the link works both ways."""
        unknown = [name for name in self._names if name not in self._values and self._asked[name] <= _TRIES]
        names = sorted(unknown, key=self._asked.__getitem__)[:_AT_ONCE]
        self._asked.update(names)
        self._turn += 1
        return names or [self._names[self._turn % len(self._names)]]

    def note(self, name: str, value: float) -> None:
        if name in self._names and math.isfinite(value):
            self._values[name] = value

    def objection(self) -> str:
        """Every change that is needed, grouped by its reason. Empty if all is safe."""
        changes: dict[str, list[str]] = {}
        for each in self._requirements:
            name = each.renamed if each.renamed in self._values else each.name
            if each.unless and self._values.get(each.unless[0]) == each.unless[1]:
                continue
            if name not in self._values:
                if not each.optional:
                    return f"it has no parameter {name}; it needs ArduCopter 4.3 or PX4 1.14, or later"
            elif (advised := each.remedy(self._values[name])) is not None:
                changes.setdefault(each.why, []).append(f"{name} to {advised:g} (now {self._values[name]:g})")
        return "; ".join(f"set {', '.join(names)}, {why}" for why, names in changes.items())
