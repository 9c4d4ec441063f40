"""Judges an episode by the emulators' truth, and by what the injected faults can excuse."""

import bisect
import math

from quadgame.daemon.core.core import SILENCE_S
from quadgame.daemon.core.events import Fault, Order, Refusal
from quadgame.drivers.api import Command
from quadgame.drivers.mocap.message import Frame
from quadgame.games.api import ARMED, SIDES, Mode
from quadgame.games.quad.estimator import BRIDGE_S
from tests.campaign.faults import self_flying_sides

# The least outage after which a QDrone may give up, each less a few frames.
BLIND_S, SILENT_S, UNPLUGGED_S = BRIDGE_S + 0.2 - 0.04, 0.5 - SILENCE_S - 0.02, 0.1 - 0.02
UNTENDED_S, FALL_S = 0.4 - 0.04, 2.0 - 0.04  # until a Crazyflie's link lands it, and until it falls
BREATH_S = 0.06  # outages nearer each other than this are one

# A drone's fault must name what was injected, by one of these words, among whatever else it lists.
NAMES = {
    "hidden": ("markers", "quaternion"),
    "jump": ("jump", "flip", "swap"),
    "timing": ("late", "clock", "frames"),
    "delay": ("late", "clock", "delay"),
    "step": ("jump",),
    "miswiring": ("name", "heading"),
    "battery": ("battery",),
    "link": ("link", "Wi-Fi"),
}
BLINDING = {"hidden", "jump", "timing"}  # these may end play only through a long enough gap


def longest(outages):
    length, began, ended = 0.0, -math.inf, -math.inf
    for start, end in sorted(outages):
        began, ended = start if start > ended + BREATH_S else began, max(ended, end)
        length = max(length, ended - began)
    return length


class Referee:
    """What holds for both games. Faults note here what they excuse."""

    def __init__(self, rig):
        self.problems = set()
        self.causes = []  # words, one of which the fault must hold
        self.evidence = set()  # keys of NAMES
        self.estopped = self.guarded = self._paused = False
        self.glitches = dict.fromkeys(SIDES, -math.inf)  # when each side's last one ends
        self.flat = set()  # sides whose battery ran out with no warning that the daemon could read
        self.endings = set()  # sides and the endings that a fault of their own make explains
        self.hand_flown = set()  # sides that hover under their own pilot
        self.outages = {side: {"blind": [], "silent": [], "unplugged": []} for side in ("blue", "red")}
        self.stalls = []  # of the daemon
        self.thinnings = []  # when only every third frame came
        self.displaced = set()  # sides whose motors and mallet no longer agree
        self.fault = ""  # the first
        self._rig, self._deadline = rig, rig.config.deadline_ms / 1000
        self._envelopes = {side: rig.config.rules.envelope(side) for side in rig.codecs}
        self._arrivals = []  # of frames
        self.unanswered = {}  # by side: the oldest frame's arrival

    def note_glitch(self, sides, seconds):
        self.evidence |= {"jump", "step"}  # one that builds up looks like motion, and then like a jump
        for side in sides:
            self.glitches[side] = max(self.glitches[side], self._rig.now + seconds)

    def frame_gap_at(self, moment):
        """The time between the frames that arrived before and after that moment."""
        after = bisect.bisect(self._arrivals, moment)
        return [*self._arrivals, math.inf][after] - self._arrivals[after - 1]

    def watch(self, now, event, outputs):
        if type(event) is Frame:
            self._arrivals.append(now)
            for side in self._rig.codecs:
                self.unanswered.setdefault(side, now)
        elif type(event) is Order and not any(type(output) is Refusal for output in outputs):
            self._paused = event.name == "pause" or (self._paused and event.name != "resume")
        for output in outputs:
            if type(output) is Command:
                if now - self.unanswered.pop(output.side, now) > self._deadline and not self.guarded:
                    self.problems.add("a frame was answered after its deadline")
                if not math.isfinite(sum(output.target) + sum(output.velocity) + sum(output.pose or ())):
                    self.problems.add("a command is not finite")
                self._watch_command(now, output)
            elif type(output) is Fault:
                self.fault = self.fault or output.cause
                if self._paused and "planner" in output.cause:
                    self.problems.add("a planner's hold became a fault after `pause`")

    def verdict(self):
        problems = set(self.problems)
        if self._rig.phase in ARMED:
            problems.add("it never ended")
        if self.fault and not any(cause in self.fault for cause in (*self.causes, *self._true_causes())):
            problems.add(f"a cause that was not injected: {self.fault}")
        return problems | set(self._harms())


