"""Where residents part from strangers: what each fact is worth, and how high strangers reach."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from recognd.plugin import Floats
from recognd.recognition.calibration import SCORES, Weights

RARE, RARE_SCORE = 0.001, 3.09
"""As far into the tail as a few dozen people can show. Beyond, the quantiles follow its slope."""
FAR_TAIL = 1.25
"""Large galleries reach further than any set can check, so there the slope is steepened."""
COUPLES_FOR_TAIL = 150
"""Fewer pairs of people put under three in the top 2%, so a normal tail is assumed."""


def fit_weights(
    facts: Sequence[str],
    limits: Callable[[Weights], Floats],
    worth: Callable[[Weights, float], float],
    spread: float,
) -> Weights:
    """Find the weights that are worth most, at a boundary that respects the highest of `limits`.

    A soft maximum keeps the search from stalling where two limits meet, and a small
    penalty on the weights from going far beyond what the faces show.
    """

    def named(point: Floats) -> Weights:
        # Pooling makes everyone more alike. With a very weak extractor, a search can miss that.
        highest = [0 if fact in ("noise", "probe_noise", "fewness") else np.inf for fact in facts]
        return dict(zip(facts, (point.clip(max=highest) * spread).tolist(), strict=True))

    def loss(point: Floats) -> float:
        weights, softness = named(point), spread / 10
        boundary = float(softness * logsumexp(limits(weights) / softness))
        return float(point @ point) / 1000 - worth(weights, boundary)

    point = np.zeros(len(facts))
    for step in (2, -1, 1, -0.5):  # restarted, since a simplex is apt to collapse
        simplex = point + step * np.eye(len(facts) + 1, len(facts), -1)
        options = {"initial_simplex": simplex, "xatol": 0.05, "fatol": 0.001, "adaptive": True}
        point = minimize(loss, point, method="Nelder-Mead", options=options).x
    return named(point)


def quantiles_of(strangers: Floats, has_tail: bool = True) -> Floats:
    """Fit to the top 2%, since look-alikes make that far heavier than the rest would suggest."""
    scores = np.array(SCORES)
    if not has_tail:
        return np.asarray(strangers.mean() + strangers.std() * scores)
    median, shoulder, rare = np.quantile(strangers, [0.5, 0.98, 1 - RARE])
    # A standard normal variable that passes its top 2% does so by 0.368 on average.
    slope = (strangers[strangers >= shoulder] - shoulder).mean() / 0.368
    usual = rare + slope * (scores[2] - RARE_SCORE)
    return np.array([median, shoulder, usual, usual + FAR_TAIL * slope * (scores[3] - scores[2])])
