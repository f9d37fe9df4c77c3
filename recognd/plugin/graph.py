"""Edits that make an ONNX file cheaper to run, and hardly change its results.

The onnx package would add tens of megabytes to the daemon, so this declares just the fields that
it edits, and protobuf carries the others through.
"""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory

Field = descriptor_pb2.FieldDescriptorProto

# From onnx.proto: each field's number and type. A star marks a list.
FIELDS = {
    "Model": {"ir_version": (1, "integer"), "graph": (7, "Graph")},
    "Graph": {
        "node": (1, "Node*"),
        "initializer": (5, "Tensor*"),
        "input": (11, "Value*"),
        "output": (12, "Value*"),
        "value_info": (13, "Value*"),
    },
    "Node": {
        "input": (1, "text*"),
        "output": (2, "text*"),
        "op_type": (4, "text"),
        "attribute": (5, "Attribute*"),
    },
    "Attribute": {
        "name": (1, "text"),
        "f": (2, "real"),
        "i": (3, "integer"),
        "t": (5, "Tensor"),
        "g": (6, "Graph"),
        "type": (20, "integer"),
    },
    "Tensor": {
        "dims": (1, "integer*"),
        "data_type": (2, "integer"),
        "int64_data": (7, "integer*"),
        "name": (8, "text"),
        "raw_data": (9, "bytes"),
        "external_data": (13, "Entry*"),
        "data_location": (14, "integer"),
    },
    "Entry": {"key": (1, "text"), "value": (2, "text")},
    "Value": {"name": (1, "text"), "type": (2, "bytes")},
}
# Serialised TypeProtos of float tensors.
ANY_SHAPE = bytes.fromhex("0a02 0801")
ONE_IMAGE_OF_ANY_SIZE = bytes.fromhex("0a16 0801 1212 0a020801 0a020803 0a03120168 0a03120177")
INTEGER_ATTRIBUTE = 2
FLOAT, UINT8, INT8, INT64 = 1, 2, 3, 7
DENSE = {"alpha": 1, "beta": 1, "transA": 0, "transB": 1, "axis": 1}
"""A Gemm as exporters write a dense layer, with its weights quantised along each row."""


def external_files(model: bytes, folder: Path | None) -> list[Path]:
    graph = _model_class().FromString(model).graph
    return sorted({file for _, file, _ in _external_data(graph, folder)})


def optimised(model: bytes, folder: Path | None = None, *, any_size: bool) -> bytes:
    """The result holds its external data, which is read from `folder`."""
    parsed = _model_class().FromString(model)
    for tensor, file, entries in _external_data(parsed.graph, folder):
        with file.open("rb") as data:
            data.seek(int(entries.get("offset", 0)))
            tensor.raw_data = data.read(int(entries.get("length", -1)))
        del tensor.external_data[:]
        tensor.ClearField("data_location")
    _freeze_weights(parsed)
    _expand_prelu(parsed.graph)
    _keep_dense_layers_quantised(parsed.graph)
    if any_size:
        _accept_any_size(parsed.graph)
    return bytes(parsed.SerializeToString())


def _external_data(graph: Any, folder: Path | None) -> Iterator[tuple[Any, Path, dict[str, str]]]:
    attributes = [each for node in graph.node for each in node.attribute]
    for tensor in (*graph.initializer, *(each.t for each in attributes)):
        if tensor.data_location:
            entries = {entry.key: entry.value for entry in tensor.external_data}
            file = Path(entries["location"])
            if folder is None:
                raise ValueError("one with external data must be given by its path")
            if file.is_absolute() or ".." in file.parts:
                raise ValueError(f"its external data, {file}, is outside its folder")
            yield tensor, folder / file, entries
    for branch in (each.g for each in attributes if each.HasField("g")):
        yield from _external_data(branch, folder)


def _freeze_weights(model: Any) -> None:
    """Some exporters list weights among the inputs, which bars onnxruntime from folding them.

    A quantiser may also leave the names of the weights that it has replaced.
    """
    weights = {tensor.name for tensor in model.graph.initializer}
    fed = {name for node in model.graph.node for name in node.input} - weights
    inputs = [value for value in model.graph.input if value.name in fed]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)  # the first that allows this


def _expand_prelu(graph: Any) -> None:
    """Spell each per-channel PRelu as a x + (1 - a) relu(x), multiplying by 1x1 convolutions.

    onnxruntime's own branches on every value, and takes two thirds of a face network's time.
    Convolutions also keep the data in the blocked layout of their neighbours.
    """
    shapes = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    nodes = list(graph.node)
    del graph.node[:]
    for node in nodes:
        shape = shapes.get(node.input[1], []) if node.op_type == "PRelu" else []
        if len(shape) < 3 or shape[-3] == 1 or math.prod(shape) != shape[-3]:
            graph.node.append(node)
            continue
        (value, slopes), [result] = node.input, node.output
        parts = ("shape", "one", "a", "1 - a", "relu", "a x", "rest")
        form, one, a, one_less_a, relu, ax, rest = (f"{result}/{part}" for part in parts)
        graph.initializer.add(name=form, dims=[4], data_type=INT64, int64_data=[-1, 1, 1, 1])
        graph.initializer.add(name=one, data_type=FLOAT, raw_data=np.ones(1, "<f4").tobytes())
        depthwise = [{"name": "group", "i": shape[-3], "type": INTEGER_ATTRIBUTE}]
        graph.node.add(op_type="Reshape", input=[slopes, form], output=[a])
        graph.node.add(op_type="Sub", input=[one, a], output=[one_less_a])
        graph.node.add(op_type="Relu", input=[value], output=[relu])
        graph.node.add(op_type="Conv", input=[value, a], output=[ax], attribute=depthwise)
        graph.node.add(op_type="Conv", input=[relu, one_less_a], output=[rest], attribute=depthwise)
        graph.node.add(op_type="Add", input=[rest, ax], output=[result])


