"""Calibration and its measurement, on synthetic people, of whom there can be enough."""

from collections import Counter

import numpy as np
import pytest

from recognd.evaluation.rates import rate_of
from recognd.evaluation.survey import Survey
from recognd.evaluation.trials import Protocol, run_trials
from recognd.fitting.duplicates import duplicates
from recognd.fitting.recipes import as_pair, carried_over, from_cameras, tightened
from recognd.fitting.strangers import Crowd, marks_of
from recognd.protocol.errors import RecogndError
from recognd.recognition import fitted
from recognd.recognition.calibration import PHOTOS, SCORES, to_scores
from recognd.recognition.stages import Member
from tests.accuracy.synthetic import Correlating, Measuring, axis, crowd, guarded, member

RATE = 0.01


def survey_of(crowds, missed=0):
    """`missed` more photos of each person have no usable face."""
    labels = next(iter(crowds.values())).labels
    photos = np.bincount(labels)
    places = np.arange(len(labels)) % photos[0]
    vectors = {name: each.vectors for name, each in crowds.items()}
    people = [str(label) for label in range(len(photos))]
    return Survey(people, photos + missed, labels, places, places >= 0, vectors, Counter())


@pytest.fixture(scope="module", params=[Correlating, Measuring])
def calibrated(request):
    extractor = guarded(request.param)
    return Member(extractor, from_cameras([crowd(extractor, seed) for seed in (0, 1)]), "")


