"""Face embedding networks in ONNX files. The default is SFace (Zhong and others 2021)."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from recognd.plugin import (
    ALIGNED_SIZE,
    Context,
    Download,
    Extractor,
    Floats,
    Image,
    Network,
    Options,
    Unavailable,
    hookimpl,
)

RECOGND_API = 1

SFACE = Download(
    file="face_recognition_sface_2021dec_int8bq.onnx",
    url="https://huggingface.co/opencv/face_recognition_sface/resolve/"
    "3d7082438a6e4551e840c9b2bb60b71e8da4b524/face_recognition_sface_2021dec_int8bq.onnx",
    sha256="fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    licence="Apache-2.0",
)
CHANNELS_FIRST = (3, ALIGNED_SIZE, ALIGNED_SIZE)
CHANNELS_LAST = (ALIGNED_SIZE, ALIGNED_SIZE, 3)


class OnnxOptions(Options, frozen=True):
    """The network is given `(level - mean) / std`, for levels from 0 to 255."""

    model: Path | None = None
    channels: Literal["rgb", "bgr"] = "rgb"
    mean: float = 0.0
    std: Annotated[float, msgspec.Meta(gt=0)] = 1.0


class Onnx(Extractor):
    name = "onnx"
    options = OnnxOptions
    downloads = (SFACE,)
    priority = 1

    def __init__(self, context: Context) -> None:
        self._options = context.options(OnnxOptions)
        path = self._options.model or context.model(SFACE)
        try:
            self._network = Network(path)
            self._channels_first = _layout(self._network.input_shape) == CHANNELS_FIRST
            self._length = self._vector_length()
        except Unavailable as error:
            raise Unavailable(f"{path}: {_one_line(error)}") from None
        self.model_id = self._network.digest
        if self.model_id == SFACE.sha256:
            self.calibration = Path(__file__).with_name("calibration.json")

    def extract(self, faces: Image) -> Floats:
        vectors = np.empty((len(faces), self._length), np.float32)
        # One at a time: SFace's batch size is fixed, and batches save nothing on one thread.
        for vector, face in zip(vectors, faces, strict=True):
            vector[:] = self._run(face).ravel()
        return vectors

    def _run(self, face: Image) -> Floats:
        if self._options.channels == "rgb":
            face = face[..., ::-1]
        if self._channels_first:
            face = face.transpose(2, 0, 1)
        levels = np.ascontiguousarray(face[None], np.float32)
        return self._network((levels - self._options.mean) / self._options.std)[0]

    def _vector_length(self) -> int:
        """Try the network on a blank face, since a file need not declare its output's shape."""
        try:
            output = np.asarray(self._run(np.full(CHANNELS_LAST, 128, np.uint8)))
        except Exception as error:  # onnxruntime's exceptions share no narrower base
            raise Unavailable(f"it does not run on one float32 face: {error}") from None
        if output.squeeze().ndim != 1:
            raise Unavailable(f"it gives {list(output.shape)} for a face, where a vector is needed")
        return output.size


def _layout(shape: list[int | str | None]) -> tuple[int, int, int]:
    """Return the layout that an input accepts. A size that is not a number accepts any."""
    for layout in (CHANNELS_FIRST, CHANNELS_LAST):
        if len(shape) == 4 and all(
            size == needed or not isinstance(size, int)
            for size, needed in zip(shape, (1, *layout), strict=True)
        ):
            return layout
    raise Unavailable(f"it takes {shape}, where an aligned face is {[1, *CHANNELS_FIRST]}")


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())


@hookimpl
def recognd_extractors() -> list[type[Extractor]]:
    return [Onnx]
