"""Telling from its faces which way up a picture is.

A detector may take an inverted or lying face for an upright one, but is less sure of it.
"""

from collections.abc import Sequence

import numpy as np

from recognd.plugin import Detection, Image
from recognd.vision.alignment import Face
from recognd.vision.finder import Finder
from recognd.vision.geometry import square_around, whole
from recognd.vision.portrait import SIDE_IN_FACES, Portrait
from recognd.vision.quality import assess

TURNS = (90, 180, 270)


def turn_needed(finder: Finder, picture: Image) -> int:
    """Return the clockwise degrees that bring its faces upright: 0 if none is seen well."""
    return _best_turn(finder, picture, finder.in_photo(picture))


def upright(finder: Finder, photo: Image) -> tuple[Image, list[Face]]:
    """Return a photo the right way up, with its faces. Most cost only three more close looks."""
    faces = finder.in_photo(photo)
    if faces and _is_upright(finder, photo, faces[0].detection):
        return photo, faces
    if degrees := _best_turn(finder, photo, faces):
        photo = _turned(photo, degrees)
        faces = finder.in_photo(photo)
    return photo, faces


def _is_upright(finder: Finder, photo: Image, face: Detection) -> bool:
    pixels = Portrait.cut(photo, face).pixels
    middle = square_around(whole(pixels), len(pixels) / SIDE_IN_FACES)
    others = filter(None, (finder.follow(_turned(pixels, each), middle) for each in TURNS))
    return _sureness(face) > max(map(_sureness, others), default=0)


def _best_turn(finder: Finder, picture: Image, as_it_is: Sequence[Face]) -> int:
    found = [(0, face) for face in as_it_is]
    found += [(each, face) for each in TURNS for face in finder.in_photo(_turned(picture, each))]
    if not found:
        return 0
    degrees, surest = max(found, key=lambda each: _sureness(each[1].detection))
    return degrees if _sureness(surest.detection) and not assess(surest).flaw else 0


def _turned(picture: Image, clockwise: int) -> Image:
    return np.ascontiguousarray(np.rot90(picture, -clockwise // 90))


def _sureness(face: Detection) -> float:
    across, down = face.landmarks[1] - face.landmarks[0]
    return face.confidence if across > abs(down) and not face.doubtful else 0.0
