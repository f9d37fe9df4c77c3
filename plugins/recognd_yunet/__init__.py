"""The YuNet face detector (Wu, Peng and Yu 2023)."""

import math
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from msgspec import Meta

from recognd.plugin import (
    Box,
    Context,
    Detection,
    Detector,
    Download,
    Floats,
    Image,
    Options,
    hookimpl,
)
from recognd_yunet import runtimes

RECOGND_API = 1

MODEL = Download(
    file="face_detection_yunet_2023mar.onnx",
    url="https://huggingface.co/opencv/face_detection_yunet/resolve/"
    "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310/face_detection_yunet_2023mar.onnx",
    sha256="8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    licence="MIT",
)
STRIDES = (8, 16, 32)
OUTPUTS = [f"{kind}_{stride}" for kind in ("cls", "obj", "bbox", "kps") for stride in STRIDES]
MIN_SIDE = 64
"""OpenCV computes rubbish for an input that is one cell wide at the largest stride."""
GUESS_CONFIDENCE = 0.35
"""Low, since small grey faces score little in a search, and each gets a close look after it."""


class YuNetOptions(Options, frozen=True):
    runtime: runtimes.Runtime = "auto"
    min_confidence: Annotated[float, Meta(ge=0.5, le=1)] = Detector.min_confidence


class YuNet(Detector):
    name = "yunet"
    options = YuNetOptions
    downloads = (MODEL,)
    priority = 10
    smallest_face = 16
    best_face = 128  # below this, its landmarks ignore the tilt of a head
    searches_per_second = 15
    model_id = MODEL.sha256

    def __init__(self, context: Context) -> None:
        options = context.options(YuNetOptions)
        self.min_confidence = options.min_confidence
        self._network = runtimes.load(context.model(MODEL), OUTPUTS, options.runtime)

    def detect(self, image: Image, smallest: int, largest: int) -> list[Detection]:
        height, width = image.shape[:2]
        rows, columns = (max(side + -side % STRIDES[-1], MIN_SIDE) for side in (height, width))
        batch = np.zeros((1, 3, rows, columns), np.float32)
        batch[0, :, :height, :width] = image.transpose(2, 0, 1)
        outputs = self._network(batch)
        candidates = [
            candidate
            for level, stride in enumerate(STRIDES)
            for candidate in _decode(outputs[level :: len(STRIDES)], stride, columns // stride)
        ]
        faces: list[Detection] = []
        for confidence, box, offsets, cell, stride in sorted(candidates, key=lambda c: -c[0]):
            if not box.is_among(kept.box for kept in faces):
                faces.append(Detection(box, (offsets.reshape(5, 2) + cell) * stride, confidence))
        return faces


def _decode(
    outputs: list[Floats], stride: int, columns: int
) -> Iterator[tuple[float, Box, Floats, tuple[int, int], int]]:
    """Read one level's grid of predictions, which are in units of cells.

    A face fires in about ten cells, so landmarks stay as offsets until one has been chosen.
    """
    classes, objectness, boxes, landmarks = outputs
    squared_confidence = (classes * objectness).ravel()
    for cell in (squared_confidence > GUESS_CONFIDENCE**2).nonzero()[0].tolist():
        row, column = divmod(cell, columns)
        x, y, log_width, log_height = boxes[0, cell].tolist()
        width, height = math.exp(log_width) * stride, math.exp(log_height) * stride
        box = Box((column + x) * stride - width / 2, (row + y) * stride - height / 2, width, height)
        yield squared_confidence.item(cell) ** 0.5, box, landmarks[0, cell], (column, row), stride


@hookimpl
def recognd_detectors() -> list[type[Detector]]:
    return [YuNet]
