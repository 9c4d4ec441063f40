"""What the driver must know of each QDrone, from Quanser's manuals and stock onboard models."""

import math
from dataclasses import dataclass, replace

from quadgame.games.quad.profile import DroneProfile

# The same for both.
BOOT_S = 3.0
TRACKING_TIMEOUT_S = 0.2
TIMESTAMP_TIMEOUT_S = 0.5
RECKONING_S = 5.0  # ours: the longest that it is flown unseen
GROUND_CHECK_HEIGHT = 0.15  # m; up to here it gives up if it is sent 0.2 m higher than it is
_PROFILE = DroneProfile(
    name="QDrone",
    command_timeout_s=TIMESTAMP_TIMEOUT_S,
    least_height=GROUND_CHECK_HEIGHT,
    reach=2.0,
    climb_acceleration=1.5,
    climb_response_s=0.3,
    yaw_rate=math.radians(100),
    failsafe_s=RECKONING_S + 12.0,
    no_climb_remedy="check its battery and ESC switch, and relaunch its model",
    swing_cause="a wrong `lead_z_s`",
)


@dataclass(frozen=True)
class QDroneModel:
    profile: DroneProfile
    ceiling: float  # m; there it goes into its failsafe, so its profile's is 0.2 lower
    lead_s: float  # how long it trails a reference that moves sideways: Kd / Kp
    forward_share: float  # of that, for one that moves forward
    lead_z_s: float
    stiffness: float  # 1/s^2, sideways: g Kp
    stiffness_z: float  # Kp / mass
    yaw_gain: float  # 1/s: Kp / (1 + Kd)
    target_limits: tuple[float, float]  # the speed and acceleration at which it lets the desired x and y move
    integral_rates: tuple[float, float]  # 1/s, horizontal and vertical: Ki / Kp
    low_volts: float  # there it lands by itself, straight down
    telemetry_port: int | None  # where one of its stock models serves the battery's voltage


# The onboard model limits how fast the desired pose may move. The lead uses that up at greater accelerations.
MODELS = {
    "qdrone1": QDroneModel(
        replace(
            _PROFILE,
            name="QDrone 1",
            size=(0.363, 0.403),
            ceiling=1.8,
            speed=0.5,
            acceleration=0.3,
            response_s=1.2,
            lift_off_s=5.0,
        ),
        ceiling=2.0,
        lead_s=1.33,
        forward_share=0.75,
        lead_z_s=0.8,
        stiffness=15.4,
        stiffness_z=31.2,
        yaw_gain=3.0,
        target_limits=(0.5, 2.5),
        integral_rates=(0.0, 6 / 35),
        low_volts=10.5,
        telemetry_port=None,
    ),
    "qdrone2": QDroneModel(
        replace(
            _PROFILE,
            name="QDrone 2",
            size=(0.443, 0.491),
            ceiling=2.3,
            speed=2.0,
            acceleration=1.0,
            response_s=0.8,
            lift_off_s=6.3,
        ),
        ceiling=2.5,
        lead_s=1.33,
        forward_share=1.0,
        lead_z_s=0.89,
        stiffness=4.62,
        stiffness_z=20.9,
        yaw_gain=5.36,
        target_limits=(2.0, 10.0),
        integral_rates=(0.01 / 0.471, 6 / 31.5),
        low_volts=14.0,
        telemetry_port=18491,
    ),
}
