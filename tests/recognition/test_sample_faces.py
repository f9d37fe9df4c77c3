"""The bundled extractors as they ship, on real faces."""

import cv2
import numpy as np
import pytest

from recognd.capture.photos import load_photo
from recognd.capture.video import VideoFile
from recognd.demo.clip import Appearance, compose
from recognd.evaluation.survey import Shot, sample_shots, survey
from recognd.evaluation.trials import Protocol, run_trials
from recognd.protocol.person import Person
from recognd.recognition.identify import identify
from recognd.recognition.matcher import Matcher
from recognd.recognition.pipeline import Pipeline
from recognd.recognition.stages import Stages
from recognd.settings.file import load_settings
from recognd.vision.samples import sample_photo
from tests.support import ANN, STRANGER

RATE = 0.001


@pytest.fixture(scope="module")
def stages(tmp_path_factory, yunet_models):
    config = tmp_path_factory.mktemp("accuracy") / "recognd.toml"
    config.write_text(f'state_dir = "state"\nmodels_dir = "{yunet_models}"')
    return Stages(load_settings(config))


def distant(face):
    small = cv2.resize(face, (48, 48), interpolation=cv2.INTER_AREA) // 2 + 70
    jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 60])[1]
    return cv2.resize(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), (112, 112))


def upside_down(face):
    return face[::-1, ::-1]


def masked(face):
    return cv2.ellipse(face.copy(), (56, 90), (38, 26), 0, 0, 360, (220, 200, 160), -1)


def cropped_at_the_eyebrows(face):
    """Alignment fills the forehead with a smear, which strangers then share."""
    return face[np.arange(112).clip(min=38)]


def harsh_lamp(face):
    return (
        (face * np.interp(np.arange(112), [45, 67], [0.25, 1.2])[:, None])
        .clip(0, 255)
        .astype(np.uint8)
    )


def flat_lit(face):
    """Pale and smooth, and darker away from the middle, as an infrared lamp makes it."""
    falloff = np.exp(-(((np.indices((112, 112, 1))[:2] - 60) / 55) ** 2).sum(axis=0))
    return (230 * (cv2.medianBlur(face, 5) / 255) ** 0.5 * falloff).astype(np.uint8)


@pytest.fixture(scope="module")
def samples(stages):
    return [shot for shot in sample_shots(stages.finder, lambda *_: None) if not shot.skipped]


@pytest.fixture(scope="module")
def far_camera(stages, samples):
    """Twenty faces a person, at a camera that the shipped calibrations have not seen."""
    shots = [Shot(shot.person, distant(shot.face[:, ::way])) for shot in samples for way in (1, -1)]
    return survey([*shots, *(Shot(shot.person) for shot in samples[::10])], stages.extractors)


@pytest.fixture(scope="module")
def ann(stages):
    matcher = Matcher(stages.members, RATE)
    faces = [stages.finder.in_photo(sample_photo(ANN, n))[0].pixels for n in range(1, 6)]
    matcher.put(Person("ann", "Ann"), stages.extract(faces))
    return matcher


def test_the_papers_extractors_ship_calibrated(stages):
    assert stages.members.keys() >= {"fpca", "lfa"}


@pytest.mark.parametrize("photos", [1, 20])
def test_with_one_person_enrolled_strangers_are_named_within_the_rate(stages, far_camera, photos):
    outcome = run_trials(far_camera, stages.members, RATE, Protocol(1, photos, galleries=40))
    assert np.count_nonzero(np.isfinite(outcome.scores)) > 25_000
    assert outcome.strangers_named.rate <= RATE


def test_most_residents_are_still_named_at_that_camera(stages, far_camera):
    outcome = run_trials(far_camera, stages.members, RATE, Protocol(10, 10, galleries=8))
    assert outcome.residents_named.rate > 0.5
    assert outcome.strangers_named.rate <= RATE


