from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recognd.protocol.doubts import Doubt
from recognd.protocol.events import Verdict
from recognd.recognition.calibration import Calibration, Template
from recognd.recognition.fusion import Member, panels
from recognd.recognition.matcher import SHORTLIST, Matcher
from recognd.recognition.table import TemplateTable
from tests.recognition.synthetic import (
    SIZE,
    Measuring,
    axis,
    errs_like,
    guarded,
    matcher_of,
    member,
    person,
    subspace,
    unit,
)


def pair():
    return {name: member(strength=3, sample_scores=errs_like(ord(name))) for name in "ab"}


@pytest.mark.parametrize(
    ("similarity", "verdict"),
    [
        (0.38, Verdict.KNOWN),
        (0.36, Verdict.UNSURE),
        (0.21, Verdict.UNSURE),
        (0.19, Verdict.STRANGER),
    ],
)
def test_the_verdict_follows_the_score(similarity, verdict):
    match = matcher_of({"a": member()}, 3).match({"a": axis(1, similarity)})
    assert (match.verdict, match.nearest) == (verdict, person(1))
    assert match.score == pytest.approx(10 * similarity, abs=1e-4)
    assert match.person == (person(1) if verdict is Verdict.KNOWN else None)


def test_the_threshold_rises_with_the_gallery():
    one, ten, ninety = (matcher_of({"a": member()}, n).threshold for n in (1, 10, 90))
    assert (one, ten, ninety) == pytest.approx((3.72, 3.72, 4.24), abs=0.01)


def test_nothing_to_go_on_names_nobody():
    assert matcher_of({"a": member()}, 0).match({"a": axis(0)}).verdict is Verdict.STRANGER
    assert matcher_of({"a": member()}, 1).match({}).verdict is Verdict.UNSURE


def test_a_face_that_matches_two_people_is_unsure():
    matcher = matcher_of({"a": member()}, 10)
    match = matcher.match({"a": unit(axis(0) + 0.98 * axis(1))})
    assert match.score > matcher.threshold
    assert (match.verdict, match.doubt) == (Verdict.UNSURE, Doubt.RIVALS)


def test_one_lucky_face_among_many_names_nobody():
    matcher, faces = matcher_of({"a": member()}, 1), np.vstack([axis(0), *[axis(5)] * 7])
    assert matcher.match({"a": faces}).verdict is Verdict.STRANGER
    assert matcher.match({"a": faces}, np.array([100, *[1] * 7])).verdict is Verdict.KNOWN


def test_a_face_that_resembles_everyone_owes_it_to_the_camera():
    matcher, camera = Matcher({"a": member()}, 0.001), axis(50)
    for index in range(10):
        matcher.put(person(index), {"a": unit(axis(index) + camera)})
    stranger, resident = unit(axis(20) + 0.2 * axis(3) + camera), unit(axis(3) + camera)
    assert matcher.likeness({"a": stranger}, {"a": resident}) > matcher.threshold
    assert matcher.match({"a": stranger}).verdict is Verdict.UNSURE
    assert matcher.match({"a": resident}).person == person(3)


def test_differing_from_the_others_never_raises_a_score():
    matcher = matcher_of({"a": member()}, 1)
    alone = matcher.match({"a": axis(0, 0.3)}).score
    matcher.put(person(1), {"a": -axis(0)})
    assert matcher.match({"a": axis(0, 0.3)}).score == alone


def test_what_two_faces_share_of_their_conditions_is_no_likeness():
    resident, stranger = ({"a": unit(axis(who) + 1.2 * axis(50))} for who in (0, 1))
    verdicts = []
    for compensation in (0, 0.2):
        matcher = Matcher(
            {"a": member(conditions=subspace(50), charges={"shared": compensation})}, 0.001
        )
        matcher.put(person(0), resident)
        assert matcher.match(resident).person == person(0)
        verdicts.append(matcher.match(stranger))
    assert verdicts[0].person == person(0)
    assert (verdicts[1].verdict, verdicts[1].doubt) == (Verdict.UNSURE, Doubt.UNFAMILIAR)


