"""Faces that never move or change, such as a poster's, which are no visitors."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from recognd.plugin import Box, Floats
from recognd.vision.geometry import Frame, square_around, window

FIXED_AFTER = 120.0
"""Seconds. A judgement: long enough that someone who waits at a door will have stirred."""
SWAY = 0.1
"""In face widths, so about 15 mm. A detector's box jitters by less on a still picture."""
UNCHANGED = 0.95
"""A correlation. A poster keeps 0.97 in dim, noisy and compressed video; a jaw that drops gives
about 0.9, and each of eleven signers' clips falls below 0.63 within three seconds."""
SIDE = 16
"""Pixels across the features that are compared: few enough to average a camera's noise away."""
REMEMBERED = 64


class Place(NamedTuple):
    box: Box
    features: Floats
    since: float

    def holds(self, box: Box) -> bool:
        shift = math.dist(box.centre, self.box.centre), abs(box.width - self.box.width) / 2
        return max(shift) <= SWAY * self.box.width

    def is_unchanged(self, frame: Frame) -> bool:
        now = _features(frame, self.box)
        return bool(cv2.matchTemplate(now, self.features, cv2.TM_CCOEFF_NORMED) >= UNCHANGED)


class Fixtures:
    """Remembers them, so that one is not a new visitor after each passer-by or each night."""

    def __init__(self) -> None:
        self._places: deque[Place] = deque(maxlen=REMEMBERED)

    def place_of(self, box: Box, before: Place | None, time: float, frame: Frame) -> Place:
        """Return where a face has been keeping still, and since when."""
        if before and before.holds(box):
            if any(place is before for place in self._places):
                return before  # whatever the light does to it
            if before.is_unchanged(frame):
                if is_fixed(before, time):
                    self._places.append(before)
                return before
        for place in self._places:
            if place.holds(box) and place.is_unchanged(frame):
                return place
        return Place(box, _features(frame, box), time)


def is_fixed(place: Place | None, time: float) -> bool:
    return place is not None and time - place.since >= FIXED_AFTER


def _features(frame: Frame, box: Box) -> Floats:
    """Eyes, nose and mouth, without the broad shading that changes with the light."""
    pixels = window(frame, square_around(box, box.width), SIDE / box.width)
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)
    return np.subtract(*(cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.8, SIDE / 8)))
