"""The label that says which trial a log holds. A series reads its progress from these labels."""

import re
from typing import NamedTuple, Self


class TrialLabel(NamedTuple):
    plan: str
    number: int
    start: int  # trials that share it share their seeds
    seconds: float

    def __str__(self) -> str:
        return f"{self.plan}: trial {self.number}, start {self.start}, {self.seconds:.3f} s"

    @classmethod
    def parse(cls, label: str) -> Self | None:
        found = re.fullmatch(r"(.*): trial (\d{1,3}), start (\d{1,3}), (\d+\.\d+) s", label, re.DOTALL)
        return cls(found[1], int(found[2]), int(found[3]), float(found[4])) if found else None
