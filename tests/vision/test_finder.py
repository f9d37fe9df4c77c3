import cv2
import numpy as np
import pytest

from recognd.plugin import Box, Context
from recognd.protocol.doubts import Flaw
from recognd.vision.finder import Finder
from recognd.vision.geometry import whole
from recognd.vision.quality import assess
from recognd.vision.samples import PEOPLE, sample_photo
from recognd_haar import Haar
from recognd_yunet import YuNet
from tests.vision.scenes import scene


def test_every_sample_person_is_found_once(finder):
    assert [len(finder.in_photo(sample_photo(person, 1))) for person in PEOPLE] == [1] * 40


def test_a_photo_gives_every_face_largest_first(finder):
    faces = finder.in_photo(scene((1, 20, 30, 0.7), (3, 300, 100, 2.5), (5, 120, 250, 1.4)))
    places = [Box(300, 100, 230, 280), Box(120, 250, 129, 157), Box(20, 30, 64, 78)]
    assert len(faces) == 3
    assert all(f.detection.box.overlap(p) > 0.8 for f, p in zip(faces, places, strict=True))


def test_a_search_keeps_to_its_region_and_answers_in_source_pixels(finder):
    frame = scene((1, 40, 60, 1), (3, 450, 300, 1))
    (found,) = finder.search(frame, Box(400, 250, 220, 220), 40)
    assert found.box.overlap(Box(450, 300, 92, 112)) > 0.8


def test_a_moving_face_is_followed_until_it_leaves(finder):
    first = scene((1, 100, 100, 1))
    box = finder.search(first, whole(first), 40)[0].box
    noses = []
    for step in range(20):
        found = finder.follow(scene((1, 100 + 12 * step, 100 + 5 * step, 1)), box)
        box = found.box
        noses.append(found.landmarks[2] - (12 * step, 5 * step))
    assert np.ptp(noses, axis=0).max() < 6
    assert finder.follow(scene(), box) is None


@pytest.mark.parametrize("scale", [0.7, 3, 12])
def test_alignment_does_not_depend_on_the_size_of_the_picture(finder, scale):
    photo = scene((1, 50, 50, 1), size=(220, 200))
    (face,) = finder.in_photo(photo)
    (scaled,) = finder.in_photo(cv2.resize(photo, None, None, scale, scale))
    assert scaled.width == pytest.approx(face.width * scale, rel=0.07)
    offsets = scaled.detection.landmarks / scale - face.detection.landmarks
    assert np.hypot(*offsets.T).mean() < 0.06 * face.width


@pytest.mark.parametrize("shape", [(1, 1), (1, 2048), (2048, 2), (23, 23), (480, 640)])
def test_noise_of_any_shape_holds_no_face(finder, shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert finder.in_photo(noise) == []


@pytest.mark.parametrize("degrees", [35, -35])
def test_a_tilted_face_is_found_where_it_is(finder, degrees):
    upright = scene((1, 80, 100, 1.5))
    [face] = finder.in_photo(upright)
    turn = cv2.getRotationMatrix2D(face.detection.box.centre, degrees, 1)
    tilted = cv2.warpAffine(upright, turn, (640, 480), borderMode=cv2.BORDER_REPLICATE)
    [found] = finder.in_photo(tilted)
    assert found.detection.box.overlap(face.detection.box) > 0.7


def test_every_small_face_of_a_group_photo_is_found(finder):
    group = [(n + 1, 250 + n % 6 * 250, 500 + n // 6 * 220, 0.42) for n in range(12)]
    assert len(finder.in_photo(scene(*group, size=(1500, 2000)))) == 12


def test_small_faces_behind_a_large_one_are_its_background(finder):
    photo = scene((1, 200, 200, 6), (3, 1500, 500, 0.42), size=(1500, 2000))
    assert len(finder.in_photo(photo)) == 1


@pytest.mark.parametrize("detector", [Haar, YuNet])
def test_the_confidence_that_a_face_needs_is_an_option_of_the_detector(detector, yunet_models):
    flaws = []
    for table in ({}, {"min_confidence": 1}):
        [face] = Finder(detector(Context(yunet_models, table))).in_photo(sample_photo(1, 1))
        flaws.append(assess(face).flaw)
    assert flaws == [None, Flaw.UNCLEAR]
