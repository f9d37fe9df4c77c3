"""Making sure that the face on a track is still the one that the visit began with."""

import cv2
import numpy as np

from recognd.plugin import Image
from recognd.protocol.events import Verdict
from recognd.protocol.person import Person
from recognd.recognition.calibration import FAMILIAR
from recognd.recognition.evidence import Evidence, Sample, stacked
from recognd.recognition.matcher import Matcher
from recognd.recognition.stages import Vectors
from recognd.vision.alignment import Face

SAME_PERSON = 2.5
"""What a new sample must score against the visit's earlier ones, as one stranger in 160 does."""
SAME_FACE = 3.72
"""What a glance must score in place of a sample: as much as a name takes."""
SAME_LOOK = 0.72
"""A face that correlates less than this with the one sampled last is sampled again at once."""
MISFITS_TO_REPLACE = 3
MISFIT_PATIENCE = 2.0
"""Seconds for which a face may look like someone else's: a hand or a cup can do that."""
SUPPORT_LIMIT = 0.4
"""Seconds of such faces after which a name is withdrawn, so that it is gone within one."""
DOUBT_LIMIT = 4.0
"""Seconds that a verdict outlives its last proof, while the face is too poor to sample."""


class Continuity:
    def __init__(self) -> None:
        self.misfits: list[Sample] = []
        """The latest samples in an unbroken run that look like someone else."""
        self._doubted_since: float | None = None
        self._misfit_since = 0.0
        self._latest: Sample | None = None
        self._proof: list[Sample] = []
        self._person: Person | None = None
        self.is_changing = False
        """Whether the latest sample was taken because the face had changed."""
        self._look: Image | None = None
        self._usurped = False

    @property
    def in_doubt(self) -> bool:
        return self._doubted_since is not None

    @property
    def is_urgent(self) -> bool:
        return self.in_doubt and len(self.misfits) < MISFITS_TO_REPLACE

    @property
    def is_unsupported(self) -> bool:
        return bool(self.misfits) and self.misfits[-1].time - self._misfit_since >= SUPPORT_LIMIT

    def anchor(self, person: Person | None, proof: list[Sample]) -> None:
        """Hold later samples to those that earned a name. A chain of them could lead anywhere."""
        self._person, self._proof = person, proof.copy()

    def doubt(self, time: float) -> None:
        if self._latest and self._doubted_since is None:
            self._doubted_since = time

    def notice(self, face: Face, time: float) -> None:
        """Doubt a face that has visibly changed. This costs far less than a sample."""
        if self._look is not None:
            correlation = cv2.matchTemplate(_look_of(face), self._look, cv2.TM_CCOEFF_NORMED)
            if correlation.item() < SAME_LOOK:
                self.doubt(time)

    def remember(self, face: Face) -> None:
        self._look = _look_of(face)

    def accepts(self, sample: Sample, evidence: Evidence, matcher: Matcher) -> bool:
        """Take in a sample, and return whether it is of the visit's person."""
        self.is_changing = self.in_doubt
        if self._person:
            fits = _alike(sample, self._proof, matcher) or (
                matcher.scores_for([self._person], sample.vectors)[0] >= SAME_PERSON
            )
        else:  # a head that turns by degrees stays like its latest sample, if not like them all
            fits = self._latest is None or any(
                _alike(sample, earlier, matcher) for earlier in (evidence.samples, [self._latest])
            )
        if fits:
            self.misfits, self._doubted_since, self._latest = [], None, sample
            return True
        self.doubt(sample.time)
        if not self.misfits:
            self._misfit_since = sample.time
        self.misfits = [*self.misfits, sample][-MISFITS_TO_REPLACE:]
        if len(self.misfits) == MISFITS_TO_REPLACE:
            match = matcher.match(stacked(self.misfits))
            is_disproved = (
                self._person and self.is_unsupported and match.verdict is Verdict.STRANGER
            )
            self._usurped = bool(is_disproved) or match.person not in (None, self._person)
            self._usurped |= sample.time - self._misfit_since >= MISFIT_PATIENCE
        return False

    def confirms(self, glance: Vectors, matcher: Matcher) -> bool:
        """Take in the quick extractors' vectors. Return whether they show the latest face."""
        if self.misfits or not self._latest:
            return False
        if (matcher.likeness(glance, self._latest.vectors, FAMILIAR) or 0) < SAME_FACE:
            return False
        self.is_changing, self._doubted_since = self.in_doubt, None
        return True

    def is_broken(self, time: float) -> bool:
        """Whether the tracked face must now be taken for someone else's."""
        doubted_for = 0.0 if self._doubted_since is None else time - self._doubted_since
        return self._usurped or doubted_for > DOUBT_LIMIT


def _alike(sample: Sample, others: list[Sample], matcher: Matcher) -> bool:
    likeness = matcher.likeness(sample.vectors, stacked(others))
    return likeness is not None and likeness >= SAME_PERSON


def _look_of(face: Face) -> Image:
    """The features alone: without its broad shading, which all faces in one light share."""
    small = cv2.resize(face.pixels[28:108, 24:88, 1], (16, 20), interpolation=cv2.INTER_AREA)
    return np.subtract(small, cv2.blur(small, (7, 7)), dtype=np.float32)
