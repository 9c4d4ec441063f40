"""What must be equal for two games to count as the same experiment: their setup, and the planners' files."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from quadgame.config.schema import Config
from quadgame.daemon.log_format import LogReader
from quadgame.games.api import SIDES
from quadgame.lab.trials_label import TrialLabel
from quadgame.plugins import find_game
from quadgame.settings import by_dotted_key

Setup = dict[str, Any]  # by the configuration's dotted key
Files = dict[str, str]  # a planner's code and models: a digest for each name

VERSION = "quadgame's version"  # which stands for the code of the built-in planners
COST_CODE = "the cost function's code"

_DIGEST_LENGTH = 12


def setup_of(config: Config, version: str) -> Setup:
    """The settings that define an experiment. Seeds, addresses and drawn starts may vary within one."""
    data = config.as_data()
    start_key = game.part("trials").START_KEY if (game := find_game(config.game)).trials else ""
    setup = dict(by_dotted_key({key: data[key] for key in ("mock", "deadline_ms", "rules")}, whole=start_key))
    if start_key and TrialLabel.parse(config.label):
        setup[start_key] = "drawn by a plan"
    for side in SIDES:
        robot = config.robots.get(side)
        setup[f"players.{side}.robot.driver"] = robot and robot.driver
    if config.mock:
        emulator = config.world_settings.model_dump(mode="json", by_alias=True, exclude={"seed"})
        setup |= by_dotted_key(emulator, "emulator.")
    return setup | {VERSION: version}


def logged_version(reader: LogReader) -> str:
    build = (reader.header or {}).get("build")
    return str(build.get("quadgame")) if isinstance(build, dict) else "unknown"


def differing_keys(setups: Sequence[Setup]) -> list[str]:
    """Lists the keys that differ. The emulator's keys are compared only among mock games."""
    differing = []
    for key in dict.fromkeys(key for setup in setups for key in setup):
        values = [setup.get(key) for setup in setups if setup["mock"] or not key.startswith("emulator.")]
        if any(value != values[0] for value in values):
            differing.append(key)
    return differing


def files_of(models: Mapping[str, bytes], sources: Mapping[str, str]) -> Files:
    contents = {name: text.encode() for name, text in sources.items()} | dict(models)
    return {name: hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH] for name, content in contents.items()}
