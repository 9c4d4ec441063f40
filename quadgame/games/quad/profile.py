"""What the quadrotor game needs to know about a make of drone. Its driver states it."""

import math
from dataclasses import asdict, dataclass

from quadgame.games.api import Profile


@dataclass(frozen=True, kw_only=True)
class DroneProfile(Profile):
    """In SI units. The defaults suit a lab drone of 1 to 2 kg whose size and limits are unknown."""

    size: tuple[float, float] | None = None  # the length and width of its frame
    downwash: float = 0.0  # the least separation of two such drones, where their frames would allow less
    ceiling: float = math.inf  # the greatest height that it may be sent to
    least_height: float = 0.0  # in play
    reach: float = math.inf  # from the origin, in x and in y
    speed: float = math.inf  # sideways
    acceleration: float = 2.5  # in harder reversals it loses so much lift that it seems to fall
    climb_speed: float = math.inf  # up or down
    climb_acceleration: float = 2.0
    yaw_rate: float = math.inf
    slow_speed: float = 0.5  # up to this limit of speed, a harder manoeuvre ends before it falls far behind

    lag_s: float = 0.1  # the least time that it takes to tilt and begin to brake
    response_s: float = 0.5  # when its target speeds up or brakes, its velocity trails by so long
    climb_response_s: float = 0.5  # the same for its height
    lurch_s: float = 0.3  # a gap in its commands may carry it this much longer at its present speed
    oldest_pose_s: float = math.inf  # an older one would upset its own filter, so it is not given as measured
    own_estimate: bool = False  # it fuses our poses with its inertial sensors, and flies on through a gap
    # Once it has strayed, its target follows it by this share of its error of position, and by this many
    # seconds of its error of velocity. That lowers its gains, which ends a swing from late poses.
    give_way: tuple[float, float] = (0.0, 0.0)
    position_error: float = 0.0  # how much further it strays sideways from its target than a stiff loop does
    height_error: float = 0.015  # in a hover
    hover_drift: float = 0.02  # its vertical speed in a hover

    least_takeoff_height: float = 0.3
    takeoff_speed: float = 0.2
    lift_off_s: float = math.inf  # from `arm` until it leaves the floor, if that is always the same
    takes_off_in_turn: bool = False  # two such drones climb too fast for crossed names to show in time
    takeoff_timeout_s: float = 20.0  # from `arm` until it is at its height
    landing_speed: float = 0.2
    touchdown_speed: float = 1.3  # a faster one is a hard landing
    settle_s: float = 0.5  # on the floor, before it is disarmed
    failsafe_s: float = 12.0  # if it needs our poses: by then it has come down without them

    # Advice that ends the alarms for a drone that does not climb, and for one that swings up and down.
    no_climb_remedy: str = "check its battery and its motors"
    swing_cause: str = "a badly tuned height loop"

    @property
    def radius(self) -> float:
        """From its centre to a corner of its frame, or 0 if that is unknown."""
        return math.hypot(*self.size or ()) / 2


def drone_profile(profile: Profile | None) -> DroneProfile:
    """Fills in the defaults, for a robot that plays several games or a drone that is only tracked."""
    return DroneProfile(**asdict(profile or Profile(name="drone")))
