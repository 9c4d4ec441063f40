"""An emulated JJRobots EVO: a loop of about 1 kHz that reads one byte and steers an H-bot's two motors."""

import math
from collections import deque

from quadgame.drivers.evo import firmware as evo
from quadgame.drivers.gantry.emulator import EmulatedGantry
from quadgame.drivers.mount import Mount, Point

# It waits at least 1 ms from the start of the last loop, and reads its button for 0.1 ms between two looks at
# the clock. The figure is the mean in play on simavr.
LOOP_S = 1 / 940
RECEIVE_BYTES = 64
RAMP_SPEED = 2500  # steps/s; below it the acceleration fades towards the least
ASSUMED_START_MM, DEFENCE_MM = (217, 40), (217, 72)
SHARE_LOOPS = 10  # between two sharings of the speed among the motors
# What it sends to its missing Wi-Fi module, by seconds from power-up. Arguments are left out.
BOOT_WORDS = {
    9.1: b"+++",
    9.2: b"AT\r\n",
    11.4: b"AT+RST\r\n",
    21.7: b"AT+GMR\r\n",
    **dict.fromkeys((27.9, 34.2, 38.4, 42.7, 49.9, 54.2, 58.4), b"AT\r\n"),
    62.9: b"AT+CIPSEND\r\n",
}
BOOT_S = 68.4  # from power-up to its first move


class EmulatedEvo(EmulatedGantry):
    """It begins already booted, with the mallet at its defence position."""

    lag_s = 0.045

    def __init__(self, mount: Mount, baud: int) -> None:
        super().__init__(mount, baud)
        self._received: deque[int] = deque()
        self._window: deque[int] = deque(bytes(evo.MOVE.size), evo.MOVE.size)
        self._missing = 0  # bytes of the packet being read
        self._looped_at = self._turned_at = 0.0
        self.packets = self._loops = 0
        self._boot_words: deque[tuple[float, bytes]] = deque()
        self._carriage = DEFENCE_MM
        self._power_up(DEFENCE_MM)

    def suffer(self, now: float, fault: str, begins: bool) -> None:
        super().suffer(now, fault, begins)
        if fault == "restart" and begins:
            self._boot_words = deque((now + after, word) for after, word in BOOT_WORDS.items())
            self._looped_at = now + BOOT_S
            self._power_up(ASSUMED_START_MM)

    def advance(self, now: float, dt: float) -> None:
        while self._boot_words and self._boot_words[0][0] <= now:
            self._to_host.put(*self._boot_words.popleft())
        if self._looped_at > now + LOOP_S:  # while it starts, it takes all bytes for the module's replies
            self._from_host.take(now)
        while self._looped_at + LOOP_S <= now:
            self._looped_at += LOOP_S
            self._turn(self._looped_at)
            self._loop()
        self._turn(now)

    def _loop(self) -> None:
        for byte in self._from_host.take(self._looped_at):
            if len(self._received) < RECEIVE_BYTES:
                self._received.append(byte)
            else:
                self.overflows += 1
        if self._received:
            self._read(self._received.popleft())
        self._loops += 1
        if self._loops % SHARE_LOOPS == 0:
            self._share_speed()
        self._steer()

    def _turn(self, until: float) -> None:
        """Timers keep the motors stepping between two loops."""
        duration, self._turned_at = until - self._turned_at, until
        first, second = self._speeds[0] * duration, self._speeds[1] * duration
        self._steps[0] += first
        self._steps[1] += second
        self._step((first + second) / (2 * evo.STEPS_PER_MM), (first - second) / (2 * evo.STEPS_PER_MM))

    def _power_up(self, believed_mm: Point) -> None:
        self._received.clear()
        self._steps, self._speeds = _motor_steps(*believed_mm), [0.0, 0.0]
        self._obey(*DEFENCE_MM, evo.MOST_SPEED // 2, evo.MOST_ACCELERATION)

    def _read(self, byte: int) -> None:
        window = self._window
        window.append(byte)
        if window[-3] == window[-2] == evo.SYNC_BYTE:
            self._missing = evo.MOVE.size - 3 if byte == ord("2") or self._missing else 0
        elif self._missing:
            self._missing -= 1
            if not self._missing:
                self.packets += 1
                self._obey(*evo.MOVE.unpack(bytes(window))[1:5])

    def _obey(self, x_mm: float, y_mm: float, speed: int, acceleration: int) -> None:
        self._goal = _motor_steps(_clamp(x_mm, *evo.TRAVEL_MM[0]), _clamp(y_mm, *evo.TRAVEL_MM[1]))
        self._top_speed = _clamp(speed, evo.LEAST_SPEED, evo.MOST_SPEED)
        self._acceleration = _clamp(acceleration, evo.LEAST_ACCELERATION, evo.MOST_ACCELERATION)
        self._share_speed()

    def _share_speed(self) -> None:
        """Sets each motor's top speed, so that the mallet moves in about a straight line.

        The motor with further to go gets the full speed. The one that is nearer its speed is then held back.
        """
        gaps = self._goal[0] - self._steps[0], self._goal[1] - self._steps[1]
        longest = max(abs(gaps[0]), abs(gaps[1]), 1)
        wanted = [self._top_speed * gap / longest for gap in gaps]
        lead = (abs(self._speeds[1] - wanted[1]) - abs(self._speeds[0] - wanted[0])) / (2 * self._top_speed)
        self._shares = [
            abs(speed) * _clamp(1.05 - ahead, 0, 1) ** 2
            for speed, ahead in zip(wanted, (lead, -lead), strict=True)
        ]

    def _steer(self) -> None:
        """Each motor ramps towards its share of the speed, or brakes if it would pass its goal."""
        gaps, speeds = (self._goal[0] - self._steps[0], self._goal[1] - self._steps[1]), self._speeds
        if max(abs(gaps[0]), abs(gaps[1])) < 1 and not any(speeds):
            return
        for motor, gap in enumerate(gaps):
            speed, least = speeds[motor], evo.LEAST_ACCELERATION
            rate = 1000 * (least + (self._acceleration - least) * min(abs(speed) / RAMP_SPEED, 1.0))
            braking = speed * abs(speed) / (1.9 * rate)  # a little more than it needs
            far = abs(gap) >= 1 and (gap - braking) * math.copysign(1, gap) > 0
            wanted = math.copysign(self._shares[motor], gap) if far else 0.0
            speeds[motor] = _clamp(wanted, speed - rate * LOOP_S, speed + rate * LOOP_S)


def _motor_steps(x_mm: float, y_mm: float) -> list[float]:
    return [(x_mm + y_mm) * evo.STEPS_PER_MM, (x_mm - y_mm) * evo.STEPS_PER_MM]


def _clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
