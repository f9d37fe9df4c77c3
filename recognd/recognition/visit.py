"""One person's stay in front of one camera, and the verdict on it."""

import math
import secrets

from recognd.plugin import Box
from recognd.protocol.events import Liveness, Sighting, Verdict, VisitFacts
from recognd.recognition.continuity import Continuity
from recognd.recognition.evidence import BETTER, Evidence, Sample
from recognd.recognition.liveness import Vitals
from recognd.recognition.matcher import Doubt, Match, Matcher
from recognd.recognition.portraits import Kept, best_portraits, with_another
from recognd.recognition.stages import Vectors
from recognd.vision.portrait import Portrait
from recognd.vision.quality import Flaw

MIN_SIGHTINGS = 3
"""A detection that lasts less than this was no visit, and is never published."""
SAMPLES_TO_NAME = 3
CLEAR_MARGIN = 0.5
"""A score this far above the threshold needs one sample fewer."""
HYSTERESIS = 1.0
"""A name outlasts a fall this far below the threshold, or a borderline one would flicker."""
STRANGER_AFTER = 0.9
UNSURE_AFTER = 4.0
"""Seconds of usable faces before each of these verdicts is announced."""
UNDECIDED_GAP = 0.4
"""Seconds between samples until then, and after the face has changed."""
NAMED_GAP = 0.9
"""And while it has a name: just under the tracker's own looks, which then serve for both."""
FAR = 1.5
"""So far from a name that the same face need not be sampled again. Most strangers score less."""
CLEAR_GAP, UNCLEAR_GAP = 10.0, 1.5
"""Seconds for which glances may stand for samples, when the verdict is clear and when not."""


