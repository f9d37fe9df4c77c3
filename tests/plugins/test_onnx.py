import hashlib

import cv2
import numpy as np
import pytest
from onnx import TensorProto, helper, load_from_string, numpy_helper, save_model

from recognd.plugin import Context, Network, Unavailable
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


def with_external_data(folder, *, as_constant=False):
    """Save a network with its weights in net.data, and return a context that selects it."""
    model = load_from_string(network())
    model.graph.initializer.insert(0, numpy_helper.from_array(np.ones(8, np.float32), "bias"))
    model.graph.node[-1].output[0] = "product"
    model.graph.node.append(helper.make_node("Add", ["product", "bias"], ["vector"]))
    if as_constant:
        weights = model.graph.initializer.pop()
        model.graph.node.insert(0, helper.make_node("Constant", [], ["weights"], value=weights))
    external = {"location": "net.data", "size_threshold": 0, "convert_attribute": True}
    save_model(model, folder / "net.onnx", save_as_external_data=True, **external)
    return Context(table={"model": str(folder / "net.onnx")})


@pytest.mark.parametrize("as_constant", [False, True])
def test_external_data_is_loaded_and_identifies_the_model(load, tmp_path, as_constant):
    product = load(network()).extract(FACES)
    context = with_external_data(tmp_path, as_constant=as_constant)
    first, data = Onnx(context), tmp_path / "net.data"
    assert first.extract(FACES) == pytest.approx(product + 1, abs=0.01)
    assert Onnx(context).model_id == first.model_id
    (-np.fromfile(data, "<f4")).tofile(data)
    second = Onnx(context)  # while the first is alive, as in a reload
    assert second.extract(FACES) == pytest.approx(-product - 1, abs=0.01)
    assert second.model_id != first.model_id


def test_external_data_that_is_cut_short_missing_or_elsewhere_is_refused(tmp_path):
    context, data = with_external_data(tmp_path), tmp_path / "net.data"
    model = (tmp_path / "net.onnx").read_bytes()
    with pytest.raises(Unavailable, match="must be given by its path"):
        Network(model)
    data.write_bytes(data.read_bytes()[:1000])
    with pytest.raises(Unavailable, match="not a usable ONNX network"):
        Onnx(context)
    data.unlink()
    with pytest.raises(Unavailable, match=r"No such file.*net\.data"):
        Onnx(context)
    (tmp_path / "net.onnx").write_bytes(model.replace(b"net.data", b"../other"))
    with pytest.raises(Unavailable, match="outside its folder"):
        Onnx(context)


@pytest.mark.parametrize(
    "second",
    [None, ("q", "scales", "zeros"), ("q2", "scales2", "zeros")],
    ids=["expanded weights", "quantised weights", "zero points"],
)
def test_two_dense_layers_may_share(second):
    random = np.random.default_rng(0)
    levels = random.integers(-127, 128, (8, 8), np.int8)
    scales = np.full((8, 2), 0.01, np.float32)
    arrays = {"q": levels, "q2": levels, "scales": scales, "scales2": scales}
    arrays |= {"zeros": np.zeros((8, 2), np.int8), "bias": np.zeros(8, np.float32)}
    expanded = {"w": ("q", "scales", "zeros")} | ({"w2": second} if second else {})
    nodes = [
        *(
            helper.make_node("DequantizeLinear", inputs, [name], axis=1, block_size=4)
            for name, inputs in expanded.items()
        ),
        helper.make_node("Gemm", ["x", "w", "bias"], ["hidden"], transB=1),
        helper.make_node("Gemm", ["hidden", "w2" if second else "w", "bias"], ["y"], transB=1),
    ]
    ends = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, 8))] for name in "xy")
    tensors = map(numpy_helper.from_array, arrays.values(), arrays)
    graph = helper.make_graph(nodes, "tied", *ends, list(tensors))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    x, weights = random.normal(size=(1, 8)).astype(np.float32), levels.T * 0.01
    [y] = Network(model.SerializeToString())(x)
    assert y == pytest.approx(x @ weights @ weights, abs=0.1)
