"""What a real door does to every face alike, painted onto photos of ordinary faces.

Each painter takes float pixels, and the place of each pixel on the aligned face: the eyes are at
(38, 52) and (74, 52), the nose at (56, 72) and the mouth at (56, 92). None of them is used to fit
anything.
"""

from collections.abc import Callable

import cv2
import numpy as np

from recognd.plugin import ALIGNED_LANDMARKS, Floats, Image
from recognd.vision.alignment import Face
from recognd.vision.portrait import Portrait

Painter = Callable[[Floats, Floats, Floats], Floats]
EYES = (38, 74)


def painted(photo: Image, face: Face, painter: Painter) -> Image:
    portrait = Portrait.cut(photo, face.detection)
    landmarks = portrait.detection.landmarks.astype(np.float32)
    transform = cv2.estimateAffinePartial2D(landmarks, ALIGNED_LANDMARKS, method=cv2.LMEDS)[0]
    rows, columns = np.indices(portrait.pixels.shape[:2], np.float32)
    places = cv2.transform(np.dstack([columns, rows]), transform)
    pixels = painter(portrait.pixels.astype(np.float32), places[..., :1], places[..., 1:])
    return pixels.clip(0, 255).astype(np.uint8)


def masked(pixels: Floats, x: Floats, y: Floats) -> Floats:
    """A pleated surgical mask, from the bridge of the nose to the chin."""
    cover = _oval(x, y, 56, 84, 42, 36) * _step(y - 61 - 0.006 * (x - 56) ** 2)
    pleats = 1 - 0.1 * (np.sin((y + 0.004 * (x - 56) ** 2) / 1.6) > 0.6)
    cloth = np.float32([225, 195, 150]) * pleats * (1 - ((x - 56) / 85) ** 2)
    return pixels + cover * (cloth - pixels)


def infrared(pixels: Floats, x: Floats, y: Floats) -> Floats:
    """Pale, waxy skin and glowing pupils, lit from the lens and falling off to the sides."""
    red = cv2.bilateralFilter(np.ascontiguousarray(pixels[..., 2]), 7, 35, 3)[..., None]
    skin = np.median(red[_oval(x, y, 56, 70, 26, 26) > 0.5])
    light = 0.25 + 0.75 * np.exp(-(((x - 56) / 46) ** 2) - ((y - 68) / 68) ** 2)
    grey = 205 * (red / skin) ** 0.55 * light
    for eye in EYES:
        grey = grey * (1 - 0.35 * _oval(x, y, eye, 52, 5, 3.5)) + 130 * _oval(
            x, y, eye, 52, 1.5, 1.5
        )
    noise = np.random.default_rng(int(pixels.sum())).normal(0, 4, grey.shape)
    return np.repeat(grey + noise, 3, axis=2)


def lit_from_above(pixels: Floats, x: Floats, y: Floats) -> Floats:
    """Hard shadows in the eye sockets, and under the nose, the cheekbones and the lip."""
    shadows = [_oval(x, y, eye, 53, 14, 8.5) for eye in EYES]
    shadows += [_oval(x, y, cheek, 92, 9, 16) for cheek in (24, 88)]
    shadows += [_oval(x, y, 56, 82, 10, 7), _oval(x, y, 56, 102, 13, 4)]
    shade = cv2.GaussianBlur(np.max(shadows, axis=0), (0, 0), 1.5)[..., None]
    return pixels * (1.7 - y / 130).clip(0.5, 1.5) * (1 - 0.68 * shade)


def in_sunglasses(pixels: Floats, x: Floats, y: Floats) -> Floats:
    lenses = np.max([_oval(x, y, eye, 53, 15, 11) for eye in EYES], axis=0)
    cover = np.maximum(lenses, _step(1.5 - abs(y - 47)) * _step(42 - abs(x - 56)))
    return pixels + cover * (18 + 0.08 * pixels + 0.8 * (60 - y).clip(0) - pixels)


def behind_a_grille(pixels: Floats, x: Floats, y: Floats) -> Floats:
    """Out-of-focus diagonal bars before the lens. They keep their place in the picture."""
    rows, columns = np.indices(x.shape)[:2] / len(x)
    bars = np.maximum(*(np.cos(44 * (rows + way * columns)) for way in (1, -1)))
    return pixels * (1 - 0.6 * ((bars - 0.85) / 0.15).clip(0, 1))


def through_a_fisheye(pixels: Floats, x: Floats, y: Floats) -> Floats:
    """A doorbell's lens from close by, which swells the middle of the face."""
    places = np.dstack(np.indices(pixels.shape[:2], np.float32)[::-1]) / len(pixels) - 0.5
    swollen = places * (0.62 + 0.75 * np.linalg.norm(places, axis=2, keepdims=True))
    source = ((swollen + 0.5) * len(pixels)).astype(np.float32)
    return cv2.remap(pixels, source, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _oval(x: Floats, y: Floats, middle: float, level: float, width: float, height: float) -> Floats:
    return _step((1 - np.hypot((x - middle) / width, (y - level) / height)) * min(width, height))


def _step(inside: Floats) -> Floats:
    return (inside + 0.5).clip(0, 1)


IN_VIEW = (masked, infrared, lit_from_above)
"""Watched while the method was chosen."""
SET_ASIDE = (in_sunglasses, behind_a_grille, through_a_fisheye)
"""Measured only afterwards."""
ALL = IN_VIEW + SET_ASIDE
