"""What a camera's settings say must be done to its pictures: square their pixels, and turn them."""

from typing import NamedTuple

import cv2

from recognd.capture.planes import turned
from recognd.plugin import Image
from recognd.settings import Camera


class Correction(NamedTuple):
    rotate: int = 0
    aspect: float | None = None
    """A pixel's width over its height, before the turn. It overrules what a video declares."""

    @classmethod
    def of(cls, camera: Camera) -> "Correction":
        return cls(camera.rotate, camera.aspect)

    def apply(self, image: Image) -> Image:
        size = square_size(image.shape[1], image.shape[0], self.aspect or 1)
        return turned(stretched(image, size), self.rotate)


UNCORRECTED = Correction()


def square_size(width: int, height: int, aspect: float) -> tuple[int, int]:
    """Stretch the side that was squeezed, so that no detail is lost."""
    return round(width * max(aspect, 1)), round(height / min(aspect, 1))


def stretched(image: Image, size: tuple[int, int]) -> Image:
    if image.shape[1::-1] == size:
        return image
    return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
