"""How much real detail an aligned face holds, judged from its spectrum.

Frequencies are in cycles across the face, which a picture N pixels across holds up to N / 2.
The bands and limits were chosen on LFW photos that `benchmarks/faces.py` blurs and enlarges, as
those that pass the clean ones and stop the most of the rest. docs/faces.md has the counts.
"""

import cv2
import numpy as np

from recognd.plugin import Floats, Image
from recognd.vision.alignment import ALIGNED_FACE_WIDTH, Face

SIDE = 72
_ROWS, _COLUMNS = slice(34, 34 + SIDE), slice(20, 20 + SIDE)

# A real picture's spectrum is symmetric, so half of it is enough.
_HALF = SIDE // 2
_CYCLES = np.fft.fftfreq(SIDE) * ALIGNED_FACE_WIDTH
_WAVES = (_CYCLES + 1j * _CYCLES[:_HALF, None]).ravel()
_FREQUENCY = np.abs(_WAVES)
_EDGE = np.sin(np.minimum(1 - abs(np.linspace(-1, 1, SIDE)), 0.6) / 0.6 * np.pi / 2) ** 2
_TAPER = np.outer(_EDGE, _EDGE).astype(np.float32)


def _band(lowest: float, highest: float, emphasis: Floats | float = 1.0) -> Floats:
    """Return the weights that average a spectrum over a band of frequencies."""
    weights = ((lowest <= _FREQUENCY) & (highest > _FREQUENCY)) * emphasis
    return np.asarray(weights / weights.sum(), np.float32)


_OUTLINE = _band(2.6, 6)
_FEATURES = _band(8.4, 14)
_FEATURES_BY_DIRECTION = np.array(
    [_band(8.4, 14, np.cos(np.angle(_WAVES) - np.pi * turn / 8) ** 8) for turn in range(8)]
)
_TEXTURE = _band(17, 24)
_FINEST_BY_WIDTH = {
    width: _band(width * 3 / 8, width / 2) for width in range(8, ALIGNED_FACE_WIDTH + 1, 2)
}
MIN_TEXTURE = 0.01
MAX_STEPS = 0.11
MAX_CREASES = 0.085
NOISE_MARGIN = 3.5
"""Noise is measured at the finest scale, where interpolation has weakened it this much at most."""


def middle(face: Face) -> Image:
    """Return the grey levels from brow to chin and cheek to cheek."""
    return cv2.cvtColor(face.pixels[_ROWS, _COLUMNS], cv2.COLOR_BGR2GRAY)


def sharpness(grey: Image, width: float) -> float:
    """Return the power of eye-sized detail, less noise, as a part of the power of coarse shading.

    The weakest direction counts, because motion blurs one direction only.
    """
    power = _power(grey - grey.mean(dtype=np.float32))
    noise = _FINEST_BY_WIDTH[min(max(int(width) // 2 * 2, 8), ALIGNED_FACE_WIDTH)] @ power
    # In a small face, the finest scale holds its features as well as its noise.
    margin = min(NOISE_MARGIN, 1.6 * (width / 32) ** 1.8)
    detail = (_FEATURES_BY_DIRECTION @ power).min() - margin * noise
    return float(detail / (_OUTLINE @ power + 1))


def is_enlarged(grey: Image, width: float) -> bool:
    """Tell whether a face was scaled up from about 24 pixels or fewer."""
    power = _power(grey - grey.mean(dtype=np.float32))
    texture = (_TEXTURE @ power) / (_FEATURES @ power + 1)
    return bool(
        texture < MIN_TEXTURE  # cubic and Lanczos leave nothing fine
        or _grid(grey, 1, width) > MAX_STEPS  # nearest neighbour leaves steps
        or _grid(grey, 2, width) > MAX_CREASES  # linear leaves creases
    )


def _grid(grey: Image, order: int, width: float) -> float:
    """Return how regularly a derivative peaks along both axes, from 0 to 1."""
    # Alignment leaves fainter creases of its own, which fold back to this frequency.
    own = abs(width - ALIGNED_FACE_WIDTH)
    weights = ((_FREQUENCY > 9) & (_FREQUENCY < 31)).astype(np.float32)
    if order == 2:
        weights[abs(_FREQUENCY - own) < 1.5] *= 0.4
    strengths = []
    for orders in ((order, 0), (0, order)):
        derivative = cv2.Sobel(grey, cv2.CV_32F, *orders, ksize=2 * order - 1)
        power = _power(np.sqrt(np.abs(derivative)))
        strengths.append((power * weights).max() / (power[0] + 1))
    return float(min(strengths) ** 0.5)


def _power(levels: Floats) -> Floats:
    spectrum = cv2.dft(levels * _TAPER, flags=cv2.DFT_COMPLEX_OUTPUT)[:_HALF].reshape(-1, 2)
    power: Floats = spectrum[:, 0] ** 2 + spectrum[:, 1] ** 2
    return power
