"""The tutorials' commands work, and the manual's links lead somewhere."""

import argparse
import importlib
import json
import re
import shlex
from pathlib import Path

import pytest

from quadgame.cli.main import COMMANDS
from tests.running import LENIENT, PATIENCE_S, quadgame

ROOT = Path(__file__).parent.parent
TUTORIALS = ROOT / "docs" / "tutorials"
# Appended to a tutorial's command. The last value of an option counts.
SHORTER = {
    "run": ("--duration", "1", *LENIENT),
    "match": ("--games", "2", "--workers", "1", "--json"),
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def follow(page, mock_runs=True):
    """Parses every command of a tutorial, and runs those that need no hardware. Returns their outputs."""
    outputs = {}
    for line in "".join(blocks(page, "sh")).splitlines():
        program, name, *arguments = shlex.split(line, comments=True)
        if program != "quadgame":
            continue
        parser = argparse.ArgumentParser(prog=f"quadgame {name}", allow_abbrev=False)
        importlib.import_module(f"quadgame.cli.{COMMANDS[name][0]}").add_arguments(parser)
        parser.parse_args(arguments)
        if name in ("init", "match", "replay") or (mock_runs and "--mock" in arguments):
            result = quadgame(name, *arguments, *SHORTER.get(name, ()), timeout=PATIENCE_S)
            assert result.returncode == 0, f"{line}\n{result.stdout}\n{result.stderr}"
            outputs[name] = result.stdout
    return outputs


@pytest.fixture(autouse=True)
def no_browser(monkeypatch):
    monkeypatch.setenv("BROWSER", "true")


@pytest.mark.slow
def test_the_tutorials_planner_is_the_example_and_beats_its_baseline(folder):
    page = TUTORIALS / "first-planner.md"
    (shown,) = blocks(page, "python")
    assert (ROOT / "examples" / "face_opponent.py").read_text().endswith(shown)
    (folder / "face_opponent.py").write_text(shown)
    outputs = follow(page)
    assert set(outputs) == {"match", "run", "replay"}
    match = json.loads(outputs["match"])
    assert match["blue"]["mean_cost"] < match["red"]["mean_cost"] - 0.1


@pytest.mark.slow
def test_the_first_flight_can_be_rehearsed(folder):
    assert set(follow(TUTORIALS / "first-flight.md")) == {"init", "run"}


def test_the_first_hockey_game_has_a_valid_configuration(folder):
    # Rendering a camera in real time needs a quick machine. tests/camera plays it on the simulated clock.
    assert set(follow(TUTORIALS / "first-hockey-game.md", mock_runs=False)) == {"init"}
    result = quadgame("check", "table.yaml", "--set", "mock=true", "--set", "rules.safety.speed_cap=1.5")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "page",
    [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))],
    ids=lambda page: page.name,
)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
