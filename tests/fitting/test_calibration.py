"""Calibration and its measurement, on synthetic people, of whom there can be enough."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace as changed

from recognd.evaluation.rates import rate_of
from recognd.evaluation.survey import Survey
from recognd.evaluation.trials import Protocol, enrolled, run_trials
from recognd.fitting.boundaries import quantiles_of
from recognd.fitting.crowd import Crowd
from recognd.fitting.duplicates import duplicates
from recognd.fitting.recipes import (
    Measurements,
    Seen,
    carried_over,
    fit_calibration,
    tightened,
    trials_of,
)
from recognd.fitting.subspace import fit_conditions, fit_variation
from recognd.protocol.errors import RecogndError
from recognd.recognition.calibration import SCORES, UNCALIBRATED, to_scores
from recognd.recognition.calibration_file import read_calibration, write_calibration
from recognd.recognition.fitted import Signature
from recognd.recognition.fusion import Member
from recognd.recognition.subspace import Subspace
from tests.recognition.synthetic import (
    Correlating,
    Measuring,
    axis,
    crowd,
    guarded,
    member,
    subspace,
)

RATE = 0.01


def survey_of(crowds, missed=0):
    """`missed` more photos of each person have no usable face."""
    labels = next(iter(crowds.values())).labels
    photos = np.bincount(labels)
    places = np.arange(len(labels)) % photos[0]
    vectors = {name: each.vectors for name, each in crowds.items()}
    people = [str(label) for label in range(len(photos))]
    return Survey(people, photos + missed, labels, places, places >= 0, vectors, Counter())


def calibrate(*cameras, odd=1):
    extractor = cameras[0].extractor
    others = [crowd(extractor, seed, 4, 6, odd=odd) for seed in range(100, 220)]
    groups = [each.vectors for each in others[:40]]
    draft = changed(
        UNCALIBRATED,
        charges=dict.fromkeys(["shared", "noise", "probe_noise"], 0),
        allowances=dict.fromkeys(["unfamiliarity", "noise", "probe_noise"], 0),
        conditions=fit_conditions(cameras[0], groups, 5, shrinkage=0.3),
        scatter=fit_variation(cameras[0], 0)[1],
    )
    trials, hard = [trials_of([each], draft) for each in cameras], trials_of(others[40:], draft)
    measured = Measurements(
        cameras=trials,
        worth=[(trials[0], 1), (hard, 0.25)],
        bounds=[(hard, 0.001)],
        floors=[(each, 0.01) for each in (*trials, hard)],
    )
    return Member(extractor, fit_calibration(draft, measured, cameras[0], margin=0.3), "")


@pytest.fixture(scope="module", params=[Correlating, Measuring])
def calibrated(request):
    extractor = guarded(request.param)
    return calibrate(*(crowd(extractor, seed) for seed in (0, 1)))


@pytest.mark.parametrize("people", [1, 10])
def test_the_rate_holds_in_a_condition_that_the_calibration_never_saw(calibrated, people):
    unseen = survey_of({"a": crowd(calibrated.extractor, 2, people=150, odd=1)})
    outcome = run_trials(unseen, {"a": calibrated}, RATE, Protocol(people, galleries=20))
    assert outcome.strangers_named.rate <= RATE
    assert outcome.residents_called_stranger.rate <= 0.02
    bare = replace(calibrated, calibration=changed(calibrated.calibration, conditions=Subspace()))
    assert run_trials(unseen, {"a": bare}, RATE, Protocol(1)).strangers_named.rate > 10 * RATE


def test_strangers_are_called_so_and_residents_are_not(calibrated):
    unseen = survey_of({"a": crowd(calibrated.extractor, 3, people=150)})
    outcome = run_trials(unseen, {"a": calibrated}, RATE, Protocol(1))
    assert outcome.strangers_called_stranger.rate > 0.8
    assert outcome.residents_called_stranger.rate < 0.02


@pytest.mark.parametrize("photos", [1, 5, 20])
@pytest.mark.parametrize(("people", "camera"), [(1, 0.3), (10, 0.3), (100, 0.3), (10, 0.8)])
def test_the_rate_holds_for_other_people_at_another_camera(calibrated, people, camera, photos):
    unseen = crowd(calibrated.extractor, 2, people=150, photos=22, camera=camera)
    protocol = Protocol(people, photos, galleries=max(100 // people, 2))
    outcome = run_trials(survey_of({"a": unseen}), {"a": calibrated}, RATE, protocol)
    assert outcome.strangers_named.rate <= RATE
    assert outcome.residents_named.rate > 0.5


def test_the_rate_is_not_met_by_being_needlessly_strict(calibrated):
    calibrated = calibrate(*(crowd(calibrated.extractor, seed) for seed in (0, 1)), odd=0)
    unseen = crowd(calibrated.extractor, 3, people=300)
    outcome = run_trials(survey_of({"a": unseen}), {"a": calibrated}, RATE, Protocol(galleries=30))
    assert RATE / 20 < outcome.strangers_named.rate <= RATE


def test_quantiles_follow_a_normal_tail_and_a_heavy_one():
    random = np.random.default_rng(0)
    assert quantiles_of(random.normal(size=400_000))[:3] == pytest.approx(SCORES[:3], abs=0.1)
    heavy = random.standard_t(12, size=400_000)
    assert np.mean(heavy > heavy.std() * SCORES[2]) > 6e-4
    assert np.mean(heavy > quantiles_of(heavy)[2]) < 2.5e-4


def test_scores_pass_through_the_quantiles_and_keep_rising_beyond_them():
    quantiles = 0.1, 0.4, 0.5, 0.9
    scores = to_scores(np.array([-0.2, *quantiles, 1.3]), quantiles)
    assert scores == pytest.approx([-2.05, *SCORES, 8.28], abs=1e-4)


@pytest.mark.parametrize("looks", [2, 8])
def test_the_rate_holds_for_pooled_visits_which_name_more_residents(looks):
    model = calibrate(*(crowd(guarded(), seed, noise=1.3) for seed in (0, 1)))
    people = crowd(model.extractor, 2, people=400, noise=1.3)
    matcher = enrolled(survey_of({"a": people}), {"a": model}, RATE, range(10), 1)

    def named(count):
        visits = people.vectors.reshape(400, 10, -1)[:, 1 : 1 + count]
        return np.array([bool(matcher.match({"a": visit}).person) for visit in visits])

    assert named(looks)[10:].mean() <= RATE
    assert named(looks)[:10].sum() > named(1)[:10].sum()


@settings(max_examples=20)
@given(
    folders=st.lists(
        st.tuples(st.integers(3, 40), st.integers(1, 10), st.floats(0, 1.5), st.floats(0.1, 2)),
        min_size=1,
        max_size=2,
    ),
    people=st.integers(1, 12),
    photos=st.integers(1, 8),
)
def test_no_folder_ever_raises_a_score(calibrated, folders, people, photos):
    faces = survey_of({"a": crowd(calibrated.extractor, 7, 15, camera=0.8)})

    def scores(calibration):
        team = {"a": replace(calibrated, calibration=calibration)}
        return enrolled(faces, team, RATE, range(people), photos).compare_each(faces.vectors).scores

    old = calibrated.calibration
    for folder in folders:
        new = tightened(old, crowd(calibrated.extractor, 4, *folder))
        assert (scores(new) <= scores(old)).all()
        old = new


def test_a_folder_from_a_harsh_camera_brings_the_rate_back_there(calibrated):
    harsh = crowd(calibrated.extractor, 4, people=120, camera=1.2)
    strict = tightened(calibrated.calibration, harsh.without(range(60)))
    others = survey_of({"a": harsh.without(range(60, 120))})
    before, after = (
        run_trials(others, {"a": each}, RATE, Protocol(1)).strangers_named.rate
        for each in (calibrated, replace(calibrated, calibration=strict))
    )
    assert after < 2 * RATE < before / 5  # the half that it saw has other look-alikes


def test_a_retrained_model_is_as_strict_as_the_old_one(calibrated):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(100, 100)))[0].astype(np.float32)

    def retrained(people):
        return replace(people, vectors=people.vectors @ turn)

    camera, odd = (crowd(calibrated.extractor, 6, odd=amount) for amount in (0, 1.5))
    before, after = Seen([camera], odd.vectors), Seen([retrained(camera)], odd.vectors @ turn)
    new = replace(calibrated, calibration=carried_over(calibrated.calibration, before, after))
    unseen = crowd(calibrated.extractor, 8, odd=0.7)
    old_outcome, new_outcome = (
        run_trials(survey_of({"a": people}), {"a": model}, RATE, Protocol(galleries=3))
        for people, model in ((unseen, calibrated), (retrained(unseen), new))
    )
    assert new_outcome.scores == pytest.approx(old_outcome.scores, abs=0.2)
    assert (new_outcome.called_stranger == old_outcome.called_stranger).mean() > 0.98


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
        calibrate(same)


def test_extractors_that_were_calibrated_apart_name_more_residents_together():
    pair = {name: calibrate(crowd(guarded(), seed, noise=1.3)) for seed, name in enumerate("ab")}
    faces = survey_of({name: crowd(guarded(), ord(name), 150, noise=1.3) for name in pair})
    fused, *alone = (
        run_trials(faces, {name: pair[name] for name in names}, RATE, Protocol(galleries=15))
        for names in ("ab", "a", "b")
    )
    assert fused.strangers_named.rate <= RATE
    assert fused.residents_named.rate > max(each.residents_named.rate for each in alone)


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


@pytest.fixture
def stored(tmp_path):
    path, signature = tmp_path / "calibration.json", Signature("m", 1, [1.0])
    calibration = member(conditions=subspace(3), charges={"shared": 0.1}).calibration
    write_calibration(path, signature, calibration)
    assert read_calibration(path, signature) == calibration
    return path, signature


def test_another_models_calibration_is_not_used(stored):
    assert read_calibration(stored[0], Signature("other", 1, [1.0])) is None


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"0.372", b"0.001", "must rise"),
        (b"}", b"", "is damaged"),
        (b'"mean": "', b'"mean": "AAAAAAAA', "is damaged"),
        (b'"shared"', b'"sheared"', "not a fact"),
        (b'"version": 3', b'"version": 4', "upgrade recognd"),
    ],
)
def test_a_damaged_or_later_calibration_file_is_an_error(stored, old, new, cause):
    path, signature = stored
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(RecogndError, match=cause):
        read_calibration(path, signature)
