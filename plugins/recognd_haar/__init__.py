"""The detector that needs no download: OpenCV's Haar cascade guesses, and a small model checks."""

import hashlib
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta

from recognd.plugin import Context, Detection, Detector, Floats, Image, Options, hookimpl
from recognd_haar.cascade import FACE_WIDTH, Cascade
from recognd_haar.landmarks import Landmarker, average_face, box_around

RECOGND_API = 1

MODEL = Path(__file__).with_name("landmarks.npz")
MIN_CONFIDENCE = 0.94
MIN_CONFIDENCE_WHERE_EXPECTED = 0.75


class HaarOptions(Options, frozen=True):
    min_confidence: Annotated[float, Meta(ge=MIN_CONFIDENCE_WHERE_EXPECTED, le=1)] = (
        Detector.min_confidence
    )


class Haar(Detector):
    name = "haar"
    options = HaarOptions
    smallest_face = FACE_WIDTH
    best_face = 48
    searches_per_second = 4

    def __init__(self, context: Context) -> None:
        self.min_confidence = context.options(HaarOptions).min_confidence
        self._cascade = Cascade()
        with np.load(MODEL) as model:
            self._landmarker = Landmarker(model)
        self.model_id = hashlib.sha256(MODEL.read_bytes()).hexdigest()

    def detect(self, image: Image, smallest: int, largest: int) -> list[Detection]:
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        height, width = grey.shape
        if max(height, width) < 3 * smallest:
            # There is no room beside a face in the middle, so one found there spares the cascade.
            guess = average_face(complex(width, height) / 2, (smallest * largest) ** 0.5)
            if face := self._check(grey, guess, MIN_CONFIDENCE_WHERE_EXPECTED):
                return [face]
        faces: list[Detection] = []
        for guess in self._cascade.guesses(grey, smallest, largest):
            if not box_around(guess).is_among(found.box for found in faces):
                face = self._check(grey, guess, MIN_CONFIDENCE)
                if face and not face.box.is_among(found.box for found in faces):
                    faces.append(face)
        return faces

    def _check(self, grey: Image, guess: Floats, needed: float) -> Detection | None:
        points, confidence = self._landmarker.fit(grey, guess)
        if confidence < needed:
            return None
        return Detection(
            box_around(points), np.column_stack([points.real, points.imag]), confidence
        )


@hookimpl
def recognd_detectors() -> list[type[Detector]]:
    return [Haar]
