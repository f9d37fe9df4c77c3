"""Extractors and people whose vectors are drawn at random, so that the truth is known."""

import numpy as np

from recognd.fitting.crowd import Crowd
from recognd.host.guard import GuardedExtractor
from recognd.plugin import Context, Extractor
from recognd.protocol.person import Person
from recognd.recognition.calibration import SCORES, Calibration
from recognd.recognition.fusion import Member
from recognd.recognition.matcher import Matcher
from recognd.recognition.subspace import STORED, Subspace

SIZE = 100
"""Random unit vectors of this length have similarities with a deviation of 0.1."""
QUANTILES = tuple(0.1 * score for score in SCORES)
FLOOR = 0.2


class Correlating(Extractor):
    name = "correlating"

    def extract(self, faces):
        raise NotImplementedError


class Measuring(Correlating):
    name = "measuring"
    broken = False

    def distance(self, probes, templates):
        assert not self.broken
        squares = (probes**2).sum(axis=1)[:, None] + (templates**2).sum(axis=1)
        return np.sqrt(np.maximum(squares - 2 * probes @ templates.T, 0))


def guarded(factory=Correlating):
    return GuardedExtractor(factory, Context())


def member(floor=FLOOR, **fields):
    return Member(guarded(), Calibration(QUANTILES, floor, **fields), "")


def errs_like(seed):
    """Sample scores: the same for one seed, and unrelated for two."""
    return np.random.default_rng(seed).normal(size=4000).astype(STORED).tobytes()


def subspace(index, gain=2):
    """Conditions are the one axis of this index."""
    return Subspace.of(np.zeros(SIZE + 1), gain * np.eye(SIZE + 1)[:, [index]])


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def axis(index, similarity=1.0):
    """One vector, with a similarity to the index's axis, and none to the other low axes."""
    vector = np.zeros((1, SIZE), np.float32)
    vector[0, index], vector[0, -1] = similarity, np.sqrt(1 - similarity**2)
    return vector


def person(index):
    return Person(str(index), f"person {index}")


def matcher_of(members, people):
    """Enrol each person on the axis of their number."""
    matcher = Matcher(members, 0.001)
    for index in range(people):
        matcher.put(person(index), dict.fromkeys(members, axis(index)))
    return matcher


def crowd(extractor, seed, people=60, photos=10, camera=0.3, noise=0.6, kinship=0.5, odd=0):
    """People at one camera. A fifth of them resemble each other, which makes the tail heavy.

    An `odd` camera moves them all, in some direction among the first five axes.
    """
    random = np.random.default_rng(seed)
    shared, family = unit(random.normal(size=(2, SIZE)))
    faces = unit(random.normal(size=(people, SIZE))) + camera * shared
    faces[:, :5] = 0.3 * faces[:, :5] + odd * unit(random.normal(size=5))
    faces[::5] += kinship * family
    labels = np.repeat(np.arange(people), photos)
    vectors = faces[labels] + noise * unit(random.normal(size=(len(labels), SIZE)))
    return Crowd(extractor, unit(vectors), labels)
