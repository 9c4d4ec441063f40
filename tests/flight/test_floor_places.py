"""Mock mode arms on any field that has room for two drones, and says why when it does not arm."""

import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.errors import InputError
from quadgame.sim.rig import Rig
from tests.running import LENIENT, UNGUARDED, wait_for

HOVERING = {"blue": "hover", "red": "hover"}


def room(*assignments):
    return Rig(load_config("quad", Overrides(HOVERING, ["emulator.rate_hz=50", *assignments])))


@pytest.mark.parametrize(
    "assignments",
    [
        ["rules.x_range=[-0.9, 0.9]", "rules.y_range=[-0.9, 0.9]"],
        ["rules.x_range=[0.2, 1.9]", "rules.y_range=[0.1, 1.5]"],
        ["rules.obstacle.centre=[-1, 1]"],
        ["emulator.starts={red: [-1, 1, 0]}"],
    ],
    ids=str,
)
def test_the_emulated_drones_stand_where_they_can_be_armed(assignments):
    rig = room(*assignments)
    rig.run_until(lambda: not rig.refusals(), 5)
    assert rig.order("arm") == []


def test_the_usual_field_keeps_the_papers_places():
    assert [list(frame.position[:2]) for frame in room().world.airframes.values()] == [[-1, 1], [1, -1]]


def test_a_field_with_no_room_is_refused():
    with pytest.raises(InputError, match="no two places"):
        room("rules.x_range=[-0.4, 0.4]", "rules.y_range=[-0.4, 0.4]")


def test_a_daemon_that_cannot_arm_says_why_without_a_terminal(run_daemon):
    outside = "emulator={rate_hz: 50, starts: {blue: [-1.9, 0, 0]}}"
    daemon = run_daemon(
        "quad", "--mock", "--blue=hover", "--red=hover", "--set", outside, *LENIENT, *UNGUARDED
    )
    wait_for(lambda: "not inside the field" in daemon.stderr or daemon.process.poll() is not None)
    assert "not armed yet" in daemon.stderr and daemon.finish()["state"] == "idle"
