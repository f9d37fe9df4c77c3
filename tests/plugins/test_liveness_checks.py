"""The bundled check. The networks' own weights are not here, so stand-ins take their place."""

import hashlib

import cv2
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from recognd.plugin import ALIGNED_LANDMARKS, Box, Context, Detection, Network, Unavailable
from recognd.vision.samples import sample_photo
from recognd_minifas import CLOSE, MiniFas
from recognd_minifas.relief import glimpse, relief


def texture(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (60, 80, 3), np.uint8)
    return cv2.resize(coarse, (640, 480), interpolation=cv2.INTER_CUBIC)


def face_at(x=320, size=100):
    return Detection(Box(x - size / 2, 240 - size / 2, size, size), ALIGNED_LANDMARKS)


def moving(half_width, shift, degrees):
    """A head, with so much of its surroundings, moved across a wall."""
    picture, frame = texture(1), texture(2)
    picture[184:296, 274:366] = sample_photo(1, 1)
    motion = cv2.getRotationMatrix2D((320, 240), degrees, 1) + np.array([[0, 0, shift], [0, 0, 0]])
    mask = cv2.rectangle(
        np.zeros_like(frame), (320 - half_width, 90), (320 + half_width, 400), (1,) * 3, -1
    )
    picture, mask = (cv2.warpAffine(each, motion, (640, 480)) for each in (picture, mask))
    return np.where(mask, picture, frame)


@pytest.mark.parametrize(
    ("half_width", "shift", "degrees", "sign"),
    [(60, 15, 3, 1), (260, 15, 3, -1), (260, 15, 0, -1), (260, 0, 0, 0)],
    ids=["a head", "a picture that tilts", "a picture that slides", "nothing moves"],
)
def test_relief_tells_a_head_from_a_picture_that_fills_the_view(half_width, shift, degrees, sign):
    before = glimpse(moving(half_width, 0, 0), face_at().box, 100)
    found = relief(before, moving(half_width, shift, degrees), face_at(320 + shift).box)
    assert int(np.clip(found, -1, 1)) == sign


def test_a_bare_wall_tells_nothing_of_relief():
    frames = [np.full((480, 640, 3), 128, np.uint8) for _ in range(2)]
    for frame, left in zip(frames, (290, 300), strict=True):
        frame[200:280, left : left + 60] = sample_photo(1, 1)[25:105, 16:76]
    assert relief(glimpse(frames[0], face_at().box, 100), frames[1], face_at(330).box) == 0


@pytest.fixture
def networks(tmp_path, monkeypatch):
    """Build MiniFas on networks that give fixed log odds."""

    def build(*odds):
        downloads = []
        for download, live, side in zip(MiniFas.downloads, odds, (80, 80, 128), strict=False):
            bias = [0, live, -99] if side == 80 else [live, 0, -99]
            arrays = {"zeros": np.zeros((3 * side * side, 3), "f4"), "bias": np.float32(bias)}
            graph = helper.make_graph(
                [
                    helper.make_node("Flatten", ["crop"], ["flat"]),
                    helper.make_node("Gemm", ["flat", "zeros", "bias"], ["logits"]),
                ],
                "fixed",
                [helper.make_tensor_value_info("crop", TensorProto.FLOAT, (1, 3, side, side))],
                [helper.make_tensor_value_info("logits", TensorProto.FLOAT, (1, 3))],
                [numpy_helper.from_array(array, name) for name, array in arrays.items()],
            )
            model = helper.make_model(
                graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8
            )
            (tmp_path / download.file).write_bytes(content := model.SerializeToString())
            downloads.append(download._replace(sha256=hashlib.sha256(content).hexdigest()))
        with pytest.raises(Unavailable, match="damaged"):
            MiniFas(Context(tmp_path))
        monkeypatch.setattr(MiniFas, "downloads", [*downloads, CLOSE][:3])
        return MiniFas(Context(tmp_path))

    return build


@pytest.mark.parametrize(
    ("odds", "size", "grey", "answer"),
    [
        ((6, 4, 6), 100, False, 1),
        ((6, 6, -2), 100, False, 0),
        ((1, 1, -8), 100, False, -1),
        ((-12, -12, -12), 100, True, 0),
        ((9, 9, 9), 300, False, 0),
        ((-3, -3, -3), 300, False, -1),
        ((-3, -3), 100, False, 0),
        ((-4, -4), 100, False, -1),
    ],
)
def test_the_networks_decide_only_where_they_can_see(networks, odds, size, grey, answer):
    frame = texture(0)[..., [0, 0, 0]] if grey else texture(0)
    evidence = networks(*odds).look(frame, face_at(20, size), 0, {})
    assert np.clip(int(evidence), -1, 1) == answer


def test_each_network_sees_the_square_and_the_colours_that_it_was_trained_on(networks, monkeypatch):
    check, batches, run = networks(0, 0, 0), [], Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda *call: batches.append(call[1]) or run(*call))
    frame = np.zeros((480, 640, 3), np.uint8)
    frame[..., 0] = np.arange(640) // 4  # blue tells the column
    check.look(frame, face_at(320, size=100), 0, {})
    [near], [wide], [close] = batches
    edges = [4 * blue[0, [0, -1]] for blue in (near[0], wide[0], 255 * close[2])]
    np.testing.assert_allclose(edges, 320 + np.outer([135, 200, 75], [-1, 1]), atol=6)
