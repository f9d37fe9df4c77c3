"""What a thumbnail tells about a camera's view: where it has changed, and whether it is alive."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from recognd.plugin import Box, Image
from recognd.protocol.events import CameraState
from recognd.vision.geometry import Frame, halve, sample_grey, square_around, window
from recognd.vision.strobe import Strobe
from recognd.vision.zone import EVERYWHERE, Zone

CELLS_PER_FACE = 5
"""Thumbnail pixels across the smallest face: the fewest in which its eyes and mouth show."""
CHANGE = 12
"""Grey levels. Each cell averages 16 pixels, which keeps sensor noise well below this."""
FEWEST_CHANGED = 4
"""Cells: a sixth of the smallest face."""
PATCH_FACE = 14
PATCH_SIDE = 16
PATCH_REACH = 4
PATCH_MATCH = 0.9
"""These four were tuned on the signers' clips, for the fewest detector calls that lose no name."""
DARK_LEVEL = 24
"""Just above the mean level at which the quality gate calls a face too dark."""
DARK_AFTER = 1.0
FROZEN_AFTER = 10.0
"""Seconds of identical pixels. Longer than the gap between any camera's key frames."""


class Patch(NamedTuple):
    pixels: Image


class Freeze:
    """Since when a camera has given the very same picture. It outlasts the camera's connections."""

    def __init__(self) -> None:
        self.since = -np.inf
        self._samples: Image = np.empty(0)

    def observe(self, samples: Image, time: float) -> None:
        if samples.shape != self._samples.shape or cv2.norm(samples, self._samples, cv2.NORM_INF):
            self.since = time
        self._samples = samples

    def interrupt(self) -> None:
        """No live camera comes back from an outage with the picture that it gave before."""
        self.since = -np.inf


class Scene:
    def __init__(
        self, smallest_face: float, zone: Zone = EVERYWHERE, freeze: Freeze | None = None
    ) -> None:
        self._freeze = freeze or Freeze()
        self.zone = zone
        self.strobe = Strobe()
        self._cell = smallest_face / CELLS_PER_FACE
        self._samples: Image = np.empty(0)
        self._thumbnail: Image = np.empty(0)
        self._searched: Image = np.empty(0)
        self._watched: Image = np.empty(0)
        self._lit_at = self._dark_at = -np.inf
        self._dark = False

    def observe(self, frame: Frame, time: float) -> CameraState | None:
        """Take in a frame; or return None, if it is one that a strobe has left unlit."""
        samples = self._sample(frame)
        if self.strobe.is_unlit(cv2.norm(samples, cv2.NORM_L1) / samples.size, time):
            return None
        self._freeze.observe(samples, time)
        is_first = not self._samples.size
        self._keep(samples)
        if is_first and not self._is_lit():  # only the next can tell a strobe from the night
            return None
        if self._is_dark(time):
            self._freeze.since = time
            return CameraState.DARK
        is_frozen = time - self._freeze.since > FROZEN_AFTER
        return CameraState.STALLED if is_frozen else CameraState.ONLINE

    def changed(self, frame: Frame) -> bool:
        """Tell whether the zone differs from the frame before, for a scene that does no more."""
        self._searched = self._thumbnail
        self._keep(self._sample(frame))
        return self.moved([]) is not None

    def watched(self) -> Box | None:
        """Return the part of the frame that the zone spans, with a border."""
        return self._around(self._watched) if self._watched.any() else None

    def moved(self, ignored: Iterable[Box]) -> Box | None:
        """Return the part of the zone that has changed since `mark_searched`, with a border."""
        if self._searched.shape != self._thumbnail.shape:
            return self.watched()
        changed = (cv2.absdiff(self._thumbnail, self._searched) > CHANGE).view(np.uint8)
        changed &= self._watched
        for box in ignored:
            changed[self._cells_in(box)] = 0
        return self._around(changed) if cv2.countNonZero(changed) >= FEWEST_CHANGED else None

    def mark_searched(self, region: Box) -> None:
        if self._searched.shape != self._thumbnail.shape:
            self._searched = self._thumbnail.copy()
        cells = self._cells_in(region)
        self._searched[cells] = self._thumbnail[cells]

    def patch(self, face: Box) -> Patch:
        """Note what a face looks like, for `locate`."""
        return Patch(self._view(face, PATCH_SIDE))

    def locate(self, patch: Patch, expected: Box) -> Box | None:
        """Find a face near where it is expected, provided that it looks just as it did."""
        view = self._view(expected, PATCH_SIDE + 2 * PATCH_REACH)
        scores = cv2.matchTemplate(view, patch.pixels, cv2.TM_CCOEFF_NORMED)
        _, best, _, place = cv2.minMaxLoc(scores)
        if best < PATCH_MATCH:
            return None
        x, y = ((value - PATCH_REACH) * expected.width / PATCH_FACE for value in place)
        return expected._replace(x=expected.x + x, y=expected.y + y)

    def _sample(self, frame: Frame) -> Image:
        height, width = (max(round(side / self._cell), 1) * 2 for side in frame.shape[:2])
        return sample_grey(frame, width, height)

    def _keep(self, samples: Image) -> None:
        self._samples, self._thumbnail = samples, halve(samples)
        if self._watched.shape != self._thumbnail.shape:
            self._watched = self.zone.mask(self._thumbnail.shape)

    def _around(self, cells: Image) -> Box:
        """The border holds the rest of a face that is only partly among the cells."""
        height, width = cells.shape
        x, y, columns, rows = cv2.boundingRect(cells)
        border = CELLS_PER_FACE + max(columns, rows) // 8
        left, top = max(x - border, 0), max(y - border, 0)
        right, bottom = min(x + columns + border, width), min(y + rows + border, height)
        return Box(*(value * self._cell for value in (left, top, right - left, bottom - top)))

    def _view(self, face: Box, side: int) -> Image:
        """Return a square around a face, scaled so that the face is `PATCH_FACE` pixels wide."""
        in_samples = Box(*(value * 2 / self._cell for value in face))
        scale = PATCH_FACE / in_samples.width
        view = window(self._samples, square_around(in_samples, side / scale), scale)
        return cv2.GaussianBlur(view, (3, 3), 0)  # or a shift of half a pixel would spoil a match

    def _cells_in(self, box: Box) -> tuple[slice, slice]:
        x, y, columns, rows = (round(value / self._cell) for value in box)
        return slice(max(y, 0), max(y + rows, 0)), slice(max(x, 0), max(x + columns, 0))

    def _is_lit(self) -> bool:
        return bool(np.count_nonzero(self._thumbnail > DARK_LEVEL) >= CELLS_PER_FACE**2 / 2)

    def _is_dark(self, time: float) -> bool:
        """Change state only after a full second, so that a flashing scene does not flood events."""
        if self._is_lit():
            self._lit_at = time
            self._dark = self._dark and time - self._dark_at < DARK_AFTER
        else:
            self._dark_at = time
            self._dark = self._dark or time - self._lit_at >= DARK_AFTER
        return self._dark
