"""Moving a face's landmarks to their standard places."""

from dataclasses import dataclass

import numpy as np

from recognd.plugin import ALIGNED_LANDMARKS, ALIGNED_SIZE, Detection, Floats, Image
from recognd.vision.geometry import Frame, warp

ALIGNED_FACE_WIDTH = 84
"""How wide a face is, cheek to cheek, once aligned: its eyes are then 35 pixels apart."""

_TARGET = ALIGNED_LANDMARKS.astype(np.float64) @ np.array([1, 1j])
_TARGET_CENTRE = _TARGET.mean()


@dataclass(frozen=True)
class Face:
    """A detected face, aligned."""

    detection: Detection
    pixels: Image
    """(112, 112, 3)"""
    landmarks: Floats
    """Where the landmarks landed. They leave their standard places as the head turns."""
    width: float
    """In the source's pixels. Taken from the landmarks, so that all detectors agree on it."""
    margin: float = 1.0
    """From the picture's edge to the nearest landmark, in face widths; negative outside."""


def align(image: Frame, detection: Detection) -> Face:
    """Apply the least-squares rotation, scale and shift, solved on the complex plane."""
    points = detection.landmarks @ np.array([1, 1j])
    centre = points.mean()
    centred = points - centre
    turn = np.vdot(centred, _TARGET - _TARGET_CENTRE) / np.vdot(centred, centred)
    shift = _TARGET_CENTRE - turn * centre
    transform = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    width = float(ALIGNED_FACE_WIDTH / abs(turn))
    margin = min(detection.landmarks.min(), (image.shape[1::-1] - detection.landmarks).min())
    return Face(
        detection,
        warp(image, transform, ALIGNED_SIZE, ALIGNED_SIZE),
        detection.landmarks @ transform[:, :2].T + transform[:, 2],
        width,
        float(margin / width),
    )
