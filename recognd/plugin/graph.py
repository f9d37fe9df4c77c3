"""Edits that make an ONNX file cheaper to run, and change its results only by rounding.

The onnx package would add tens of megabytes to the daemon, so this declares just the fields that
it edits, and protobuf carries the others through.
"""

import math
from functools import cache
from typing import Any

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
    "Attribute": {"name": (1, "text"), "i": (3, "integer"), "type": (20, "integer")},
    "Tensor": {
        "dims": (1, "integer*"),
        "data_type": (2, "integer"),
        "int64_data": (7, "integer*"),
        "name": (8, "text"),
    },
    "Value": {"name": (1, "text"), "type": (2, "bytes")},
}
# Serialised TypeProtos of float tensors.
ANY_SHAPE = bytes.fromhex("0a02 0801")
ONE_IMAGE_OF_ANY_SIZE = bytes.fromhex("0a16 0801 1212 0a020801 0a020803 0a03120168 0a03120177")
INTEGER_ATTRIBUTE = 2
INT64 = 7


def optimised(model: bytes, *, any_size: bool) -> bytes:
    parsed = _model_class().FromString(model)
    _freeze_weights(parsed)
    _expand_prelu(parsed.graph)
    if any_size:
        _accept_any_size(parsed.graph)
    return bytes(parsed.SerializeToString())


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
    """Spell each per-channel PRelu as relu(x) + a x - a relu(x), with 1x1 convolutions for `a`.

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
        parts = ("shape", "a", "-a", "relu", "a x", "-a relu", "partial")
        form, a, minus_a, relu, ax, minus_a_relu, partial = (f"{result}/{part}" for part in parts)
        graph.initializer.add(name=form, dims=[4], data_type=INT64, int64_data=[-1, 1, 1, 1])
        depthwise = [{"name": "group", "i": shape[-3], "type": INTEGER_ATTRIBUTE}]
        graph.node.add(op_type="Reshape", input=[slopes, form], output=[a])
        graph.node.add(op_type="Neg", input=[a], output=[minus_a])
        graph.node.add(op_type="Relu", input=[value], output=[relu])
        graph.node.add(op_type="Conv", input=[value, a], output=[ax], attribute=depthwise)
        graph.node.add(op_type="Add", input=[ax, relu], output=[partial])
        graph.node.add(
            op_type="Conv", input=[relu, minus_a], output=[minus_a_relu], attribute=depthwise
        )
        graph.node.add(op_type="Add", input=[minus_a_relu, partial], output=[result])


def _accept_any_size(graph: Any) -> None:
    del graph.value_info[:]
    graph.input[0].type = ONE_IMAGE_OF_ANY_SIZE
    for output in graph.output:
        output.type = ANY_SHAPE


@cache
def _model_class() -> Any:
    scalars = {"text": Field.TYPE_STRING, "bytes": Field.TYPE_BYTES, "integer": Field.TYPE_INT64}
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
