import cv2
import numpy as np
import pytest

from recognd.plugin import Box, Context
from recognd.vision.finder import Finder
from recognd.vision.geometry import whole
from recognd.vision.samples import PEOPLE, sample_photo
from recognd_haar import MODEL, Haar
from recognd_haar.cascade import Cascade
from recognd_yunet import YuNet
from tests.vision.scenes import scene


@pytest.fixture(scope="module")
def haar():
    return Finder(Haar(Context()))


def test_the_model_is_small():
    assert MODEL.stat().st_size < 300_000


def test_landmarks_agree_with_yunet_on_people_it_never_saw(haar, yunet_models):
    yunet = Finder(YuNet(Context(yunet_models)))
    errors = []
    for person in PEOPLE:
        ours, theirs = (finder.in_photo(sample_photo(person, 1))[0] for finder in (haar, yunet))
        offsets = ours.detection.landmarks - theirs.detection.landmarks
        errors.append(np.hypot(*offsets.T).mean() / theirs.width)
    assert np.median(errors) < 0.03
    assert max(errors) < 0.07


@pytest.mark.parametrize("degrees", [-30, 30])
def test_landmarks_follow_a_tilted_head(haar, degrees):
    frame = scene((1, 200, 200, 1))
    upright = haar.in_photo(frame)[0].detection
    tilt = cv2.getRotationMatrix2D(upright.box.centre, degrees, 1)
    found = haar.follow(cv2.warpAffine(frame, tilt, (640, 480)), upright.box)
    expected = upright.landmarks @ tilt[:, :2].T + tilt[:, 2]
    np.testing.assert_allclose(found.landmarks, expected, atol=4)


def test_the_cascades_false_guesses_are_dropped(haar):
    noise = np.random.default_rng(0).normal(0, 1, (960, 1280))
    blobs = (cv2.GaussianBlur(noise, (0, 0), 4) * 700 + 128).clip(0, 255).astype(np.uint8)
    assert len(list(Cascade().guesses(blobs, 40, 960))) >= 5
    assert haar.in_photo(cv2.cvtColor(blobs, cv2.COLOR_GRAY2BGR)) == []


def test_a_face_in_flat_light_is_found(haar):
    frame = scene((1, 200, 200, 1)) // 5 + 60
    (found,) = haar.search(frame, whole(frame), 40)
    assert found.box.overlap(Box(200, 200, 92, 112)) > 0.8
