"""Liveness by Minivision's two MiniFASNets, which judge a face together with its surroundings."""

import hashlib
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
    Unavailable,
    hookimpl,
)

RECOGND_API = 1

RELEASE = "https://github.com/yakhyo/face-anti-spoofing/releases/download/weights"
NEAR, WIDE = (
    Download(file, f"{RELEASE}/{file}", sha256, "Apache-2.0")
    for file, sha256 in {
        "MiniFASNetV2.onnx": "b32929adc2d9c34b9486f8c4c7bc97c1b69bc0ea9befefc380e4faae4e463907",
        "MiniFASNetV1SE.onnx": "ebab7f90c7833fbccd46d3a555410e78d969db5438e169b6524be444862b3676",
    }.items()
)
VIEWS = {NEAR: 2.7, WIDE: 4.0}
"""The side of the square that each network was trained on, in faces."""
SIDE = 80
LIVE_CLASS = 1
SPOOF, LIVE = -3.3, 4.3
"""Mean log odds. Under 1% of any live set that was tried fall below the first. At the second, no
more than 5% of any set's spoofs passed; at 3.7, a tenth of one set's clips did."""
CERTAIN = 7.0
"""So far out, the second network would have to disagree outright to matter, and is spared."""
SMALLEST_FACE, AMPLE_FACE = 48, 80
"""Pixels. Between the two, live faces stray lower, so only a glaring spoof counts."""
LEAST_ROOM = 1.8
"""The frame's short side, in faces. With less, a print's edge could be out of view."""
LEAST_COLOUR = 4.0
"""The deviation of red minus blue. The networks take most faces in grey frames for spoofs."""


class MiniFas(LivenessCheck):
    name = "minifas"
    downloads = tuple(VIEWS)

    def __init__(self, context: Context) -> None:
        self._networks = []
        for download in self.downloads:
            path = context.model(download)
            if hashlib.sha256(path.read_bytes()).hexdigest() != download.sha256:
                raise Unavailable(f"{path} is damaged; run `recognd models fetch`")
            self._networks.append(Network(path))

    def look(self, frame: Image, face: Detection, time: float, memory: dict[str, Any]) -> float:
        size = math.sqrt(face.box.area)
        crops = [_surroundings(frame, face.box, size * view) for view in VIEWS.values()]
        colour = np.subtract(crops[0][..., 2], crops[0][..., 0], dtype=np.float32).std()
        if size < SMALLEST_FACE or colour < LEAST_COLOUR:
            return 0
        odds = _log_odds(self._networks[0], crops[0])
        if abs(odds) < CERTAIN and not (odds >= LIVE and memory.get("was_live")):
            odds = (odds + _log_odds(self._networks[1], crops[1])) / 2
        memory["was_live"] = odds >= LIVE
        evidence = (2 * odds - LIVE - SPOOF) / (LIVE - SPOOF)
        glaring = min(evidence + 1, 0)
        if min(frame.shape[:2]) < LEAST_ROOM * size:
            return glaring
        return glaring if size < AMPLE_FACE and evidence < 0 else evidence


def _surroundings(frame: Image, box: Box, side: float) -> Image:
    """Shifted into the frame, and reduced without smoothing, as the networks' training was."""
    height, width = frame.shape[:2]
    side = max(int(min(side, height, width)), 1)
    x, y = box.centre
    left, top = (
        int(np.clip(x - side / 2, 0, width - side)),
        int(np.clip(y - side / 2, 0, height - side)),
    )
    return cv2.resize(frame[top : top + side, left : left + side], (SIDE, SIDE))


def _log_odds(network: Network, crop: Image) -> float:
    [logits] = network(crop.transpose(2, 0, 1)[None].astype(np.float32))[0]
    return float(logits[LIVE_CLASS] - np.logaddexp.reduce(np.delete(logits, LIVE_CLASS)))


@hookimpl
def recognd_liveness() -> list[type[LivenessCheck]]:
    return [MiniFas]
