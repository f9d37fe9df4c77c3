"""Making sure that the face on a track is still the one that the visit began with."""

import cv2
import numpy as np

from recognd.plugin import Image
from recognd.protocol.events import Verdict
from recognd.protocol.person import Person
from recognd.recognition.calibration import SCORES
from recognd.recognition.evidence import Evidence, Sample, stacked
from recognd.recognition.matcher import SAME_PERSON, Match, Matcher
from recognd.recognition.rules import RULES
from recognd.recognition.stages import Vectors
from recognd.vision.alignment import Face


class Continuity:
    def __init__(self) -> None:
        self.misfits: list[Sample] = []
        """The latest samples in an unbroken run that look like someone else."""
        self.is_changing = False
        """Whether the latest sample was taken because the face had changed."""
        self._doubted_since: float | None = None
        self._misfit_since = 0.0
        self._latest: Sample | None = None
        self._proof: list[Sample] = []
        self._person: Person | None = None
        self._look: Image | None = None
        self._was_lost = self._was_tried = self._is_usurped = False

    @property
    def in_doubt(self) -> bool:
        return self._doubted_since is not None

    @property
    def is_urgent(self) -> bool:
        return self.in_doubt and (not self._was_tried or 0 < len(self.misfits) < RULES.misfits)

    @property
    def is_unsupported(self) -> bool:
        return bool(self.misfits) and self.misfits[-1].time - self._misfit_since >= RULES.support

    def anchor(self, person: Person | None, proof: list[Sample]) -> None:
        """Hold later samples to those that earned a name. A chain of them could lead anywhere."""
        self._person, self._proof = person, proof.copy()

    def begin_with(self, sample: Sample) -> None:
        self._latest = sample

    def doubt(self, time: float, *, was_lost: bool = False) -> None:
        self._was_lost |= was_lost and self._latest is not None
        if self._latest and self._doubted_since is None:
            self._doubted_since, self._was_tried = time, False

    def notice(self, face: Face, time: float) -> None:
        """Doubt a face that has visibly changed. This costs far less than a sample."""
        if self._look is not None:
            correlation = cv2.matchTemplate(_look_of(face), self._look, cv2.TM_CCOEFF_NORMED)
            if correlation.item() < RULES.same_look:
                self.doubt(time)

    def remember(self, face: Face) -> None:
        self._look = _look_of(face)

    def accepts(self, sample: Sample, evidence: Evidence, leaning: Match, matcher: Matcher) -> bool:
        """Take in a sample, and return whether it is of the visit's person."""
        likeliest = self._person or (leaning.nearest if leaning.score >= SCORES[1] else None)
        fits = self._fits(sample, evidence, likeliest, matcher)
        self.is_changing = self.in_doubt
        if fits:
            self.misfits, self._doubted_since, self._latest = [], None, sample
            self._was_lost = False
            return True
        self.doubt(sample.time)
        self._was_tried = True
        if fits is None:
            return False
        if not self.misfits:
            self._misfit_since = sample.time
        self.misfits = [*self.misfits, sample][-RULES.misfits :]
        if len(self.misfits) == RULES.misfits:
            match = matcher.match(stacked(self.misfits))
            is_disproved = (
                self._person and self.is_unsupported and match.verdict is Verdict.STRANGER
            )
            self._is_usurped = bool(is_disproved) or match.person not in (None, likeliest)
            self._is_usurped |= sample.time - self._misfit_since >= RULES.patience
        return False

    def confirms(self, glance: Vectors, matcher: Matcher) -> bool:
        """Take in the quick extractors' vectors. To stand for a sample takes as much as a name."""
        if self.misfits or not self._latest:
            return False
        if (
            matcher.likeness(glance, self._latest.vectors, same_scene=not self._person) or 0
        ) < SCORES[2]:
            return False
        self.is_changing, self._doubted_since, self._was_lost = self.in_doubt, None, False
        return True

    def is_broken(self, time: float) -> bool:
        """Whether the tracked face must now be taken for someone else's."""
        doubted_for = 0.0 if self._doubted_since is None else time - self._doubted_since
        return self._is_usurped or doubted_for > RULES.unsure_after

    def _fits(
        self, sample: Sample, evidence: Evidence, likeliest: Person | None, matcher: Matcher
    ) -> bool | None:
        """None: it cannot be told."""
        if self._latest is None:
            return True
        # A head that turns by degrees stays like its latest sample, if not like them all.
        references = [self._proof] if self._person else [evidence.samples, [self._latest]]
        compared = [
            matcher.against(sample.vectors, stacked(each), same_scene=not self._person)
            for each in references
        ]
        if any(each and each.scores.item() >= SAME_PERSON for each in compared):
            return True
        if likeliest and matcher.scores_for([likeliest], sample.vectors)[0] >= SAME_PERSON:
            return True
        if all(each and each.shortfalls.item() > 0 for each in compared):
            return False
        if self._person or self._was_lost:
            return None if sample.flaw else False
        return bool(sample.flaw or self._latest.flaw)


def _look_of(face: Face) -> Image:
    """The features alone: without its broad shading, which all faces in one light share."""
    small = cv2.resize(face.pixels[28:108, 24:88, 1], (16, 20), interpolation=cv2.INTER_AREA)
    return np.subtract(small, cv2.blur(small, (7, 7)), dtype=np.float32)
