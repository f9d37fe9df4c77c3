import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recognd.protocol.events import Verdict
from recognd.recognition.calibration import Calibration, Pairing, Relief, Template
from recognd.recognition.matcher import SHORTLIST, Matcher
from recognd.recognition.stages import Member
from recognd.recognition.table import TemplateTable
from tests.accuracy.synthetic import (
    SIZE,
    Measuring,
    axis,
    guarded,
    matcher_of,
    member,
    person,
    unit,
)


def pair():
    return {
        "a": member(strength=3, pairing=Pairing("ab", 0.7)),
        "b": member(strength=2, pairing=Pairing("ab", 0.4)),
    }


@pytest.mark.parametrize(
    ("similarity", "verdict"),
    [(0.38, Verdict.KNOWN), (0.36, Verdict.UNSURE), (0.28, Verdict.STRANGER)],
)
def test_the_verdict_follows_the_score(similarity, verdict):
    match = matcher_of({"a": member()}, 3).match({"a": axis(1, similarity)})
    assert (match.verdict, match.nearest) == (verdict, person(1))
    assert match.score == pytest.approx(10 * similarity, abs=1e-4)
    assert match.person == (person(1) if verdict is Verdict.KNOWN else None)


def test_the_threshold_rises_with_the_gallery_but_a_small_one_is_doubted():
    one, ten, ninety = (matcher_of({"a": member()}, n).threshold for n in (1, 10, 90))
    assert (one, ten, ninety) == pytest.approx((3.72, 3.72, 4.24), abs=0.01)
    matchers = (matcher_of({"a": member(doubt=1)}, n) for n in (1, 2, 10))
    scores = [matcher.match({"a": axis(0, 0.5)}).score for matcher in matchers]
    assert scores == pytest.approx([4, 4.5, 4.9])


def test_nothing_to_go_on_names_nobody():
    assert matcher_of({"a": member()}, 0).match({"a": axis(0)}).verdict is Verdict.STRANGER
    assert matcher_of({"a": member()}, 1).match({}).verdict is Verdict.UNSURE


def test_a_face_that_matches_two_people_is_unsure():
    matcher = matcher_of({"a": member()}, 10)
    match = matcher.match({"a": unit(axis(0) + 0.98 * axis(1))})
    assert match.score > matcher.threshold
    assert match.verdict is Verdict.UNSURE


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
    assert matcher.match({"a": stranger}).verdict is Verdict.STRANGER
    assert matcher.match({"a": resident}).person == person(3)


def test_differing_from_the_others_never_raises_a_score():
    matcher = matcher_of({"a": member()}, 1)
    alone = matcher.match({"a": axis(0, 0.3)}).score
    matcher.put(person(1), {"a": -axis(0)})
    assert matcher.match({"a": axis(0, 0.3)}).score == alone


def test_only_varied_photos_earn_relief():
    matcher = Matcher({"a": member(relief=Relief(0.1, varied=0.5, steady=0.8))}, 0.001)
    varied = unit(np.vstack([axis(0) + axis(index) for index in range(1, 5)]))
    template = unit(varied.mean(axis=0, keepdims=True))
    scores = []
    for photos in (template, np.repeat(template, 4, axis=0), varied):
        matcher.put(person(0), {"a": photos})
        scores.append(matcher.match({"a": axis(0, 0.3)}).score)
    assert np.subtract(scores, scores[0]) == pytest.approx([0, 0, 1], abs=1e-4)


def test_a_rejected_face_is_not_named_again():
    matcher, look_alike = matcher_of({"a": member()}, 1), {"a": axis(0, 0.5)}
    assert matcher.match(look_alike).verdict is Verdict.KNOWN
    matcher.put(person(0), {"a": axis(0)}, [look_alike])
    assert matcher.match(look_alike).verdict is Verdict.STRANGER
    assert matcher.match({"a": axis(0)}).verdict is Verdict.KNOWN
    matcher.put(person(0), {"a": axis(0)}, [{"an extractor that has failed": axis(0, 0.5)}])
    assert matcher.match(look_alike).verdict is Verdict.UNSURE


def test_a_pair_is_fused_with_its_weights_and_half_a_pair_is_not():
    matcher, a, b = matcher_of(pair(), 2), axis(0, 0.4), axis(0, 0.3)
    assert matcher.match({"a": a, "b": b}).score == pytest.approx(0.7 * 4 + 0.4 * 3)
    assert matcher.likeness({"a": a, "b": b}, {"a": axis(0), "b": axis(0)}) == pytest.approx(4)
    assert matcher.match({"a": a}).score == pytest.approx(4)
    assert matcher.match({"b": b}).score == pytest.approx(3)


def test_extractors_that_were_calibrated_apart_are_not_fused():
    members = pair() | {"b": member(strength=2, pairing=Pairing("other", 0.4))}
    assert matcher_of(members, 1).match({"a": axis(0, 0.4), "b": axis(0)}).score == pytest.approx(4)


@pytest.mark.parametrize(("strength", "decides"), [(6, True), (1, False)])
def test_the_strongest_decides_and_a_weak_one_changes_nothing(strength, decides):
    matcher = matcher_of(pair() | {"new": member(strength=strength)}, 2)
    match = matcher.match({"a": axis(0, 0.5), "b": axis(0, 0.5), "new": axis(1, 0.45)})
    assert match.person == person(1 if decides else 0)
    assert match.score == pytest.approx(4.5 if decides else 5.5)


def test_others_stand_in_for_a_failed_distance_or_a_missing_template():
    extractor, marks = guarded(Measuring), (-1.4, -1.2, -1.0, -0.5)
    best = Member(extractor, Calibration((marks,) * 4, strength=9), "")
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
        assert match.score == pytest.approx(matcher.score_each(probes).max(), abs=0.15)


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
            template = Template(np.full(3, value), np.full(4, -value))
            table.put(str(number), dict.fromkeys(names, template))
            expected[str(number)] = dict.fromkeys(names, value)
        elif expected.pop(str(number), None) is not None:
            table.remove(str(number))
    found = {key: {} for key in table.keys}
    for name in "ab":
        if len(rows := np.flatnonzero(table.filled(name))):
            for row, vector, marks in zip(rows, *table.column(name, rows), strict=True):
                assert vector[0] == -marks[0]
                found[table.keys[row]][name] = vector[0]
    assert found == expected
