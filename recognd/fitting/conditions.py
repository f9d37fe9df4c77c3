"""Random conditions: ways in which one camera might change every face that it sees alike.

None imitates a particular camera, and their ranges are only meant to be wide. Many of them together
show a calibration what, in an extractor's vectors, is a condition and not a person.
"""

from collections.abc import Callable
from typing import TypeAlias

import cv2
import numpy as np

from recognd.plugin import ALIGNED_LANDMARKS, ALIGNED_SIZE, Floats, Image

Change: TypeAlias = Callable[[Floats], Floats]
Random: TypeAlias = np.random.Generator

_SIZE = (ALIGNED_SIZE, ALIGNED_SIZE)
_Y, _X = np.indices((*_SIZE, 1), np.float32)[:2]
_MIDDLE = ALIGNED_LANDMARKS.mean(axis=0).tolist()


def random_condition(random: Random) -> Callable[[Image], Image]:
    """Return up to three changes in a row, followed by a detector's error, new for each face."""
    kinds = (_shadows, _cover, _patches, _tones, _distortion, _optics, _mounting)
    odds = np.array([4, 3, 4, 4, 3, 4, 1])
    chosen = random.choice(len(kinds), random.integers(1, 4), replace=False, p=odds / odds.sum())
    changes = [kinds[index](random) for index in sorted(chosen)]
    slip = random.uniform(0.3, 1.2)

    def show(face: Image) -> Image:
        for change in changes:
            face = change(face.astype(np.float32))
        turn, zoom, right, down = random.normal(0, slip, 4).tolist()
        error = cv2.getRotationMatrix2D(_MIDDLE, 1.5 * turn, 1 + 0.02 * zoom)
        error = error + np.array([[0, 0, right], [0, 0, down]])
        pixels = face.clip(0, 255).astype(np.uint8)
        return cv2.warpAffine(pixels, error, _SIZE, borderMode=cv2.BORDER_REPLICATE)

    return show


def _shadows(random: Random) -> Change:
    hardness, depth = random.choice([0.7, 2, 6]), random.uniform(0.15, 0.7)
    light = np.exp(depth * np.tanh(hardness * _field(random, 3, 12)))
    return lambda face: face * light


def _cover(random: Random) -> Change:
    """Something that reaches in from one side, most often the top or the bottom.

    Half the time everybody wears one of their own, as they do masks and hats.
    """
    angle = np.pi * random.choice([0.5, 1.5, random.uniform(0, 2)])
    depth = (_X - _MIDDLE[0]) * np.cos(angle) + (_Y - 64) * np.sin(angle) - random.uniform(0, 30)
    styles = [(_field(random, 4, 5), _cloth(random)) for _ in range(random.choice([1, 6]))]

    def change(face: Floats) -> Floats:
        edge, cloth = styles[random.integers(len(styles))]
        return np.asarray(face + ((depth + 6 * edge) / 2).clip(0, 1) * (cloth - face))

    return change


def _patches(random: Random) -> Change:
    """Shade, glare or something worn, on the same features of both halves of the face."""
    opacity = np.zeros_like(_X)
    for landmark in random.choice(len(ALIGNED_LANDMARKS), random.integers(1, 4), replace=False):
        x, y = ALIGNED_LANDMARKS[landmark] + random.normal(0, 4, 2)
        distance = np.hypot((_X - x) / random.uniform(5, 20), (_Y - y) / random.uniform(4, 14))
        opacity = np.maximum(opacity, ((1 - distance) * random.uniform(2, 8)).clip(0, 1))
    opacity = np.maximum(opacity, opacity[:, ::-1]) * random.uniform(0.4, 1)
    cloth = _cloth(random) * random.integers(2)
    return lambda face: face + opacity * (cloth - face)


def _tones(random: Random) -> Change:
    """Another sensor: its mixture of colours, and its curve from light to level."""
    curve = np.cumsum(random.gamma(2, 1, 6))
    black = random.uniform(0, 70)
    white = random.choice(
        [random.uniform(170, 290), black + random.uniform(25, 90)], p=[0.75, 0.25]
    )
    levels = np.interp(np.arange(256), np.linspace(0, 255, 6), curve - curve[0])
    levels = black + (white - black) * levels / levels[-1]
    grey = np.tile(random.dirichlet([1, 1, 1]), (3, 1))
    mixture = grey if random.random() < 0.6 else np.diag(random.uniform(0.6, 1.3, 3))
    return lambda face: levels[cv2.transform(face, mixture).clip(0, 255).astype(np.uint8)]


def _distortion(random: Random) -> Change:
    shifts = random.uniform(1.5, 5) * np.dstack([_field(random, 3, 6), _field(random, 3, 6)])
    places = (np.dstack([_X, _Y]) + shifts).astype(np.float32)
    return lambda face: cv2.remap(
        face, places, np.empty(0), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


def _optics(random: Random) -> Change:
    """Blur or sharpening, and noise."""
    across, down = (random.uniform(0.4, 2.5) * random.lognormal(0, 0.5, 2)).tolist()
    detail, noise = random.choice([0, 0, 3]), random.uniform(0, 8)

    def change(face: Floats) -> Floats:
        soft = cv2.GaussianBlur(face, (0, 0), across, sigmaY=down)
        grain = noise * random.standard_normal(_X.shape, np.float32)
        return np.asarray(soft + detail * (face - soft) + grain)

    return change


def _mounting(random: Random) -> Change:
    """A turned camera, whose faces a detector takes for upright ones."""
    turn = cv2.getRotationMatrix2D(_MIDDLE, random.choice([180, random.uniform(20, 340)]), 1)
    return lambda face: cv2.warpAffine(face, turn, _SIZE, borderMode=cv2.BORDER_REFLECT)


def _cloth(random: Random) -> Floats:
    """A colour, mottled or with folds that run in one direction."""
    colour = random.uniform(20, 235) + random.uniform(-30, 30, 3)
    across, down = random.choice(np.array([[0, 1], [1, 0], random.uniform(-1, 1, 2)]))
    folds = np.tanh(
        3 * np.sin((across * _X + down * _Y) / random.uniform(1, 4) + _field(random, 2, 4))
    )
    pattern = folds if random.random() < 0.5 else _field(random, 3, 30)
    return np.asarray(colour + random.uniform(0, 30) * pattern)


def _field(random: Random, fewest_cells: int, most_cells: int) -> Floats:
    """Return smooth noise, which half the time is as symmetric as a face."""
    cells = random.integers(fewest_cells, most_cells)
    coarse = random.standard_normal((cells, cells), np.float32)
    if random.random() < 0.5:
        coarse = (coarse + coarse[:, ::-1]) / np.float32(np.sqrt(2))
    return cv2.resize(coarse, _SIZE, interpolation=cv2.INTER_CUBIC)[..., None]
