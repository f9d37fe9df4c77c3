"""The part of a camera's picture in which faces count."""

from collections.abc import Sequence
from typing import TypeAlias

import cv2
import numpy as np

from recognd.plugin import Box, Image
from recognd.vision.geometry import Frame

Polygon: TypeAlias = Sequence[tuple[float, float]]
"""Corners, in fractions of the upright picture's width and height."""

_WHOLE = ((0, 0), (1, 0), (1, 1), (0, 1))


class Zone:
    def __init__(self, inside: Polygon | None = None, ignored: Sequence[Polygon] = ()) -> None:
        self._inside = np.array(inside or _WHOLE, np.float32)
        self._ignored = [np.array(polygon, np.float32) for polygon in ignored]

    def admits(self, face: Box, frame: Frame) -> bool:
        """A face counts by its centre."""
        (x, y), (height, width) = face.centre, frame.shape[:2]
        centre = min(max(x / width, 0), 1), min(max(y / height, 0), 1)
        inside, *ignored = (
            cv2.pointPolygonTest(polygon, centre, False) >= 0
            for polygon in (self._inside, *self._ignored)
        )
        return inside and not any(ignored)

    def mask(self, shape: tuple[int, ...]) -> Image:
        """Return a picture of some height and width that is 1 in the zone, and 0 elsewhere."""
        mask = np.zeros(shape, np.uint8)
        for index, polygon in enumerate((self._inside, *self._ignored)):
            corners = np.rint(polygon * shape[::-1] - 0.5).astype(np.int32)
            cv2.fillPoly(mask, [corners.clip(0)], (int(index == 0),))
        return mask


EVERYWHERE = Zone()
