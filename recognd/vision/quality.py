"""How much a face can tell of who it is. Quality is a weight: only what is no face is dropped.

A flaw explains a doubt, and keeps a photo out of an enrolment. The limits of the flaws were chosen
with `benchmarks/faces.py`, to pass clean photos and to stop the same faces once spoilt.
"""

from typing import NamedTuple

import cv2
import numpy as np

from recognd.plugin import ALIGNED_LANDMARKS
from recognd.protocol.doubts import Flaw
from recognd.vision.alignment import Face
from recognd.vision.detail import is_enlarged, middle, sharpness

SMALLEST, SMALL, AMPLE_WIDTH = 24, 32, 100
"""Pixels across a face: the least that detectors find, too few to enrol, and all that count."""
MAX_TURN = 0.42
MIN_SHARPNESS, AMPLE_SHARPNESS = 0.0035, 0.04


class Quality(NamedTuple):
    merit: float
    """Ranks the faces of one person, from 0 for what is no use at all, up to 1."""
    flaw: Flaw | None


def assess(face: Face) -> Quality:
    grey = middle(face)
    skin = grey[8:-8, 12:-12]  # without the background, which may be much lighter or darker
    brightness, contrast = (value.item() for value in cv2.meanStdDev(skin))
    unlit = Flaw.TOO_DARK if brightness < 64 else Flaw.WASHED_OUT
    fatal = {
        Flaw.TOO_SMALL: face.width < SMALLEST,
        Flaw.CUT_OFF: face.margin < 0,
        unlit: contrast < 2,
    }
    if any(fatal.values()):
        return Quality(0, max(fatal, key=fatal.__getitem__))
    sharp, turn = sharpness(grey, face.width), _turn(face)
    flaws = {
        Flaw.TOO_SMALL: face.width < SMALL,
        Flaw.CUT_OFF: face.margin < 0.08,
        Flaw.TURNED_AWAY: turn > MAX_TURN,
        unlit: brightness < 20 or contrast < 5 or np.count_nonzero(skin > 250) > skin.size / 2,
        Flaw.BLURRED: sharp < MIN_SHARPNESS,
        Flaw.UNCLEAR: face.detection.doubtful,
    }
    detail = min(max(sharp, MIN_SHARPNESS / 4) / AMPLE_SHARPNESS, 1) ** 0.25
    merit = face.detection.confidence * min(face.width / AMPLE_WIDTH, 1) * detail / (1 + turn)
    return Quality(merit, next((flaw for flaw, has_it in flaws.items() if has_it), None))


def assess_still(face: Face) -> Quality:
    """In video, other frames can show that a doubtful detection is a face. Here nothing can."""
    quality = assess(face)
    return Quality(0, Flaw.UNCLEAR) if quality.merit and face.detection.doubtful else quality


def enrolment_flaw(face: Face) -> Flaw | None:
    """Return what makes a photo too poor to be enrolled from, if anything does."""
    return assess(face).flaw or (Flaw.ENLARGED if is_enlarged(middle(face), face.width) else None)


def _turn(face: Face) -> float:
    """How far the nose sits to one side, in eye distances: 0 is frontal."""
    eye_distance = ALIGNED_LANDMARKS[1, 0] - ALIGNED_LANDMARKS[0, 0]
    left_eye, right_eye, nose, left_lip, right_lip = face.landmarks[:, 0].tolist()
    return float(abs(nose - (left_eye + right_eye + left_lip + right_lip) / 4) / eye_distance)
