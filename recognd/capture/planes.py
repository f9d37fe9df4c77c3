"""A frame as its decoder left it, converted to colour only where somebody looks."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np

from recognd.plugin import Floats, Image

BT601, BT709, BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)
"""The shares of red and of blue in luma, by ITU-R recommendation."""
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def turned(image: Image, clockwise: int) -> Image:
    return cv2.rotate(image, _TURNS[clockwise]) if clockwise else image


@cache
def colour_matrix(shares: tuple[float, float], full_range: bool) -> Floats:
    """Return the 3x4 matrix that takes (Y, Cb, Cr, 1) to blue, green and red."""
    red, blue = shares
    green = 1 - red - blue
    matrix = np.array(
        [
            [1, 2 * (1 - blue), 0],
            [1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green],
            [1, 0, 2 * (1 - red)],
        ]
    )
    if not full_range:
        matrix *= 255 / np.array([219, 224, 224])
    return np.column_stack([matrix, -matrix @ [0 if full_range else 16, 128, 128]])


class Planes:
    """8-bit luma and two chroma planes of any subsampling. All coordinates are upright."""

    def __init__(self, planes: Sequence[Image], matrix: Floats, rotate: int = 0) -> None:
        self._luma, *self._chroma = planes
        self._matrix, self._rotate = matrix, rotate
        self.shape: tuple[int, ...] = (*self._as_stored(*self._luma.shape), 3)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Image:
        return self.colour(0, 0, self.shape[1], self.shape[0], 1)

    def grey(self, width: int, height: int) -> Image:
        """Sample the whole frame's grey levels on a grid."""
        samples = cv2.resize(self._luma, self._as_stored(width, height))
        gain = self._matrix[0, 0]
        if gain != 1:
            samples = cv2.addWeighted(samples, gain, samples, 0, -16 * gain)
        return turned(samples, self._rotate)

    def colour(self, left: int, top: int, right: int, bottom: int, step: int) -> Image:
        """Convert a rectangle, averaging blocks of `step` pixels a side: a power of two."""
        height, width = self.shape[:2]
        for _ in range(self._rotate // 90):  # a quarter turn back
            left, top, right, bottom = top, width - right, bottom, width - left
            height, width = width, height
        luma = self._luma[top:bottom, left:right]
        for _ in range(step.bit_length() - 1):
            luma = cv2.resize(luma, None, None, 0.5, 0.5, cv2.INTER_AREA)
        rows, columns = self._chroma[0].shape
        part = np.s_[
            top * rows // height : -(-bottom * rows // height),
            left * columns // width : -(-right * columns // width),
        ]
        chroma = [cv2.resize(plane[part], luma.shape[::-1]) for plane in self._chroma]
        return turned(cv2.transform(cv2.merge([luma, *chroma]), self._matrix), self._rotate)

    def _as_stored(self, one_side: int, other_side: int) -> tuple[int, int]:
        return (other_side, one_side) if self._rotate % 180 else (one_side, other_side)
