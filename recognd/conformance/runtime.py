"""Checking a runtime, on a network whose answers are known."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, helper, numpy_helper

from recognd.conformance.report import Report, require
from recognd.host.guard import SECONDS_TO_LOAD, Guard
from recognd.host.runtimes import place, placed
from recognd.plugin import Context, Floats, Network, Runtime

SIDE = 64
TOLERANCE = 0.02
"""Of an output's length. It admits 16-bit floats."""
CALLS = 40
KERNELS = np.random.default_rng(0).normal(size=(16, 3, 3, 3)).astype(np.float32)
SLOPES = np.linspace(-0.5, 0.5, 16, dtype=np.float32).reshape(-1, 1, 1)


def check_runtime(factory: type[Runtime], context: Context, device: str, report: Report) -> None:
    guard = Guard(f"runtime {factory.name}")

    def run(network: Network, batch: Floats) -> list[Floats]:
        return guard.call(lambda: network(batch), SECONDS_TO_LOAD)

    def run_on_threads() -> list[list[Floats]]:
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(fixed, batches))

    batches = [_batch(seed) for seed in range(CALLS)]
    with report.checking("loading"), placed(place(factory, context, device)):
        fixed = guard.load(lambda: Network(_model()))
        free = guard.load(lambda: Network(_model(), any_size=True))
    with report.checking("the input's shape"):
        require(list(fixed.input_shape) == [1, 3, SIDE, SIDE], f"it is {fixed.input_shape}")
    with report.checking("values, in the outputs' order"):
        first = run(fixed, batches[0])
        _require_right(first, batches[0])
    with report.checking("outputs that outlast the next call"):
        started = time.perf_counter()
        guard.call(lambda: list(map(fixed, batches)), SECONDS_TO_LOAD)
        milliseconds = (time.perf_counter() - started) * 1000 / CALLS
        _require_right(first, batches[0])
    with report.checking("pictures of any size"):
        for batch in (_batch(0, 32, 96), _batch(1, 128, 64)):
            _require_right(run(free, batch), batch)
    with report.checking("calls from several threads"):
        for outputs, batch in zip(guard.load(run_on_threads), batches, strict=True):
            _require_right(outputs, batch)
    report.figures = {"milliseconds": milliseconds}
    report.summary = f"Speed: {milliseconds:.2f} ms for one small layer on {device}"


def _batch(seed: int, height: int = SIDE, width: int = SIDE) -> Floats:
    return np.random.default_rng(seed).normal(size=(1, 3, height, width)).astype(np.float32)


def _model() -> bytes:
    nodes = [
        helper.make_node("Conv", ["picture", "kernels"], ["sums"]),
        helper.make_node("PRelu", ["sums", "slopes"], ["maps"]),
        helper.make_node("GlobalAveragePool", ["maps"], ["means"]),
    ]
    shapes = {"picture": (1, 3, SIDE, SIDE), "means": None, "maps": None}
    picture, *outputs = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name, shape in shapes.items()
    )
    weights = map(numpy_helper.from_array, (KERNELS, SLOPES), ("kernels", "slopes"))
    graph = helper.make_graph(nodes, "check", [picture], outputs, list(weights))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    return bytes(model.SerializeToString())


def _require_right(outputs: list[Floats], batch: Floats) -> None:
    sums = np.einsum("nchwij,kcij->nkhw", sliding_window_view(batch, (3, 3), (2, 3)), KERNELS)
    maps = np.where(sums > 0, sums, sums * SLOPES)
    expected = [maps.mean(axis=(2, 3), keepdims=True), maps]
    shapes, due = ([np.shape(each) for each in group] for group in (outputs, expected))
    require(shapes == due, f"it gives the shapes {shapes}, not {due}")
    for output, right in zip(outputs, expected, strict=True):
        error = np.linalg.norm(output - right) / np.linalg.norm(right)
        require(error <= TOLERANCE, f"an output is off by {error:.0%}")
