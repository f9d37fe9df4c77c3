"""Deciding where, and how often, to search a camera's frames for new faces.

The gaps and sizes were tuned on the signers' clips and on composed visits, for the least CPU time
that gives the same names as searching every frame; `benchmarks/speed` makes that comparison.
"""

import math
from collections.abc import Sequence

from recognd.plugin import Box, Detection
from recognd.vision.finder import CLOSER, Finder
from recognd.vision.geometry import Frame, whole
from recognd.vision.scene import Scene

BODY_GAP = 1.0
"""Seconds between searches of the bodies of those in view, which move all the time."""
REPEAT_GAP = 0.6
"""While someone is in view, seconds before a region that keeps moving is searched again."""
LARGEST_IN_SEARCH = 16
"""A search for faces of some width also finds those up to this many times as wide."""
LOOKS_PER_SWEEP = 15
"""The fewest looks between sweeps of a still scene. A dozing camera's are seconds apart."""


class Search:
    def __init__(self, smallest_face: float, busy_gap: float, still_gap: float) -> None:
        """The gaps are the seconds between searches of a whole frame that moves, or does not."""
        self._smallest_face = smallest_face
        self._busy_gap, self._still_gap = busy_gap, still_gap
        self._next_search = self._next_bodies = -math.inf
        self.moved_at = -math.inf
        """When something last moved that no face explains."""
        self.swept_at = -math.inf
        self._stirred = False
        self._looks = LOOKS_PER_SWEEP
        self._recent: list[tuple[float, Box]] = []

    def guesses(
        self, finder: Finder, frame: Frame, time: float, scene: Scene, known: Sequence[Box]
    ) -> list[Detection]:
        """Return rough detections, perhaps of `known` faces too, if a search is due."""
        smallest = self._smallest_face
        self._looks += 1
        worthwhile = self._stirred or self._looks >= LOOKS_PER_SWEEP or not self._still_gap
        # A sweep is for a face that was missed, and has kept still since.
        if time >= self.swept_at + self._still_gap and worthwhile:
            self.swept_at, self._next_bodies = time, time + BODY_GAP
            region, self._looks = scene.watched(), 0
            if self._stirred and not known:  # something has moved, and no face was found
                smallest /= CLOSER
            self._stirred = False
        else:
            region = self._moved_region(time, scene, known)
            if region:
                self._stirred, self.moved_at = True, time
        if region is None:
            return []
        scene.mark_searched(region)
        self._next_search = time + self._busy_gap * region.area / whole(frame).area
        guesses = finder.search(frame, region, smallest)
        largest = LARGEST_IN_SEARCH * self._smallest_face
        if min(region.width, region.height) > largest:
            guesses += finder.search(frame, region, largest / 2)
        return [guess for guess in guesses if scene.zone.admits(guess.box, frame)]

    def _moved_region(self, time: float, scene: Scene, known: Sequence[Box]) -> Box | None:
        if time < self._next_search:
            return None
        explained = [face.scaled(1.7) for face in known]
        if time < self._next_bodies:
            explained += map(_body, known)
        else:
            self._next_bodies = time + BODY_GAP
        self._recent = [(at, box) for at, box in self._recent if known and time - at < REPEAT_GAP]
        region = scene.moved(explained + [box for _, box in self._recent])
        if region and known:
            self._recent.append((time, region))
        return region


def _body(face: Box) -> Box:
    """From the chin down, out to the elbows."""
    return Box(face.x - 3 * face.width, face.y + face.height, 7 * face.width, 12 * face.height)
