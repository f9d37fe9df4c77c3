"""Runs networks on OpenVINO: on the CPU, or on Intel's GPUs and NPUs."""

import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from recognd.plugin import Context, Floats, Runtime, Session, Unavailable, hookimpl

RECOGND_API = 1

FULL_PRECISION = {"INFERENCE_PRECISION_HINT": "f32"}
"""It would choose 16 bits, which move scores and can make a spoof of a live face."""
ON_THE_CALLING_THREAD = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "ENABLE_CPU_PINNING": False}


class Openvino(Runtime):
    name = "openvino"

    def __init__(self, context: Context) -> None:
        # Importing OpenVINO would run this. It does without, if the import fails.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        try:
            import openvino
        except ImportError:
            raise Unavailable("it needs an extra: pip install 'recognd[openvino]'") from None
        self._core = openvino.Core()

    def devices(self) -> Iterator[str]:
        return map(str.lower, self._core.available_devices)

    def load(self, model: Path, device: str, any_size: bool) -> Session:
        properties = {} if device.startswith("npu") else FULL_PRECISION  # an NPU has only 16 bits
        extra = ON_THE_CALLING_THREAD if device == "cpu" else {}
        try:
            return _Session(self._core.compile_model(model, device.upper(), properties | extra))
        except RuntimeError as error:
            if "can't protect" in str(error):
                raise Unavailable("OpenVINO needs MemoryDenyWriteExecute=no in the unit") from None
            raise


class _Session(Session):
    def __init__(self, compiled: Any) -> None:
        self._compiled, self._own = compiled, threading.local()
        sides = compiled.input(0).partial_shape
        self.input_shape = [side.get_length() if side.is_static else None for side in sides]

    def __call__(self, batch: Floats) -> list[Floats]:
        if not hasattr(self._own, "request"):  # one cannot serve two threads
            self._own.request = self._compiled.create_infer_request()
        return list(self._own.request.infer(np.ascontiguousarray(batch)).to_tuple())


@hookimpl
def recognd_runtimes() -> list[type[Runtime]]:
    return [Openvino]
