"""A whole flight with RotorPy's six-degree-of-freedom multirotor behind each emulated QDrone.

The core, shield, driver and onboard model are the usual ones, on the simulated clock. The same flight on the
built-in airframe is shown beside it. Then a drone loses its pose over the obstacle, and must be led off it.
Exits with 1 if the judge objects to any of them.
"""

import math
import sys

import numpy as np
from rotorpy.vehicles.hummingbird_params import quad_params
from rotorpy.vehicles.multirotor import Multirotor
from scipy.spatial.transform import Rotation

from quadgame.config.loading import Overrides, load_config
from quadgame.config.schema import Config
from quadgame.drivers.emulation.airframe import GRAVITY, Airframe, quaternion
from quadgame.games.api import ARMED, Phase
from quadgame.sim.rig import Rig

PLAY_S = 20.0
PLANNERS = {"blue": "greedy", "red": "star_minimax"}


class RotorPyAirframe(Airframe):
    """RotorPy's Hummingbird, under its own attitude loop. Only the floor and the gusts are ours."""

    def __init__(self, x, y, yaw):
        super().__init__(x, y, yaw)
        self._vehicle = Multirotor(quad_params, control_abstraction="cmd_ctatt")
        self._state = None

    def advance(self, dt, thrust, roll, pitch, yaw_rate):
        if self.grounded and thrust <= GRAVITY:
            self._state = None
            super().advance(dt, 0.0, 0.0, 0.0, 0.0)
            return
        if self._state is None:
            hover = math.sqrt(quad_params["mass"] * GRAVITY / 4 / quad_params["k_eta"])
            self._state = {name: np.zeros(3) for name in ("v", "w", "wind")} | {
                "x": np.array(self.position),
                "q": np.array(quaternion(0, 0, self.yaw)),
                "rotor_speeds": np.full(4, hover),
            }
        # Its attitude loop turns at kp/kd times the error, so this heading asks for the rate.
        heading = self.yaw + yaw_rate * quad_params["kd_att"] / quad_params["kp_att"]
        control = {"cmd_thrust": thrust * quad_params["mass"], "cmd_q": quaternion(roll, pitch, heading)}
        self._vehicle.integrator_kwargs = {"method": "RK23", "first_step": dt}
        self._state = state = self._vehicle.step(self._state, control, dt)
        state["v"] += np.multiply(self.wind, dt)
        self.acceleration = ((state["v"] - self.velocity) / dt).tolist()
        self.position, self.velocity = state["x"].tolist(), state["v"].tolist()
        self.position[2] = max(self.position[2], 0.0)
        yaw, self.pitch, self.roll = Rotation.from_quat(state["q"]).as_euler("ZYX").tolist()
        turned = math.remainder(yaw - self.yaw, math.tau)
        self.yaw, self.yaw_rate = self.yaw + turned, turned / dt


def started(config, plant):
    rig = Rig(config)
    airframes = rig.world.airframes
    for side, drone in rig.world.devices.items():
        drone.airframe = airframes[side] = plant(*drone.airframe.position[:2], drone.airframe.yaw)
        drone.launch()  # so that its sensors read the new airframe
    rig.start()
    return rig


def lose_pose(plant):
    """Returns whether a QDrone that is lost over the obstacle comes down beside it."""
    data = load_config("quad", Overrides(dict.fromkeys(PLANNERS, "hover"))).as_data()
    data["rules"]["flight"]["starts"] = {"blue": (0.0, 0.0, 0.75, 0.0)}
    rig = started(Config.model_validate(data), plant)
    rig.tamper = lambda frame: [frame._replace(poses={"red": frame.poses["red"]})]
    rig.run_until(lambda: rig.phase not in ARMED, 60)
    report, (x, y, _) = rig.world.report(), rig.world.airframes["blue"].position
    mishaps = report["offences"] + report["out_of_control"]
    print(f"Lost over the obstacle, it came down {math.hypot(x, y):.2f} m away. Mishaps: {mishaps or 'none'}")
    return not mishaps


def fly(name, plant):
    """Prints a row, and returns whether the flight kept within the shield's limits."""
    config = load_config("quad", Overrides(PLANNERS))
    rig = started(config, plant)
    airframes, errors, speeds = rig.world.airframes, [], []

    def interrupted():
        for side, airframe in airframes.items():
            errors.append(math.dist(airframe.position, rig.commands[side].target[:3]))
            speeds.append(max(map(abs, airframe.velocity[:2])))
        return rig.phase is not Phase.PLAYING

    played = not rig.run_until(interrupted, PLAY_S)
    rig.order("stop")
    rig.run_until(lambda: rig.phase not in ARMED, 60)
    rig.run(1)
    report, fault = rig.world.report(), rig.core.supervisor.fault
    endings = [ending for flights in report["flights"].values() for ending in flights]
    separation = report["least_separation"] or 0.0
    fine = played and not fault and not report["offences"] and endings == ["landed"] * 2
    fine = fine and separation >= config.rules.flight.separation
    print(
        f"| {name} | {', '.join(endings)} | {fault or 'none'} | {', '.join(report['offences']) or 'none'} "
        f"| {separation:.2f} m | {1000 * max(errors):.0f} mm | {max(speeds):.2f} m/s "
        f"| {'pass' if fine else 'FAIL'} |"
    )
    return fine


if __name__ == "__main__":
    print("| plant | endings | fault | offences | least separation | worst tracking | top speed | verdict |")
    print("|---" * 8 + "|")
    flights = [fly("built-in", Airframe), fly("RotorPy Hummingbird", RotorPyAirframe)]
    sys.exit(not all([*flights, lose_pose(RotorPyAirframe)]))
