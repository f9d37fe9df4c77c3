"""Liveness by motion, with no download: a picture's surroundings move with its face.

The wall beside a real head stays where it is. The margin of a print, a bezel and the fingers that
hold them follow the face as one flat sheet. The limits are the loosest at which no live clip that
was tried made an objection.
"""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from recognd.plugin import Box, Context, Detection, Floats, Image, LivenessCheck, hookimpl

RECOGND_API = 1

FACE_WIDTH, VIEW, CENTRE = 64, (208, 160), np.array([104, 96])
FACE, LEFT, RIGHT = (78, 70, 130, 130), (8, 20, 52, 125), (156, 20, 200, 125)
"""Left, top, right and bottom within the view. The sides are clear of the hair and shoulders."""
LEAST_CORNER = 3e-4
"""A corner's smaller eigenvalue. Sensor noise on a bare wall stays under it."""
FEWEST_ON_FACE, FEWEST_A_SIDE = 6, 2
LEAST_MOVE, TOLERANCE = 3, 0.35
"""Pixels of the view; and the part of a move by which a point may miss its predicted place."""
LEAST_TILT = 1.0
"""Degrees."""
TILTING, SLIDING = -1.2, -0.7
"""A camera that pans or shakes makes everything slide too, so sliding alone is not enough."""


class Glimpse(NamedTuple):
    grey: Image
    box: Box


class Sheet(LivenessCheck):
    name = "sheet"
    confirms = False
    interval = 0.3

    def __init__(self, context: Context) -> None:
        pass

    def look(self, frame: Image, face: Detection, time: float, memory: dict[str, Any]) -> float:
        before = memory.get("before")
        if (
            before
            and math.dist(before.box.centre, face.box.centre)
            < face.box.width / FACE_WIDTH * LEAST_MOVE
        ):
            return 0
        memory["before"] = Glimpse(_view(frame, face.box, face.box.width), face.box)
        if not before:
            return 0
        now = _view(frame, face.box, before.box.width)
        shift = np.subtract(before.box.centre, face.box.centre) * FACE_WIDTH / before.box.width
        return _evidence(before.grey, now, shift)


def _view(frame: Image, box: Box, face_width: float) -> Image:
    scale = FACE_WIDTH / face_width
    transform = np.column_stack([scale * np.eye(2), CENTRE - scale * np.array(box.centre)])
    colour = cv2.warpAffine(frame, transform, VIEW, borderMode=cv2.BORDER_REPLICATE)
    return cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)


def _evidence(before: Image, now: Image, shift: Floats) -> float:
    """`shift` is how far, between the two views, whatever has not moved in the frame has moved."""
    left, right = _corners(before, LEFT), _corners(before, RIGHT)
    if min(len(left), len(right)) < FEWEST_A_SIDE:
        return 0
    parts = _corners(before, FACE), left, right
    points, part = np.vstack(parts), np.repeat([0, 1, 2], list(map(len, parts)))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, now, points, points.copy(), winSize=(13, 13), maxLevel=2
    )
    tracked = found.ravel() > 0
    if np.count_nonzero(on_face := tracked & (part == 0)) < FEWEST_ON_FACE:
        return 0
    motion = cv2.estimateAffine2D(points[on_face], moved[on_face], ransacReprojThreshold=1)[0]
    if motion is None:
        return 0
    with_face, at_rest = points @ motion[:, :2].T + motion[:, 2], points + shift
    apart = np.linalg.norm(with_face - at_rest, axis=1)
    telling = tracked & (part > 0) & (apart > LEAST_MOVE)
    follows, stays = (
        telling & (np.linalg.norm(moved - place, axis=1) < TOLERANCE * apart)
        for place in (with_face, at_rest)
    )
    if (
        np.bincount(part[follows], minlength=3)[1:].min() < FEWEST_A_SIDE
        or follows.sum() <= 2 * stays.sum()
    ):
        return 0
    tilt = math.degrees(math.atan2(motion[1, 0] - motion[0, 1], motion[0, 0] + motion[1, 1]))
    return TILTING if abs(tilt) > LEAST_TILT else SLIDING


def _corners(grey: Image, region: tuple[int, int, int, int]) -> Floats:
    left, top, right, bottom = region
    part = grey[top:bottom, left:right]
    if (strongest := float(cv2.cornerMinEigenVal(part, 3).max())) > LEAST_CORNER:
        corners = cv2.goodFeaturesToTrack(part, 20, max(LEAST_CORNER / strongest, 0.03), 5)
        if corners is not None:
            return np.asarray(corners[:, 0] + (left, top), np.float32)
    return np.zeros((0, 2), np.float32)


@hookimpl
def recognd_liveness() -> list[type[LivenessCheck]]:
    return [Sheet]
