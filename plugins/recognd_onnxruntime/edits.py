"""Edits that make a network cheaper on onnxruntime's CPU, and hardly change its results."""

import math
from collections import Counter

import numpy as np
from onnx import GraphProto, ModelProto, TensorProto
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array

DENSE = {"alpha": 1, "beta": 1, "transA": 0, "transB": 1, "axis": 1}
"""A Gemm as exporters write a dense layer, with its weights quantised along each row."""


def edit(model: ModelProto) -> None:
    _expand_prelu(model.graph)
    _keep_dense_layers_quantised(model.graph)


def _expand_prelu(graph: GraphProto) -> None:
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
        graph.initializer.append(from_array(np.array([-1, 1, 1, 1], np.int64), form))
        graph.initializer.append(from_array(np.array(1, np.float32), one))
        graph.node.extend(
            [
                make_node("Reshape", [slopes, form], [a]),
                make_node("Sub", [one, a], [one_less_a]),
                make_node("Relu", [value], [relu]),
                make_node("Conv", [value, a], [ax], group=shape[-3]),
                make_node("Conv", [relu, one_less_a], [rest], group=shape[-3]),
                make_node("Add", [rest, ax], [result]),
            ]
        )


def _keep_dense_layers_quantised(graph: GraphProto) -> None:
    """Multiply by block-quantised weights as bytes. As floats, SFace's last layer takes 26 MB.

    Each output gets one scale in place of its blocks', which standard operators can use.
    """
    tensors = {tensor.name: tensor for tensor in graph.initializer}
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
        types = weights.data_type, scales.data_type
        if not (is_dense and types == (TensorProto.INT8, TensorProto.FLOAT)):
            continue
        _requantise(weights, scales, zeros)
        (value, _, bias), [result] = node.input, node.output
        parts = ("bytes", "step", "zero", "sums", "floats", "steps", "product")
        byte, step, zero, sums, floats, steps, product = (f"{result}/{part}" for part in parts)
        graph.node.extend(
            [
                make_node("DynamicQuantizeLinear", [value], [byte, step, zero]),
                make_node("MatMulInteger", [byte, weights.name, zero, zeros.name], [sums]),
                make_node("Cast", [sums], [floats], to=TensorProto.FLOAT),
                make_node("Mul", [step, scales.name], [steps]),
                make_node("Mul", [floats, steps], [product]),
                make_node("Add", [product, bias], [result]),
            ]
        )
        graph.node.remove(node)
        graph.node.remove(source)


def _requantise(weights: TensorProto, scales: TensorProto, zeros: TensorProto) -> None:
    """Make the weights (inputs, outputs) and unsigned: signed ones can overflow on x86."""
    blocks = to_array(weights).reshape(*scales.dims, -1).astype(np.float32)
    values = (blocks - to_array(zeros)[..., None]) * to_array(scales)[..., None]
    values = values.reshape(*weights.dims).T
    steps = np.maximum(np.abs(values).max(axis=0), 1e-20) / 127
    weights.CopyFrom(from_array((np.rint(values / steps) + 128).astype(np.uint8), weights.name))
    scales.CopyFrom(from_array(steps, scales.name))
    zeros.CopyFrom(from_array(np.array(128, np.uint8), zeros.name))
