"""The frame around each paper's method in its shipped form.

A face is straightened and turned into channels. The method maps these to an identity. Beside it
goes a short description of the face's conditions: light, sharpness, pose and expression. It has no
part in a distance. The calibration reads from it what two faces owe to their camera.
"""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from recognd.plugin import Arrays, Floats, Image, Labels
from recognd_subspace import shading, straightening
from recognd_subspace.extractor import Form
from recognd_subspace.scatter import Scatter, fisher_axes, principal_axes, scatter, unit
from recognd_subspace.variations import misaligned, relit_and_degraded

IDENTITY = 432
CONDITIONS = 80
"""A vector holds this many numbers of each, and then the shading."""
VARIATIONS = 3
PEOPLE_IN_PRIOR = 100
"""When refitting, the bundled model counts as much as this many of the user's people."""


class ShippedForm(Form):
    suppleness: ClassVar[float]
    """See `straightening.fit`."""

    @abstractmethod
    def channels(self, pixels: Floats) -> Floats:
        """Map a straightened face to the method's input."""

    @abstractmethod
    def fit_method(self, spread: Scatter, changes: Floats, shape: tuple[int, ...]) -> Arrays:
        """Fit, given the scatter of flattened inputs and that of the changes made to them.

        The array "projection" must have the axes of the identity, then those of the conditions,
        as its columns.
        """

    @abstractmethod
    def project(self, model: Arrays, centred: Floats) -> Floats:
        """Map inputs, less their mean, to (n, IDENTITY + CONDITIONS)."""

    @abstractmethod
    def identity_distance(self, probes: Floats, templates: Floats) -> Floats:
        """The paper's measure, which must not depend on a template's length."""

    def fit(self, faces: Image, labels: Labels) -> Arrays:
        random = np.random.default_rng(0)
        steps = straightening.fit(faces, self.suppleness, random)
        straight = _straightened(steps, faces)
        views = [self._inputs(straight)]
        for _ in range(VARIATIONS):
            varied = [relit_and_degraded(misaligned(face, random), random) for face in faces]
            views.append(self._inputs(_straightened(steps, np.stack(varied))))
        shape = views[0].shape[1:]
        mean, spread, changes = _statistics(np.reshape(views, (len(views), len(faces), -1)), labels)
        method = self.fit_method(spread, changes, shape)
        return {**steps, **shading.fit(straight), "mean": mean.reshape(shape), **method}

    def refit(self, model: Arrays, faces: Image, labels: Labels) -> Arrays:
        """Move the mean towards the user's camera, and damp what varies within their people.

        A folder of a few dozen people is far too small to replace the bundled model.
        """
        inputs = self._inputs(_straightened(model, faces))
        people = np.unique(labels)
        trust = len(people) / (len(people) + PEOPLE_IN_PRIOR)
        local_mean = np.mean([inputs[labels == person].mean(axis=0) for person in people], axis=0)
        mean = model["mean"] + trust * (local_mean - model["mean"])
        within = scatter(self.project(model, inputs - mean)[:, :IDENTITY], labels).within
        values, axes = principal_axes(within)
        gains = (1 - trust + trust * values / max(values.mean(), 1e-12)) ** -0.5
        projection = model["projection"].copy()
        projection[:, :IDENTITY] = projection[:, :IDENTITY] @ (axes * gains) @ axes.T
        return {**model, "mean": mean, "projection": projection}

    def extract(self, model: Arrays, faces: Image) -> Floats:
        straight = _straightened(model, faces)
        identity, conditions, _ = parts(self.project(model, self._inputs(straight) - model["mean"]))
        return np.hstack([unit(identity), unit(conditions), shading.describe(model, straight)])

    def distance(self, probes: Floats, templates: Floats) -> Floats:
        return self.identity_distance(unit(parts(probes)[0]), parts(templates)[0])

    def _inputs(self, straight: Floats) -> Floats:
        return np.stack([self.channels(pixels) for pixels in straight])


def parts(vectors: Floats) -> list[Floats]:
    """Split (n, d) vectors into identity, conditions and shading."""
    return np.hsplit(vectors, [IDENTITY, IDENTITY + CONDITIONS])


def identity_axes(spread: Scatter, count: int, shrinkage: float) -> Floats:
    """Return Fisher axes, the leading ones damped: many strangers share age, sex and spectacles."""
    axes = fisher_axes(spread, count, shrinkage)
    damped: Floats = axes / _variances(spread.between, axes) ** 0.2
    return damped


def condition_axes(spread: Scatter, changes: Floats) -> Floats:
    """Return the axes along which one person's faces differ most, partly evened out."""
    axes = principal_axes(spread.within + 1.5 * changes)[1][:, :CONDITIONS]
    evened: Floats = axes / _variances(spread.total, axes) ** 0.25
    return evened


def _straightened(model: Arrays, faces: Image) -> Floats:
    return np.stack([straightening.straighten(model, face) for face in faces])


def _variances(covariance: Floats, axes: Floats) -> Floats:
    return np.asarray((axes * (covariance @ axes)).sum(axis=0))


def _statistics(views: Floats, labels: Labels) -> tuple[Floats, Scatter, Floats]:
    """Return the mean, the people's scatter, and the scatter among the views of one photo.

    `views` is (views, photos, n). The weights keep much-photographed people from dominating.
    """
    _, person, counts = np.unique(labels, return_inverse=True, return_counts=True)
    photos = views.mean(axis=0)
    people = np.stack([photos[person == index].mean(axis=0) for index in range(len(counts))])
    mean = people.mean(axis=0)
    changes = _moment((views - photos).reshape(-1, len(mean)), np.ones(len(views) * len(photos)))
    between = _moment(people - mean, np.minimum(counts, 4))
    within = _moment(photos - people[person], ((counts > 1) / np.sqrt(counts))[person])
    return mean, Scatter(between, within + changes / 2), changes


def _moment(rows: Floats, weights: Floats) -> Floats:
    scaled = rows * np.sqrt(weights / weights.sum()).astype(np.float32)[:, None]
    return np.asarray(scaled.T @ scaled)
