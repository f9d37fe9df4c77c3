"""A face with room around it: enough for any later detector to find and align it again."""

from dataclasses import dataclass

import cv2
import numpy as np

from recognd.plugin import ALIGNED_SIZE, Box, Detection, Image
from recognd.protocol.errors import RecogndError
from recognd.vision.alignment import Face, align
from recognd.vision.finder import Finder
from recognd.vision.geometry import Frame, square_around, window

SIDE_IN_FACES = 2.2
"""A close look's window, and a tenth more for a detector that draws its box elsewhere."""
MAX_FACE_WIDTH = ALIGNED_SIZE
"""Alignment would discard any more."""
JPEG_QUALITY = 95
"""OpenCV's default."""


@dataclass(frozen=True)
class Portrait:
    pixels: Image
    detection: Detection
    """Where the face is within `pixels`."""

    @classmethod
    def cut(cls, image: Frame, detection: Detection) -> "Portrait":
        box = detection.box
        # Whole pixels, so that a face that needs no scaling is copied rather than resampled.
        region = Box(*map(round, square_around(box, box.width * SIDE_IN_FACES)))
        scale = min(1.0, MAX_FACE_WIDTH / box.width)
        x, y = box.x - region.x, box.y - region.y
        moved = Box(*(value * scale for value in (x, y, box.width, box.height)))
        landmarks = (detection.landmarks - region[:2]) * scale
        return cls(window(image, region, scale), Detection(moved, landmarks, detection.confidence))

    @classmethod
    def decode(cls, jpeg: bytes, geometry: list[float]) -> "Portrait":
        pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
        if pixels is None:
            raise RecogndError("a stored photo is damaged")
        return cls(pixels, Detection(Box(*geometry[:4]), np.reshape(geometry[4:], (5, 2))))

    def encode(self) -> tuple[bytes, list[float]]:
        """Return a JPEG, and the box followed by the landmarks."""
        geometry = [*self.detection.box, *self.detection.landmarks.ravel()]
        return encode_jpeg(self.pixels, JPEG_QUALITY), [round(float(v), 2) for v in geometry]

    def face(self, finder: Finder) -> Face:
        """Align by the detector in use, or by the stored landmarks if it misses this face."""
        found = finder.follow(self.pixels, self.detection.box)
        return align(self.pixels, finder.refine(self.pixels, found) if found else self.detection)


def encode_jpeg(image: Image, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
