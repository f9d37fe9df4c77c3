"""Whether a face and its surroundings move as one flat picture.

The networks know a spoof by its edges and its glare, and miss one that fills their view. Just
then, everything around the face moves with it, as one plane. A real head turns, and leaves the
wall behind.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from recognd.plugin import Box, Floats, Image

FACE_WIDTH, VIEW, CENTRE = 64, (224, 192), (112, 96)
"""Pixels of the view, in which everything below is measured."""
FEWEST_ON_FACE, FEWEST_AROUND = 5, 8
ROUND_TRIP = 0.3
"""A point that is followed there and back must return this close, or it was lost on the way."""
LEAST_MOVE = 0.5
"""Less tells nothing: video codecs freeze whatever hardly moves."""
SLACK = 2.0
"""Added to a move, since following a point errs a little however short the move is."""
PARTING = 0.06
"""The share of a move that one plane leaves unexplained: less for most pictures that were tried,
and more for 19 in 20 live faces."""
MOST_DOUBLINGS = 2.0

_ON_FACE = cv2.rectangle(np.zeros(VIEW[::-1], np.uint8), (88, 72), (136, 128), 255, -1)
_AROUND = cv2.ellipse(np.full(VIEW[::-1], 255, np.uint8), ((112, 88), (104, 136), 0), 0, -1)


class Glimpse(NamedTuple):
    grey: Image
    box: Box
    inside: Image
    """Marks the part of the view that the frame covers."""


def glimpse(frame: Image, box: Box, face_width: float) -> Glimpse:
    # At twice the size and then halved, so that a large face's fine detail does not alias.
    scale, size = 2 * FACE_WIDTH / face_width, (2 * VIEW[0], 2 * VIEW[1])
    origin = np.multiply(CENTRE, 2) - np.multiply(box.centre, scale)
    transform = np.column_stack([scale * np.eye(2), origin])
    colour = cv2.warpAffine(frame, transform, size, borderMode=cv2.BORDER_REPLICATE)
    grey = cv2.resize(cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY), VIEW, interpolation=cv2.INTER_AREA)
    corners = (np.array([(0, 0), frame.shape[1::-1]]) * scale + origin) / 2 + [[6], [-6]]
    first, last = corners.astype(int).tolist()
    inside = cv2.rectangle(np.zeros_like(grey), first, last, 255, -1)
    return Glimpse(grey, box, inside)


def relief(before: Glimpse, frame: Image, box: Box) -> float:
    """Return from -2 for a flat picture to 2 for a face that stands out, or 0 for no telling."""
    now = glimpse(frame, box, before.box.width)
    face = _follow(before, now, _ON_FACE, 20)
    around = _follow(before, now, _AROUND & before.inside & now.inside, 50)
    if face.shape[1] < FEWEST_ON_FACE or around.shape[1] < FEWEST_AROUND:
        return 0
    shift = np.subtract(box.centre, before.box.centre) * FACE_WIDTH / before.box.width
    move = float(np.median(np.linalg.norm(face[1] + shift - face[0], axis=1)))
    both = np.hstack([face, around])
    plane, _ = cv2.findHomography(both[0], both[1], cv2.LMEDS)
    if move < LEAST_MOVE or plane is None:
        return 0
    on_face, beside = (
        np.linalg.norm(cv2.perspectiveTransform(start[None], plane)[0] - end, axis=1)
        for start, end in (face, around)
    )
    # The plane settles on the face or on the wall, and the other then strays from it.
    strays = max(float(np.median(on_face)), float(np.quantile(beside, 0.6)), 1e-3)
    doublings = math.log2(strays / (move + SLACK) / PARTING)
    return min(max(doublings, -MOST_DOUBLINGS), MOST_DOUBLINGS)


def _follow(before: Glimpse, now: Glimpse, mask: Image, most: int) -> Floats:
    """Return (2, n, 2): where n corners were, and where they are."""
    start = cv2.goodFeaturesToTrack(before.grey, most, 0.02, 6, mask=mask)
    if start is None:
        return np.zeros((2, 0, 2), np.float32)
    end, found = _flow(before.grey, now.grey, start)
    back, _ = _flow(now.grey, before.grey, end)
    is_kept = found & (np.linalg.norm(back - start, axis=2) < ROUND_TRIP)
    return np.stack([start[is_kept], end[is_kept]], dtype=np.float32)


def _flow(source: Image, target: Image, points: Image) -> tuple[Image, Image]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        source, target, points, points.copy(), winSize=(15, 15)
    )
    return moved, found > 0
