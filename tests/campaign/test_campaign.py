"""A slice of the campaign. It forks, so it runs in a process of its own."""

import json
import subprocess
import sys
from pathlib import Path


def campaign(*arguments):
    command = [sys.executable, "-m", "tests.campaign", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert result.stdout, result.stderr
    return result.returncode, json.loads(result.stdout)


def test_a_slice_of_every_lineup_does_no_harm():
    status, summary = campaign("--episodes", "77", "--first", "2", "--step", "13")
    assert (status, summary["episodes"], summary["failures"]) == (0, 77, [])
    assert len(summary["faults"]) > 25 and {"idle", "starting", "playing", "landing"} <= set(
        summary["phases"]
    )


def test_a_robot_can_be_picked():
    _, summary = campaign("--episodes", "2", "--robot", "evo", "--workers", "2")
    assert summary["games"] == {"hockey": 2}


def test_it_fails_without_the_shield():
    status, summary = campaign("--episodes", "2", "--first", "70", "--step", "70", "--no-shield")
    assert status == 1
    assert {outcome["lineup"][0] for outcome in summary["failures"]} == {"quad", "hockey"}


def test_a_slice_with_mavlink_drones_does_no_harm():
    status, summary = campaign("--robot", "mavlink", "--episodes", "5", "--step", "19")
    assert (status, summary["episodes"], summary["failures"]) == (0, 5, [])


def test_fast_rooms_do_no_harm():
    status, summary = campaign("--fast", "--episodes", "18", "--first", "4", "--step", "11")
    assert (status, summary["episodes"], summary["failures"]) == (0, 18, [])
