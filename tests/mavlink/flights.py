"""The shipped configuration under the real core, on the simulated clock."""

from quadgame.config.loading import load_config
from quadgame.config.schema import Config
from quadgame.games.api import ARMED
from quadgame.sim.rig import Rig

BOTH_LANDED = {"blue": ["landed"], "red": ["landed"]}


class Flight(Rig):
    """Blue runs ArduCopter and red PX4, unless the emulator's options say otherwise.

    `above` gives the places at which play begins.
    """

    def __init__(self, red=None, planner="hover", above=None, **emulator):
        data = load_config("lab-mavlink").as_data() | {"emulator": {"rate_hz": 50, **emulator}}
        data["players"]["red"]["robot"] = red or data["players"]["red"]["robot"]
        data["rules"]["flight"]["starts"] = above or {}
        for player in data["players"].values():
            player["planner"] = planner
        super().__init__(Config.model_validate(data), real=True)

    @property
    def fault(self):
        return self.core.supervisor.fault

    def outcome(self):
        """Waits for the end, and returns how the flights ended. No offence is allowed."""
        assert self.run_until(lambda: self.phase not in ARMED and not self.is_needed, 60)
        report = self.world.report()
        assert report["offences"] == []
        return report["flights"]
