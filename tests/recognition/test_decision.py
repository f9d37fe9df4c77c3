"""The one function that decides what is said of a visit."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recognd.protocol.doubts import ADVICE, Doubt, Flaw
from recognd.protocol.events import Verdict
from recognd.recognition.decision import Findings, Phase, State, decide
from recognd.recognition.matcher import Match
from tests.recognition.synthetic import person

THRESHOLD = 3.72
ANN, BOB = person(0), person(1)
NAMED = State(Phase.ANNOUNCED, Match(Verdict.KNOWN, 5, ANN))


@pytest.mark.parametrize(
    ("score", "facts", "is_named"),
    [
        (9, {"looks": 1}, False),
        (4, {"looks": 2}, False),
        (5, {"looks": 2}, True),
        (4, {"looks": 3}, True),
        (4, {"looks": 1, "is_last": True}, True),
        (4, {"looks": 1, "is_over": True}, True),
    ],
)
def test_a_name_waits_for_more_looks_only_where_more_will_come(score, facts, is_named):
    found = Findings(Match(Verdict.KNOWN, score, ANN), THRESHOLD, **facts)
    assert bool(decide(State(), found).match.person) == is_named


@pytest.mark.parametrize(
    ("nearest", "score", "afresh", "stands"),
    [
        (ANN, 3, False, True),
        (ANN, 2.5, False, False),
        (ANN, 3, True, False),
        (BOB, 3, False, False),
    ],
)
def test_a_name_outlasts_only_a_small_fall(nearest, score, afresh, stands):
    found = Findings(Match(Verdict.UNSURE, score, nearest), THRESHOLD, afresh=afresh)
    assert bool(decide(NAMED, found).match.person) == stands


def test_someone_still_walking_up_is_not_yet_called_a_stranger():
    found = Findings(Match(Verdict.STRANGER), THRESHOLD, looks=3, span=1)
    assert decide(State(), found._replace(is_improving=True)).phase is Phase.PENDING
    assert decide(State(), found).match.verdict is Verdict.STRANGER


FINDINGS = st.builds(
    Findings,
    st.builds(Match, st.sampled_from(Verdict), st.floats(0, 8), st.sampled_from([ANN, BOB])),
    st.just(THRESHOLD),
    st.sampled_from([None, Doubt.SPOOF, Doubt.NOT_LIVE, Doubt.UNSUPPORTED, Doubt.TWICE]),
    st.integers(0, 8),
    st.floats(0, 6),
    *[st.booleans()] * 4,
)


@given(st.lists(FINDINGS, min_size=5))
def test_stills_and_video_obey_the_same_objections_and_nothing_is_said_twice(history):
    state = State()
    for found in history:
        old, state = state, decide(state, found)
        assert not (found.objection and state.match.person)
        assert state.match.person in (None, found.match.person, old.match.person)
        assert decide(state, found).match is state.match


def test_every_reason_has_advice():
    assert {*ADVICE} == {*Doubt, *Flaw} - {Flaw.ENLARGED}
