"""Making sure that the face on a track is still the one that the visit began with."""

import cv2
import numpy as np

from recognd.plugin import Image
from recognd.protocol.person import Person
from recognd.recognition.evidence import Evidence, Sample, stacked
from recognd.recognition.matcher import Matcher
from recognd.vision.alignment import Face

SAME_PERSON = 2.5
"""The score that a new sample needs against the visit's earlier ones."""
SAME_LOOK = 0.72
"""A face that correlates less than this with the one sampled last is sampled again at once."""
MISFITS_TO_REPLACE = 3
MISFIT_PATIENCE = 2.0
"""Seconds for which a face may look like someone else's: a hand or a cup can do that."""
DOUBT_LIMIT = 4.0
"""Seconds that a verdict outlives its last proof, while the face is too poor to sample."""


class Continuity:
    def __init__(self) -> None:
        self.misfits: list[Sample] = []
        """The latest samples in an unbroken run that look like someone else."""
        self._doubted_since: float | None = None
        self._misfit_since = 0.0
        self._latest: Sample | None = None
        self._look: Image | None = None
        self._usurped = False

    @property
    def in_doubt(self) -> bool:
        return self._doubted_since is not None

    @property
    def is_urgent(self) -> bool:
        return self.in_doubt and len(self.misfits) < MISFITS_TO_REPLACE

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

    def accepts(
        self, sample: Sample, evidence: Evidence, named: Person | None, matcher: Matcher
    ) -> bool:
        """Take in a sample, and return whether it should count as evidence."""
        typical = not evidence or _alike(sample, evidence.samples, matcher)
        # A head that turns by degrees stays like its latest sample, if not like the whole visit.
        if typical or (self._latest and _alike(sample, [self._latest], matcher)):
            self.misfits, self._doubted_since, self._latest = [], None, sample
            return typical or named is None  # an odd angle is no evidence against a name
        self.doubt(sample.time)
        if not self.misfits:
            self._misfit_since = sample.time
        self.misfits = [*self.misfits, sample][-MISFITS_TO_REPLACE:]
        if len(self.misfits) == MISFITS_TO_REPLACE:
            self._usurped = matcher.match(stacked(self.misfits)).person not in (None, named)
            self._usurped |= sample.time - self._misfit_since >= MISFIT_PATIENCE
        return False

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
