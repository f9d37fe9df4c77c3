"""Comparing the faces of people who share a camera, each with each."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from recognd.evaluation.survey import Survey
from recognd.host.guard import GuardedExtractor
from recognd.plugin import Floats, Labels
from recognd.recognition.calibration import Calibration, Facts, Weights, facts

USUAL_PHOTOS = 5
MOST_TEMPLATES, MOST_PROBES = 200, 1500
"""These bound the time and memory that a large folder takes."""


class Trial(NamedTuple):
    """Each row is a pair of a probe and a template: its similarity, and then its `Facts`."""

    strangers: Floats
    residents: Floats
    """Without the faces that went into the templates."""
    couples: int
    """How many pairs of different people are among the strangers."""

    @classmethod
    def pooled(cls, parts: Iterable[Self]) -> Self:
        strangers, residents, couples = zip(*parts, strict=True)
        return cls(np.concatenate(strangers), np.concatenate(residents), sum(couples))


def less(pairs: Floats, weights: Weights) -> Floats:
    """Return the pairs' similarities, less their weighed facts."""
    row = np.array([1, *(-weights.get(fact, 0) for fact in Facts._fields)], np.float32)
    return np.asarray(pairs @ row)


@dataclass(frozen=True)
class Crowd:
    """Faces from one camera, as one extractor sees them."""

    extractor: GuardedExtractor
    vectors: Floats
    labels: Labels
    enrolled_as: Floats | None = None
    """The same faces at another camera, if templates are to be made from those."""
    couples: Labels | None = None
    """(people, people): whom to try as strangers to each other, if not everyone."""

    @classmethod
    def of(cls, faces: Survey, extractor: GuardedExtractor) -> "Crowd":
        return cls(extractor, faces.vectors[extractor.name], faces.labels)

    @property
    def people(self) -> int:
        return len(np.unique(self.labels))

    def without(self, labels: Collection[int]) -> "Crowd":
        kept = ~np.isin(self.labels, list(labels))
        return Crowd(self.extractor, self.vectors[kept], self.labels[kept])

    def albums(self, photos: int, most: int = MOST_TEMPLATES) -> Labels:
        """Return (n, photos) rows from which templates can be made, everyone's first run first."""
        order = np.argsort(self.labels, kind="stable")
        people = np.split(order, np.flatnonzero(np.diff(self.labels[order])) + 1)
        runs = [
            (start, rows) for rows in people for start in range(0, len(rows) - photos + 1, photos)
        ]
        runs.sort(key=lambda run: (run[0], -len(run[1])))
        albums = [rows[start : start + photos] for start, rows in runs[:most]]
        return np.array(albums, int).reshape(-1, photos)

    def pairs(
        self, calibration: Calibration, seen: Labels, albums: Labels
    ) -> tuple[Floats, Labels, Labels]:
        """Return (probes, albums) pairs, and which are strangers' and which residents'."""
        enrolled = self.vectors if self.enrolled_as is None else self.enrolled_as
        probes = calibration.pool(self.extractor, self.vectors[seen])
        people = calibration.pool(self.extractor, enrolled[albums])
        similarity = self.extractor.similarity(probes.vector, people.vector)
        whose = self.labels[seen[:, 0]], self.labels[albums[:, 0]]
        strangers = np.not_equal.outer(*whose)
        residents = ~strangers & ~np.equal.outer(seen, albums).any(axis=(1, 3))
        if self.couples is not None:
            strangers &= self.couples[np.ix_(*whose)]
        pairs = np.dstack(np.broadcast_arrays(similarity, *facts(probes, people)))
        return pairs, strangers, residents

    def trial(self, calibration: Calibration, looks: int, photos: int) -> Trial:
        """Try so many looks against so many photos. It is empty if nobody has as many."""
        seen, albums = self.albums(looks, len(self.labels)), self.albums(photos)
        if not (len(seen) and len(albums)):
            nobody = np.empty((0, 1 + len(Facts._fields)), np.float32)
            return Trial(nobody, nobody, 0)
        seen = seen[:: math.ceil(len(seen) / MOST_PROBES)]
        pairs, strangers, residents = self.pairs(calibration, seen, albums)
        people = (len(np.unique(self.labels[rows])) for rows in (seen, albums))
        return Trial(pairs[strangers], pairs[residents], next(people) * (next(people) - 1) // 2)
