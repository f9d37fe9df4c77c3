"""Runs networks on onnxruntime, with any execution provider that is installed."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from recognd.plugin import Context, Floats, Options, Runtime, Session, Unavailable, hookimpl

RECOGND_API = 1

REMOTE_PROVIDER = "AzureExecutionProvider"


class OnnxruntimeOptions(Options, frozen=True):
    provider: dict[str, str] = msgspec.field(default_factory=dict)
    """The execution provider's own options."""


class Onnxruntime(Runtime):
    name = "onnxruntime"
    options = OnnxruntimeOptions

    def __init__(self, context: Context) -> None:
        self._options = context.options(OnnxruntimeOptions)

    def devices(self) -> Iterator[str]:
        yield "cpu"  # before the import, which a daemon with no network is spared
        yield from _providers().keys() - {"cpu"}

    def edits(self, device: str) -> str | None:
        return "recognd_onnxruntime.edits" if device == "cpu" else None

    def load(self, model: Path, device: str, any_size: bool) -> Session:
        options, provider = _library().SessionOptions(), _providers()[device]
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        # An arena spares the heap many holes, but holds on to the memory of the largest input seen.
        options.enable_cpu_mem_arena, options.enable_mem_pattern = not any_size, False
        # Otherwise quantised weights are expanded again at every call.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        session = _library().InferenceSession(
            model, options, [provider], [self._options.provider], enable_fallback=False
        )
        if provider not in session.get_providers():  # it would take the CPU with a mere warning
            raise Unavailable(f"the device {device!r} did not start; are its drivers installed?")
        return _Session(session)


class _Session(Session):
    def __init__(self, session: Any) -> None:
        self._session, self._input = session, session.get_inputs()[0].name
        self.input_shape = session.get_inputs()[0].shape

    def __call__(self, batch: Floats) -> list[Floats]:
        return list(self._session.run(None, {self._input: batch}))


def _providers() -> dict[str, str]:
    names = set(_library().get_available_providers()) - {REMOTE_PROVIDER}
    return {name.removesuffix("ExecutionProvider").lower(): name for name in names}


def _library() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
    import onnxruntime

    return onnxruntime


@hookimpl
def recognd_runtimes() -> list[type[Runtime]]:
    return [Onnxruntime]
