"""The two bundled checks. The networks' own weights are not here, so stand-ins take their place."""

import hashlib

import cv2
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from recognd.plugin import ALIGNED_LANDMARKS, Box, Context, Detection, Network, Unavailable
from recognd.plugin.testing import check_plugin
from recognd.vision.samples import sample_photo
from recognd_minifas import MiniFas
from recognd_sheet import Sheet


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
    ("half_width", "shift", "degrees", "evidence"),
    [(60, 15, 3, 0), (180, 15, 3, -1.2), (180, 15, 0, -0.7), (180, 1, 0, 0)],
    ids=["a head", "a sheet that tilts", "a sheet that slides, or a camera", "a sheet at rest"],
)
def test_surroundings_that_move_with_a_face_count_against_it(half_width, shift, degrees, evidence):
    sheet, memory = Sheet(Context()), {}
    assert sheet.look(moving(half_width, 0, 0), face_at(), 0, memory) == 0
    later = moving(half_width, shift, degrees)
    assert sheet.look(later, face_at(320 + shift), 0.3, memory) == evidence


def test_the_motion_check_keeps_the_contract():
    assert "an empty picture" in check_plugin("sheet").passed


@pytest.fixture
def networks(tmp_path, monkeypatch):
    """Build MiniFas on networks that give fixed log odds."""

    def build(*odds):
        downloads = []
        for download, live in zip(MiniFas.downloads, odds, strict=True):
            arrays = {"zeros": np.zeros((3 * 80 * 80, 3), "f4"), "bias": np.float32([0, live, -99])}
            graph = helper.make_graph(
                [
                    helper.make_node("Flatten", ["crop"], ["flat"]),
                    helper.make_node("Gemm", ["flat", "zeros", "bias"], ["logits"]),
                ],
                "fixed",
                [helper.make_tensor_value_info("crop", TensorProto.FLOAT, (1, 3, 80, 80))],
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
        monkeypatch.setattr(MiniFas, "downloads", downloads)
        return MiniFas(Context(tmp_path))

    return build


@pytest.mark.parametrize(
    ("odds", "size", "grey", "answer"),
    [
        ((5, 4), 100, False, 1),
        ((5, -2), 100, False, 0),
        ((-4, -4), 100, False, -1),
        ((-12, -12), 100, True, 0),
        ((9, 9), 40, False, 0),
        ((-4, -4), 60, False, 0),
        ((9, 9), 300, False, 0),
        ((-12, -12), 300, False, -1),
    ],
)
def test_the_networks_decide_only_where_they_can_see(networks, odds, size, grey, answer):
    frame = texture(0)[..., [0, 0, 0]] if grey else texture(0)
    evidence = networks(*odds).look(frame, face_at(20, size), 0, {})
    assert np.clip(int(evidence), -1, 1) == answer


def test_each_network_sees_the_square_and_the_colours_that_it_was_trained_on(networks, monkeypatch):
    check, batches, run = networks(0, 0), [], Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda *call: batches.append(call[1]) or run(*call))
    frame = np.zeros((480, 640, 3), np.uint8)
    frame[..., 0] = np.arange(640) // 4  # blue tells the column
    check.look(frame, face_at(320, size=100), 0, {})
    edges = [4 * blue[0, [0, -1]] for [(blue, _, _)] in batches]
    np.testing.assert_allclose(edges, [(320 - 135, 320 + 135), (320 - 200, 320 + 200)], atol=6)
