"""Estimating how high strangers' similarities reach, from fewer pairs than would show it."""

import numpy as np

from recognd.fitting.crowd import Trial
from recognd.plugin import Floats
from recognd.protocol.errors import RecogndError
from recognd.recognition.calibration import SCORES

TAIL = 0.02
"""The share of strangers above the second of `SCORES`."""
MEAN_EXCESS = 0.368
"""How far a standard normal variable exceeds that score, on average, when it does."""
RARE, RARE_SCORE = 0.001, 3.09
"""As far into the tail as a few dozen people can show. Beyond, the quantiles follow its slope."""
FAR_TAIL = 1.25
"""Large galleries reach further than any set can check, so there the slope is steepened."""
COUPLES_FOR_TAIL = 150
"""Fewer pairs of people put under three in the top 2%, so a normal tail is assumed."""


def quantiles_at(trial: Trial, compensation: float) -> Floats:
    """Return the quantiles that are just right for one camera: -inf if it had too few photos."""
    strangers = trial.strangers.compensated(compensation)
    if not len(strangers):
        return np.full(len(SCORES), -np.inf)
    return quantiles_of(strangers, trial.couples >= COUPLES_FOR_TAIL)


def quantiles_of(strangers: Floats, has_tail: bool = True) -> Floats:
    """Fit to the top 2%, since look-alikes make that far heavier than the rest would suggest."""
    scores = np.array(SCORES)
    if not has_tail:
        return np.asarray(strangers.mean() + strangers.std() * scores)
    median, shoulder, rare = np.quantile(strangers, [0.5, 1 - TAIL, 1 - RARE])
    slope = (strangers[strangers >= shoulder] - shoulder).mean() / MEAN_EXCESS
    usual = rare + slope * (scores[2] - RARE_SCORE)
    return np.array([median, shoulder, usual, usual + FAR_TAIL * slope * (scores[3] - scores[2])])


def raised(quantiles: Floats, margin: float = 0) -> Floats:
    """Add a margin, in scores, to a row for each number of photos. More photos never lower one."""
    rows = np.maximum.accumulate(quantiles)  # which also fills the rows that had too few photos
    rows[:, 1:] += margin * (rows[:, 2:3] - rows[:, 1:2]) / (SCORES[2] - SCORES[1])
    rows = np.maximum.accumulate(rows)
    if not (np.diff(rows) > 1e-5 * np.abs(rows).max()).all():
        raise RecogndError("its similarities hardly vary between strangers, so they mean nothing")
    return np.asarray(rows)
