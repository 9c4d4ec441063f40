"""The manual's examples run, and its links lead somewhere."""

import json
import re
from pathlib import Path

import pytest

from tests.running import quadgame

ROOT = Path(__file__).parent.parent


def test_the_example_planner_is_the_one_shown_and_beats_standing_still(folder):
    example = ROOT / "examples" / "face_opponent.py"
    shown = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "planners.md").read_text(), re.DOTALL)[1]
    assert example.read_text().endswith(shown)

    def cost(blue):
        result = quadgame(
            "match", "quad", "--blue", blue, "--red", "hover", "--games", "2", "--workers", "1", "--json"
        )
        return json.loads(result.stdout)["blue"]["mean_cost"]

    assert cost(f"{example}:FaceOpponent") < cost("hover") - 0.1


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
