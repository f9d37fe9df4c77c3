"""Measuring how similar strangers look to an extractor when they share a camera."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import msgspec
import numpy as np

from recognd.evaluation.survey import Survey
from recognd.host.guard import GuardedExtractor
from recognd.plugin import Floats, Labels
from recognd.protocol.errors import RecogndError
from recognd.recognition.calibration import (
    PHOTOS,
    SCORES,
    Calibration,
    Relief,
    coherence,
    to_scores,
    trust,
)

MOST_TEMPLATES = 300
MOST_PROBES = 3000
PROBES_AT_ONCE = 200
USUAL_PHOTOS = 5
TAIL = 0.02
"""The share of strangers above the second mark."""
MEAN_EXCESS = 0.368
"""How far a standard normal variable exceeds the second mark, on average, when it does."""
RARE, RARE_SCORE = 0.001, 3.09
"""As far into the tail as a few dozen people can show. Beyond, the marks follow its slope."""
FAR_TAIL = 1.25
"""Large galleries reach further than any set can check, so there the slope is steepened."""
PAIRS_FOR_TAIL = 150
"""Fewer pairs of people than this cannot show a tail, so a normal one is assumed."""
WEAKEST_SHARE = 0.05


@dataclass(frozen=True)
class Crowd:
    """Faces from one camera, as one extractor sees them."""

    extractor: GuardedExtractor
    vectors: Floats
    labels: Labels

    @classmethod
    def of(cls, faces: Survey, extractor: GuardedExtractor) -> "Crowd":
        return cls(extractor, faces.vectors[extractor.name], faces.labels)

    @property
    def probes(self) -> Labels:
        """The rows that are tried against templates."""
        return np.arange(len(self.vectors))[:: math.ceil(len(self.vectors) / MOST_PROBES)]

    @property
    def people(self) -> int:
        return len(np.unique(self.labels))

    def without(self, labels: Collection[int]) -> "Crowd":
        kept = ~np.isin(self.labels, list(labels))
        return Crowd(self.extractor, self.vectors[kept], self.labels[kept])

    def albums(self, photos: int) -> list[Labels]:
        """Return runs of rows from which templates can be made, everyone's first run first."""
        order = np.argsort(self.labels, kind="stable")
        people = np.split(order, np.flatnonzero(np.diff(self.labels[order])) + 1)
        runs = [
            (start, rows) for rows in people for start in range(0, len(rows) - photos + 1, photos)
        ]
        runs.sort(key=lambda run: run[0])
        return [rows[start : start + photos] for start, rows in runs[:MOST_TEMPLATES]]

    def compare(self, albums: list[Labels]) -> tuple[Floats, Labels, Labels]:
        """Return (probes, albums) similarities, and which are strangers' and which residents'."""
        templates = np.stack([self.extractor.as_template(self.vectors[rows]) for rows in albums])
        probes = self.probes
        batches = np.split(self.vectors[probes], range(PROBES_AT_ONCE, len(probes), PROBES_AT_ONCE))
        similarities = np.vstack([self.extractor.similarity(batch, templates) for batch in batches])
        strangers = self.labels[probes, None] != self.labels[[rows[0] for rows in albums]]
        enrolled = (probes[:, None, None] == np.array(albums)).any(axis=2)
        return similarities, strangers, ~strangers & ~enrolled

    def scores(self, calibration: Calibration, photos: int = USUAL_PHOTOS) -> tuple[Floats, Floats]:
        """Return strangers' and residents' scores against one person at a time."""
        albums = self.albums(photos)
        similarities, strangers, residents = self.compare(albums)
        marks = [calibration.template(self.extractor, self.vectors[rows]).marks for rows in albums]
        scores = to_scores(similarities, np.array(marks))
        return scores[strangers], scores[residents]

    def marks(self, relief: Relief) -> Floats:
        """Return the marks that are just right for this camera: -inf where photos are too few."""
        marks = np.full((len(PHOTOS), len(SCORES)), -np.inf)
        usual = self._reliefs(relief, self.albums(USUAL_PHOTOS))
        for row, photos in zip(marks, PHOTOS, strict=True):
            if albums := self.albums(photos):
                similarities, strangers, _ = self.compare(albums)
                similarities += self._reliefs(relief, albums)
                pairs = len({self.labels[rows[0]] for rows in albums}) * (self.people - 1) // 2
                row[:] = marks_of(similarities[strangers], pairs >= PAIRS_FOR_TAIL)
                # Too few photos cannot show that a camera is as forgiving as this one.
                row += (1 - trust(photos)) * float(np.mean(usual or [0]))
        return marks

    def relief(self, amount: float, varied: float, steady: float) -> Relief:
        """Place a ramp about the median coherence here, in units of its 10% to 90% range."""
        albums = self.albums(USUAL_PHOTOS)
        coherences = [coherence(self.extractor, self.vectors[rows]) for rows in albums]
        low, median, high = np.quantile(coherences, [0.1, 0.5, 0.9]).tolist()
        return Relief(amount, median + varied * (high - low), median + steady * (high - low))

    def perfect(self) -> float:
        """Return the similarity of a face to itself."""
        similarities, strangers, residents = self.compare(self.albums(1))
        return float(similarities[~strangers & ~residents].mean())

    def _reliefs(self, relief: Relief, albums: list[Labels]) -> list[float]:
        return [relief.of(self.extractor, self.vectors[rows]) for rows in albums]


def marks_of(strangers: Floats, has_tail: bool = True) -> Floats:
    """Fit to the top 2%, since look-alikes make that far heavier than the rest would suggest."""
    scores = np.array(SCORES)
    if not has_tail:
        return np.asarray(strangers.mean() + strangers.std() * scores)
    median, shoulder, rare = np.quantile(strangers, [0.5, 1 - TAIL, 1 - RARE])
    slope = (strangers[strangers >= shoulder] - shoulder).mean() / MEAN_EXCESS
    usual = rare + slope * (scores[2] - RARE_SCORE)
    return np.array([median, shoulder, usual, usual + FAR_TAIL * slope * (scores[3] - scores[2])])


def with_marks(calibration: Calibration, marks: Floats, margin: float = 0) -> Calibration:
    """Set the marks, raised by a margin in scores. More photos never lower one."""
    marks = np.maximum.accumulate(marks)  # which also fills the rows that had too few photos
    marks[:, 1:] += margin * (marks[:, 2:3] - marks[:, 1:2]) / (SCORES[2] - SCORES[1])
    marks = np.maximum.accumulate(marks)
    if not (np.diff(marks) > 1e-5 * np.abs(marks).max()).all():
        raise RecogndError("its similarities hardly vary between strangers, so they mean nothing")
    return msgspec.structs.replace(calibration, marks=tuple(map(tuple, marks.tolist())))


def with_strength(calibration: Calibration, samples: Crowd) -> Calibration:
    residents = (samples.scores(calibration, photos)[1] for photos in (1, USUAL_PHOTOS))
    strength = float(np.mean([np.quantile(scores, WEAKEST_SHARE) for scores in residents]))
    return msgspec.structs.replace(calibration, strength=strength)
