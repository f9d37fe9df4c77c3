"""Comparing the faces of people who share a camera, each with each."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from recognd.evaluation.survey import Survey
from recognd.host.guard import GuardedExtractor
from recognd.plugin import Floats, Labels
from recognd.recognition.calibration import coherence, unfamiliarity
from recognd.recognition.conditions import ConditionSubspace, novelty, shared

USUAL_PHOTOS = 5
MOST_TEMPLATES = 300
MOST_PROBES = 3000
PROBES_AT_ONCE = 200
"""These three bound the time and memory that a large folder takes."""


class Pairs(NamedTuple):
    """What is known of each of many pairs of a face and a template."""

    similarity: Floats
    shared: Floats
    unfamiliarity: Floats
    coherence: Floats

    @classmethod
    def pooled(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def compensated(self, compensation: float) -> Floats:
        return np.asarray(self.similarity - compensation * self.shared)


class Trial(NamedTuple):
    strangers: Pairs
    residents: Pairs
    """Without the faces that went into the templates."""
    couples: int
    """How many pairs of different people are among the strangers."""

    @classmethod
    def pooled(cls, parts: Iterable[Self]) -> Self:
        strangers, residents, couples = zip(*parts, strict=True)
        return cls(Pairs.pooled(strangers), Pairs.pooled(residents), sum(couples))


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
    def probes(self) -> Labels:
        """The rows that are tried against templates."""
        return np.arange(len(self.vectors))[:: math.ceil(len(self.vectors) / MOST_PROBES)]

    @property
    def people(self) -> int:
        return len(np.unique(self.labels))

    def without(self, labels: Collection[int]) -> "Crowd":
        kept = ~np.isin(self.labels, list(labels))
        return Crowd(self.extractor, self.vectors[kept], self.labels[kept])

    def albums(self, photos: int) -> Labels:
        """Return (n, photos) rows from which templates can be made, everyone's first run first."""
        order = np.argsort(self.labels, kind="stable")
        people = np.split(order, np.flatnonzero(np.diff(self.labels[order])) + 1)
        runs = [
            (start, rows) for rows in people for start in range(0, len(rows) - photos + 1, photos)
        ]
        runs.sort(key=lambda run: run[0])
        albums = [rows[start : start + photos] for start, rows in runs[:MOST_TEMPLATES]]
        return np.array(albums, int).reshape(-1, photos)

    def compare(self, albums: Labels) -> tuple[Floats, Labels, Labels]:
        """Return (probes, albums) similarities, and which are strangers' and which residents'."""
        templates = np.stack([self.extractor.as_template(each) for each in self._enrolled[albums]])
        probes = self.probes
        batches = np.split(self.vectors[probes], range(PROBES_AT_ONCE, len(probes), PROBES_AT_ONCE))
        similarities = np.vstack([self.extractor.similarity(batch, templates) for batch in batches])
        strangers = self.labels[probes, None] != self.labels[albums[:, 0]]
        enrolled = (probes[:, None, None] == albums).any(axis=2)
        residents = ~strangers & ~enrolled
        if self.couples is not None:
            strangers &= self.couples[np.ix_(self.labels[probes], self.labels[albums[:, 0]])]
        return similarities, strangers, residents

    def trial(self, conditions: ConditionSubspace, photos: int) -> Trial:
        """Try the faces against templates of so many photos. It is empty if nobody has as many."""
        if not len(albums := self.albums(photos)):
            nothing = Pairs(*np.empty((len(Pairs._fields), 0), np.float32))
            return Trial(nothing, nothing, 0)
        similarities, strangers, residents = self.compare(albums)
        probes = conditions.coordinates(self.vectors[self.probes])
        enrolled = conditions.coordinates(self._enrolled)[albums]
        facts = np.broadcast_arrays(
            similarities,
            shared(probes, enrolled.mean(axis=1)),
            unfamiliarity(novelty(probes), novelty(enrolled).mean(axis=1)),
            np.array([coherence(self.extractor, each) for each in self._enrolled[albums]], "f4"),
        )
        couples = len(np.unique(self.labels[albums])) * (self.people - 1) // 2
        of_strangers, of_residents = (
            Pairs(*(fact[kind] for fact in facts)) for kind in (strangers, residents)
        )
        return Trial(of_strangers, of_residents, couples)

    @property
    def _enrolled(self) -> Floats:
        return self.vectors if self.enrolled_as is None else self.enrolled_as
