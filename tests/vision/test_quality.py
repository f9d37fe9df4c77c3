from dataclasses import replace

import cv2
import numpy as np
import pytest

from recognd.protocol.doubts import Flaw
from recognd.vision.alignment import align
from recognd.vision.geometry import whole, window
from recognd.vision.quality import assess, assess_still, enrolment_flaw
from recognd.vision.samples import PEOPLE, sample_photo
from tests.vision.scenes import scene

SOME_PEOPLE = range(1, 13)


def flaw(face):
    return assess(face).flaw


def portrait(person, scale=1):
    return scene((person, 50, 50, scale), size=(220, 200))


def noisy(image, level):
    noise = np.random.default_rng(0).normal(0, level, (*image.shape[:2], 1))
    return (image + noise).clip(0, 255).astype(np.uint8)


def defocused(image):
    return cv2.GaussianBlur(image, (0, 0), 4)


def flaws(finder, spoil):
    """Judge spoilt faces at their true landmarks, so that missing them cannot pass the test."""
    found = set()
    for person in SOME_PEOPLE:
        (face,) = finder.in_photo(portrait(person))
        found.add(flaw(align(spoil(portrait(person)), face.detection)))
    return found


@pytest.mark.parametrize("scale", [1, 0.7])
def test_the_sample_people_can_enrol(finder, scale):
    faces = [face for person in PEOPLE for face in finder.in_photo(portrait(person, scale))]
    assert len(faces) >= 38
    assert {enrolment_flaw(face) for face in faces} == {None}


def test_mild_noise_and_dim_light_are_usable(finder):
    assert flaws(finder, lambda image: noisy(image, 4)) == {None}
    assert flaws(finder, lambda image: noisy(image // 3, 1)) == {None}


SPOILT = {
    "defocused": (defocused, Flaw.BLURRED),
    "defocused and noisy": (lambda image: noisy(defocused(image), 8), Flaw.BLURRED),
    "moving sideways": (lambda image: cv2.blur(image, (21, 1)), Flaw.BLURRED),
    "moving and noisy": (lambda image: noisy(cv2.blur(image, (21, 1)), 6), Flaw.BLURRED),
    "moving down": (lambda image: cv2.blur(image, (1, 25)), Flaw.BLURRED),
    "only noise": (lambda image: noisy(np.full_like(image, 128), 40), Flaw.BLURRED),
    "nearly black": (lambda image: noisy(image // 14, 2), Flaw.TOO_DARK),
    "fogged": (lambda image: image // 14 + 200, Flaw.WASHED_OUT),
    "burnt out": (lambda image: cv2.convertScaleAbs(image, alpha=4), Flaw.WASHED_OUT),
    "half out of the picture": (lambda image: image[:, :96], Flaw.CUT_OFF),
}


@pytest.mark.parametrize("name", SPOILT)
def test_r2_r5_a_spoilt_face_has_the_reason_as_its_flaw(finder, name):
    spoil, reason = SPOILT[name]
    assert flaws(finder, spoil) == {reason}


def test_r2_a_face_half_out_of_the_picture_is_refused_wherever_its_landmarks_land(finder):
    for person in SOME_PEOPLE:
        for half in (portrait(person)[:, :96], portrait(person)[:, 96:], portrait(person)[:118]):
            assert all(flaw(face) for face in finder.in_photo(half))


def test_r2_a_profile_is_flawed_and_a_doubtful_face_is_no_use_alone(finder):
    (face,) = finder.in_photo(sample_photo(1, 1))
    profile = face.landmarks.copy()
    profile[2, 0] += 20
    assert flaw(replace(face, landmarks=profile)) == Flaw.TURNED_AWAY
    doubtful = replace(face, detection=replace(face.detection, doubtful=True))
    assert assess(doubtful).merit > 0
    assert assess_still(doubtful) == (0, Flaw.UNCLEAR)


def test_e1_enrolment_needs_a_larger_face_than_recognition(finder):
    (face,) = finder.in_photo(portrait(3))

    def reduced(width):
        scale = width / face.width
        detection = replace(face.detection, landmarks=face.detection.landmarks * scale)
        return align(window(portrait(3), whole(portrait(3)), scale), detection)

    tiny, small = reduced(22), reduced(30)
    assert assess(tiny) == (0, Flaw.TOO_SMALL)
    assert assess(small).merit > 0
    assert enrolment_flaw(small) == Flaw.TOO_SMALL


@pytest.mark.parametrize("interpolation", ["NEAREST", "LINEAR", "CUBIC", "LANCZOS4"])
@pytest.mark.parametrize("width", [16, 24])
@pytest.mark.parametrize("factor", [4, 8])
def test_e1_a_tiny_face_scaled_up_cannot_enrol(finder, interpolation, width, factor):
    found = []
    for person in SOME_PEOPLE:
        scale = width / finder.in_photo(portrait(person))[0].width
        tiny = cv2.resize(portrait(person), None, None, scale, scale, cv2.INTER_AREA)
        large = cv2.resize(tiny, None, None, factor, factor, getattr(cv2, f"INTER_{interpolation}"))
        found += [enrolment_flaw(face) for face in finder.in_photo(large)]
    assert Flaw.ENLARGED in found
    assert None not in found


def test_merit_prefers_large_sharp_frontal_faces(finder):
    (face,) = finder.in_photo(portrait(1))
    turned = face.landmarks.copy()
    turned[2, 0] += 10
    soft = align(cv2.GaussianBlur(portrait(1), (0, 0), 1.5), face.detection)
    (small,) = finder.in_photo(portrait(1, 0.6))
    for worse in (replace(face, landmarks=turned), soft, small):
        assert assess(face).merit > assess(worse).merit > 0