@pytest.mark.parametrize("photos", [1, 5, 20])
@pytest.mark.parametrize(("people", "camera"), [(1, 0.3), (10, 0.3), (100, 0.3), (10, 0.8)])
def test_the_rate_holds_for_other_people_at_another_camera(calibrated, people, camera, photos):
    unseen = crowd(calibrated.extractor, 2, people=150, photos=22, camera=camera)
    protocol = Protocol(people, photos, galleries=max(100 // people, 2))
    outcome = run_trials(survey_of({"a": unseen}), {"a": calibrated}, RATE, protocol)
    assert outcome.strangers_named.rate <= RATE
    assert outcome.residents_named.rate > 0.5


def test_the_rate_is_not_met_by_being_needlessly_strict(calibrated):
    unseen = crowd(calibrated.extractor, 3, people=300)
    outcome = run_trials(survey_of({"a": unseen}), {"a": calibrated}, RATE, Protocol(galleries=30))
    assert RATE / 20 < outcome.strangers_named.rate <= RATE


def test_marks_follow_a_normal_tail_and_a_heavy_one():
    random = np.random.default_rng(0)
    assert marks_of(random.normal(size=400_000))[:3] == pytest.approx(SCORES[:3], abs=0.1)
    heavy = random.standard_t(12, size=400_000)
    assert np.mean(heavy > heavy.std() * SCORES[2]) > 6e-4
    assert np.mean(heavy > marks_of(heavy)[2]) < 2.5e-4


def test_scores_pass_through_the_marks_and_keep_rising_beyond_them():
    marks = np.array([[0.1, 0.4, 0.5, 0.9]])
    scores = to_scores(np.array([-0.2, *marks[0], 1.3])[:, None], marks).ravel()
    assert scores == pytest.approx([-2.05, *SCORES, 8.28], abs=1e-4)


def test_more_photos_never_lower_a_mark(calibrated):
    marks = np.array([calibrated.calibration.marks_for(photos) for photos in range(1, 200)])
    assert marks[np.array(PHOTOS) - 1] == pytest.approx(np.array(calibrated.calibration.marks))
    assert (np.diff(marks, axis=0) > -1e-6).all()
    assert (np.diff(marks, axis=1) > 0).all()


@pytest.mark.parametrize(("people", "photos"), [(3, 1), (4, 3), (60, 1), (60, 10)])
def test_a_folder_can_tighten_but_never_loosen(calibrated, people, photos):
    old = calibrated.calibration
    for camera in (0, 1.2):
        new = tightened(old, crowd(calibrated.extractor, 4, people, photos, camera, kinship=0))
        assert (np.array(new.marks) >= old.marks).all()
    assert (np.array(new.marks)[:, 1] > np.array(old.marks)[:, 1]).all()


def test_a_retrained_model_is_as_strict_as_the_old_one_at_its_worst_camera(calibrated):
    def cameras(*shares):
        return [crowd(calibrated.extractor, 6, camera=share) for share in shares]

    old, before = calibrated.calibration, cameras(0.3, 0.3)
    assert np.array(carried_over(old, before, before).marks) == pytest.approx(np.array(old.marks))
    after = cameras(0.2, 0.8)
    strangers_before = before[1].scores(old)[0]
    strangers_after = after[1].scores(carried_over(old, before, after))[0]
    assert np.mean(after[1].scores(old)[0] > 2.5) > 5 * np.mean(strangers_before > 2.5)
    assert np.mean(strangers_after > 2.5) < 1.3 * np.mean(strangers_before > 2.5)


def test_a_person_filed_twice_is_found_but_look_alikes_are_not(calibrated):
    people = crowd(calibrated.extractor, 5, people=20, noise=0.4, kinship=1)
    assert duplicates(people, calibrated.calibration) == []
    labels = people.labels.copy()
    labels[35:40] = 20
    [found] = duplicates(Crowd(people.extractor, people.vectors, labels), calibrated.calibration)
    assert found == (3, 20)


def test_an_extractor_that_tells_nobody_apart_is_refused():
    same = Crowd(guarded(), np.repeat(axis(0), 600, axis=0), np.arange(600) // 10)
    with pytest.raises(RecogndError, match="hardly vary"):
        from_cameras([same])


def test_fusing_independent_extractors_names_more_residents_at_the_same_rate():
    extractor = guarded()
    calibrations = as_pair("pair", [[crowd(extractor, seed, noise=1.5) for seed in (0, 1)]])
    pair = {
        name: Member(extractor, each, "") for name, each in zip("ab", calibrations, strict=True)
    }
    faces = survey_of({name: crowd(extractor, ord(name), 150, noise=1.5) for name in pair})
    fused, *alone = (
        run_trials(faces, {name: pair[name] for name in names}, RATE, Protocol(galleries=15))
        for names in ("ab", "a", "b")
    )
    assert fused.strangers_named.rate <= RATE
    assert fused.residents_named.rate > max(each.residents_named.rate for each in alone)


def test_an_extractor_gains_nothing_from_its_own_copy():
    people = crowd(guarded(), 0, noise=1.5)
    weights = [each.pairing.weight for each in as_pair("pair", [[people, people]]) if each.pairing]
    assert sum(weights) <= 1.001


def test_missed_faces_count_against_residents_and_not_for_strangers():
    people = {"a": crowd(guarded(), 0, noise=0.1, kinship=0)}
    whole, halved = (
        run_trials(survey_of(people, missed), {"a": member()}, 0.1, Protocol()) for missed in (0, 5)
    )
    assert (whole.rank_1.rate, whole.residents_named.rate) == (1, 1)
    assert (halved.rank_1.rate, halved.residents_named.rate) == (0.5, 0.5)
    assert halved.within_rank(np.array([10])) == halved.named_at(np.array([0.01])) == 0.5
    assert halved.strangers_named == whole.strangers_named
    assert whole.strangers_named.rate > 0


def test_intervals_cover_the_truth_although_a_persons_faces_fail_together():
    random, photos = np.random.default_rng(0), np.full(40, 10)
    rates = [
        rate_of(random.binomial(10, random.beta(0.8, 0.2, 40)), photos, photos) for _ in range(400)
    ]
    assert 0.92 < np.mean([low <= 0.8 <= high for _, low, high in rates]) < 0.99


def test_repeating_the_same_photos_does_not_narrow_an_interval():
    hits, photos = np.arange(10), np.full(10, 10)
    assert rate_of(50 * hits, 50 * photos, photos) == pytest.approx(rate_of(hits, photos, photos))
    assert rate_of(0 * hits, photos, photos).high > 0.05


@pytest.mark.parametrize("damage", [(b"0.372", b"0.001"), (b"}", b""), (b'"m"', b'"other"')])
def test_a_damaged_or_foreign_calibration_file_is_not_used(tmp_path, damage):
    path, signature = tmp_path / "calibration.json", fitted.Signature("m", 1, [1.0])
    fitted.write_calibration(path, signature, member().calibration)
    assert fitted.read_calibration(path, signature).calibration == member().calibration
    path.write_bytes(path.read_bytes().replace(*damage))
    assert fitted.read_calibration(path, signature) is None
