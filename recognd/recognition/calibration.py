"""Turning an extractor's similarities into evidence that means the same for every extractor.

A score is a standard normal deviate: against any one person, a stranger exceeds a score of s no
more often than a standard normal variable exceeds s. docs/accuracy.md gives the reasoning.
"""

import math
from itertools import pairwise
from statistics import NormalDist
from typing import Annotated, NamedTuple, TypeAlias

import msgspec
import numpy as np

from recognd.host.guard import GuardedExtractor
from recognd.plugin import Floats, Labels
from recognd.recognition.conditions import ConditionSubspace, novelty

SCORES = (0.0, 2.05, 3.72, 6.0)
"""Strangers pass these half the time, once in 50, once in 10,000, and once in a billion."""
PHOTOS = (1, 2, 5, 10)
SMALL_GALLERY = 10
"""Fewer people get the threshold of this many. T-norm has no cohort there, and needs the slack."""
FAMILIAR = 1.5
"""The novelty that most faces at the calibration's own cameras stay under."""
PHOTOS_FOR_COHERENCE = 12
"""Bounds the work for a person with hundreds of photos."""

Row: TypeAlias = tuple[float, float, float, float]
Weight: TypeAlias = Annotated[float, msgspec.Meta(ge=0)]


class Template(NamedTuple):
    """One person as one extractor knows them, or several people stacked."""

    vector: Floats
    conditions: Floats
    novelty: Floats
    quantiles: Floats
    floor: Floats


class Floor(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The similarity that a person's own faces hardly ever fall below."""

    levels: Row
    """For templates pooled from each number of `PHOTOS`."""
    per_coherence: Weight = 0
    """It is higher for someone whose photos agree well with each other..."""
    per_novelty: Weight = 0
    """...and lower where the face, or those photos, are unfamiliar."""


class Calibration(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    quantiles: tuple[Row, Row, Row, Row]
    """For each number of `PHOTOS`: the compensated similarities that earn each of `SCORES`."""
    floor: Floor
    conditions: ConditionSubspace = ConditionSubspace()
    compensation: Weight = 0
    """What comes off a similarity for each unit of conditions that the two faces share."""
    tightening: Weight = 0
    """What `calibrate DIR` has found must come off every score."""
    strength: float = 0
    """The score that 95% of the sample faces reach against their own templates."""
    sample_scores: bytes = b""
    """For fixed pairs of sample strangers. They show how far extractors err together."""

    def __post_init__(self) -> None:
        if not all(low < high for row in self.quantiles for low, high in pairwise(row)):
            raise ValueError("quantiles must rise")

    def template(self, extractor: GuardedExtractor, vectors: Floats) -> Template:
        """Pool one person's (n, d) vectors."""
        coordinates = self.conditions.coordinates(vectors)
        floor = np.interp(-1 / len(vectors), -1 / np.array(PHOTOS), self.floor.levels)
        if self.floor.per_coherence:
            floor += self.floor.per_coherence * coherence(extractor, vectors)
        quantiles = self.quantiles_for(len(vectors))
        return Template(
            extractor.as_template(vectors),
            coordinates.mean(axis=0),
            novelty(coordinates).mean(),
            quantiles,
            # However well the photos agree, the person may come in another light.
            np.minimum(floor, quantiles[1]),
        )

    def at_least(self, similarities: Floats) -> "Calibration":
        """Tighten until these, one for each number of `PHOTOS`, earn no more than a usual name."""
        quantiles = np.array(self.quantiles)
        scores = to_scores(np.maximum(similarities, quantiles[:, 0])[None], quantiles)
        needed = float(scores.max()) - SCORES[2]
        return msgspec.structs.replace(self, tightening=max(self.tightening, needed))

    def quantiles_for(self, photos: int) -> Floats:
        """They are linear in 1/photos, which is how a mean's variance falls."""
        upper = min(max(sum(count < photos for count in PHOTOS), 1), len(PHOTOS) - 1)
        fewer, more = np.array(self.quantiles[upper - 1 : upper + 1])
        along = (1 / PHOTOS[upper - 1] - 1 / photos) / (1 / PHOTOS[upper - 1] - 1 / PHOTOS[upper])
        row = fewer + along * (more - fewer)
        # Past the last row, all rise as the third does, so that they cannot cross.
        return np.asarray(row if along <= 1 else more + (row - more)[2])


UNCALIBRATED = Calibration((SCORES,) * 4, Floor((-math.inf,) * 4))
"""Leaves similarities as they are: good for ranking, never for a verdict."""


def coherence(extractor: GuardedExtractor, vectors: Floats) -> float:
    """Return the mean similarity between two of a person's photos, or 0 if they have only one."""
    if len(vectors) == 1:
        return 0
    vectors = vectors[:: math.ceil(len(vectors) / PHOTOS_FOR_COHERENCE)]
    singles = np.stack([extractor.as_template(vector[None]) for vector in vectors])
    similarities = extractor.similarity(vectors, singles)
    return float(similarities[~np.eye(len(vectors), dtype=bool)].mean())


def unfamiliarity(probes: Floats, templates: Floats) -> Floats:
    """Map (n,) and (m,) novelties to (n, m): how far the odder of each two is beyond familiar."""
    return np.asarray((np.maximum.outer(probes, templates) - FAMILIAR).clip(min=0))


def to_scores(similarities: Floats, quantiles: Floats) -> Floats:
    """Map (n, m) similarities to scores, along straight lines through (m, 4) quantiles."""
    scores = np.zeros(similarities.shape, np.float32)
    for index, (low, high) in enumerate(pairwise(SCORES)):
        along = (similarities - quantiles[:, index]) / (
            quantiles[:, index + 1] - quantiles[:, index]
        )
        first, last = low == SCORES[0], high == SCORES[-1]
        scores += (high - low) * along.clip(None if first else 0, None if last else 1)
    return scores


def deviation(quantiles: Floats) -> Floats:
    """Return the similarity that one unit of score stands for, among the bulk of strangers."""
    return np.asarray((quantiles[..., 1] - quantiles[..., 0]) / SCORES[1])


def t_norm(similarities: Floats, quantiles: Floats, cohort: Labels) -> Floats:
    """Take off (n, m) similarities whatever a face has in common with the cohort's other people.

    This only ever lowers a score: their photos may come from elsewhere, and prove nothing by
    differing.
    """
    excess = (similarities - quantiles[:, 0]) * cohort
    others = excess.sum(axis=1, keepdims=True) - excess
    return np.asarray(similarities - np.maximum(others / float(cohort.sum()), 0))


def threshold(false_accept_rate: float, people: int) -> float:
    """Return the score that a stranger reaches against any of `people` at the given rate."""
    return -NormalDist().inv_cdf(false_accept_rate / max(people, SMALL_GALLERY))