class FlightReferee(Referee):
    def __init__(self, rig):
        super().__init__(rig)
        self._yaws = {}  # the last that was sent
        self._misled = False
        self._measured_at = dict.fromkeys(SIDES, -math.inf)  # a prediction is as false as that pose
        self._false_turn = max(0.35, 2 * BRIDGE_S * rig.config.rules.blue.yaw_rate)  # it may reverse in a gap
        fastest = max(math.hypot(*envelope.speed[:2]) for envelope in self._envelopes.values())
        self._false_from = max(0.2, BRIDGE_S * fastest)  # m; no prediction can know when a fast drone brakes

    def at_rest(self):
        airframes = self._rig.world.airframes
        return all(airframes[side].grounded or self._allows(side, "in the air") for side in airframes)

    def excused(self):
        report = self._rig.world.report()
        endings = [
            ending for endings in report["flights"].values() for ending in endings if ending != "landed"
        ]
        unsteered = report["out_of_control"] + self._miswired_exits(report)
        mishaps = [mishap.removeprefix("blue ").removeprefix("red ") for mishap in unsteered]
        return (
            endings + mishaps + ["a false pose in a glitch, or in a gap as the battery failed"] * self._misled
        )

    def _watch_command(self, now, command):
        drone = self._rig.world.devices[command.side]
        if command.measured:
            self._measured_at[command.side] = now
        elif (
            drone.flying and now - self._measured_at[command.side] > BLIND_S and self._reckoned(command.side)
        ):
            self._rig.world.judge.note_adrift(now, command.side)
        if (
            command.pose
            and drone.flying
            and command.mode not in (Mode.OFF, Mode.ESTOP)
            and "miswiring" not in self.evidence
        ):
            airframe = drone.airframe
            turned = max(
                abs(math.remainder(command.pose[5] - airframe.yaw, math.tau)), abs(command.pose[3]) - 1
            )
            if math.dist(command.pose[:3], airframe.position) > self._false_from or turned > self._false_turn:
                glitch_end = self.glitches[command.side]
                if now < glitch_end or (
                    not command.measured and self._measured_at[command.side] < glitch_end
                ):
                    self._misled = True
                elif command.side in self.flat and not command.measured:
                    self._misled = True  # no prediction can know when an unseen drone lands by itself
                else:
                    self.problems.add(f"{command.side} was sent a false pose")
            if abs(command.pose[5] - self._yaws.get(command.side, command.pose[5])) > math.pi:
                self.problems.add(f"{command.side}'s yaw stepped by a whole turn")
        if command.pose:
            self._yaws[command.side] = command.pose[5]

    def _reckoned(self, side):
        """Whether it is truly unseen, and of a make that is then flown by guess, in place of its failsafe."""
        return (
            self._rig.config.robots[side].driver not in ("zmq", "mavlink") and self._blind_s(side) > BLIND_S
        )

    def _harms(self):
        report = self._rig.world.report()
        yield from set(report["offences"]) - set(self._miswired_exits(report))
        for side, endings in report["flights"].items():
            yield from (
                f"{side}'s flight ended: {ending}" for ending in endings if not self._allows(side, ending)
            )

    def _miswired_exits(self, report):
        """Miswiring shows only once the drone drifts, which may carry one near the edge past it."""
        exits = [f"{side} left the field" for side in SIDES if "miswiring" in self.evidence]
        return [offence for offence in report["offences"] if offence in exits]

    def _true_causes(self):
        gap = any(self._blind_s(side) > BRIDGE_S - 0.05 for side in SIDES)
        return [word for kind in self.evidence if gap or kind not in BLINDING for word in NAMES[kind]]

    def _blind_s(self, side, more=()):
        """A daemon that stands still gets no frames, and thinning drops two at either end of a gap."""

        def lost(moment):
            thinned = any(start <= moment <= end + BREATH_S for start, end in self.thinnings)
            return thinned * 2 / self._rig.config.world_settings.rate_hz

        gaps = [(start - lost(start), end + lost(end)) for start, end in self.outages[side]["blind"]]
        return longest([*gaps, *self.stalls, *more])

    def _allows(self, side, ending):
        blind, unplugged = self._blind_s(side), longest(self.outages[side]["unplugged"])
        if blind > BRIDGE_S - 0.05:  # told that it is not tracked, it believes so until its link is back
            blind = self._blind_s(side, self.outages[side]["silent"])
        unseen = self.outages[side]["blind"] * self.guarded  # the guardian is silent until it has a pose
        silent = longest(self.outages[side]["silent"] + self.stalls + unseen)
        self_flying = side in self_flying_sides(self._rig)
        unfed = bool(self.evidence & {"miswiring", "delay"})  # a Crazyflie is sent no late pose either
        return (side, ending) in self.endings or {
            "landed": True,
            "e-stop": self.estopped,
            "disarmed in the air": self.estopped and self_flying and silent > 0,  # it missed the `estop`
            "low battery": side in self.flat,
            # A miswired drone is sent no pose on purpose: any pose would drive it away.
            "tracking lost": blind > BLIND_S or "miswiring" in self.evidence,
            "link: timestamp unchanged": silent > SILENT_S,
            "link: disconnected": unplugged > UNPLUGGED_S,
            # It hovers, and nothing can tell it to land.
            "in the air": (self_flying and silent == math.inf) or side in self.hand_flown,
            "onboard landing": blind > BLIND_S or silent > UNTENDED_S or unfed,
            "no targets": silent > FALL_S,
            "link lost": silent > self._rig.config.robots[side].profile.command_timeout_s,
        }.get(ending, False)


