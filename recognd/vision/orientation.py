"""Telling from its faces which way up a picture is."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from recognd.plugin import Image
from recognd.vision.alignment import Face
from recognd.vision.finder import Finder
from recognd.vision.quality import flaw


def turn_needed(finder: Finder, pictures: Iterable[Image]) -> int | None:
    """Return the clockwise degrees that bring faces upright, or None if no face is seen well.

    A detector may take an inverted face for an upright one, but is less sure of it.
    """
    votes: Counter[int] = Counter()
    for picture in pictures:
        sureness = {}
        for degrees in (0, 90, 180, 270):
            faces = finder.in_photo(np.ascontiguousarray(np.rot90(picture, -degrees // 90)))
            sureness[degrees] = max(map(_sureness, faces), default=0.0)
        if any(sureness.values()):
            votes[max(sureness, key=sureness.__getitem__)] += 1
    return votes.most_common(1)[0][0] if votes else None


def _sureness(face: Face) -> float:
    across, down = face.detection.landmarks[1] - face.detection.landmarks[0]
    return face.detection.confidence if across > abs(down) and not flaw(face) else 0.0