def test_opposite_conditions_earn_no_credit():
    matcher = Matcher({"a": member(conditions=subspace(50), charges={"shared": 0.2})}, 0.001)
    matcher.put(person(0), {"a": unit(axis(0) + axis(50))})
    assert matcher.match({"a": unit(axis(0) - axis(50))}).score == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("odd_one", ["face", "photos"])
def test_nobody_is_called_a_stranger_for_being_unfamiliar(odd_one):
    allowing = member(allowances={"unfamiliarity": -0.5}, conditions=subspace(50))
    matcher = Matcher({"a": allowing}, 0.001)
    faces = {"face": axis(1), "photos": axis(0)}
    matcher.put(person(0), {"a": faces["photos"]})
    assert matcher.match({"a": faces["face"]}).verdict is Verdict.STRANGER
    faces[odd_one] = unit(faces[odd_one] + 2 * axis(50))
    matcher.put(person(0), {"a": faces["photos"]})
    assert matcher.match({"a": faces["face"]}).verdict is Verdict.UNSURE


def test_pooled_faces_cancel_each_others_noise_and_copies_do_not():
    matcher = matcher_of({"a": member()}, 1)
    looks = unit(np.vstack([axis(0) + 3 * axis(noise) for noise in range(1, 5)]))
    assert matcher.match({"a": looks[:1]}).verdict is Verdict.UNSURE
    assert matcher.match({"a": looks[[0, 0, 0, 0]]}).verdict is Verdict.UNSURE
    assert matcher.match({"a": looks}).verdict is Verdict.KNOWN
    assert matcher.match({"a": looks}, discount=2).verdict is Verdict.UNSURE


def test_copies_of_a_photo_count_as_one_photo():
    weights = {"noise": -0.1, "coherence": 0.3, "probe_noise": -0.1}
    matcher = Matcher({"a": member(charges=weights, allowances=weights)}, 0.001)
    face, photo = axis(0, 0.3), axis(0)
    one, copies, varied = (
        np.ravel(matcher.against({"a": faces}, {"a": photos}))
        for faces, photos in (
            (face, photo),
            (face[[0, 0, 0]], photo[[0, 0, 0]]),
            (face, unit(np.vstack([photo + axis(1), photo - axis(1)]))),
        )
    )
    assert copies == pytest.approx(one, abs=1e-3)
    assert varied[0] < one[0] - 0.4


def test_a_stronger_newcomer_only_stands_in_for_one_of_a_higher_priority():
    members = {"new": member(strength=9), "usual": replace(member(strength=3), priority=1)}
    matcher = matcher_of(members, 2)
    assert matcher.match({"new": axis(0), "usual": axis(1)}).person == person(1)
    assert matcher.match({"new": axis(0)}).person == person(0)


def test_a_rejected_face_is_not_named_again():
    matcher, look_alike = matcher_of({"a": member()}, 1), {"a": axis(0, 0.5)}
    assert matcher.match(look_alike).verdict is Verdict.KNOWN
    matcher.put(person(0), {"a": axis(0)}, [look_alike])
    assert matcher.match(look_alike).verdict is Verdict.STRANGER
    assert matcher.match({"a": axis(0)}).verdict is Verdict.KNOWN
    matcher.put(person(0), {"a": axis(0)}, [{"an extractor that has failed": axis(0, 0.5)}])
    assert matcher.match(look_alike).verdict is Verdict.UNSURE


def test_independent_extractors_count_for_more_together_and_stand_in_alone():
    matcher, a, b = matcher_of(pair(), 2), axis(0, 0.4), axis(0, 0.3)
    fused = pytest.approx((4 + 3) / np.sqrt(2.6), abs=0.05)
    assert matcher.match({"a": a, "b": b}).score == fused
    assert matcher.likeness({"a": a, "b": b}, {"a": axis(0), "b": axis(0)}) == fused
    assert matcher.match({"a": a}).score == pytest.approx(4)
    assert matcher.match({"b": b}).score == pytest.approx(3)


