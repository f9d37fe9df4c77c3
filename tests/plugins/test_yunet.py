import cv2
import numpy as np
import pytest

from recognd.plugin import Context, Unavailable
from recognd_yunet import GUESS_CONFIDENCE, MODEL, YuNet
from tests.vision.scenes import scene


@pytest.mark.parametrize("size", [(480, 640), (437, 611)])
@pytest.mark.parametrize("runtime", ["onnxruntime", "opencv"])
def test_decoding_matches_opencv(yunet_models, size, runtime):
    frame = scene((1, 20, 30, 0.3), (3, 300, 60, 3), (5, 120, 250, 1), size=size)
    frame = (frame * (0.7, 0.85, 1.0)).astype(np.uint8)  # so that channel order matters
    opencv = cv2.FaceDetectorYN.create(
        str(yunet_models / MODEL.file), "", size[::-1], GUESS_CONFIDENCE
    )
    expected = opencv.detect(frame)[1]
    found = YuNet(Context(yunet_models, {"runtime": runtime})).detect(frame, 10, 640)
    assert len(found) == 3
    rows = [[*face.box, *face.landmarks.ravel(), face.confidence] for face in found]
    np.testing.assert_allclose(rows, expected, atol=0.01)


def test_a_missing_or_damaged_model_says_what_to_run(tmp_path):
    with pytest.raises(Unavailable, match="missing; run `recognd models fetch`"):
        YuNet(Context(tmp_path))
    (tmp_path / MODEL.file).write_bytes(b"half a download")
    with pytest.raises(Unavailable, match="damaged; run `recognd models fetch`"):
        YuNet(Context(tmp_path))


def test_both_runtimes_find_a_face_in_a_narrow_strip(yunet_models):
    strip = scene((1, 100, 0, 0.36), size=(64, 320))[6:38]
    detectors = (YuNet(Context(yunet_models, {"runtime": r})) for r in ("onnxruntime", "opencv"))
    [one], [other] = (detector.detect(strip, 10, 32) for detector in detectors)
    np.testing.assert_allclose(one.landmarks, other.landmarks, atol=0.01)