@pytest.mark.parametrize(
    "condition", [upside_down, masked, flat_lit, cropped_at_the_eyebrows, harsh_lamp]
)
def test_what_everybody_shares_names_no_stranger_and_accuses_no_resident(
    stages, samples, condition
):
    faces = survey([Shot(shot.person, condition(shot.face)) for shot in samples], stages.extractors)
    for people in (1, 10):
        outcome = run_trials(faces, stages.members, RATE, Protocol(people, galleries=40 // people))
        assert outcome.strangers_named.rate <= RATE
        assert outcome.residents_called_stranger.rate <= 0.05


def dim(face):
    return face // 8 + 20


@pytest.mark.parametrize("condition", [dim, masked])
def test_a_resident_who_is_seen_badly_is_no_stranger(stages, ann, samples, condition):
    faces = [condition(shot.face) for shot in samples if shot.person == f"sample {ANN}"][5:]
    verdicts = {ann.match(stages.extract([face])).verdict for face in faces}
    assert verdicts <= {"known", "unsure"}
    assert "known" in verdicts or condition is not dim


def blurred(photo):
    return cv2.GaussianBlur(photo, (0, 0), 5)


def in_profile(photo):
    """Half of the face, with the rest squeezed out of sight."""
    columns = np.interp(np.arange(92), [0, 70, 76, 91], [0, 46, 91, 91])
    return photo[:, columns.astype(int)]


def behind_a_hand(photo):
    cv2.ellipse(photo, (46, 85), (32, 28), 0, 0, 360, (170,) * 3, -1)
    for x in range(22, 75, 16):
        cv2.line(photo, (x, 75), (x - 2, 35), (165,) * 3, 13, cv2.LINE_AA)
    return photo


def skull(photo):
    photo[:] = 25
    cv2.ellipse(photo, (46, 56), (34, 46), 0, 0, 360, (225,) * 3, -1)
    for centre, radius in (((31, 52), 9), ((61, 52), 9), ((46, 70), 4)):
        cv2.circle(photo, centre, radius, (25,) * 3, -1)
    photo[83:92, 32:62:4] = 25
    return photo


def noise(photo):
    return np.random.default_rng(0).integers(0, 256, photo.shape, np.uint8)


@pytest.mark.parametrize("spoil", [blurred, in_profile, behind_a_hand, skull, noise])
def test_what_is_no_clear_face_gets_no_name(stages, ann, spoil):
    def names(photo):
        return [name for _, visit in identify(stages, ann, photo) if (name := visit.facts().name)]

    assert names(sample_photo(ANN, 1)) == ["Ann"]
    assert not any(names(spoil(sample_photo(person, 6))) for person in (ANN, STRANGER))
    unaligned = cv2.resize(spoil(sample_photo(STRANGER, 6))[10:102], (112, 112))
    assert ann.match(stages.extract([unaligned])).person is None


def test_a_picture_is_the_same_face_as_a_photo_and_as_a_frame(stages, ann, tmp_path):
    grey = next(iter(compose([Appearance(ANN, 1, 0, 1, 320, 320)], 1)))
    picture = (grey * [0.5, 0.8, 1.0]).astype(np.uint8)
    cv2.imwrite(str(tmp_path / "photo.png"), picture)
    lossless = cv2.VideoWriter.fourcc(*"FFV1")
    writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), lossless, 10, picture.shape[1::-1])
    writer.write(picture)
    writer.release()

    video, photo = VideoFile(tmp_path / "clip.avi"), load_photo(tmp_path / "photo.png")[0]
    assert video.grab()
    frame = video.retrieve()
    assert np.array_equal(frame, photo)
    [face] = stages.finder.in_photo(photo)
    blue, green, red = face.pixels.mean(axis=(0, 1))
    assert blue < green < red

    pipeline = Pipeline("door", stages, ann)
    for step in range(4):
        pipeline.process(frame, step / 10)
    [visit] = pipeline.visits
    from_photo = stages.extract([face.pixels])
    for name, vectors in visit.evidence.vectors().items():
        assert np.corrcoef(vectors[-1], from_photo[name][0])[0, 1] > 0.9
