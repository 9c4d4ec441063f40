"""YAML with the line of every key, for messages that point at the mistake."""

import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError
from ruamel.yaml import YAML, MappingNode, Node, SequenceNode
from ruamel.yaml.error import YAMLError

from quadgame.errors import InputError, suggest
from quadgame.settings import UnknownKey

MAX_BYTES = 128 * 1024
MAX_VALUES = 20_000  # with aliases expanded
MAX_DEPTH = 32

# Spaces that text copied from a web page or a PDF brings along. To YAML they are letters.
_ODD_SPACE = re.compile("[\u00a0\u00ad\u2000-\u200f\u202f\u205f\u2060\u3000]")
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|(?:^| )#.*""")
_HINTS_SHOWN = 10
_ADVICE = "Check the indentation (spaces, no tabs), brackets and quotes there, and save the file as UTF-8"

KeyPath = tuple[str, ...]


class Problem(NamedTuple):
    key: KeyPath
    text: str


class Document:
    def __init__(self, content: bytes, source: str) -> None:
        self.source = source
        self.problems: list[Problem] = []
        self._places: dict[KeyPath, str] = {(): source}
        self._values_seen = 0
        self._odd_spaces: list[str] = []  # the likely cause, if there is any problem
        self.data = self._parse(content, (), source, numbered=True)

    def assign(self, key: KeyPath, value: Any, place: str) -> None:
        """Change one value, as the command line asks."""
        self.data = _with_value(self.data, key, value)
        self._places = {path: at for path, at in self._places.items() if path[: len(key)] != key}
        for depth in range(1, len(key) + 1):
            self._places.setdefault(key[:depth], place)

    def assign_text(self, assignment: str) -> None:
        """Applies `dotted.key=value`, where the value is YAML."""
        dotted, equals, text = assignment.partition("=")
        key, place = tuple(dotted.strip().split(".")), f"--set {assignment}"
        if not equals or not all(key):
            raise InputError(f"{place}: write it as dotted.key=value, such as deadline_ms=50")
        self.assign(key, self._parse(text, key, place, numbered=False), place)

    def raise_problems(self) -> None:
        """Raises InputError with one line for each key that has a problem, if any has."""
        texts = {problem.key: problem.text for problem in reversed(self.problems)}
        lines = [
            ": ".join(filter(None, (self._place(key), ".".join(key), text))) for key, text in texts.items()
        ]
        if lines:
            lines.sort(key=lambda line: (line.find(": "), line))
            raise InputError("\n".join([*self._odd_spaces, *lines]))

    def _place(self, key: KeyPath) -> str:
        return self._places.get(key) or self._place(key[:-1])

    def _parse(self, content: bytes | str, key: KeyPath, place: str, numbered: bool) -> Any:
        if len(content) > MAX_BYTES:
            raise InputError(f"{place}: over {MAX_BYTES // 1024} KiB, too large for a configuration")
        self._odd_spaces += (odd_spaces := _odd_spaces(content, place, numbered)[:_HINTS_SHOWN])
        yaml = YAML(typ="safe", pure=True)
        yaml.allow_duplicate_keys = True  # _survey reports them, along with every other problem
        yaml.max_depth = MAX_DEPTH
        try:
            if root := yaml.compose(content):
                self._survey(root, key, place, numbered)
            data = yaml.load(content)
        except (YAMLError, ValueError, TypeError) as error:
            mark = getattr(error, "problem_mark", None)
            where = f"{place}:{mark.line + 1}" if mark and numbered else place
            reason = " ".join(str(getattr(error, "problem", None) or error).split())
            advice = "Mend the above first" if odd_spaces else _ADVICE
            raise InputError(
                "\n".join([*odd_spaces, f"{where}: not valid YAML: {reason}. {advice}"])
            ) from None
        if odd_spaces and not key and not isinstance(data, dict):
            raise InputError("\n".join(odd_spaces))
        self.problems += _not_finite(data, key)
        return data

    def _survey(self, node: Node, key: KeyPath, place: str, numbered: bool) -> None:
        self._values_seen += 1
        if self._values_seen > MAX_VALUES or len(key) > MAX_DEPTH:
            raise InputError(
                f"{place}: over {MAX_VALUES} values or {MAX_DEPTH} levels once aliases are expanded; "
                "simplify it"
            )
        children = []
        if isinstance(node, MappingNode):
            children = [(str(name.value), name, value) for name, value in node.value]
        elif isinstance(node, SequenceNode):
            children = [(str(index), value, value) for index, value in enumerate(node.value)]
        first_lines: dict[str, int] = {}
        for name, marked, value in children:
            path, line = (*key, name), marked.start_mark.line + 1
            if name in first_lines:
                self.problems.append(Problem(path, f"repeats line {first_lines[name]}; keep one of the two"))
            first_lines.setdefault(name, line)
            self._places[path] = f"{place}:{line}" if numbered else place
            if marked is not value:
                self._survey(marked, path, place, numbered)
            self._survey(value, path, place, numbered)


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            return Document(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def problems_in(error: ValidationError, under: KeyPath = ()) -> Iterator[Problem]:
    for detail in error.errors():
        key, given = (*under, *map(str, detail["loc"])), detail["input"]
        if isinstance(given, UnknownKey):
            yield Problem(key, f"unknown key; {suggest(key[-1], given.known)}")
        elif detail["type"] == "missing":
            yield Problem(key, "is missing; add it")
        elif detail["type"] == "value_error":
            yield Problem(key, detail["msg"].removeprefix("Value error, "))
        elif detail["type"] in ("model_type", "dict_type"):
            yield Problem(key, f"should hold keys and values, not {given!r:.60}")
        else:
            yield Problem(key, f"{detail['msg'].removeprefix('Input ')}, not {given!r:.60}")


def _odd_spaces(content: bytes | str, place: str, numbered: bool) -> list[str]:
    """Returns a message for each line that has an unusual space outside its quotes and comment."""
    text = content.decode(errors="replace") if isinstance(content, bytes) else content
    return [
        f"{f'{place}:{number}' if numbered else place}: holds a {unicodedata.name(odd[0]).lower()} "
        f"(U+{ord(odd[0]):04X}), which YAML takes for a letter; retype this line with plain spaces"
        for number, line in enumerate(text.split("\n"), 1)
        if (odd := _ODD_SPACE.search(_QUOTED_OR_COMMENT.sub("", line)))
    ]


def _not_finite(value: Any, key: KeyPath) -> Iterator[Problem]:
    if isinstance(value, float) and not math.isfinite(value):
        yield Problem(key, f"should be a finite number, not {value}")
    elif isinstance(value, dict | list):
        for name, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _not_finite(child, (*key, str(name)))


def _with_value(data: Any, key: KeyPath, value: Any) -> Any:
    """Returns a copy with one value set. A YAML alias may share a mapping, so nothing changes in place."""
    if not key:
        return value
    if isinstance(data, list) and key[0].isdecimal() and (index := int(key[0])) < len(data):
        return [*data[:index], _with_value(data[index], key[1:], value), *data[index + 1 :]]
    mapping = data if isinstance(data, dict) else {}
    return {**mapping, key[0]: _with_value(mapping.get(key[0]), key[1:], value)}
