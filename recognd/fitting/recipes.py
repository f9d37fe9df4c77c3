"""The ways to a calibration: from crowds of people, or from an earlier one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from msgspec.structs import replace

from recognd.fitting.crowd import USUAL_PHOTOS, Crowd, Trial
from recognd.fitting.floors import USUAL, fit_floor
from recognd.fitting.subspace import carry_subspace
from recognd.fitting.tails import RARE, quantiles_at, raised
from recognd.plugin import Floats
from recognd.recognition.calibration import PHOTOS, Calibration, Floor, to_scores
from recognd.recognition.conditions import STORED, ConditionSubspace, shared

COMPENSATIONS = (0, *np.geomspace(0.02, 8, 24).tolist())
"""The values that are tried, in deviations of strangers' similarities."""
RELATIVES_NAMED = 0.028
"""For any one number of photos. Over the usual mixture of one to five, that comes to under 2%."""
HARD_WEIGHT = 0.25
"""What a resident in hard conditions counts for: most doors have none."""
WEAKEST_SHARE = 0.05
PEOPLE_IN_SAMPLE_SCORES = 32

Trials: TypeAlias = list[Trial]
"""One for each number of `PHOTOS`."""


@dataclass(frozen=True)
class Measurements:
    """All that a calibration is fitted to, under one subspace of conditions."""

    conditions: ConditionSubspace
    samples: Crowd
    cameras: Sequence[Trials]
    """Real ones, the samples' first. Strangers' scores are normal at the worst of these."""
    hard: Sequence[Trials]
    """People who all share something. One resident's threshold must still keep the rate here."""
    mismatched: Sequence[Trials]
    """People who were enrolled in other conditions than they are seen in."""
    relatives: Trials | None = None


class Seen(NamedTuple):
    """Some faces as one model sees them."""

    cameras: Sequence[Crowd]
    """The samples come first."""
    in_conditions: Floats


def trials_of(crowds: Iterable[Crowd], conditions: ConditionSubspace) -> Trials:
    """Try each crowd among itself, and pool the outcomes."""
    each = [[crowd.trial(conditions, photos) for photos in PHOTOS] for crowd in crowds]
    return [Trial.pooled(row) for row in zip(*each, strict=True)]


def fit_calibration(
    measured: Measurements,
    margin: float,
    below_floor: float,
    compensations: Sequence[float] = COMPENSATIONS,
) -> Calibration:
    """Compensate by as much as names most residents, given the threshold that it then takes.

    `margin` is in scores, above the worst camera. `below_floor` is a share of residents.
    """
    bounds = [(trials, RARE) for trials in measured.hard]
    bounds += [(measured.relatives, RELATIVES_NAMED)] if measured.relatives else []

    def quantiles(compensation: float) -> Floats:
        worst = np.max([_quantiles(trials, compensation) for trials in measured.cameras], axis=0)
        rows = raised(worst, margin)
        for trials, share in bounds:
            rare = [_passed_by(share, trial, compensation) for trial in trials]
            rows += (np.maximum.accumulate(rare) - rows[:, 2]).clip(min=0)[:, None]
        return raised(rows)

    def residents_named(compensation: float) -> float:
        """Softened, so that where all are named, being well clear still counts."""
        needed = quantiles(compensation)[USUAL, 2]

        def at(trials: Trials) -> float:
            clearance = trials[USUAL].residents.compensated(compensation) - needed
            return float(np.tanh(clearance / spread).mean())

        usual, hard = (np.mean([*map(at, kind)]) for kind in (measured.cameras, measured.hard))
        return float(usual + HARD_WEIGHT * hard)

    spread = float(measured.cameras[0][USUAL].strangers.similarity.std())
    compensation = max((each * spread for each in compensations), key=residents_named)
    rows, others = quantiles(compensation), [*measured.hard, *measured.mismatched]
    floor = fit_floor(measured.cameras, others, below_floor, rows[USUAL, 1])
    calibration = Calibration(_as_tuples(rows), floor, measured.conditions, compensation)
    return _rated(calibration, measured.samples)


def tightened(calibration: Calibration, crowd: Crowd) -> Calibration:
    """Lower every score by as much as one more camera's strangers call for."""
    own = _quantiles(trials_of([crowd], calibration.conditions), calibration.compensation)
    return calibration.at_least(own[:, 2])


def carried_over(calibration: Calibration, before: Seen, after: Seen) -> Calibration:
    """Make a retrained model as strict, at each of several cameras, as the old one was there."""
    old_faces, new_faces = (
        np.vstack([side.in_conditions, *(crowd.vectors for crowd in side.cameras)])
        for side in (before, after)
    )
    conditions = carry_subspace(calibration.conditions, old_faces, new_faces)
    old, new = (side.cameras[0].trial(ConditionSubspace(), 1).strangers for side in (before, after))
    scale = float(new.similarity.std() / old.similarity.std())
    compensation = scale * calibration.compensation

    def at_camera(old: Crowd, new: Crowd) -> Floats:
        source = raised(
            _quantiles(trials_of([old], calibration.conditions), calibration.compensation)
        )
        target = raised(_quantiles(trials_of([new], conditions), compensation))
        slopes = (target[:, 2] - target[:, 0]) / (source[:, 2] - source[:, 0])
        return np.asarray(target[:, :1] + slopes[:, None] * (calibration.quantiles - source[:, :1]))

    quantiles = raised(np.max(list(map(at_camera, before.cameras, after.cameras)), axis=0))
    # A similarity of s becomes shift + scale * s, and so does a coherence.
    shift, floor = float(new.similarity.mean() - scale * old.similarity.mean()), calibration.floor
    shifts = shift * (1 - floor.per_coherence * (np.array(PHOTOS) > 1))
    levels = _as_tuples(shifts + scale * np.array(floor.levels))
    floor = Floor(levels, floor.per_coherence, scale * floor.per_novelty)
    carried = Calibration(
        _as_tuples(quantiles), floor, conditions, compensation, calibration.tightening
    )
    return _rated(carried, after.cameras[0])


def _quantiles(trials: Trials, compensation: float) -> Floats:
    return np.array([quantiles_at(trial, compensation) for trial in trials])


def _passed_by(share: float, trial: Trial, compensation: float) -> float:
    strangers = trial.strangers.compensated(compensation)
    return float(np.quantile(strangers, 1 - share)) if len(strangers) else -np.inf


def _rated(calibration: Calibration, samples: Crowd) -> Calibration:
    """Add what fusion needs to know."""

    def scores(similarities: Floats, photos: int) -> Floats:
        return to_scores(similarities[:, None], calibration.quantiles_for(photos)[None])

    weakest = []
    for photos in (1, USUAL_PHOTOS):
        residents = samples.trial(calibration.conditions, photos).residents
        own = scores(residents.compensated(calibration.compensation), photos)
        weakest.append(np.quantile(own, WEAKEST_SHARE))
    firsts = samples.albums(1)[:PEOPLE_IN_SAMPLE_SCORES]
    faces = samples.vectors[firsts[:, 0]]
    templates = np.stack([samples.extractor.as_template(face[None]) for face in faces])
    coordinates = calibration.conditions.coordinates(faces)
    table = samples.extractor.similarity(faces, templates)
    table = table - calibration.compensation * shared(coordinates, coordinates)
    strangers = scores(table[np.triu_indices(len(faces), 1)], 1)
    return replace(
        calibration,
        strength=float(np.mean(weakest)),
        sample_scores=strangers.astype(STORED).tobytes(),
    )


def _as_tuples(array: Floats) -> Any:
    return tuple(map(_as_tuples, array)) if array.ndim else float(array)
