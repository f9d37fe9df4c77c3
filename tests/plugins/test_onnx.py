import hashlib

import cv2
import numpy as np
import pytest
from onnx import TensorProto, helper, load_from_string, numpy_helper

from recognd.plugin import Context, Unavailable
from recognd_onnx import SFACE, Onnx

RANDOM = np.random.default_rng(0)
FACES = RANDOM.integers(0, 256, (3, 112, 112, 3), np.uint8)
WEIGHTS = RANDOM.normal(0, 0.01, (3 * 112 * 112, 8)).astype(np.float32)
LINEAR = [
    helper.make_node("Flatten", ["face"], ["flat"]),
    helper.make_node("MatMul", ["flat", "weights"], ["vector"]),
]
UNCHANGED = [helper.make_node("Relu", ["face"], ["vector"])]


def network(shape=(1, 3, 112, 112), nodes=LINEAR, element=TensorProto.FLOAT):
    """A random projection of every input value, so that any change of preprocessing shows."""
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("face", element, shape)],
        [helper.make_tensor_value_info("vector", element, shape if nodes is UNCHANGED else (1, 8))],
        [
            numpy_helper.from_array(
                WEIGHTS.astype(helper.tensor_dtype_to_np_dtype(element)), "weights"
            )
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    return model.SerializeToString()


@pytest.fixture
def load(tmp_path):
    def load(model, **options):
        (tmp_path / "net.onnx").write_bytes(model)
        return Onnx(Context(table={"model": str(tmp_path / "net.onnx"), **options}))

    return load


def test_preprocessing_matches_opencv(load, tmp_path):
    vectors = load(network()).extract(FACES)
    opencv = cv2.FaceRecognizerSF.create(str(tmp_path / "net.onnx"), "")
    expected = np.vstack([opencv.feature(face) for face in FACES])
    np.testing.assert_allclose(vectors, expected, atol=0.02)


def test_options_set_the_scaling_and_channel_order(load):
    vectors = load(network(), channels="bgr", mean=127.5, std=128).extract(FACES)
    expected = ((FACES.transpose(0, 3, 1, 2) - 127.5) / 128).reshape(3, -1) @ WEIGHTS
    np.testing.assert_allclose(vectors, expected, atol=1e-4)


def test_channels_last_and_free_batch_size(load):
    vectors = load(network(("n", 112, 112, 3))).extract(FACES)
    np.testing.assert_allclose(vectors, FACES[..., ::-1].reshape(3, -1) @ WEIGHTS, atol=0.02)


def test_block_quantised_weights_are_expanded_and_their_old_name_is_no_input(load):
    model = load_from_string(network())
    scales = np.full((len(WEIGHTS) // 64, 8), 0.001, np.float32)
    steps = np.rint(WEIGHTS / 0.001).astype(np.int8)
    del model.graph.initializer[:]
    model.graph.initializer.extend(map(numpy_helper.from_array, (steps, scales), ("q", "scales")))
    expand = helper.make_node(
        "DequantizeLinear", ["q", "scales"], ["weights"], axis=0, block_size=64
    )
    model.graph.node.insert(0, expand)
    model.graph.input.append(helper.make_tensor_value_info("old", TensorProto.FLOAT, [1]))
    model.opset_import[0].version = 21
    expected = FACES[..., ::-1].transpose(0, 3, 1, 2).reshape(3, -1) @ (steps * 0.001)
    assert load(model.SerializeToString()).extract(FACES) == pytest.approx(expected, abs=0.1)


def test_no_faces_give_no_vectors(load):
    assert load(network()).extract(FACES[:0]).shape == (0, 8)


def test_model_id_is_the_hash_of_the_file(load):
    assert load(network()).model_id == hashlib.sha256(network()).hexdigest()


def test_a_relative_path_starts_at_the_settings_file(tmp_path):
    (tmp_path / "mine.onnx").write_bytes(network())
    context = Context(table={"model": "mine.onnx"}, config_dir=tmp_path)
    assert Onnx(context).extract(FACES).shape == (3, 8)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        pytest.param(b"", "not a usable ONNX network", id="empty"),
        pytest.param(b"<html>Forbidden</html>", "not a usable ONNX network", id="html"),
        pytest.param(network()[:5000], "not a usable ONNX network", id="truncated"),
        pytest.param(network((1, 3, 160, 160), UNCHANGED), r"takes \[1, 3, 160, 160\]", id="size"),
        pytest.param(network((1, 512), UNCHANGED), r"takes \[1, 512\]", id="rank"),
        pytest.param(network(nodes=UNCHANGED), "a vector is needed", id="output"),
        pytest.param(network(element=TensorProto.DOUBLE), "one float32 face", id="type"),
    ],
)
def test_an_unusable_file_is_named_in_one_line(load, model, reason):
    with pytest.raises(Unavailable, match=rf"net\.onnx: .*{reason}") as refusal:
        load(model)
    assert "\n" not in str(refusal.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(Unavailable, match=r"absent\.onnx: No such file"):
        Onnx(Context(tmp_path, {"model": "absent.onnx"}))


def test_a_missing_or_damaged_default_says_what_to_run(tmp_path):
    with pytest.raises(Unavailable, match="missing; run `recognd models fetch`"):
        Onnx(Context(tmp_path))
    (tmp_path / SFACE.file).write_bytes(network())
    with pytest.raises(Unavailable, match="damaged; run `recognd models fetch`"):
        Onnx(Context(tmp_path))


@pytest.mark.parametrize("shape", [(3, 1, 1), (1, 3, 1, 1), (1,), (112,)])
@pytest.mark.parametrize("ir_version", [3, 6])
def test_prelu_and_weights_listed_as_inputs_give_the_same_values(load, shape, ir_version):
    slopes = np.resize(np.array([0.25, -0.5, 1.5], np.float32), shape)
    nodes = [
        helper.make_node("PRelu", ["face", "slopes"], ["bent"]),
        helper.make_node("Flatten", ["bent"], ["flat"]),
        LINEAR[1],
    ]
    model = load_from_string(network(nodes=nodes))
    model.ir_version = ir_version
    model.graph.initializer.append(numpy_helper.from_array(slopes, "slopes"))
    for each in model.graph.initializer:
        model.graph.input.append(
            helper.make_tensor_value_info(each.name, each.data_type, each.dims)
        )
    vectors = load(model.SerializeToString(), channels="bgr", mean=128).extract(FACES)
    levels = FACES.transpose(0, 3, 1, 2) - 128.0
    expected = np.where(levels > 0, levels, levels * slopes).reshape(3, -1) @ WEIGHTS
    np.testing.assert_allclose(vectors, expected, atol=0.02)