class Visit:
    def __init__(self, camera: str, time: float, box: Box, vitals: Vitals | None = None) -> None:
        self.id = secrets.token_hex(6)
        self.camera = camera
        self.started = self.seen_at = time
        self.box = box
        self.sightings = 0
        self.sparse = False
        """Whether it is seen in stills, or in frames so far apart that one may be all there is."""
        self.flaw: Flaw | None = None
        """Why the latest face was skipped."""
        self.announced: Match | None = None
        self.evidence = Evidence()
        self.continuity = Continuity()
        self.vitals = vitals or Vitals()
        self.portraits: list[Kept] = []
        """The best faces as last chosen, the very best first, and a few that have come since."""
        self.visitor: str | None = None
        self.is_forgotten = False
        """Whether its person was forgotten while it was open: then no face of it may be kept."""
        self.examined_at = time
        self._sampled_at = self._extracted_at = -math.inf
        self._glances = 0
        self.leaning = Match(Verdict.UNSURE)
        self._withdrawn: Match | None = None

    @property
    def match(self) -> Match:
        return self.announced or Match(Verdict.UNSURE)

    @property
    def duration(self) -> float:
        return round(self.seen_at - self.started, 3)

    @property
    def is_public(self) -> bool:
        enough = 1 if self.sparse else MIN_SIGHTINGS
        return self.sightings >= enough or bool(self.announced) or len(self.evidence) > 1

    @property
    def is_urgent(self) -> bool:
        """Whether the very next frame could bring a name, or take one away."""
        hopeful = self.leaning.verdict is not Verdict.STRANGER
        unfinished = 0 < self._looks < SAMPLES_TO_NAME and not self.announced
        is_due = (unfinished and hopeful) or self.vitals.is_suspect
        return is_due and self.flaw is None and not self.continuity.in_doubt

    def is_named(self, person_id: str) -> bool:
        person = (self._withdrawn or self.match).person
        return person is not None and person.id == person_id

    def follow(self, time: float, box: Box) -> None:
        if not self.continuity.in_doubt:  # or the name would be shown on what may be another face
            self.seen_at, self.box = time, box

    def wants_look(self, time: float, recheck_gap: float) -> bool:
        """Whether the face should be located precisely and put through the quality gate."""
        if self.flaw:  # less and less often: it may be a picture on the wall
            return time - self.examined_at >= (time - self.started) / 20
        return self.wants_sample(time, recheck_gap, 0) or bool(self.vitals.due(time))

    def wants_sample(self, time: float, recheck_gap: float, merit: float) -> bool:
        if not self.evidence or self.is_urgent or self.continuity.is_urgent:
            return True
        if self._is_outdone_by(merit):
            return True
        settled = self.announced and not (self.continuity.in_doubt or self.continuity.is_changing)
        gap = (NAMED_GAP if self.match.person else math.inf) if settled else UNDECIDED_GAP
        return time - self._sampled_at >= min(gap, recheck_gap) - 1e-3

    def may_glance(self, time: float, merit: float, threshold: float) -> bool:
        """Whether a full sample could add little, so long as the face is still the same."""
        if self._is_outdone_by(merit):
            return False
        score, age = self.leaning.score, time - self._extracted_at
        if self.match.person or not FAR <= score < threshold + CLEAR_MARGIN:
            return age < CLEAR_GAP
        return len(self.evidence) >= SAMPLES_TO_NAME and age < UNCLEAR_GAP

    def glance(self, vectors: Vectors, time: float, matcher: Matcher) -> bool:
        """Return whether the quick extractors' vectors can stand for a sample."""
        if not self.continuity.confirms(vectors, matcher):
            return False
        self._sampled_at, self._glances, self.evidence.is_improving = time, self._glances + 1, False
        return True

    def add(self, sample: Sample, matcher: Matcher) -> bool:
        """Return whether the sample may have changed the verdict."""
        self._sampled_at = self._extracted_at = sample.time
        if not sample.vectors:
            return False
        was_unsupported = self.continuity.is_unsupported
        fits = self.continuity.accepts(sample, self.evidence, matcher)
        admitted = fits and self.evidence.offer(sample)
        return admitted or self.continuity.is_unsupported != was_unsupported

    def keep(self, sample: Sample, portrait: Portrait) -> None:
        self.portraits = with_another(self.portraits, (sample, portrait))

    def choose_portraits(self, matcher: Matcher) -> None:
        self.portraits = best_portraits(self.portraits, self.evidence.samples, matcher)

    def judge(self, matcher: Matcher, *, afresh: bool = False) -> bool:
        """Weigh the evidence, and return whether there is news to announce.

        A name stands while the evidence stays near the threshold and fresh samples support it.
        After a change to the gallery it must be earned `afresh`.
        """
        if not self.evidence:
            return False
        match = self.leaning = matcher.match(self.evidence.vectors(), self.evidence.weights())
        if objection := self._objection_to(match):
            match = self.leaning = Match(Verdict.UNSURE, match.score, doubt=objection)
        old = self.announced
        if afresh or objection is Doubt.SPOOF:
            self._withdrawn = None
        if objection is Doubt.SPOOF:
            is_news = old is None or old.doubt is not objection
        elif old is None:
            is_news = self._is_ripe(match, matcher.threshold)
        elif match.verdict is Verdict.UNSURE:
            is_near = match.nearest == old.person and match.score >= matcher.threshold - HYSTERESIS
            stands = (
                is_near
                and self.vitals.allows_name
                and not (afresh or self.continuity.is_unsupported)
            )
            is_news = old.person is not None and not stands
        else:
            is_news = (match.verdict, match.person) != (old.verdict, old.person)
        if is_news:
            self.announced = match
            self._withdrawn = old if match.doubt is Doubt.UNSUPPORTED and not afresh else None
            if not self._withdrawn:
                self.continuity.anchor(match.person, self.evidence.samples)
        return is_news

    def close(self) -> None:
        """A name that later faces did not support still holds for the visit's `duration`."""
        self.announced, self._withdrawn = self._withdrawn or self.announced, None
        self.vitals.close()

    def conclude(self) -> None:
        """Give a visit that ends early the verdict that it was heading for.

        A glimpse in video earns no name. A still does, at the same threshold as any photo.
        """
        if self.sparse:
            self.announced = self.leaning
            return
        verdict = Verdict.UNSURE if self.leaning.person else self.leaning.verdict
        self.announced = Match(verdict, self.leaning.score, doubt=self.leaning.doubt)

    def facts(self) -> VisitFacts:
        person, name, external_id, groups = self.match.person or (None, None, None, ())
        return VisitFacts(
            *(self.camera, self.id, self.match.verdict, name, person),
            external_id=external_id,
            groups=list(groups),
            visitor=self.visitor,
            liveness=self.vitals.answer,
        )

    def sighting(self) -> Sighting:
        box = [round(value) for value in self.box]
        return Sighting(**vars(self.facts()), score=round(self.match.score, 2), box=box)

    @property
    def _looks(self) -> int:
        return len(self.evidence) + self._glances

    def _is_outdone_by(self, merit: float) -> bool:
        """Whether a face is enough better than those sampled to deserve a sample at once."""
        is_plain = self.leaning.verdict is Verdict.STRANGER and self.leaning.score < FAR
        return not self.match.person and self.evidence.is_outdone_by(
            merit / (BETTER if is_plain else 1)
        )

    def _objection_to(self, match: Match) -> Doubt | None:
        if self.vitals.answer is Liveness.SPOOF:
            return Doubt.SPOOF
        if not match.person:
            return None
        if self.continuity.is_unsupported:
            return Doubt.UNSUPPORTED
        must_wait = self.vitals.is_suspect and not self.match.person
        return Doubt.NOT_LIVE if must_wait or not self.vitals.allows_name else None

    def _is_ripe(self, match: Match, threshold: float) -> bool:
        if match.verdict is Verdict.KNOWN:
            is_clear = match.score >= threshold + CLEAR_MARGIN
            return self._looks >= SAMPLES_TO_NAME - is_clear - self.sparse
        # Someone still walking up may yet turn out to be known.
        seen_well = match.verdict is Verdict.STRANGER and not self.evidence.is_improving
        span = self._sampled_at - self.evidence.samples[0].time
        return span >= (STRANGER_AFTER if seen_well else UNSURE_AFTER) - 1e-3
