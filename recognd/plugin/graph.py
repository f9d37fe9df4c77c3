"""Turning an ONNX file as exporters write it into one that any runtime can load by itself.

The onnx package would add tens of megabytes to the daemon, so this runs as a process of its own.
"""

import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import onnx
from onnx.external_data_helper import ExternalDataInfo, uses_external_data
from onnx.helper import make_tensor_type_proto


def external_files(model: bytes, folder: Path | None) -> list[Path]:
    tensors = filter(uses_external_data, _tensors(onnx.load_from_string(model).graph))
    files = sorted({Path(ExternalDataInfo(tensor).location) for tensor in tensors})
    for file in files:
        if folder is None:
            raise ValueError("one with external data must be given by its path")
        if file.is_absolute() or ".." in file.parts:
            raise ValueError(f"its external data, {file}, is outside its folder")
    return [folder / file for file in files if folder]


def _tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    for attribute in (each for node in graph.node for each in node.attribute):
        yield attribute.t
        if attribute.HasField("g"):
            yield from _tensors(attribute.g)


def _prepare(source: str, target: str, sizes: str, edits: str) -> None:
    model = onnx.load(source, "protobuf")
    _freeze_weights(model)
    if sizes == "any":
        _accept_any_size(model.graph)
    if edits:
        import_module(edits).edit(model)
    onnx.save(model, target, "protobuf")


def _freeze_weights(model: onnx.ModelProto) -> None:
    """Some exporters list weights among the inputs, which bars a runtime from folding them.

    A quantiser may also leave the names of the weights that it has replaced.
    """
    weights = {tensor.name for tensor in model.graph.initializer}
    fed = {name for node in model.graph.node for name in node.input} - weights
    inputs = [value for value in model.graph.input if value.name in fed]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)  # the first that allows this


def _accept_any_size(graph: onnx.GraphProto) -> None:
    del graph.value_info[:]
    graph.input[0].type.CopyFrom(make_tensor_type_proto(onnx.TensorProto.FLOAT, [1, 3, "h", "w"]))
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")


if __name__ == "__main__":
    try:
        _prepare(*sys.argv[1:])
    except Exception as error:
        sys.exit(" ".join(str(error).split()))
