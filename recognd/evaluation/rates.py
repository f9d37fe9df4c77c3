"""Shares of faces, with confidence intervals that allow for one person's faces being alike."""

from typing import NamedTuple

import numpy as np

from recognd.plugin import Floats

Z_95 = 1.96
LEAST_CORRELATION = 0.2
"""Assumed between the outcomes of one person's faces, since rare errors cannot show it."""


class Rate(NamedTuple):
    """A share from 0 to 1, and its 95% confidence interval."""

    rate: float
    low: float
    high: float


def rate_of(hits: Floats, trials: Floats, photos: Floats) -> Rate:
    """Wilson's interval, for as many independent faces as would give the variance between people.

    Each array has an entry per person. A photo that is tried against many galleries counts many
    times in `hits` and `trials`, but once in `photos`.
    """
    hits, trials, photos = (array[trials > 0] for array in (hits, trials, photos))
    if not len(trials):
        return Rate(0, 0, 1)
    people, rate = len(trials), float(hits.sum() / trials.sum())
    independent = photos.sum() / (1 + (photos.mean() - 1) * LEAST_CORRELATION)
    variance = np.square((hits - rate * trials) / trials.sum()).sum() * people / max(people - 1, 1)
    if variance > 0:
        independent = min(independent, rate * (1 - rate) / variance)
    pull = Z_95**2 / independent
    middle = (rate + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return Rate(
        rate, float(np.clip(middle - reach, 0, rate)), float(np.clip(middle + reach, rate, 1))
    )