def _keep_dense_layers_quantised(graph: Any) -> None:
    """Multiply by block-quantised weights as bytes. As floats, SFace's last layer takes 26 MB.

    Each output gets one scale in place of its blocks', which standard operators can use.
    """
    tensors = {tensor.name: tensor for tensor in graph.initializer if tensor.raw_data}
    expanders = {node.output[0]: node for node in graph.node if node.op_type == "DequantizeLinear"}
    uses = Counter(name for node in graph.node for name in node.input)
    for node in [node for node in graph.node if node.op_type == "Gemm" and len(node.input) == 3]:
        source = expanders.get(node.input[1])
        if not (source and len(source.input) == 3 and tensors.keys() >= set(source.input)):
            continue
        if any(uses[name] > 1 for name in (*source.input, *source.output)):
            continue  # another layer needs them as they are
        weights, scales, zeros = (tensors[name] for name in source.input)
        settings = {each.name: each.f or each.i for each in (*node.attribute, *source.attribute)}
        block = settings.pop("block_size", 0)
        is_dense = (
            DENSE | {"transB": 0} | settings == DENSE and block and not weights.dims[1] % block
        )
        if not (is_dense and (weights.data_type, scales.data_type) == (INT8, FLOAT)):
            continue
        _requantise(weights, scales, zeros)
        (value, _, bias), [result] = node.input, node.output
        parts = ("bytes", "step", "zero", "sums", "floats", "steps", "product")
        byte, step, zero, sums, floats, steps, product = (f"{result}/{part}" for part in parts)
        to_float = [{"name": "to", "i": FLOAT, "type": INTEGER_ATTRIBUTE}]
        graph.node.add(op_type="DynamicQuantizeLinear", input=[value], output=[byte, step, zero])
        graph.node.add(
            op_type="MatMulInteger", input=[byte, weights.name, zero, zeros.name], output=[sums]
        )
        graph.node.add(op_type="Cast", input=[sums], output=[floats], attribute=to_float)
        graph.node.add(op_type="Mul", input=[step, scales.name], output=[steps])
        graph.node.add(op_type="Mul", input=[floats, steps], output=[product])
        graph.node.add(op_type="Add", input=[product, bias], output=[result])
        graph.node.remove(node)
        graph.node.remove(source)


def _requantise(weights: Any, scales: Any, zeros: Any) -> None:
    """Make the weights (inputs, outputs) and unsigned: signed ones can overflow on x86."""
    outputs, inputs = weights.dims
    rows = zip(
        np.frombuffer(weights.raw_data, np.int8).reshape(*scales.dims, -1),
        np.frombuffer(scales.raw_data, "<f4").reshape(*scales.dims, 1),
        np.frombuffer(zeros.raw_data, np.int8).reshape(*scales.dims, 1),
        strict=True,
    )
    levels, steps = np.empty((outputs, inputs), np.uint8), np.empty(outputs, "<f4")
    for output, (row, scale, zero) in enumerate(rows):  # one at a time, to spare memory
        values = ((row - zero.astype(np.float32)) * scale).ravel()
        steps[output] = max(np.abs(values).max(), 1e-20) / 127
        levels[output] = np.rint(values / steps[output]) + 128
    weights.raw_data, weights.data_type, weights.dims[:] = (
        levels.T.tobytes(),
        UINT8,
        (inputs, outputs),
    )
    scales.raw_data, scales.dims[:] = steps.tobytes(), [outputs]
    zeros.raw_data, zeros.data_type, zeros.dims[:] = bytes([128]), UINT8, []


def _accept_any_size(graph: Any) -> None:
    del graph.value_info[:]
    graph.input[0].type = ONE_IMAGE_OF_ANY_SIZE
    for output in graph.output:
        output.type = ANY_SHAPE


@cache
def _model_class() -> Any:
    scalars = {
        "text": Field.TYPE_STRING,
        "bytes": Field.TYPE_BYTES,
        "integer": Field.TYPE_INT64,
        "real": Field.TYPE_FLOAT,
    }
    schema = descriptor_pb2.FileDescriptorProto(name="graph", package="graph")
    for name, fields in FIELDS.items():
        message = schema.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            label = Field.LABEL_REPEATED if kind.endswith("*") else Field.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=number, label=label)
            if (kind := kind.removesuffix("*")) in scalars:
                field.type = scalars[kind]
            else:
                field.type_name = kind
    return message_factory.GetMessages([schema])["graph.Model"]
