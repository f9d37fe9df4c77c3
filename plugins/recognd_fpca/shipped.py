"""2D-FPCA on a matrix of cells by channels, followed by a discriminant down its columns."""

import numpy as np

from recognd.plugin import Arrays, Floats
from recognd_fpca import method
from recognd_fpca.textures import textures
from recognd_subspace.scatter import Scatter
from recognd_subspace.shipped import IDENTITY, ShippedForm, condition_axes, identity_axes

D, G = 20, 18
COLUMNS = 3
"""The G Fisher feature vectors are dealt into this many groups, each reduced to one column."""


class Shipped(ShippedForm):
    suppleness = 1.0

    def channels(self, pixels: Floats) -> Floats:
        return textures(pixels)

    def fit_method(self, spread: Scatter, changes: Floats, shape: tuple[int, ...]) -> Arrays:
        # An image scatter matrix is the sum, over the rows, of each row's own scatter.
        of_images = Scatter(*(np.einsum("iaib->ab", part.reshape(shape * 2)) for part in spread))
        axes = method.fit(of_images, D, G, shrinkage=0.05)
        flattened = np.kron(np.eye(shape[0], dtype=np.float32), axes.principal @ axes.fisher)
        spread, changes = spread.along(flattened), flattened.T @ changes @ flattened
        entries = np.eye(shape[0] * G, dtype=np.float32)
        columns = [
            group @ identity_axes(spread.along(group), IDENTITY // COLUMNS, shrinkage=0.23)
            for group in (entries[:, first::COLUMNS] for first in range(COLUMNS))
        ]
        projection = np.hstack([*columns, condition_axes(spread, changes)])
        return {**axes._asdict(), "projection": projection}

    def project(self, model: Arrays, centred: Floats) -> Floats:
        features = method.Axes(model["principal"], model["fisher"]).features(centred)
        vectors: Floats = features.reshape(len(features), -1) @ model["projection"]
        return vectors

    def identity_distance(self, probes: Floats, templates: Floats) -> Floats:
        return method.distance(probes, templates, COLUMNS, normalised=True)
