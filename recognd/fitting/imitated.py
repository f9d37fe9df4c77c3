"""Showing an extractor real people under random conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from recognd.evaluation.survey import Shot
from recognd.fitting.conditions import random_condition
from recognd.fitting.crowd import USUAL_PHOTOS, Crowd
from recognd.host.guard import GuardedExtractor
from recognd.plugin import Floats

PEOPLE_AT_ONCE = 4
"""Many conditions with a few people each teach more than a few with many."""


def groups_in_conditions(
    extractor: GuardedExtractor, shots: Sequence[Shot], count: int
) -> Iterator[Floats]:
    """Yield, for each of `count` conditions, the vectors of a few faces in it."""
    random, faces = np.random.default_rng(0), [s.face for s in shots if s.face is not None]
    for _ in range(count):
        show, chosen = random_condition(random), random.choice(len(faces), PEOPLE_AT_ONCE)
        yield extractor.extract(np.stack([show(faces[index]) for index in chosen]))


def imitated_cameras(
    crowd: Crowd, shots: Sequence[Shot], count: int, people: int = PEOPLE_AT_ONCE
) -> Iterator[tuple[Crowd, Crowd]]:
    """Yield a few of a crowd at each of `count` cameras: enrolled there, and enrolled as they were.

    `shots` are those that the crowd was made from.
    """
    random, faces = np.random.default_rng(1), [s.face for s in shots if s.face is not None]
    albums = crowd.albums(USUAL_PHOTOS + 1, len(faces))
    albums = albums[np.unique(crowd.labels[albums[:, 0]], return_index=True)[1]]
    for _ in range(count):
        show = random_condition(random)
        rows = random.choice(albums, min(people, len(albums)), replace=False).ravel()
        vectors = crowd.extractor.extract(np.stack([show(faces[row]) for row in rows]))
        alike = Crowd(crowd.extractor, vectors, crowd.labels[rows])
        yield alike, replace(alike, enrolled_as=crowd.vectors[rows])
