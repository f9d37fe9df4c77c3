"""ONNX inference, set up as a daemon on a small device needs it."""

import hashlib
import os
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from weakref import WeakValueDictionary

from recognd.plugin.types import Floats
from recognd.protocol.errors import Unavailable
from recognd.system.files import sha256_of
from recognd.system.native import release_free_memory

_sessions: WeakValueDictionary[tuple[str, bool], Any] = WeakValueDictionary()
"""So that a reload, which builds new plugins beside the old ones, holds no weights twice."""


class Network:
    """An ONNX network with one input, run on the calling thread alone, without telemetry."""

    def __init__(self, model: bytes | Path, *, any_size: bool = False) -> None:
        """`any_size` frees a fully convolutional network from the image size that it declares."""
        try:
            self.digest = _digest(model)
            """The SHA-256 of the file, followed by those that hold its external data."""
            key = self.digest, any_size
            self._session = _sessions[key] = _sessions.get(key) or _new_session(model, any_size)
        except OSError as error:
            other_file = "" if error.filename == str(model) else f": {error.filename}"
            raise Unavailable(f"{error.strerror}{other_file}") from None
        except Exception as error:  # onnxruntime's exceptions share no narrower base
            raise Unavailable(f"not a usable ONNX network: {error}") from error
        self._input: str = self._session.get_inputs()[0].name
        self.input_shape: list[int | str | None] = self._session.get_inputs()[0].shape

    def __call__(self, batch: Floats) -> list[Floats]:
        """Return every output for a float32 input."""
        outputs: list[Floats] = self._session.run(None, {self._input: batch})
        return outputs


def _read(model: bytes | Path) -> tuple[bytes, Path | None]:
    return (model, None) if isinstance(model, bytes) else (model.read_bytes(), model.parent)


def _digest(model: bytes | Path) -> str:
    from recognd.plugin.graph import external_files

    content, folder = _read(model)
    # Every external tensor has this key; the rest need no parsing.
    external = list(external_files(content, folder)) if b"location" in content else []
    if isinstance(model, Path) and not external:
        return sha256_of(model)
    return hashlib.sha256(b"".join([content, *map(Path.read_bytes, external)])).hexdigest()


def _new_session(model: bytes | Path, any_size: bool) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
    import onnxruntime

    from recognd.plugin.graph import optimised

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # An arena spares the heap many holes, but holds on to the memory of the largest input seen.
    options.enable_cpu_mem_arena, options.enable_mem_pattern = not any_size, False
    # Otherwise quantised weights are expanded again at every call.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    # By way of a file, since onnxruntime keeps a model that it is given as bytes.
    with NamedTemporaryFile(suffix=".onnx") as file:
        file.write(optimised(*_read(model), any_size=any_size))
        file.flush()
        release_free_memory()
        session = onnxruntime.InferenceSession(file.name, options, ["CPUExecutionProvider"])
    release_free_memory()
    return session
