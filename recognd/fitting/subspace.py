"""Finding the directions in which conditions, and one person's photos, move the vectors."""

from collections.abc import Sequence

import numpy as np

from recognd.fitting.crowd import Crowd
from recognd.plugin import Floats
from recognd.protocol.errors import RecogndError
from recognd.recognition.subspace import Subspace, polar


def fit_conditions(
    ordinary: Crowd,
    groups: Sequence[Floats],
    size: int,
    shrinkage: float,
    emphasis: float = 0.25,
    weights: Floats | None = None,
) -> Subspace:
    """Solve Fisher's problem, with conditions as classes and ordinary faces as the noise.

    Each group holds the vectors of different people in one condition.
    `shrinkage` moves the ordinary faces' scatter that far towards a sphere. Each axis is stretched
    by how much more conditions move along it than people do, to the power of `emphasis`.
    """
    is_polar = not ordinary.extractor.has_distance
    faces, *groups = (polar(each) if is_polar else each for each in (ordinary.vectors, *groups))
    mean = faces.mean(axis=0)
    faces = faces - mean
    if faces.std() < 1e-4 * (1 if is_polar else np.abs(mean).mean() + 1e-12):
        raise RecogndError("its vectors hardly vary between faces, so they mean nothing")
    shifts = np.stack([group.mean(axis=0) for group in groups]) - mean
    shifts *= np.sqrt(1 / len(groups) if weights is None else weights[:, None])

    # Whitened through the faces' own axes, which stays cheap for vectors of any length.
    _, singular, basis = np.linalg.svd(faces, full_matrices=False)
    sphere = shrinkage * np.square(faces).mean() + 1e-12
    scales = ((1 - shrinkage) * singular**2 / len(faces) + sphere) ** -0.5 - sphere**-0.5

    def whitened(rows: Floats) -> Floats:
        return np.asarray(rows * sphere**-0.5 + (rows @ basis.T * scales) @ basis)

    _, ratios, directions = np.linalg.svd(whitened(shifts), full_matrices=False)
    directions *= np.copysign(1, directions @ whitened(shifts).sum(axis=0))[:, None]  # towards them
    axes = whitened(directions[:size]).T * (ratios[:size] ** 2 + 1e-12) ** emphasis
    axes /= np.sqrt(np.square(faces @ axes).sum(axis=1).mean() + 1e-12)
    return Subspace.of(mean, axes, is_polar)


def fit_variation(crowd: Crowd, size: int) -> tuple[Subspace, float]:
    """Return the main axes on which one person's photos differ, and their `scatter`."""
    _, person, counts = np.unique(crowd.labels, return_inverse=True, return_counts=True)

    def residuals(faces: Floats) -> Floats:
        means = np.zeros((len(counts), faces.shape[1]), np.float32)
        np.add.at(means, person, faces / counts[person, None])
        return np.asarray((faces - means[person])[counts[person] > 1])

    is_polar = not crowd.extractor.has_distance
    faces = polar(crowd.vectors) if is_polar else crowd.vectors
    axes = np.linalg.svd(residuals(faces), full_matrices=False)[2][:size].T
    axes /= (faces @ axes).std(axis=0) + 1e-3 * faces.std()
    scatter = np.square(residuals(polar(crowd.vectors))[:, :-1]).sum() / (counts - 1).sum()
    return Subspace.of(faces.mean(axis=0), axes, is_polar), float(scatter) + 1e-9


def carry_subspace(subspace: Subspace, before: Floats, after: Floats) -> Subspace:
    """Give a retrained model the old one's coordinates, from the same faces as each sees them."""
    if not subspace.axes:
        return subspace
    coordinates, faces = subspace.coordinates(before), polar(after) if subspace.is_polar else after
    middle, target = faces.mean(axis=0), coordinates.mean(axis=0)
    left, singular, basis = np.linalg.svd(faces - middle, full_matrices=False)
    gains = singular / (singular**2 + 1e-3 * np.mean(singular**2))  # there may be too few faces
    axes = (basis.T * gains) @ (left.T @ (coordinates - target))
    return Subspace.of(middle - target @ np.linalg.pinv(axes, 1e-3), axes, subspace.is_polar)
