"""Telling from its faces which way up a picture is."""

import numpy as np

from recognd.plugin import Image
from recognd.vision.alignment import Face
from recognd.vision.finder import Finder
from recognd.vision.quality import flaw


def turn_needed(finder: Finder, picture: Image) -> int:
    """Return the clockwise degrees that bring its faces upright: 0 if none is seen well.

    A detector may take an inverted face for an upright one, but is less sure of it.
    """

    def sureness(degrees: int) -> float:
        faces = finder.in_photo(np.ascontiguousarray(np.rot90(picture, -degrees // 90)))
        return max(map(_sureness, faces), default=0.0)

    return max((0, 90, 180, 270), key=sureness)


def _sureness(face: Face) -> float:
    across, down = face.detection.landmarks[1] - face.detection.landmarks[0]
    return face.detection.confidence if across > abs(down) and not flaw(face) else 0.0
