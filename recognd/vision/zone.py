"""The part of a camera's picture in which faces count."""

from collections.abc import Sequence
from typing import TypeAlias

import cv2
import numpy as np

from recognd.plugin import Box, Image
from recognd.vision.geometry import Frame

Polygon: TypeAlias = Sequence[Sequence[float]]
"""Corners, in fractions of the upright picture's width and height."""

_WHOLE = ((0, 0), (1, 0), (1, 1), (0, 1))


class Zone:
    def __init__(self, inside: Polygon | None = None, ignored: Sequence[Polygon] = ()) -> None:
        self._inside = np.array(inside or _WHOLE, np.float32)
        self._ignored = [np.array(polygon, np.float32) for polygon in ignored]
        self._is_whole = not (inside or ignored)

    def admits(self, face: Box, frame: Frame) -> bool:
        """A face counts by its centre."""
        if self._is_whole:
            return True
        (x, y), (height, width) = face.centre, frame.shape[:2]
        centre = min(max(x / width, 0), 1), min(max(y / height, 0), 1)
        inside, *ignored = (
            cv2.pointPolygonTest(polygon, centre, False) >= 0
            for polygon in (self._inside, *self._ignored)
        )
        return inside and not any(ignored)

    def bounds(self, frame: Frame) -> Box:
        size = frame.shape[1], frame.shape[0]
        start, end = self._inside.min(axis=0) * size, self._inside.max(axis=0) * size
        return Box(*start.tolist(), *(end - start).tolist())

    def mask(self, shape: tuple[int, ...]) -> Image:
        """Return a picture of some height and width that is 1 in the zone, and 0 elsewhere."""
        mask = np.zeros(shape, np.uint8)
        for index, polygon in enumerate((self._inside, *self._ignored)):
            corners = np.rint(polygon * shape[::-1] - 0.5).astype(np.int32)
            cv2.fillPoly(mask, [corners.clip(0)], (int(index == 0),))
        return mask


EVERYWHERE = Zone()
