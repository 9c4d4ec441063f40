"""From pictures to the places of the puck, the mallets and any intruder. It reports only what it sees."""

import math
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from quadgame.drivers.camera.calibration import Calibration, Marker
from quadgame.drivers.camera.colour import LINEAR, Colour
from quadgame.drivers.camera.disc import Sighting, find_near
from quadgame.drivers.camera.geometry import Picture
from quadgame.drivers.camera.grid import Grid, Pixels, light_probes, measure_light, seeds
from quadgame.drivers.camera.intruders import CELL, IntruderWatch
from quadgame.drivers.camera.patch import Target, View

_MEMORY_S = 0.1  # for which a body's last place says where to look
_WHOLE = 0.75  # of a disc and its outline; with less, it is partly hidden or blurred
_JUST_NOW_S = 0.035
_CLEARLY = 0.5  # of its outline; with less in view, it is also looked for elsewhere
_ALIKE = math.cos(0.2)
_TOP_SPEED = 15.0  # m/s


def target_of(body: str, marker: Marker) -> Target:
    red, green, blue = LINEAR[list(marker.rgb)].tolist()
    return Target((blue, green, red), marker.radius, marker.height, body == "puck", marker.rim)


def _is_alike(a: Colour, b: Colour) -> bool:
    """Whether two markers have much the same hue."""
    return bool(np.dot(a, b) > _ALIKE * math.hypot(*a) * math.hypot(*b))


@dataclass(slots=True)
class _Body:
    target: Target
    pixels: Pixels  # where to search
    x_range: tuple[float, float]
    may_smear: bool
    last: Sighting | None = None
    seen_at: float = -math.inf
    velocity: tuple[float, float] = (0.0, 0.0)  # pixels a second
    smear: tuple[float, Sighting | None] = (-math.inf, None)  # the last, believed or not, and its time