@pytest.mark.parametrize(
    ("strength", "scores", "fused"),
    [
        (2.8, errs_like(1), True),
        (1, errs_like(1), False),
        (2.8, errs_like(0), False),
        (2.8, b"", False),
    ],
    ids=["an equal", "a weak one", "a copy", "one that was not measured"],
)
def test_only_an_extractor_that_adds_something_is_fused(strength, scores, fused):
    members = {
        "best": member(strength=3, sample_scores=errs_like(0)),
        "other": member(strength=strength, sample_scores=scores),
    }
    deciding = panels(members)[0]
    assert list(deciding) == ["best", "other"][: 1 + fused]


@pytest.mark.parametrize(("strength", "decides"), [(6, True), (1, False)])
def test_the_strongest_decides_and_a_weak_one_changes_nothing(strength, decides):
    matcher = matcher_of(pair() | {"new": member(strength=strength)}, 2)
    match = matcher.match({"a": axis(0, 0.5), "b": axis(0, 0.5), "new": axis(1, 0.45)})
    assert match.person == person(1 if decides else 0)
    assert match.score == pytest.approx(4.5 if decides else 6.2, abs=0.05)


def test_others_stand_in_for_a_failed_distance_or_a_missing_template():
    extractor, quantiles = guarded(Measuring), (-1.4, -1.2, -1.0, -0.5)
    best = Member(extractor, Calibration(quantiles, -1.3, strength=9), "")
    matcher = matcher_of({"best": best, "a": member()}, 1)
    matcher.put(person(1), {"a": axis(1)})
    assert matcher.match({"best": axis(1), "a": axis(1)}).person == person(1)
    probes = {"best": axis(0), "a": axis(0, 0.2)}
    assert matcher.match(probes).person == person(0)
    extractor.plugin.broken = True
    assert matcher.match(probes).score == pytest.approx(2)
    assert matcher.match({"best": axis(0)}).verdict is Verdict.UNSURE
    assert matcher.likeness({"best": axis(0)}, {"best": axis(0)}) is None


def test_a_shortlist_finds_what_a_full_search_does():
    random, matcher = np.random.default_rng(0), Matcher(pair(), 0.001)
    faces = unit(random.normal(size=(2, 10 * SHORTLIST, SIZE)))
    for index in range(faces.shape[1]):
        matcher.put(person(index), {"a": faces[0, [index]], "b": faces[1, [index]]})
    noisy = unit(faces + unit(random.normal(size=faces.shape)))
    for index in range(0, faces.shape[1], 37):
        probes = {"a": noisy[0, [index]], "b": noisy[1, [index]]}
        match = matcher.match(probes)
        assert match.person == person(index)
        assert match.score == pytest.approx(matcher.compare_each(probes).scores.max(), abs=0.15)


def test_a_removed_person_is_never_matched():
    matcher = matcher_of({"a": member()}, 3)
    matcher.remove("0")
    matcher.remove("0")
    assert len(matcher) == 2
    assert matcher.match({"a": axis(0)}).verdict is Verdict.STRANGER
    assert matcher.match({"a": axis(2)}).person == person(2)


@given(
    st.lists(st.tuples(st.integers(0, 40), st.none() | st.sets(st.sampled_from("ab"))), min_size=30)
)
def test_the_table_behaves_as_a_dictionary(changes):
    table, expected = TemplateTable(), {}
    for value, (number, names) in enumerate(changes, 1):
        if names is not None:
            template = Template(
                *(np.full((1, *shape), value) for shape in [(3,), (2,), (4,), *[()] * 4])
            )
            table.put(str(number), dict.fromkeys(names, template))
            expected[str(number)] = dict.fromkeys(names, value)
        elif expected.pop(str(number), None) is not None:
            table.remove(str(number))
    found = {key: {} for key in table.keys}
    for name in "ab":
        if len(rows := np.flatnonzero(table.filled(name))):
            for row, vector, *others in zip(rows, *table.column(name, rows), strict=True):
                assert all((part == vector[0]).all() for part in others)
                found[table.keys[row]][name] = vector[0]
    assert found == expected
