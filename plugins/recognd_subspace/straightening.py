"""Warping an aligned face onto the average face.

Both papers rely on a pixel meaning the same in every image. Five landmarks cannot promise that
once the head turns, or across detectors. Here a warp is a weighted sum of a few smooth movements,
and two linear regressions on gradient orientations find the weights. They learn without landmark
labels, by undoing random warps.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from recognd.plugin import ALIGNED_LANDMARKS, ALIGNED_SIZE, Arrays, Floats, Image
from recognd_subspace.channels import grey, orientations
from recognd_subspace.variations import relit_and_degraded

STEPS = 2
ROUNDS = 7
"""Of pulling the training faces together, before the steps are fitted to the outcome."""
OVERSHOOT = 1.3
"""A regression underestimates, so each round goes this much further than it says."""

_OTHER_PARTS = (36, 38), (75, 38), (56, 48), (20, 65), (91, 65), (28, 98), (83, 98), (56, 110)
"""Brows, bridge, cheeks, jaw and chin."""


class Window(NamedTuple):
    """The part of a face below `top` and between two margins, at some resolution."""

    top: int
    margin: int
    height: int
    width: int

    def cut(self, pixels: Floats, weights: Floats, interpolation: int) -> Floats:
        movements = _movements(self)
        coarse = (weights @ movements.reshape(len(weights), -1)).reshape(movements.shape[1:])
        places = _places(self) + cv2.resize(coarse, (self.width, self.height))
        return cv2.remap(pixels, places, np.empty(0), interpolation, None, cv2.BORDER_REPLICATE)


_GLANCE = Window(top=20, margin=10, height=42, width=42)
_RESULT = Window(top=16, margin=16, height=96, width=80)


def straighten(model: Arrays, face: Image) -> Floats:
    """Return 96x80 grey pixels, from forehead to chin and cheek to cheek."""
    pixels = grey(face)
    smooth = _smooth(pixels)
    weights = np.zeros(model["step_offsets"].shape[1], np.float32)
    for slopes, offsets in zip(model["step_slopes"], model["step_offsets"], strict=True):
        weights += _glance(smooth, weights) @ slopes + offsets
    return _RESULT.cut(pixels, weights, cv2.INTER_CUBIC)


def fit(faces: Image, suppleness: float, random: np.random.Generator) -> Arrays:
    """Learn the steps. `suppleness` is how far, in pixels, single parts move in random warps."""
    faces = np.concatenate([faces, faces[:, :, ::-1]])
    clean = [_smooth(grey(face)) for face in faces]
    scales = np.ones(len(_movements(_GLANCE)), np.float32)
    scales[-2 * (len(ALIGNED_LANDMARKS) + len(_OTHER_PARTS)) :] = suppleness

    def random_warps() -> Floats:
        return random.standard_normal((len(faces), len(scales)), np.float32) * scales

    goals: Floats = np.zeros((len(faces), len(scales)), np.float32)
    for _ in range(ROUNDS):
        errors = random_warps()
        slopes, _ = _regress(_glances(clean, goals + errors), errors, ridge=0.05)
        remaining = _glances(clean, goals) @ slopes
        goals -= OVERSHOOT * (remaining - remaining.mean(axis=0))

    # Each face again, from a worse camera and a worse detector, and partly in another's pose.
    images = clean + [_smooth(grey(relit_and_degraded(face, random))) for face in faces]
    astray = 0.5 * (goals - random.permutation(goals)) + 0.4 * random_warps()
    weights, goals = np.concatenate([np.zeros_like(astray), astray]), np.tile(goals, (2, 1))
    steps = []
    for _ in range(STEPS):
        glances = _glances(images, weights)
        slopes, offsets = _regress(glances, goals - weights, ridge=0.03)
        weights += glances @ slopes + offsets
        steps.append((slopes, offsets))
    all_slopes, all_offsets = map(np.stack, zip(*steps, strict=True))
    return {"step_slopes": all_slopes, "step_offsets": all_offsets}


def _smooth(pixels: Floats) -> Floats:
    return cv2.GaussianBlur(pixels, (5, 5), 1.0)


def _glance(smooth: Floats, weights: Floats) -> Floats:
    return orientations(_GLANCE.cut(smooth, weights, cv2.INTER_LINEAR), (10, 10), 0.5).ravel()


def _glances(images: list[Floats], weights: Floats) -> Floats:
    return np.stack([_glance(*pair) for pair in zip(images, weights, strict=True)])


def _regress(inputs: Floats, targets: Floats, ridge: float) -> tuple[Floats, Floats]:
    centred = inputs - inputs.mean(axis=0)
    gram = centred.T @ centred
    gram[np.diag_indices(len(gram))] += ridge * np.trace(gram) / len(gram)
    slopes = np.linalg.solve(gram, centred.T @ targets)
    return slopes, targets.mean(axis=0) - inputs.mean(axis=0) @ slopes


@cache
def _places(window: Window) -> Floats:
    """Return the (x, y), in the aligned face, of each pixel of a window."""
    top, margin, height, width = window
    x = margin + (np.arange(width) + 0.5) * (ALIGNED_SIZE - 2 * margin) / width - 0.5
    y = top + (np.arange(height) + 0.5) * (ALIGNED_SIZE - top) / height - 0.5
    return np.dstack(np.meshgrid(x, y)).astype(np.float32)


@cache
def _movements(window: Window) -> Floats:
    """Return (36, 24, 24, 2) shifts in pixels: the whole head's, then those of single parts."""
    x, y = np.moveaxis(_places(window._replace(height=24, width=24)), 2, 0)

    def bump(centre_x: float, centre_y: float, width: float, height: float) -> Floats:
        squares: Floats = ((x - centre_x) / width) ** 2 + ((y - centre_y) / height) ** 2
        return np.exp(-squares / 2)

    right, down, still = (x - 55.5) / 40, (y - 70) / 40, np.zeros_like(x)
    # Rough depth, measured from the eyes: what lies nearer moves further as the head turns.
    head = np.exp(-0.96 * right**4 - 0.6 * right**2 - 0.39 * down**2) - 0.8
    nose = bump(55.5, 69, 7, 11)
    movements = [
        (still + 1.5, still),
        (still, still + 1.5),
        (-1.5 * down, 1.5 * right),  # roll
        (1.5 * right, 1.5 * down),  # size
        (8 * head + 3 * nose, still),  # yaw
        (still, 4 * head + 2.5 * nose),  # pitch
        (1.2 * down, still),  # shear
        (1.2 * right, -1.2 * down),  # stretch
        (2 * nose, still),
        (1.5 * right**2, still),  # perspective
    ]
    for part_x, part_y in (*ALIGNED_LANDMARKS.tolist(), *_OTHER_PARTS):
        part = bump(part_x, part_y, 13, 13)
        movements += [(part, still), (still, part)]
    return np.stack([np.dstack(movement) for movement in movements]).astype(np.float32)
