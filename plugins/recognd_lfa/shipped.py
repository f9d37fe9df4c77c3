"""LFA+LDA on gradient-orientation channels, with a second discriminant folded in."""

import cv2
import numpy as np

from recognd.plugin import Arrays, Floats
from recognd_lfa import method
from recognd_subspace.channels import MIRRORED_DIRECTIONS, folded, orientations, resized
from recognd_subspace.scatter import Scatter
from recognd_subspace.shipped import IDENTITY, ShippedForm, condition_axes, identity_axes

GRID = (20, 16)
PER_BLOCK = 30


class Shipped(ShippedForm):
    suppleness = 0.35

    def channels(self, pixels: Floats) -> Floats:
        smooth = cv2.GaussianBlur(resized(pixels, 82, 68), (3, 3), 0.45)
        cells = orientations(smooth, GRID, emphasis=0.2)
        return folded(cells, cells[MIRRORED_DIRECTIONS])

    def fit_method(self, spread: Scatter, changes: Floats, shape: tuple[int, ...]) -> Arrays:
        noise = float(np.sqrt(spread.total.diagonal().mean()))
        kernels = method.kernels(spread.total, noise)
        blocks = method.projection(spread, kernels, shape, PER_BLOCK, shrinkage=0.3)
        # The blocks overlap, and so repeat each other. One more LDA weighs them together.
        identity = blocks @ identity_axes(spread.along(blocks), IDENTITY, shrinkage=0.33)
        return {"projection": np.hstack([identity, condition_axes(spread, changes)])}

    def project(self, model: Arrays, centred: Floats) -> Floats:
        return method.features(centred, model["projection"])

    def identity_distance(self, probes: Floats, templates: Floats) -> Floats:
        return 1 - method.correlation(probes, templates)
