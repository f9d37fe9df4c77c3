"""Liveness by three MiniFASNets, which judge a face with its surroundings, and by its relief."""

import math
from typing import Any

import cv2
import numpy as np

from recognd.plugin import (
    Box,
    Context,
    Detection,
    Download,
    Image,
    LivenessCheck,
    Network,
    hookimpl,
)
from recognd_minifas.relief import glimpse, relief

RECOGND_API = 1

RELEASE = "https://github.com/yakhyo/face-anti-spoofing/releases/download/weights"
NEAR, WIDE = (
    Download(file, f"{RELEASE}/{file}", sha256, "Apache-2.0")
    for file, sha256 in {
        "MiniFASNetV2.onnx": "b32929adc2d9c34b9486f8c4c7bc97c1b69bc0ea9befefc380e4faae4e463907",
        "MiniFASNetV1SE.onnx": "ebab7f90c7833fbccd46d3a555410e78d969db5438e169b6524be444862b3676",
    }.items()
)
CLOSE = Download(
    "antispoof_minifas_128.onnx",
    "https://raw.githubusercontent.com/johnraivenolazo/face-antispoof-onnx/"
    "2b9830bb0eccafddcf0abcedf5c6ad506f0a1142/models/best/98.20/best_model.onnx",
    "af2381b88f38769222ed93379e12444e2a50814575de1c46170de570c55a42b6",
    "Apache-2.0; trained on CelebA-Spoof, which is for non-commercial research",
)
NEAR_VIEW, WIDE_VIEW, CLOSE_VIEW = 2.7, 4.0, 1.5
"""The side of the square that each network was trained on, in faces."""
SPOOF, LIVE = -1.6, 5.1
"""Mean log odds. `benchmarks/liveness.py` fits them, to live faces alone."""
SPOOF_OF_TWO = -3.3
"""Without the third network, which errs elsewhere, live faces stray lower."""
RELIEF = 2.0
"""The log odds that a unit of relief is worth. Alone, it can never make a face live."""
LEAST_ROOM = 1.8
"""The frame's short side, in faces. With less, a print's edge could be out of view."""
LEAST_COLOUR = 4.0
"""The deviation of red minus blue. The networks take most faces in grey frames for spoofs."""


class MiniFas(LivenessCheck):
    name = "minifas"
    downloads = (NEAR, WIDE, CLOSE)

    def __init__(self, context: Context) -> None:
        near, wide, close = self.downloads
        self._near, self._wide = Network(context.model(near)), Network(context.model(wide))
        # Its training set's terms do not suit everyone.
        has_close = (context.models_dir / close.file).exists()
        self._close = Network(context.model(close)) if has_close else None
        self.limits = SPOOF if has_close else SPOOF_OF_TWO, LIVE

    def look(self, frame: Image, face: Detection, time: float, memory: dict[str, Any]) -> float:
        box, (spoof, live) = face.box, self.limits
        if (odds := self.log_odds(frame, box)) is None:
            return 0
        before, memory["before"] = memory.get("before"), glimpse(frame, box, box.width)
        if before:
            odds += RELIEF * relief(before, frame, box)
        if odds < 0:
            return -odds / spoof
        return odds / live if has_room(frame, box) else 0

    def log_odds(self, frame: Image, box: Box) -> float | None:
        """Return the networks' mean for a live face, or None in a grey frame."""
        size = math.sqrt(box.area)
        near = _surroundings(frame, box, size * NEAR_VIEW)
        colour = np.subtract(near[..., 2], near[..., 0], dtype=np.float32).std()
        if colour < LEAST_COLOUR:
            return None
        wide = _surroundings(frame, box, size * WIDE_VIEW)
        odds = [_log_odds(self._near, near, 1), _log_odds(self._wide, wide, 1)]
        if self._close:
            odds.append(_log_odds(self._close, _close_up(frame, box), 0))
        return sum(odds) / len(odds)


def has_room(frame: Image, box: Box) -> bool:
    return bool(min(frame.shape[:2]) >= LEAST_ROOM * math.sqrt(box.area))


def _surroundings(frame: Image, box: Box, side: float) -> Image:
    """Shifted into the frame, and reduced without smoothing, as the networks' training was."""
    height, width = frame.shape[:2]
    side = max(int(min(side, height, width)), 1)
    x, y = box.centre
    left, top = (
        int(np.clip(x - side / 2, 0, width - side)),
        int(np.clip(y - side / 2, 0, height - side)),
    )
    return cv2.resize(frame[top : top + side, left : left + side], (80, 80))


def _close_up(frame: Image, box: Box) -> Image:
    """Reflected at the frame's edge, in RGB from 0 to 1."""
    side = int(CLOSE_VIEW * max(box.width, box.height))
    shift = np.column_stack([np.eye(2), np.ceil(side / 2 - np.array(box.centre))])
    square = cv2.warpAffine(
        frame, shift, (side, side), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT_101
    )
    method = cv2.INTER_AREA if side > 128 else cv2.INTER_LANCZOS4
    return cv2.resize(square, (128, 128), interpolation=method)[..., ::-1] / np.float32(255)


def _log_odds(network: Network, crop: Image, live_class: int) -> float:
    [logits] = network(np.ascontiguousarray(crop.transpose(2, 0, 1)[None], np.float32))[0]
    return float(logits[live_class] - np.logaddexp.reduce(np.delete(logits, live_class)))


@hookimpl
def recognd_liveness() -> list[type[LivenessCheck]]:
    return [MiniFas]
