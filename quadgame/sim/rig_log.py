"""A simulated game, played through the real core into a real log."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from quadgame.config.schema import Config
from quadgame.daemon.log_format import pack_record
from quadgame.daemon.log_writer import LogWriter
from quadgame.errors import InputError
from quadgame.files import printable
from quadgame.games.api import ARMED, Phase
from quadgame.sim.rig import Rig


@contextlib.contextmanager
def logged_rig(config: Config, path: Path, seed: int = 0) -> Iterator[Rig]:
    config = config.model_copy(update={"mock": True})
    writer = LogWriter(path, config)
    try:
        rig = Rig(config, seed)
        rig.observers.append(lambda now, event, outputs: writer.append(pack_record(now, event, outputs, 0.0)))
        yield rig
    except BaseException:
        writer.discard()
        raise
    if reason := writer.close(rig.core.status()):
        path.unlink(missing_ok=True)  # so that the same command can be tried again
        raise InputError(f"{path}: {reason}. Nothing was saved; free some space, or choose another folder")


class SavedGame(NamedTuple):
    log: str
    seconds: float  # of play
    scores: dict[str, dict[str, float]]  # by side
    fault: str | None  # or the cause of a hold, since nobody is there to resume


def save_game(config: Config, path: Path, seconds: float, seed: int) -> SavedGame:
    """From take-off or homing to landing or parking. `seed` is the planners' and the emulator's."""
    emulator = config.world_settings.model_copy(update={"seed": seed})
    with logged_rig(config.model_copy(update={"emulator": emulator}), path, seed) as rig:
        try:
            rig.start()
        except RuntimeError as error:
            raise InputError(f"the game for {path} cannot be played: {error}") from None
        began = rig.now
        rig.run_until(lambda: rig.phase is not Phase.PLAYING, seconds)
        played = rig.now - began
        held = rig.core.supervisor.cause if rig.phase is Phase.HOLDING else None
        rig.order("stop")
        rig.run_until(lambda: rig.phase not in ARMED, 60.0)
    return SavedGame(printable(path), played, rig.core.score(), rig.core.supervisor.fault or held)
