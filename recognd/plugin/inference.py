"""ONNX inference, set up as a daemon on a small device needs it."""

import os

from recognd.plugin.types import Floats
from recognd.protocol.errors import Unavailable


class Network:
    """An ONNX network with one input, run on the calling thread alone, without telemetry."""

    def __init__(self, model: bytes, *, any_size: bool = False) -> None:
        """`any_size` frees a fully convolutional network from the image size that it declares."""
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
        import onnxruntime

        from recognd.plugin.graph import optimised

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        # Both would hold on to the memory of the largest input ever seen.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        # Otherwise quantised weights are expanded again at every call.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        try:
            model = optimised(model, any_size=any_size)
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # its exceptions share no narrower base
            raise Unavailable(f"not a usable ONNX network: {error}") from error
        self._input: str = self._session.get_inputs()[0].name
        self.input_shape: list[int | str | None] = self._session.get_inputs()[0].shape

    def __call__(self, batch: Floats) -> list[Floats]:
        """Return every output for a float32 input."""
        outputs: list[Floats] = self._session.run(None, {self._input: batch})
        return outputs
