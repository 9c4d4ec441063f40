"""Flights with limits of motion at or near the greatest that `check` allows."""

from quadgame.daemon.core.safe_limits import unsafe_settings
from quadgame.games.quad.profile import drone_profile
from quadgame.sim.rig import Rig
from tests.campaign.session import configure

DRIVERS = ("qdrone1", "qdrone2", "crazyflie", "mavlink", "zmq")
ROOM = {
    **{"x_range": (-2, 2), "y_range": (-2, 2), "z_range": (0.3, 1.8)},
    "obstacle": [
        {"centre": (0, 1), "size": (0.2, 0.2, 3), "side_clearance": 0.4},
        {"centre": (0.5, -1), "size": (0.3, 0.3, 0.6), "side_clearance": 0.4},
    ],
    "flight": {"separation": 0.75, "takeoff_height": 0.5},
}
SHAKER = {"name": "tests.campaign.planners:Shaker"}
RAMMER = {"name": "tests.campaign.planners:Rammer", "continuous": True}


def flight_at_the_bounds(driver, random):
    """A quarter of them pair the greatest speed that excuses any acceleration with a huge acceleration."""
    drone = drone_profile(configure("quad", driver, driver).lineup.profiles["blue"])

    def near(most):
        return most * random.choice([1, 1, random.uniform(0.3, 1)])

    def motion(speed, acceleration, response_s):
        if random.random() < 0.25 and drone.slow_speed:
            return min(acceleration * response_s / 2, drone.slow_speed), random.choice([5, 20])
        return near(min(speed, 3)), near(acceleration)

    speed, acceleration = motion(drone.speed, drone.acceleration, drone.response_s)
    climb_speed, climb = motion(drone.climb_speed, drone.climb_acceleration, drone.climb_response_s)
    limits = {
        "speed": (speed, speed, climb_speed),
        "acceleration": (acceleration, acceleration, climb),
        "yaw_rate": near(min(drone.yaw_rate, 3)),
    }
    planner = random.choice([SHAKER, SHAKER, RAMMER]) | {"rate_hz": random.choice([4, 10, 20])}
    seed = random.getrandbits(32)
    emulator = {"rate_hz": random.choice([50, 100]), "seed": seed}
    config = configure("quad", driver, driver, ROOM | {"blue": limits, "red": limits}, emulator, planner)
    assert unsafe_settings(config) == []
    return Rig(config, seed)
