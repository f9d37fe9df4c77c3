"""Cutting scaled and rotated windows out of images."""

import math
from typing import Protocol, TypeAlias

import cv2
import numpy as np

from recognd.plugin import Box, Floats, Image


class Unconverted(Protocol):
    """A frame that is still in its decoder's form: only what is asked for becomes pixels."""

    shape: tuple[int, ...]

    def grey(self, width: int, height: int) -> Image:
        """Sample the whole frame's grey levels on a grid."""

    def colour(self, left: int, top: int, right: int, bottom: int, step: int) -> Image:
        """Return a rectangle, averaging blocks of `step` pixels a side: a power of two."""


Frame: TypeAlias = Image | Unconverted
"""This module alone reads a frame's pixels, so the rest need not know which kind it is."""


def warp(image: Frame, transform: Floats, width: int, height: int) -> Image:
    """Apply a 2x3 similarity transform without aliasing, reading only the pixels it needs."""
    (a, b, shift_x), (c, d, shift_y) = transform.tolist()
    scale = math.hypot(a, b)
    if scale < 0.5 or not isinstance(image, np.ndarray):
        # The source rectangle that covers the output, halved until interpolation is enough.
        x = (a * (width / 2 - shift_x) + c * (height / 2 - shift_y)) / scale**2
        y = (b * (width / 2 - shift_x) + d * (height / 2 - shift_y)) / scale**2
        reach_x = (abs(a) * width + abs(c) * height) / scale**2 / 2 + 2 / scale
        reach_y = (abs(b) * width + abs(d) * height) / scale**2 / 2 + 2 / scale
        left = min(max(int(x - reach_x), 0), image.shape[1] - 1)
        top = min(max(int(y - reach_y), 0), image.shape[0] - 1)
        if not isinstance(image, np.ndarray):  # colour is stored for blocks of 2x2
            left, top, reach_x, reach_y = left & ~1, top & ~1, reach_x + 2, reach_y + 2
        columns = min(max(int(x + reach_x), left + 1), image.shape[1]) - left
        rows = min(max(int(y + reach_y), top + 1), image.shape[0]) - top
        step = 1
        while scale * step < 0.5 and min(columns, rows) >= 2 * step:
            step *= 2
        image = _reduced(image, left, top, columns, rows, step)
        x, y = left + (step - 1) / 2, top + (step - 1) / 2
        transform = np.array(
            [
                [a * step, b * step, a * x + b * y + shift_x],
                [c * step, d * step, c * x + d * y + shift_y],
            ]
        )
    return cv2.warpAffine(image, transform, (width, height), borderMode=cv2.BORDER_REPLICATE)


def _reduced(image: Frame, left: int, top: int, columns: int, rows: int, step: int) -> Image:
    if not isinstance(image, np.ndarray):
        block = max(step, min(columns, rows, 2))
        right, bottom = left + columns - columns % block, top + rows - rows % block
        return image.colour(left, top, right, bottom, step)
    part = image[top : top + rows, left : left + columns]
    for _ in range(step.bit_length() - 1):
        part = halve(part)
    return part


def converted(image: Frame) -> Image:
    return _reduced(image, 0, 0, image.shape[1], image.shape[0], 1)


def sample_grey(image: Frame, width: int, height: int) -> Image:
    if isinstance(image, np.ndarray):
        return cv2.cvtColor(cv2.resize(image, (width, height)), cv2.COLOR_BGR2GRAY)
    return image.grey(width, height)


def halve(image: Image) -> Image:
    """Average each 2x2 block: the one reduction that OpenCV does both well and fast."""
    height, width = image.shape[0] // 2, image.shape[1] // 2
    return cv2.resize(image[: height * 2, : width * 2], (width, height), None, 0, 0, cv2.INTER_AREA)


def window(image: Frame, box: Box, scale: float) -> Image:
    """Return the part of an image inside a box, scaled. Edge pixels fill what lies outside."""
    transform = np.array([[scale, 0, -box.x * scale], [0, scale, -box.y * scale]], float)
    width, height = (max(round(side * scale), 1) for side in box[2:])
    return warp(image, transform, width, height)


def fitted(image: Frame, longest_side: int) -> Image:
    return window(image, whole(image), min(longest_side / max(image.shape[:2]), 1))


def square_around(box: Box, side: float) -> Box:
    x, y = box.centre
    return Box(x - side / 2, y - side / 2, side, side)


def whole(image: Frame) -> Box:
    return Box(0, 0, image.shape[1], image.shape[0])
