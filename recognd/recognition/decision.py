"""What subscribers are told of a visit: one state, and one pure function that changes it."""

from enum import Enum, auto
from typing import NamedTuple

from recognd.protocol.doubts import Doubt
from recognd.protocol.events import Verdict
from recognd.recognition.matcher import Match
from recognd.recognition.rules import RULES


class Phase(Enum):
    PENDING = auto()
    ANNOUNCED = auto()
    WITHDRAWN = auto()
    """It had a name, which the latest faces do not support. It still holds for the `duration`."""


class State(NamedTuple):
    phase: Phase = Phase.PENDING
    match: Match = Match(Verdict.UNSURE)
    """As last announced."""
    withdrawn: Match | None = None


class Findings(NamedTuple):
    match: Match
    """Of all the evidence, pooled."""
    threshold: float
    objection: Doubt | None = None
    """Why no name may be given, whatever the score."""
    looks: int = 0
    span: float = 0
    """Seconds from the first look to the latest."""
    is_improving: bool = False
    is_last: bool = False
    """Whether no other look can be counted on: in a still, at a slow camera, or at the end."""
    is_over: bool = False
    afresh: bool = False
    """Whether the gallery has changed, so that a name must be earned again."""


def decide(state: State, found: Findings) -> State:
    """Return the state to announce, or the very same one if there is no news."""
    match, told, objection = found.match, state.match, found.objection
    could_be_named = match.person or (told.person and match.verdict is Verdict.UNSURE)
    if objection is Doubt.SPOOF or (objection and could_be_named):
        match = Match(Verdict.UNSURE, match.score, doubt=objection)
    if objection is Doubt.SPOOF:
        is_news = told.doubt is not objection
    elif state.phase is Phase.PENDING:
        is_news = found.is_over or _is_ripe(match, found)
    elif match.verdict is Verdict.UNSURE:
        is_near = match.nearest == told.person and match.score >= found.threshold - RULES.hysteresis
        is_news = told.person is not None and (found.afresh or not is_near)
    else:
        is_news = (match.verdict, match.person) != (told.verdict, told.person)
    if not is_news:
        return State(Phase.ANNOUNCED, told) if found.afresh and state.withdrawn else state
    if told.person and objection is Doubt.UNSUPPORTED and not found.afresh:
        return State(Phase.WITHDRAWN, match, told)
    return State(Phase.ANNOUNCED, match)


def _is_ripe(match: Match, found: Findings) -> bool:
    if match.person:
        is_clear = match.score >= found.threshold + RULES.clear
        return found.is_last or found.looks >= RULES.looks - is_clear
    # Someone still walking up may yet turn out to be known.
    is_plain = match.verdict is Verdict.STRANGER and not found.is_improving
    return found.span >= (RULES.stranger_after if is_plain else RULES.unsure_after) - 1e-3
