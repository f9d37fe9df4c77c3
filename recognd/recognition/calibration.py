"""Turning an extractor's similarities into scores with one meaning.

A score is a standard normal deviate: against any one person, a stranger exceeds a score of s no
more often than a standard normal variable exceeds s. docs/accuracy.md gives the reasoning.
"""

import math
from contextlib import suppress
from itertools import pairwise
from statistics import NormalDist
from typing import Annotated, NamedTuple, TypeAlias

import msgspec
import numpy as np

from recognd.host.guard import GuardedExtractor
from recognd.plugin import Floats, Labels
from recognd.protocol.errors import PluginFault

SCORES = (0.0, 2.05, 3.72, 6.0)
"""Strangers pass these half the time, once in 50, once in 10,000, and once in a billion."""
PHOTOS = (1, 2, 5, 10)
SMALL_GALLERY = 10
"""Fewer people cannot show how a camera behaves, so they get the threshold of this many."""
PHOTOS_FOR_COHERENCE = 12
PHOTOS_FOR_RELIEF = 4

Marks: TypeAlias = tuple[float, float, float, float]
"""The similarities that earn each of `SCORES`."""


class Template(NamedTuple):
    vector: Floats
    marks: Floats


class Relief(msgspec.Struct, frozen=True):
    """Photos that differ from each other share less of any one camera, and get lower marks."""

    amount: Annotated[float, msgspec.Meta(ge=0)] = 0
    varied: float = 0
    """The coherence at which it is given in full."""
    steady: float = 1
    """The coherence from which none is given."""

    def of(self, extractor: GuardedExtractor, vectors: Floats) -> float:
        if self.amount and len(vectors) > 1:
            with suppress(PluginFault):
                ramp = (self.varied, self.steady), (self.amount, 0)
                return trust(len(vectors)) * float(np.interp(coherence(extractor, vectors), *ramp))
        return 0


class Pairing(msgspec.Struct, frozen=True):
    """How an extractor is fused with the one that it was calibrated beside."""

    id: str
    """The same in both calibrations."""
    weight: Annotated[float, msgspec.Meta(ge=0, le=1.5)]
    """The two add up to a little over 1, as far as the extractors' errors are independent."""


class Calibration(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    marks: tuple[Marks, Marks, Marks, Marks]
    """For templates pooled from each number of `PHOTOS`."""
    strength: float = 0
    """The score that 95% of the sample faces reach against their own templates."""
    doubt: Annotated[float, msgspec.Meta(ge=0)] = 0
    """Taken off a lone person's scores, since nobody else shows what the camera does to faces."""
    relief: Relief = Relief()
    pairing: Pairing | None = None

    def __post_init__(self) -> None:
        if not all(low < high for row in self.marks for low, high in pairwise(row)):
            raise ValueError("marks must rise")

    def template(self, extractor: GuardedExtractor, vectors: Floats) -> Template:
        """Pool one person's (n, d) vectors."""
        marks = self.marks_for(len(vectors)) - self.relief.of(extractor, vectors)
        return Template(extractor.as_template(vectors), marks)

    def marks_for(self, photos: int) -> Floats:
        """Marks are linear in 1/photos, which is how a mean's variance falls."""
        upper = min(max(sum(count < photos for count in PHOTOS), 1), len(PHOTOS) - 1)
        fewer, more = np.array(self.marks[upper - 1 : upper + 1])
        along = (1 / PHOTOS[upper - 1] - 1 / photos) / (1 / PHOTOS[upper - 1] - 1 / PHOTOS[upper])
        marks = fewer + along * (more - fewer)
        # Past the last row, all rise as the third does, so that they cannot cross.
        return np.asarray(marks if along <= 1 else more + (marks - more)[2])


UNCALIBRATED = Calibration((SCORES, SCORES, SCORES, SCORES))
"""Leaves similarities as they are: good for ranking, never for naming."""


def trust(photos: int) -> float:
    """Return the part of a relief that so many photos can earn: a few may differ by chance."""
    return min((photos - 1) / (PHOTOS_FOR_RELIEF - 1), 1)


def coherence(extractor: GuardedExtractor, vectors: Floats) -> float:
    """Return the mean similarity between two of a person's photos."""
    vectors = vectors[:: math.ceil(len(vectors) / PHOTOS_FOR_COHERENCE)]
    singles = np.stack([extractor.as_template(vector[None]) for vector in vectors])
    similarities = extractor.similarity(vectors, singles)
    return float(similarities[~np.eye(len(vectors), dtype=bool)].mean())


def to_scores(similarities: Floats, marks: Floats) -> Floats:
    """Map (n, m) similarities to scores, along straight lines through (m, 4) marks."""
    scores = np.zeros(similarities.shape, np.float32)
    for index, (low, high) in enumerate(pairwise(SCORES)):
        along = (similarities - marks[:, index]) / (marks[:, index + 1] - marks[:, index])
        first, last = low == SCORES[0], high == SCORES[-1]
        scores += (high - low) * along.clip(None if first else 0, None if last else 1)
    return scores


def camera_term(similarities: Floats, marks: Floats, cohort: Labels) -> Floats:
    """Return how much of each (n, m) similarity to put down to the camera, judging by a cohort.

    A face that resembles everyone else in the gallery owes it to the light or the lens. This only
    ever lowers a score: the others' photos may come from elsewhere, and prove nothing by differing.
    """
    excess = (similarities - marks[:, 0]) * cohort
    others = excess.sum(axis=1, keepdims=True) - excess
    return np.asarray(np.maximum(others / float(cohort.sum()), 0))


def threshold(false_accept_rate: float, people: int) -> float:
    """Return the score that a stranger reaches against any of `people` at the given rate."""
    return -NormalDist().inv_cdf(false_accept_rate / max(people, SMALL_GALLERY))
