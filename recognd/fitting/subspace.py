"""Finding the directions in which conditions move an extractor's vectors."""

from collections.abc import Sequence

import numpy as np

from recognd.plugin import Floats
from recognd.protocol.errors import RecogndError
from recognd.recognition.conditions import ConditionSubspace, features, novelty

RIDGE = 1e-3
"""As a part of the mean variance: just enough to solve with fewer faces than dimensions."""


def fit_subspace(
    ordinary: Floats,
    groups: Sequence[Floats],
    size: int,
    shrinkage: float,
    emphasis: float,
    weights: Floats | None = None,
) -> ConditionSubspace:
    """Solve Fisher's problem, with conditions as classes and ordinary faces as the noise.

    `ordinary` is (n, d). Each group holds the vectors of different people in one condition.
    `shrinkage` moves the ordinary faces' scatter that far towards a sphere. Each axis is stretched
    by how much more conditions move along it than people do, to the power of `emphasis`.
    """
    mean = features(ordinary).mean(axis=0)
    faces = features(ordinary) - mean
    if faces.std() < 1e-4:
        raise RecogndError("its vectors hardly vary between faces, so they mean nothing")
    shifts = np.stack([features(group).mean(axis=0) for group in groups]) - mean
    shifts *= np.sqrt(np.full(len(groups), 1 / len(groups)) if weights is None else weights)[
        :, None
    ]
    # Whitened through the faces' own axes, which stays cheap for vectors of any length.
    _, singular, basis = np.linalg.svd(faces, full_matrices=False)
    sphere = shrinkage * np.square(faces).mean() + 1e-12
    scales = ((1 - shrinkage) * singular**2 / len(faces) + sphere) ** -0.5 - sphere**-0.5

    def whitened(rows: Floats) -> Floats:
        return np.asarray(rows * sphere**-0.5 + (rows @ basis.T * scales) @ basis)

    _, ratios, directions = np.linalg.svd(whitened(shifts), full_matrices=False)
    axes = whitened(directions[:size]).T * (ratios[:size] ** 2 + 1e-12) ** emphasis
    return ConditionSubspace.of(mean, axes / np.sqrt(novelty(faces @ axes).mean() + 1e-12))


def carry_subspace(subspace: ConditionSubspace, before: Floats, after: Floats) -> ConditionSubspace:
    """Give a retrained model the old one's coordinates, from the same faces as each sees them."""
    if not subspace.axes:
        return subspace
    coordinates, faces = subspace.coordinates(before), features(after)
    middle, target = faces.mean(axis=0), coordinates.mean(axis=0)
    left, singular, basis = np.linalg.svd(faces - middle, full_matrices=False)
    gains = singular / (singular**2 + RIDGE * np.mean(singular**2))
    axes = (basis.T * gains) @ (left.T @ (coordinates - target))
    return ConditionSubspace.of(middle - target @ np.linalg.pinv(axes, 1e-3), axes)
