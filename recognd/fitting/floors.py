"""Placing the floor: as high as it can be, while residents stay above it at every camera."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from recognd.fitting.crowd import USUAL_PHOTOS, Pairs, Trial
from recognd.plugin import Floats
from recognd.recognition.calibration import PHOTOS, SMALL_GALLERY, Floor

USUAL = PHOTOS.index(USUAL_PHOTOS)
PER_COHERENCE = (0, 0.15, 0.3)
PER_NOVELTY = (0, 0.5, 1, 2, 3, 4, 6)
"""The values that are tried; the second in deviations of strangers' similarities."""


def fit_floor(
    cameras: Sequence[Sequence[Trial]],
    others: Sequence[Sequence[Trial]],
    share: float,
    highest: float,
) -> Floor:
    """Leave at most `share` of the residents below it anywhere, and most strangers at `cameras`.

    Each camera has a trial for each number of `PHOTOS`. `highest` is what a usual template caps
    its floor at.
    """
    spread = float(cameras[0][USUAL].strangers.similarity.std())

    def level(row: int, weights: tuple[float, float]) -> float:
        residents = (trials[row].residents for trials in (*cameras, *others))
        heights = [_heights(pairs, *weights) for pairs in residents if len(pairs.similarity)]
        return float(min(np.quantile(each, share) for each in heights)) if heights else np.nan

    def strangers_called(weights: tuple[float, float]) -> float:
        floor, below = level(USUAL, weights), []
        for strangers in (trials[USUAL].strangers for trials in cameras):
            is_low = _heights(strangers, 0, weights[1]) < highest
            below.append((is_low & (_heights(strangers, *weights) < floor)).mean())
        return float(np.power(below, SMALL_GALLERY).mean())

    best = max(
        product(PER_COHERENCE, np.multiply(PER_NOVELTY, spread).tolist()), key=strangers_called
    )
    one, two, five, ten = (level(row, best) for row in range(len(PHOTOS)))
    # Only some sets have a photo left to try against ten.
    return Floor((one, two, five, float(np.fmin(five, ten))), *best)


def _heights(pairs: Pairs, per_coherence: float, per_novelty: float) -> Floats:
    return np.asarray(
        pairs.similarity - per_coherence * pairs.coherence + per_novelty * pairs.unfamiliarity
    )
