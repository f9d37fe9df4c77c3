"""The one map from a similarity, and what is known of the two sides, to a score.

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
from recognd.recognition.subspace import Subspace, polar

SCORES = (0.0, 2.05, 3.72, 6.0)
"""Strangers pass these half the time, once in 50, once in 10,000, and once in a billion."""
SMALL_GALLERY = 10
"""Fewer people get the threshold of this many: they are no cohort, and need the slack."""
FAMILIAR = 1.5
"""The novelty that most faces at ordinary cameras stay under."""

Row: TypeAlias = tuple[float, float, float, float]
Weights: TypeAlias = dict[str, float]
"""By the names of `Facts`."""


class Facts(NamedTuple):
    """What is known of each pair besides its similarity. Each broadcasts to (probes, people)."""

    shared: Floats
    """The conditions that both have. Those that differ earn no credit."""
    log_shared: Floats
    variation: Floats
    """How alike they are in pose, expression and light."""
    oddness: Floats
    """How far both are beyond `FAMILIAR`, if not in the same way: each has a mask of their own."""
    unfamiliarity: Floats
    """How far the odder of the two is."""
    mismatch: Floats
    """How far apart their conditions are, beyond those of two ordinary photos."""
    log_mismatch: Floats
    youth: Floats
    """How plainly either is a child, whose face changes with the years."""
    length: Floats
    probe_noise: Floats
    noise: Floats
    fewness: Floats
    coherence: Floats
    """Highest for different photos from one camera; 0 for copies, and for unrelated photos."""


MOST_REFUNDED = 0.7
"""With more, strangers in the painted conditions begin to get names."""
IN_COMMON = ("shared", "log_shared", "variation", "oddness")


class Template(NamedTuple):
    """Faces of one person, pooled: a photo, a visit or an enrolment. Several are stacked."""

    vector: Floats
    conditions: Floats
    variation: Floats
    youth: Floats
    length: Floats
    fewness: Floats
    """1 / n, for n faces of equal weight."""
    noise: Floats
    """How much of one face's noise is left in the mean: from 1 if they are alike, to `fewness`."""

    @property
    def novelty(self) -> Floats:
        """The squared distance from ordinary conditions: about 1 for one ordinary photo."""
        return np.asarray(np.vecdot(self.conditions, self.conditions))


class Comparison(NamedTuple):
    scores: Floats
    """(probes, people): the evidence that a probe is that person."""
    shortfalls: Floats
    """(probes, people): how far it is below the floor, in scores. Above 0, it is someone else."""


