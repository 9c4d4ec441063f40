"""What a calibration found, as YAML to paste."""

import json
import textwrap
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Findings:
    settings: dict[str, Any] = field(default_factory=dict)  # nested, as in a configuration
    quality: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _remarks: dict[str, str] = field(default_factory=dict)  # by dotted key

    def set(self, key: str, value: object, remark: str = "") -> None:
        *parents, last = key.split(".")
        entry = self.settings
        for parent in parents:
            entry = entry.setdefault(parent, {})
        entry[last], self._remarks[key] = value, remark

    def note(self, text: str, **quality: float) -> None:
        """`quality` gives the text's figures to programs."""
        self.notes.append(text)
        self.quality |= {name: float(f"{figure:.4g}") for name, figure in quality.items()}

    def as_yaml(self) -> str:
        notes = [
            textwrap.fill(note, 100, initial_indent="# ", subsequent_indent="#   ") for note in self.notes
        ]
        return "\n".join(notes + self._lines(self.settings, ()))

    def _lines(self, entry: dict[str, Any], path: tuple[str, ...]) -> list[str]:
        lines = []
        for key, value in entry.items():
            line = "  " * len(path) + f"{key}:"
            if isinstance(value, dict):
                lines += [line, *self._lines(value, (*path, key))]
            else:
                line, remark = f"{line} {json.dumps(value)}", self._remarks[".".join((*path, key))]
                lines.append(f"{line:<34}  # {remark}" if remark else line)
        return lines


def rounded(value: Any, digits: int) -> float:
    """A plain float, and never -0.0."""
    return round(float(value), digits) + 0.0
