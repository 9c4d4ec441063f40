"""Numbers the setups of some games and the versions of their planners, so that none are pooled."""

import dataclasses
import json
import re
from dataclasses import dataclass
from typing import Any

from quadgame.games.api import SIDES
from quadgame.lab.compare.conditions import Files, Setup, differing_keys
from quadgame.lab.compare.games import Played
from quadgame.lab.results import ResultTable


@dataclass(frozen=True)
class Groups:
    games: list[Played]  # each with its setup's number, and with a number on a planner that has versions
    setups: list[Setup]  # only the keys that differ
    versions: dict[str, Files]  # by numbered name; only the files that not all versions share

    def tables(self) -> list[ResultTable]:
        tables = []
        if len(self.setups) > 1:
            header = ["differs", *(f"setup {number}" for number, _ in enumerate(self.setups, 1))]
            rows = [[key, *(_text(setup[key]) for setup in self.setups)] for key in self.setups[0]]
            tables.append(ResultTable("Kept apart: these games were not played alike", header, rows))
        if self.versions:
            rows = [
                [name, ", ".join(f"{file} {digest}" for file, digest in files.items()) or "-"]
                for name, files in self.versions.items()
            ]
            header = ["planner", "files that differ, each with the start of its SHA-256"]
            tables.append(ResultTable("Kept apart: these planners' code or models differ", header, rows))
        return tables

    def as_data(self) -> dict[str, Any]:
        return {
            "setups": [{"setup": number} | setup for number, setup in enumerate(self.setups, 1)],
            "versions": self.versions,
        }


def group(games: list[Played]) -> Groups:
    setups: list[Setup] = []
    versions: dict[str, dict[frozenset[str], Files]] = {}
    for game in games:
        if game.setup not in setups:
            setups.append(game.setup)
        for side in SIDES:
            versions.setdefault(game.planners[side], {}).setdefault(game.version(side), game.files[side])

    names: dict[tuple[str, frozenset[str]], str] = {}
    differing_files = {}
    for planner, variants in versions.items():
        if len(variants) > 1:
            shared = frozenset.intersection(*variants)
            for number, (version, files) in enumerate(variants.items(), 1):
                names[planner, version] = name = f"{planner} #{number}"
                differing_files[name] = {
                    file: digest for file, digest in files.items() if digest not in shared
                }

    numbered = [
        dataclasses.replace(
            game,
            setup_number=setups.index(game.setup) + 1 if len(setups) > 1 else None,
            planners={
                side: names.get((name, game.version(side)), name) for side, name in game.planners.items()
            },
        )
        for game in games
    ]
    keys = differing_keys(setups)
    return Groups(numbered, [{key: setup.get(key) for key in keys} for setup in setups], differing_files)


def without_version(name: str) -> str:
    return re.sub(r" #\d+$", "", name)


def _text(value: object) -> str:
    return "-" if value is None else value if isinstance(value, str) else json.dumps(value)