class Calibration(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    quantiles: Row
    """The similarities, less their charges, that earn each of `SCORES`."""
    floor: float
    """The similarity, less its allowances, that a person's own faces hardly ever fall below."""
    charges: Weights = {}
    allowances: Weights = {}
    conditions: Subspace = Subspace()
    """Where vectors move when a camera changes every face alike: a mask, a lamp, childhood."""
    variation: Subspace = Subspace()
    """Where one person's ordinary photos differ: pose, expression, light."""
    childhood: Subspace = Subspace()
    """One axis, which points from adults to children."""
    scatter: Annotated[float, msgspec.Meta(gt=0)] = 1
    """The variance of one person's directions, between unrelated photos."""
    tightening: Annotated[float, msgspec.Meta(ge=0)] = 0
    """What `calibrate DIR` has found must come off every score."""
    strength: float = 0
    """The score that 95% of the sample faces reach against their own templates."""
    sample_scores: bytes = b""
    """For fixed pairs of sample strangers. They show how far extractors err together."""

    def __post_init__(self) -> None:
        if not all(low < high for low, high in pairwise(self.quantiles)):
            raise ValueError("quantiles must rise")
        if unknown := {*self.charges, *self.allowances} - {*Facts._fields}:
            raise ValueError(f"{min(unknown)} is not a fact")

    def pool(
        self, extractor: GuardedExtractor, faces: Floats, weights: Floats | None = None
    ) -> Template:
        """Pool (m, n, d) vectors into m templates, with (n,) weights."""
        count = faces.shape[1]
        shares = np.full(count, 1 / count) if weights is None else weights / weights.sum()
        shares, each = shares.astype(np.float32), polar(faces)
        conditions = self.conditions.coordinates(faces)
        variation = self.variation.coordinates(faces)
        variation /= np.linalg.norm(variation, axis=-1, keepdims=True) + 1e-9
        mean, fewness = shares @ each, np.full(len(faces), shares @ shares)
        cancelled = (1 - np.vecdot(mean[:, :-1], mean[:, :-1])) / self.scatter
        return Template(
            extractor.as_template(faces, shares),
            shares @ conditions,
            shares @ variation,
            (self.childhood.coordinates(faces)[..., 0] @ shares - FAMILIAR).clip(min=0),
            mean[:, -1],
            fewness,
            (1 - cancelled).clip(fewness, 1),
        )

    def compare(
        self,
        extractor: GuardedExtractor,
        probes: Template,
        people: Template,
        cohort: Labels | None = None,
        refund: float = 0,
    ) -> Comparison:
        """`refund` is the share of the charges for what the two have in common that is given back.

        A `cohort` marks a fair sample of the people, who are strangers to the probe and so check
        the charges. If it is still too like them, the excess comes off. If they pay as much for
        having its conditions, and prove to have little likeness for it, they earn it a refund.
        Photos from elsewhere pay nothing, and so prove nothing by differing.
        """
        similarity = extractor.similarity(probes.vector, people.vector)
        known = facts(probes, people)
        charged = similarity - weighed(known, self.charges)
        paid = weighed(known, {fact: self.charges.get(fact, 0) for fact in IN_COMMON})
        deviation = (self.quantiles[1] - self.quantiles[0]) / SCORES[1]
        if cohort is not None:
            usual, excess = (
                ((values @ cohort)[:, None] - values * cohort) / cohort.sum()  # the others' mean
                for values in (paid, charged - self.quantiles[0])
            )
            needed = 2 * (usual + excess) + deviation  # the likest gain twice what most do
            refund = (1 - needed / usual.clip(min=1e-9)).clip(0, MOST_REFUNDED)
            refund *= usual < 6 * deviation  # beyond that, some strangers gain far more than most
            if "variation" in self.charges:  # a cohort cannot vouch for the poses of a pooled visit
                refund *= known.probe_noise
            charged -= excess.clip(min=0)
        shortfalls = (self.floor + weighed(known, self.allowances) - similarity) / deviation
        scores = to_scores(charged + refund * paid, self.quantiles)
        return Comparison(scores - self.tightening, shortfalls)


UNCALIBRATED = Calibration(SCORES, -math.inf)
"""Leaves similarities as they are: good for ranking, never for a verdict."""


def facts(probes: Template, people: Template) -> Facts:
    product = probes.conditions @ people.conditions.T
    novelties = probes.novelty, people.novelty
    shared = product.clip(min=0)
    apart = (np.add.outer(*novelties) - 2 * product).clip(min=0)
    return Facts(
        shared=shared,
        log_shared=np.log1p(shared),
        variation=(probes.variation @ people.variation.T).clip(min=0),
        oddness=(np.minimum.outer(*novelties) - FAMILIAR).clip(min=0),
        unfamiliarity=(np.maximum.outer(*novelties) - FAMILIAR).clip(min=0),
        mismatch=(apart - 2).clip(min=0),
        log_mismatch=np.log1p(apart),
        youth=np.maximum.outer(probes.youth, people.youth),
        length=np.add.outer(probes.length, people.length),
        probe_noise=probes.noise[:, None],
        noise=people.noise,
        fewness=people.fewness,
        coherence=np.minimum(people.noise - people.fewness, 1 - people.noise),
    )


def weighed(known: Facts, weights: Weights) -> Floats:
    return np.asarray(sum(getattr(known, fact) * weights[fact] for fact in weights), np.float32)


def to_scores(values: Floats, quantiles: Row) -> Floats:
    """Follow straight lines through the quantiles, and on beyond the outer ones."""
    slopes = np.diff(SCORES) / np.diff(quantiles)
    beyond = slopes[0] * (values - quantiles[0]).clip(max=0)
    beyond += slopes[-1] * (values - quantiles[-1]).clip(min=0)
    return np.asarray(np.interp(values, quantiles, SCORES) + beyond, np.float32)


def threshold(false_accept_rate: float, people: int) -> float:
    """Return the score that a stranger reaches against any of `people` at the given rate."""
    return -NormalDist().inv_cdf(false_accept_rate / max(people, SMALL_GALLERY))
