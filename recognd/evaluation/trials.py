"""Enrolling some of a survey's people at random, and showing the matcher all the other photos."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from recognd.evaluation.rates import Rate, rate_of
from recognd.evaluation.survey import Survey
from recognd.plugin import Floats, Labels
from recognd.protocol.errors import RecogndError
from recognd.protocol.person import Person
from recognd.recognition.fusion import Member
from recognd.recognition.matcher import Matcher


@dataclass(frozen=True)
class Protocol:
    people: int = 10
    """In each gallery. Everyone else is a stranger."""
    photos: int = 5
    """A resident is enrolled from their first photos, and tested on the rest."""
    galleries: int = 50


@dataclass(frozen=True)
class Outcome:
    """What became of every photo in every gallery. Those without a usable face score -inf."""

    labels: Labels
    photos: Labels
    """Numbers the photos, each of which recurs across galleries."""
    ranks: Floats
    """Of the right person, from 1; infinite if there was no face; 0 for a stranger."""
    scores: Floats
    """Of the best-matching person."""
    named: Labels
    called_stranger: Labels

    @property
    def rank_1(self) -> Rate:
        return self._rate(self.ranks == 1, self.ranks > 0)

    @property
    def residents_named(self) -> Rate:
        return self._rate(self.named & (self.ranks == 1), self.ranks > 0)

    @property
    def residents_misnamed(self) -> Rate:
        return self._rate(self.named & (self.ranks > 1), self.ranks > 0)

    @property
    def strangers_named(self) -> Rate:
        """Of the strangers whose face was usable: missing a face earns no credit."""
        return self._rate(self.named, (self.ranks == 0) & np.isfinite(self.scores))

    @property
    def residents_called_stranger(self) -> Rate:
        return self._rate(self.called_stranger, (self.ranks > 0) & np.isfinite(self.scores))

    @property
    def strangers_called_stranger(self) -> Rate:
        return self._rate(self.called_stranger, (self.ranks == 0) & np.isfinite(self.scores))

    def within_rank(self, ranks: Labels) -> Floats:
        """The cumulative match characteristic."""
        own = np.sort(self.ranks[self.ranks > 0])
        return np.asarray(np.searchsorted(own, ranks, "right") / len(own))

    def named_at(self, stranger_rates: Floats) -> Floats:
        """The shares of residents named by thresholds set, with hindsight, to admit these rates."""
        strangers = self.scores[(self.ranks == 0) & np.isfinite(self.scores)]
        thresholds = np.quantile(strangers, 1 - stranger_rates, method="higher")
        right = np.sort(self.scores[self.ranks == 1])
        above = len(right) - np.searchsorted(right, thresholds, "right")
        return np.asarray(above / np.count_nonzero(self.ranks))

    def _rate(self, hit: Labels, among: Labels) -> Rate:
        labels = self.labels[among]
        first_showings = np.unique(self.photos[among], return_index=True)[1]
        photos = np.bincount(labels[first_showings])
        return rate_of(np.bincount(labels, hit[among]), np.bincount(labels), photos)


def candidates(survey: Survey, photos: int) -> Labels:
    """Return the people who can be enrolled, and have a photo left to be tested on."""
    enrollable = np.unique(survey.labels[survey.enrollable & (survey.places < photos)])
    return np.asarray(enrollable[survey.photos[enrollable] > photos])


def largest_gallery(survey: Survey, photos: int) -> int:
    """As many people as can be enrolled while one stranger remains."""
    return min(len(candidates(survey, photos)), len(np.unique(survey.labels)) - 1)


def galleries(survey: Survey, protocol: Protocol) -> Iterator[Labels]:
    """Deal the candidates out in shuffled rounds, so that all are enrolled about equally often."""
    if protocol.people > (largest := largest_gallery(survey, protocol.photos)):
        raise RecogndError(
            f"cannot enrol {protocol.people} people: with {protocol.photos} photos to enrol, "
            f"another to test and one stranger, there are enough for {largest}; "
            "lower --people or --photos"
        )
    random, pool = np.random.default_rng(0), candidates(survey, protocol.photos)
    deck = pool[:0]
    for _ in range(protocol.galleries):
        if len(deck) < protocol.people:
            deck = random.permutation(pool)
        hand, deck = deck[: protocol.people], deck[protocol.people :]
        yield hand


def enrolled(
    survey: Survey, members: Mapping[str, Member], rate: float, gallery: Labels, photos: int
) -> Matcher:
    matcher = Matcher(members, rate)
    first = np.flatnonzero(survey.enrollable & (survey.places < photos))
    for label in gallery:
        rows = first[survey.labels[first] == label]
        person = Person(str(label), survey.people[label])
        matcher.put(person, {name: survey.vectors[name][rows] for name in members})
    return matcher


def run_trials(
    survey: Survey, members: Mapping[str, Member], false_accept_rate: float, protocol: Protocol
) -> Outcome:
    parts = []
    for gallery in galleries(survey, protocol):
        matcher = enrolled(survey, members, false_accept_rate, gallery, protocol.photos)
        compared = matcher.compare_each({name: survey.vectors[name] for name in members})
        verdicts = matcher.verdicts(compared)
        parts.append(outcome_of(survey, gallery, protocol.photos, compared.scores, verdicts))
    return pooled(parts)


def outcome_of(
    survey: Survey, gallery: Labels, photos: int, scores: Floats, verdicts: tuple[Labels, Labels]
) -> Outcome:
    """Spread the (usable faces, gallery) scores over all photos, less the enrolled ones."""
    starts = np.cumsum(survey.photos) - survey.photos
    labels = np.repeat(np.arange(len(survey.people)), survey.photos)
    numbers, resident = np.arange(len(labels)), np.isin(labels, gallery)
    usable = starts[survey.labels] + survey.places
    own = survey.labels[:, None] == gallery
    own_scores = np.where(own, scores, -np.inf).max(axis=1, keepdims=True)

    ranks, best = np.where(resident, np.inf, 0), np.full(len(labels), -np.inf)
    named, called_stranger = np.zeros((2, len(labels)), bool)
    ranks[usable] = (scores >= own_scores).sum(axis=1) * own.any(axis=1)
    best[usable] = scores.max(axis=1)
    named[usable], called_stranger[usable] = verdicts
    tested = ~resident | (numbers - starts[labels] >= photos)
    columns = labels, numbers, ranks, best, named, called_stranger
    return Outcome(*(column[tested] for column in columns))


def pooled(outcomes: list[Outcome]) -> Outcome:
    columns = zip(*(vars(outcome).values() for outcome in outcomes), strict=True)
    return Outcome(*map(np.concatenate, columns))
