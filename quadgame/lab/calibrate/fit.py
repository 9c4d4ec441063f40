"""Which fits each kind of file gets."""

from pathlib import Path
from typing import cast

from quadgame.daemon.log_format import SIGNATURE
from quadgame.drivers.mocap.playback import FileSettings
from quadgame.drivers.mocap.recording import read_recording
from quadgame.drivers.mocap.transform import Placement
from quadgame.errors import InputError
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.calibrate.drone import fit_drones
from quadgame.lab.calibrate.findings import Findings
from quadgame.lab.calibrate.mallet import fit_mallets
from quadgame.lab.calibrate.sources import LoggedMotion, read_session, recorded_traces
from quadgame.lab.calibrate.table import fit_table
from quadgame.plugins import find_game


def is_log(path: Path) -> bool:
    """Of any version."""
    if path.is_dir():  # as a ROS 2 bag is
        return False
    try:
        with path.open("rb") as file:
            return file.read(len(SIGNATURE) - 1) == SIGNATURE[:-1]
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def calibrate_log(path: Path, puck_radius: float | None = None) -> Findings:
    session, findings = read_session(path), Findings()
    if session.damage:
        findings.note(f"Only the log's first part is used: {session.damage}.")
    find_game(session.config.game).part("calibrate")(session, findings, puck_radius)
    return _unless_empty(path, findings)


def fit_hockey(session: LoggedMotion, findings: Findings, puck_radius: float | None) -> None:
    config = session.config
    rules = _with_radius(cast(HockeyRules, config.rules), puck_radius)
    fit_table(session.traces, rules, Placement() if config.mock else config.mocap, findings)
    fit_mallets(session, rules, findings)


def fit_quad(session: LoggedMotion, findings: Findings, puck_radius: float | None) -> None:
    fit_drones(session, findings)


def calibrate_recording(settings: FileSettings, puck_radius: float | None = None) -> Findings:
    findings, recording = Findings(), read_recording(settings)
    findings.note(recording.summary)
    fit_table(recorded_traces(recording), _with_radius(HockeyRules(), puck_radius), settings, findings)
    if not findings.settings:
        findings.note("A robot or a drone can be fitted only from a session log, which has its commands.")
    return _unless_empty(settings.path, findings)


def _with_radius(rules: HockeyRules, puck_radius: float | None) -> HockeyRules:
    if puck_radius and not 0.005 <= puck_radius <= 0.1:
        raise InputError(f"--puck-radius {puck_radius:g} is no puck's; give it in metres, such as 0.032")
    return rules.model_copy(update={"puck_radius": puck_radius or rules.puck_radius})


def _unless_empty(path: Path, findings: Findings) -> Findings:
    if not findings.settings:
        raise InputError("\n".join([f"{path}: holds nothing to calibrate", *findings.notes]))
    return findings
