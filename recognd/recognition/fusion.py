"""Which extractors decide, and with what weights.

Averaging a strong extractor with a weak one loses residents, and agreement counts only as far as
extractors err independently. Their calibrations hold both facts, so any of them can be fused. The
strongest panel decides, and the others stand in if it fails.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from recognd.plugin import Floats
from recognd.recognition.calibration import Calibration
from recognd.recognition.conditions import STORED

Panel: TypeAlias = dict[str, float]
"""The weights of extractors' scores, the strongest extractor first."""

TAIL_DEPENDENCE = 0.3
"""Look-alikes fool extractors together more often than the bulk of strangers suggests. This part
of the way from the measured correlation to 1 covers what fpca and lfa show in their top 0.1%."""
LEAST_GAIN = 1.05
"""The samples are too few to promise a smaller gain, so that earns no place in a panel."""


def panels(calibrations: Mapping[str, Calibration]) -> list[Panel]:
    """Return every panel that could decide, the strongest first."""
    names = sorted(calibrations, key=lambda name: -calibrations[name].strength)
    found = [({name: 1.0}, calibrations[name].strength) for name in names]
    for place, (panel, strength) in enumerate(found.copy()):
        for name in names[place + 1 :]:
            weights, together = _fused([calibrations[each] for each in (*panel, name)])
            if weights.min() > 0 and together > LEAST_GAIN * strength > 0:
                panel, strength = dict(zip((*panel, name), weights.tolist(), strict=True)), together
                found.append((panel, strength))
    return [panel for panel, _ in sorted(found, key=lambda each: -each[1])]


def fuse(panel: Panel, scores: Sequence[Floats]) -> Floats:
    return np.tensordot(list(panel.values()), scores, 1)


def _fused(members: Sequence[Calibration]) -> tuple[Floats, float]:
    """Return Fisher's weights, scaled to leave strangers a variance of 1, and their strength."""
    sizes = {len(member.sample_scores) for member in members}
    if len(sizes) > 1 or sizes == {0}:
        return np.zeros(len(members)), 0
    measured = np.corrcoef([np.frombuffer(member.sample_scores, STORED) for member in members])
    correlation = measured + TAIL_DEPENDENCE * (1 - measured)
    strengths = np.array([member.strength for member in members])
    weights = np.linalg.lstsq(correlation, strengths, rcond=1e-3)[0]
    weights /= max(np.sqrt(weights @ correlation @ weights), 1e-9)
    return weights, float(weights @ strengths)
