"""The quality gate: faces that say too little about who they are never reach an extractor.

Its limits were chosen with `benchmarks/faces.py`, to pass clean photos and clips and to stop the
same faces once spoilt. docs/faces.md has the counts.
"""

from enum import StrEnum

import cv2
import numpy as np

from recognd.plugin import ALIGNED_LANDMARKS
from recognd.vision.alignment import Face
from recognd.vision.detail import is_enlarged, middle, sharpness

MIN_WIDTH = 32
MIN_WIDTH_TO_ENROL = 40
MIN_MARGIN = 0.08
MIN_FOREHEAD = 0.35
"""Above the eyes, in face widths. With less, strangers all share the same smeared fill."""
MAX_TURN = 0.42
MIN_BRIGHTNESS = 20
MIN_CONTRAST = 5
MAX_BURNT_OUT = 0.5
MIN_SHARPNESS = 0.0035
AMPLE_WIDTH = 100
AMPLE_SHARPNESS = 0.04


class Flaw(StrEnum):
    TOO_SMALL = "too small"
    CUT_OFF = "cut off"
    TURNED_AWAY = "turned away"
    TOO_DARK = "too dark"
    WASHED_OUT = "washed out"
    BLURRED = "blurred"
    UNCLEAR = "not clearly a face"
    ENLARGED = "scaled up or too soft"


def flaw(face: Face, *, enrolling: bool = False) -> Flaw | None:
    """Return what makes a face unusable, if anything does."""
    if face.width < (MIN_WIDTH_TO_ENROL if enrolling else MIN_WIDTH):
        return Flaw.TOO_SMALL
    if face.margin < MIN_MARGIN:
        return Flaw.CUT_OFF
    # Harmless in a template, so long as no face that is judged against it has the same.
    if not enrolling and face.detection.landmarks[:, 1].min() < MIN_FOREHEAD * face.width:
        return Flaw.CUT_OFF
    if _turn(face) > MAX_TURN:
        return Flaw.TURNED_AWAY
    grey = middle(face)
    skin = grey[8:-8, 12:-12]  # without the background, which may be much lighter or darker
    brightness, contrast = (value.item() for value in cv2.meanStdDev(skin))
    if brightness < MIN_BRIGHTNESS or contrast < MIN_CONTRAST:
        return Flaw.TOO_DARK if brightness < 64 else Flaw.WASHED_OUT
    if np.count_nonzero(skin > 250) > MAX_BURNT_OUT * skin.size:
        return Flaw.WASHED_OUT
    if sharpness(grey, face.width) < MIN_SHARPNESS:
        return Flaw.BLURRED
    if face.detection.doubtful:
        return Flaw.UNCLEAR
    if enrolling and is_enlarged(grey, face.width):
        return Flaw.ENLARGED
    return None


def merit(face: Face) -> float:
    """Rank the usable faces of one person: higher is better."""
    sharp = min(max(sharpness(middle(face), face.width) / AMPLE_SHARPNESS, 0), 1)
    size = min(face.width, AMPLE_WIDTH)
    return float(face.detection.confidence * size * (1 - _turn(face)) * sharp**0.25)


def _turn(face: Face) -> float:
    """How far the nose sits to one side, in eye distances: 0 is frontal."""
    eye_distance = ALIGNED_LANDMARKS[1, 0] - ALIGNED_LANDMARKS[0, 0]
    left_eye, right_eye, nose, left_lip, right_lip = face.landmarks[:, 0].tolist()
    return float(abs(nose - (left_eye + right_eye + left_lip + right_lip) / 4) / eye_distance)
