"""One person's stay in front of one camera: what has been seen, and when to look again."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from recognd.plugin import Box
from recognd.protocol.doubts import Doubt, Flaw
from recognd.protocol.events import Liveness, Sighting, Verdict, VisitFacts
from recognd.protocol.names import new_id
from recognd.recognition.continuity import Continuity
from recognd.recognition.decision import Findings, Phase, State, decide
from recognd.recognition.evidence import Evidence, Sample
from recognd.recognition.liveness import LivenessState
from recognd.recognition.matcher import Match, Matcher
from recognd.recognition.portraits import Kept
from recognd.recognition.rules import RULES
from recognd.recognition.stages import Vectors


class Visit:
    def __init__(
        self, camera: str, time: float, box: Box, liveness: LivenessState | None = None
    ) -> None:
        self.id = new_id(6)
        self.camera, self.box = camera, box
        self.started = self.seen_at = self.examined_at = time
        self.state = State()
        self.evidence = Evidence()
        self.leaning = Match(Verdict.UNSURE)
        """What the evidence says, which may not be ripe to announce."""
        self.continuity = Continuity()
        self.liveness = liveness or LivenessState()
        self.sightings = 0
        self.flaw: Flaw | None = None
        self.skipped: Flaw | None = None
        """The latest face's flaw, if it made it no use."""
        self.portraits: list[Kept] = []
        """The best faces as last chosen, the very best first, and a few that have come since."""
        self.visitor: str | None = None
        self.is_forgotten = False
        """Whether its person was forgotten while it was open: then no face of it may be kept."""
        self.is_repeat = False
        """Whether the latest news was of its liveness alone."""
        self._told_liveness = Liveness.UNKNOWN
        self._sampled_at = self._extracted_at = -math.inf
        self._rivals: dict[str, tuple[str, float]] = {}

    @property
    def match(self) -> Match:
        return self.state.match

    @property
    def duration(self) -> float:
        return round(self.seen_at - self.started, 3)

    @property
    def is_public(self) -> bool:
        """A shorter detection was no visit, and is never published."""
        return self.sightings >= RULES.sightings or self.state.phase is not Phase.PENDING

    def is_named(self, person_id: str) -> bool:
        person = (self.state.withdrawn or self.match).person
        return person is not None and person.id == person_id

    def sample_gap(self, recheck: float, merit: float = 0) -> float:
        """The one schedule: how long after the last sample a face of this merit is due another."""
        continuity, is_pending = self.continuity, self.state.phase is Phase.PENDING
        is_hopeful = self.leaning.verdict is not Verdict.STRANGER
        if not self.evidence or (is_pending and is_hopeful and len(self.evidence) < RULES.looks):
            return 0
        if self.liveness.is_urgent or continuity.is_urgent or self._is_outdone_by(merit):
            return 0
        if is_pending or continuity.in_doubt or continuity.is_changing:
            return min(RULES.undecided_gap, recheck)
        return min(RULES.named_gap, recheck) if self.match.person else recheck

    def wants_sample(self, time: float, recheck: float, merit: float = 0) -> bool:
        return time - self._sampled_at >= self.sample_gap(recheck, merit) - 1e-3

    def wants_look(self, time: float, recheck: float) -> bool:
        """Whether the detector should locate the face precisely."""
        if self.skipped:  # less and less often: it may be a pattern on the wall
            return time - self.examined_at >= (time - self.started) / 20
        return self.wants_sample(time, recheck) or bool(self.liveness.due(time))

    def may_glance(self, time: float, merit: float) -> bool:
        """Whether a full sample could add little, so long as the face is still the same."""
        is_settled = self.match.verdict is not Verdict.UNSURE and not self._is_outdone_by(merit)
        return is_settled and time - self._extracted_at < RULES.glance_for

    def glance(self, vectors: Vectors, time: float, matcher: Matcher) -> bool:
        """Return whether the quick extractors' vectors can stand for a sample."""
        if is_same := self.continuity.confirms(vectors, matcher):
            self._sampled_at = time
        return is_same

    def add(self, sample: Sample, matcher: Matcher) -> None:
        self._sampled_at = self._extracted_at = sample.time
        fits = sample.vectors and self.continuity.accepts(
            sample, self.evidence, self.leaning, matcher
        )
        if fits and self.evidence.offer(sample):
            self.weigh(matcher)
            if self.leaning.person and not self.match.person:
                self.liveness.expect_name()

    def inherit(self, misfits: list[Sample], matcher: Matcher) -> None:
        """Begin with the faces that gave away a change of person."""
        for sample in misfits:
            self.evidence.offer(sample)
            self.continuity.begin_with(sample)
        self.weigh(matcher)

    def weigh(self, matcher: Matcher) -> None:
        evidence = self.evidence
        cost = RULES.look_cost * math.log(max(evidence.looks, 1))  # each was a chance to pass
        self.leaning = matcher.match(evidence.vectors(), evidence.weights(), cost)
        if best := max(evidence.samples, key=lambda sample: sample.merit, default=None):
            match = self.leaning
            is_poor = best.merit < RULES.seen_well or best.flaw is Flaw.BLURRED
            if match.verdict is Verdict.STRANGER and is_poor:
                doubt = best.flaw or Flaw.TOO_SMALL
                self.leaning = replace(match, verdict=Verdict.UNSURE, doubt=doubt)
            elif best.flaw and match.doubt in (Doubt.WEAK, Doubt.UNFAMILIAR):
                self.leaning = replace(match, doubt=best.flaw)

    def meet(self, others: Iterable["Visit"]) -> None:
        """Note the names that those in the same picture could have: nobody is in two places."""
        for other in others:
            self._rivals.pop(other.id, None)
            if other is not self and (claim := other._claim()):
                self._rivals[other.id] = claim

    def judge(self, threshold: float, **occasion: bool) -> bool:
        """Return whether there is news to announce. The `occasion` is part of the `Findings`."""
        evidence, old = self.evidence, self.state
        span = self._sampled_at - evidence.samples[0].time if evidence else 0
        looks = len(evidence), span, evidence.is_improving
        found = Findings(self.leaning, threshold, self._objection(), *looks, **occasion)
        self.state = decide(old, found)
        if self.state is not old and self.state.phase is not Phase.WITHDRAWN:
            self.continuity.anchor(self.match.person, evidence.samples)
        is_news = self.state.match is not old.match
        told, self._told_liveness = self._told_liveness, self.liveness.answer
        is_announced = self.state.phase is not Phase.PENDING
        self.is_repeat = is_announced and not is_news and told is not self.liveness.answer
        return is_news or self.is_repeat

    def close(self) -> None:
        self.state = State(Phase.ANNOUNCED, self.state.withdrawn or self.match)
        self.liveness.close()

    def facts(self) -> VisitFacts:
        person, name, external_id, groups = self.match.person or (None, None, None, ())
        return VisitFacts(
            *(self.camera, self.id, self.match.verdict, name, person),
            external_id=external_id,
            groups=list(groups),
            visitor=self.visitor,
            liveness=self.liveness.answer,
        )

    def sighting(self) -> Sighting:
        box = [round(value) for value in self.box]
        return Sighting(**vars(self.facts()), score=round(self.match.score, 2), box=box)

    def _is_outdone_by(self, merit: float) -> bool:
        return not self.match.person and self.evidence.is_outdone_by(merit)

    @property
    def _may_be_named(self) -> bool:
        is_named = self.match.person and self.leaning.person in (None, self.match.person)
        return self.liveness.allows_name if is_named else self.liveness.allows_new_name

    def _claim(self) -> tuple[str, float] | None:
        person = self.leaning.person or self.match.person
        if person is None or not self._may_be_named:
            return None
        return person.id, self.leaning.score + RULES.hysteresis * (self.match.person == person)

    def _objection(self) -> Doubt | None:
        if self.liveness.answer is Liveness.SPOOF:
            return Doubt.SPOOF
        if self.continuity.is_unsupported:
            return Doubt.UNSUPPORTED
        if not self._may_be_named:
            return Doubt.NOT_LIVE
        person, score = self._claim() or ("", 0)
        rivals = [(other, key) for key, (whose, other) in self._rivals.items() if whose == person]
        return Doubt.TWICE if any(rival > (score, self.id) for rival in rivals) else None


def judge_together(
    visits: Sequence[Visit], in_view: Sequence[Visit], threshold: float, **occasion: bool
) -> list[Visit]:
    """Return those of one camera's visits that have news."""
    for visit in in_view:
        if visit.leaning.person or visit.match.person:
            visit.meet(in_view)
    # A name is taken from one visit before it is given to another.
    in_turn = sorted(visits, key=lambda visit: not visit.match.person)
    return [visit for visit in in_turn if visit.judge(threshold, **occasion)]
