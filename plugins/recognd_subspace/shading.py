"""Describing how a face was lit.

The shadows of one harsh lamp fall alike on everybody, and no linear projection removes them all.
"""

import numpy as np

from recognd.plugin import Arrays, Floats
from recognd_subspace.channels import resized
from recognd_subspace.scatter import principal_axes

SIZE = 16


def fit(faces: Floats) -> Arrays:
    """Find the main patterns of light and shade on straightened faces, partly evened out."""
    shades = _shades(faces)
    values, axes = principal_axes(np.cov(shades.T))
    values, axes = values[:SIZE], axes[:, :SIZE]
    scaled = axes / values**0.25 / np.sqrt(np.sqrt(values).sum())
    return {"shading_mean": shades.mean(axis=0), "shading_axes": scaled}


def describe(model: Arrays, faces: Floats) -> Floats:
    """Map straightened faces to (n, SIZE) vectors, which are longer in harsher light."""
    described: Floats = (_shades(faces) - model["shading_mean"]) @ model["shading_axes"]
    return described


def _shades(faces: Floats) -> Floats:
    coarse = np.stack([resized(face[20:, 8:-8], 14, 12).ravel() for face in faces])
    logarithms: Floats = np.log(coarse.clip(min=0) + 10)
    logarithms -= logarithms.mean(axis=1, keepdims=True)
    return logarithms
