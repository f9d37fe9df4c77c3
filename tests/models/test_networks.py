"""The published weights, in the plugins that run them."""

import cv2
import numpy as np
import onnxruntime
import pytest

from recognd.plugin import Context
from recognd.vision.alignment import align
from recognd_minifas import MiniFas
from recognd_onnx import SFACE, Onnx
from recognd_yunet import YuNet


@pytest.fixture(scope="module")
def context(assets):
    return Context(assets / "models")


@pytest.fixture(scope="module")
def sightings(context, photo):
    """Pairs of a frame and the face in it."""
    detector = YuNet(context)
    frames = [cv2.imread(str(photo(person, 1))) for person in range(1, 21)]
    return [(f, max(detector.detect(f, 40, 400), key=lambda face: face.box.area)) for f in frames]


def test_sface_gives_the_vectors_of_the_unedited_file(context, sightings):
    faces = np.stack([align(frame, face).pixels for frame, face in sightings])
    plain = onnxruntime.InferenceSession(context.model(SFACE))
    # The file still lists the weights that its quantiser replaced, as inputs that nothing reads.
    inputs = {each.name: np.zeros(each.shape, np.float32) for each in plain.get_inputs()}
    for face, vector in zip(faces, Onnx(context).extract(faces), strict=True):
        inputs["data"] = cv2.dnn.blobFromImage(face, swapRB=True)
        [[expected]] = plain.run(None, inputs)
        assert np.linalg.norm(vector - expected) < 0.02 * np.linalg.norm(expected)


def on_a_screen(frame):
    """Soft, washed out, bluish and striped with moire, as a camera sees a display."""
    rows, columns, _ = np.indices(frame.shape)
    moire = 12 * np.sin(0.3 * rows + 0.9 * columns)
    return (
        (0.6 * cv2.GaussianBlur(frame, (0, 0), 1.2) + (95, 75, 60) + moire)
        .clip(0, 255)
        .astype(np.uint8)
    )


def test_the_liveness_networks_think_less_of_each_face_on_a_screen(context, sightings):
    check = MiniFas(context)
    drops = [
        check.look(frame, face, 0, {}) - check.look(on_a_screen(frame), face, 0, {})
        for frame, face in sightings
    ]
    assert min(drops) > 0
    assert np.median(drops) > 2  # the whole way from `live` to `spoof`