class TableReferee(Referee):
    _armed_at = -math.inf
    _rests = None

    def at_rest(self):
        return self._rig.now - self._armed_at > 0.6

    def excused(self):
        return ["lost steps"] * bool(self.displaced)

    def _watch_command(self, now, command):
        side, mallet = command.side, self._rig.world.table.mallets[command.side].tolist()
        low, high, speed, _ = self._envelopes[side]
        running = command.mode is Mode.RUN
        for axis in range(2):
            if running and not low[axis] - 1e-9 <= command.target[axis] <= high[axis] + 1e-9:
                self.problems.add(f"{side} was sent out of its reach")
            if running and not 0 <= command.velocity[axis] <= speed[axis]:
                self.problems.add(f"{side} was sent too fast")
            if not low[axis] - 0.01 <= mallet[axis] <= high[axis] + 0.01 and side not in self.displaced:
                self.problems.add(f"{side} left its reach")
        device = self._rig.world.devices[side]
        homes_alone = getattr(device, "state", "") == "Home" and not device.plugged  # GRBL has no watchdog
        if running or homes_alone:
            self._armed_at, self._rests = now, None
        elif now - self._armed_at > 0.4:
            self._rests = self._rests or {}
            if math.dist(self._rests.setdefault(side, mallet[:2]), mallet[:2]) > 0.002:
                self.problems.add(f"{side} moved while told to stand")

    def _harms(self):
        return ()

    def _true_causes(self):
        return ["late"] if self.evidence & {"delay", "timing"} else []
