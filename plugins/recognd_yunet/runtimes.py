"""Two ways to run YuNet: onnxruntime is twice as fast, and OpenCV takes 20 MB less."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

import cv2
import numpy as np

from recognd.plugin import Floats, Network

Runtime: TypeAlias = Literal["auto", "onnxruntime", "opencv"]


def load(model: Path, outputs: Sequence[str], runtime: Runtime) -> Callable[[Floats], list[Floats]]:
    if runtime != "opencv":
        return Network(model, any_size=True)
    network = cv2.dnn.readNetFromONNX(np.fromfile(model, np.uint8))

    def forward(batch: Floats) -> list[Floats]:
        network.setInput(batch)
        return list(network.forward(outputs))

    return forward