class Tracker:
    def __init__(self, calibration: Calibration) -> None:
        geometry, table, size = calibration.geometry(), calibration.empty_table(), calibration.size
        end, side = calibration.table[0] / 2, calibration.table[1] / 2
        puck_radius = calibration.markers["puck"].radius
        self._cell = max(min(marker.radius for marker in calibration.markers.values()) / 2.5, end / 120)
        self._side, self._camera = side, calibration.camera
        self._bodies: dict[str, _Body] = {}
        # Mallets come first, and keep to their halves, so all three markers may have one colour.
        for name, low, high in (("blue", -end, 0.0), ("red", 0.0, end), ("puck", -end, end)):
            if marker := dict(calibration.markers).get(name):  # type: ignore[call-overload]
                box = (
                    *self._on_surface(low, -side, marker.height),
                    *self._on_surface(high, side, marker.height),
                )
                grid = Grid(geometry, size, box, self._cell)
                spare = puck_radius if name == "puck" else 0.0  # it may be half in a goal
                body = _Body(
                    target_of(name, marker), grid.pixels, (low - spare, high + spare), name == "puck"
                )
                self._bodies[name] = body
        *mallets, puck = self._bodies.values()
        self._twins = [mallet for mallet in mallets if _is_alike(mallet.target.colour, puck.target.colour)]
        self._probes = light_probes(grid, table)
        self._watches = {
            str(name): IntruderWatch(
                Grid(geometry, size, (low, -side, high, side), CELL), calibration.carriage_radius, puck_radius
            )
            for name, (low, high) in calibration.reach.items()
        }
        self._view = View(table, table, np.ones(3), geometry.packed, np.zeros((2, 4)))
        self.intruder: tuple[float, float] | None = None  # in the last picture
        self.lookalikes: set[str] = set()  # bodies left out of it because two things looked like them

    @property
    def light(self) -> float:
        """In the last picture, as a share of that at calibration."""
        return float(self._view.light.mean())

    def track(self, picture: Picture, time: float) -> dict[str, Sighting]:
        view = View(picture, *self._view[1:])
        measure_light(view, self._probes)
        view.taken[:] = 0.0
        self.lookalikes.clear()
        found: dict[str, Sighting] = {}
        for name, body in self._bodies.items():
            sighting = self._follow(view, body, time)
            if not sighting or (name == "puck" and sighting.outline < _CLEARLY):
                sighting = self._search(view, name, body, time, sighting)
            if sighting:
                if name != "puck":
                    view.taken[len(found)] = sighting.x, sighting.y, body.target.radius, body.target.height
                found[name] = sighting
                self._remember(body, sighting, time)
        self._watch(picture, time, found)
        return found

    def warm_up(self) -> None:
        """Compiles every kernel. The empty table alone would not reach the close look."""
        self.track(self._view.table, 0.0)
        find_near(self._view, self._bodies["puck"].target, 0.0, 0.0, False)

    def _follow(self, view: View, body: _Body, time: float) -> Sighting | None:
        elapsed = time - body.seen_at
        if not body.last or elapsed > _MEMORY_S:
            return None
        u, v = body.last.u + body.velocity[0] * elapsed, body.last.v + body.velocity[1] * elapsed
        return self._look(view, body, u, v, as_smear=False)

    def _search(
        self, view: View, name: str, body: _Body, time: float, followed: Sighting | None
    ) -> Sighting | None:
        places = seeds(view, body.target, body.pixels, self._cell, 4 if name == "puck" else 2).tolist()
        found = [followed] if followed else []
        for as_smear in (False, True) if body.may_smear else (False,):
            for u, v in places:
                new = self._look(view, body, u, v, as_smear)
                if new and all(math.dist(new[:2], old[:2]) > 1.5 * body.target.radius for old in found):
                    found.append(new)
            if found:
                break
        found = [each for each in found if each.outline > max(other.outline for other in found) - 0.3]
        if followed in found:
            return followed
        elapsed, last = time - body.seen_at, body.last
        near = [each for each in found if last and math.dist(each[:2], last[:2]) < _TOP_SPEED * elapsed]
        if name == "puck" and not (near and elapsed < _JUST_NOW_S):
            found = [each for each in found if self._is_plain(each, time)]
        found = [each for each in found if each in near] or found
        if len(found) > 1:
            self.lookalikes.add(name)
        if len(found) != 1:
            return None
        return found[0] if found[0].filling or self._has_flown(body, found[0], time) else None

    def _is_plain(self, puck: Sighting, time: float) -> bool:
        """Whether to believe a puck that comes from nowhere. Fingers on a mallet look like half of one."""
        if puck.smear or puck.outline > 0.7:
            return bool(puck.smear) or puck.filling > 0.3
        hidden = (twin.x_range for twin in self._twins if twin.seen_at < time)
        return puck.filling > 0.42 and not any(low < puck.x < high for low, high in hidden)

    @staticmethod
    def _has_flown(body: _Body, smear: Sighting, time: float) -> bool:
        """Whether it came from afar since the last picture. A wrist may look like a smear, but stays."""
        (before_at, before), body.smear = (
            max((body.seen_at, body.last), body.smear, key=itemgetter(0)),
            (time, smear),
        )
        if not before or time - before_at > _MEMORY_S:
            return False
        return 0.6 * smear.smear < math.dist(before[:2], smear[:2]) < _TOP_SPEED * (time - before_at)

    def _look(self, view: View, body: _Body, u: float, v: float, as_smear: bool) -> Sighting | None:
        if not (0 <= u < view.picture.shape[1] and 0 <= v < view.picture.shape[0]):
            return None
        found = find_near(view, body.target, u, v, as_smear)
        if body.may_smear and not as_smear and found.outline and min(found.outline, found.filling) < _WHOLE:
            smear = find_near(view, body.target, found.u, found.v, True)  # the circle may be one end of it
            found = smear._replace(filling=found.filling) if smear.outline else found
        if not body.may_smear and found.filling > found.outline + 0.25:
            return None  # the colour goes on past most of the outline: it is the end of a sleeve
        side = self._side - 0.5 * body.target.radius  # nothing stands in a wall
        on_table = body.x_range[0] < found.x < body.x_range[1] and abs(found.y) < side
        return found if found.outline and on_table else None

    @staticmethod
    def _remember(body: _Body, sighting: Sighting, time: float) -> None:
        elapsed, last = time - body.seen_at, body.last
        if last and 0 < elapsed < _MEMORY_S:
            body.velocity = (sighting.u - last.u) / elapsed, (sighting.v - last.v) / elapsed
        else:
            body.velocity = 0.0, 0.0
        body.last, body.seen_at = sighting, time

    def _watch(self, picture: Picture, time: float, found: dict[str, Sighting]) -> None:
        self.intruder = None
        places, discs = {}, np.zeros((len(found), 3))
        for row, (name, sighting) in enumerate(found.items()):
            target = self._bodies[name].target
            places[name] = self._on_surface(sighting.x, sighting.y, target.height)
            discs[row] = *places[name], 1.5 * target.radius + sighting.smear / 2
        for name, watch in self._watches.items():
            self.intruder = (
                watch.look(picture, time, places.get(name), discs, "puck" in found) or self.intruder
            )

    def _on_surface(self, x: float, y: float, height: float) -> tuple[float, float]:
        """The point of the surface that a raised point hides."""
        foot_x, foot_y, camera_height = self._camera
        scale = camera_height / (camera_height - height)
        return foot_x + scale * (x - foot_x), foot_y + scale * (y - foot_y)
