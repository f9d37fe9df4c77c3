"""Faces that never move, such as a poster's, which are no visitors."""

import math
from collections import deque
from typing import NamedTuple

from recognd.plugin import Box
from recognd.vision.scene import Patch, Scene

FIXED_AFTER = 120.0
"""Seconds. A judgement: long enough that someone who waits at a door will have shifted."""
SWAY = 0.1
"""In face widths, so about 15 mm. A detector's box jitters by less on a still picture."""
REMEMBERED = 64


class Place(NamedTuple):
    box: Box
    patch: Patch
    since: float

    def holds(self, box: Box) -> bool:
        shift = math.dist(box.centre, self.box.centre), abs(box.width - self.box.width) / 2
        return max(shift) <= SWAY * self.box.width


class Fixtures:
    """Remembers them, so that one is not a new visitor after each passer-by or each night."""

    def __init__(self) -> None:
        self._places: deque[Place] = deque(maxlen=REMEMBERED)

    def place_of(self, box: Box, before: Place | None, time: float, scene: Scene) -> Place:
        """Return where a face has been keeping still, and since when."""
        if before and before.holds(box):
            if is_fixed(before, time) and not any(place is before for place in self._places):
                self._places.append(before)
            return before
        for place in self._places:
            if place.holds(box) and scene.locate(place.patch, place.box):
                return place
        return Place(box, scene.patch(box), time)


def is_fixed(place: Place | None, time: float) -> bool:
    return place is not None and time - place.since >= FIXED_AFTER
