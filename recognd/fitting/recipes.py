"""The ways to a calibration: from crowds of people, or from an earlier one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec.structs import replace

from recognd.fitting.boundaries import COUPLES_FOR_TAIL, fit_weights, quantiles_of
from recognd.fitting.crowd import USUAL_PHOTOS, Crowd, Trial, less
from recognd.fitting.subspace import carry_subspace
from recognd.plugin import Floats
from recognd.recognition.calibration import SCORES, Calibration, Weights, to_scores
from recognd.recognition.subspace import STORED

SHAPES = {(1, 1): 2, (1, USUAL_PHOTOS): 5, (3, 1): 1, (3, 3): 3}
"""Looks against photos, and how much each counts: the rates must hold for all of them."""

Trials: TypeAlias = list[Trial]
"""One for each of `SHAPES`."""


@dataclass(frozen=True)
class Measurements:
    """All that a calibration is fitted to."""

    cameras: Sequence[Trials]
    """Real ones. Strangers' scores are normal at the worst of these."""
    worth: Sequence[tuple[Trials, float]]
    """Whose verdicts the weights are to make the most of, and how much each set counts."""
    bounds: Sequence[tuple[Trials, float]]
    """Other strangers, and the share of them that one resident's threshold may pass."""
    floors: Sequence[tuple[Trials, float]]
    """Residents, and the share of them that may fall below the floor."""


class Seen(NamedTuple):
    """Some faces as one model sees them."""

    cameras: Sequence[Crowd]
    """The samples come first."""
    in_conditions: Floats


def trials_of(crowds: Iterable[Crowd], calibration: Calibration) -> Trials:
    """Try each crowd among itself, and pool the outcomes."""
    each = [[crowd.trial(calibration, *shape) for shape in SHAPES] for crowd in crowds]
    return [Trial.pooled(row) for row in zip(*each, strict=True)]


def fit_calibration(
    draft: Calibration, measured: Measurements, samples: Crowd, margin: float
) -> Calibration:
    """Complete a `draft` that has subspaces, and names the facts that it is to weigh.

    `margin` is in scores, above the worst camera.
    """
    cameras = [trial for trials in measured.cameras for trial in trials if len(trial.strangers)]
    spread = float(cameras[0].strangers[:, 0].std())

    def reached(charges: Weights) -> Floats:
        """What a name takes, for each set of strangers."""
        rows = (_quantiles(trial, charges) for trial in cameras)
        usual = [float(np.interp(SCORES[2] + margin, SCORES, row)) for row in rows]
        others = [(less(trial.strangers, charges), rate) for trial, rate in _each(measured.bounds)]
        return np.array(usual + [np.quantile(each, 1 - rate) for each, rate in others])

    def depths(allowances: Weights) -> Floats:
        """How far below zero the floor must be, for each set of residents."""
        own = [(less(trial.residents, allowances), rate) for trial, rate in _each(measured.floors)]
        return -np.array([np.quantile(each, rate) for each, rate in own])

    def overall(clearance: Callable[[Trial], Floats]) -> float:
        """Softened, so that where all get their verdict, being well clear still counts."""
        return sum(
            count * weight * float(np.tanh(clearance(trial) / spread).mean())
            for trials, count in measured.worth
            for trial, weight in zip(trials, SHAPES.values(), strict=True)
            if len(trial.residents)
        ) / sum(SHAPES.values())

    def residents_named(charges: Weights, needed: float) -> float:
        return overall(lambda trial: less(trial.residents, charges) - needed)

    def strangers_told(allowances: Weights, depth: float) -> float:
        """A stranger must be below everybody's floor, so it is the likest that count."""
        likest = (0.9, 0.98)
        return overall(
            lambda trial: -(depth + np.quantile(less(trial.strangers, allowances), likest)) / 3
        )

    charges = fit_weights(list(draft.charges), reached, residents_named, spread)
    allowances = fit_weights(list(draft.allowances), depths, strangers_told, spread)
    row = np.max([_quantiles(trial, charges) for trial in cameras], axis=0)
    quantiles = tuple((row + reached(charges).max() - row[2]).tolist())
    floor = -float(depths(allowances).max())
    fitted = replace(
        draft, quantiles=quantiles, floor=floor, charges=charges, allowances=allowances
    )
    return _rated(fitted, samples)


def tightened(calibration: Calibration, crowd: Crowd) -> Calibration:
    """Lower every score by as much as one more camera's strangers call for."""
    needed = (to_scores(_worst(calibration, crowd), calibration.quantiles) - SCORES)[1:3].max()
    return replace(calibration, tightening=max(calibration.tightening, float(needed)))


def carried_over(old: Calibration, before: Seen, after: Seen) -> Calibration:
    """Make a retrained model as strict, at each of several cameras, as the old one was there."""
    faces = [
        np.vstack([side.in_conditions, *(crowd.vectors for crowd in side.cameras)])
        for side in (before, after)
    ]
    was, now = (side.cameras[0].trial(old, 1, 1).strangers[:, 0] for side in (before, after))
    scale = float(now.std() / was.std())
    new = replace(
        old,
        floor=float(now.mean() + scale * (old.floor - was.mean())),
        charges={fact: scale * weight for fact, weight in old.charges.items()},
        allowances={fact: scale * weight for fact, weight in old.allowances.items()},
        conditions=carry_subspace(old.conditions, *faces),
        variation=carry_subspace(old.variation, *faces),
        childhood=carry_subspace(old.childhood, *faces),
    )

    def at_camera(old_view: Crowd, new_view: Crowd) -> Floats:
        source, target = _worst(old, old_view), _worst(new, new_view)
        slope = (target[2] - target[0]) / (source[2] - source[0])
        return np.asarray(target[0] + slope * (old.quantiles - source[0]))

    quantiles = np.max(list(map(at_camera, before.cameras, after.cameras)), axis=0)
    return _rated(replace(new, quantiles=tuple(quantiles.tolist())), after.cameras[0])


def _each(sets: Iterable[tuple[Trials, float]]) -> list[tuple[Trial, float]]:
    return [(trial, rate) for trials, rate in sets for trial in trials if len(trial.residents)]


def _quantiles(trial: Trial, charges: Weights) -> Floats:
    if not len(trial.strangers):
        return np.full(len(SCORES), -np.inf)
    return quantiles_of(less(trial.strangers, charges), trial.couples >= COUPLES_FOR_TAIL)


def _worst(calibration: Calibration, crowd: Crowd) -> Floats:
    rows = [_quantiles(trial, calibration.charges) for trial in trials_of([crowd], calibration)]
    return np.asarray(np.max(rows, axis=0))


def _rated(calibration: Calibration, samples: Crowd) -> Calibration:
    """Add what fusion needs: the weakest 5% of residents' scores, and those of 32 strangers."""

    def scores(pairs: Floats) -> Floats:
        return to_scores(less(pairs, calibration.charges), calibration.quantiles)

    own = [scores(samples.trial(calibration, 1, photos).residents) for photos in (1, USUAL_PHOTOS)]
    firsts = samples.albums(1, 32)
    strangers = samples.pairs(calibration, firsts, firsts)[0][np.triu_indices(len(firsts), 1)]
    return replace(
        calibration,
        strength=float(np.mean([np.quantile(each, 0.05) for each in own])),
        sample_scores=scores(strangers).astype(STORED).tobytes(),
    )
