"""Plugins for the commands' tests. Installing this file's text adds them to a home."""

import os

import cv2
import numpy as np

from recognd.plugin import (
    ALIGNED_LANDMARKS,
    Box,
    Detection,
    Detector,
    Download,
    Extractor,
    Unavailable,
    hookimpl,
)

SERVER, WEIGHTS_SHA256 = os.environ.get("TEST_SERVER"), os.environ.get("TEST_SHA256")
WEIGHTS = Download("weights.bin", f"{SERVER}/weights", str(WEIGHTS_SHA256), "MIT")


class Portraits(Detector):
    """Takes whatever fills a close look for a sample face, which is far quicker than finding it."""

    name = "portraits"
    priority = -1

    def detect(self, image, smallest, largest):
        if largest > 2 * smallest or image.std() < 1:
            return []
        width, middle = (smallest * largest) ** 0.5, np.array(image.shape[1::-1]) / 2
        landmarks = (ALIGNED_LANDMARKS - [56, 58]) * width / 72 + middle
        return [Detection(Box(*(middle - width / 2), width, width), landmarks)]


class Thumbnail(Extractor):
    name = "thumbnail"

    def __init__(self, context):
        self.mean = (context.trained or {}).get("mean", 0)

    def extract(self, faces):
        small = np.float32([cv2.resize(face[..., 1], (16, 16), interpolation=3) for face in faces])
        return np.diff(small, axis=1).reshape(len(faces), -1) - self.mean

    def train(self, faces, labels):
        if len(set(labels)) < 4:
            raise Unavailable("it takes four people")
        return {"mean": (self.extract(faces) + self.mean).mean(axis=0), "people": labels.max() + 1}


class Fetched(Thumbnail):
    name = "fetched"
    downloads = tuple(
        WEIGHTS._replace(file=f"{name}.bin", url=f"{SERVER}/{name}")
        for name in os.environ.get("TEST_FILES", "").split()
    )

    def __init__(self, context):
        super().__init__(context)
        context.model(WEIGHTS)


@hookimpl
def recognd_extractors():
    return [Thumbnail, Fetched]


@hookimpl
def recognd_detectors():
    return [Portraits]
