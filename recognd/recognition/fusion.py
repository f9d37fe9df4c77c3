"""Which extractors decide, and with what weights.

Averaging a strong extractor with a weak one loses residents, and agreement counts only as far as
extractors err independently. Their calibrations hold both facts, so any of them can be fused. The
strongest panel decides, and the others stand in if it fails.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from recognd.host.guard import GuardedExtractor
from recognd.plugin import Floats, Labels
from recognd.recognition.calibration import Calibration, Comparison, Template
from recognd.recognition.subspace import STORED

Panel: TypeAlias = dict[str, float]
"""The weights of extractors' scores, the strongest extractor first."""

TAIL_DEPENDENCE = 0.3
"""Look-alikes fool extractors together more often than the bulk of strangers suggests. This part
of the way from the measured correlation to 1 covers what fpca and lfa show in their top 0.1%."""
LEAST_GAIN = 1.02
"""The samples are too few to promise a smaller gain, so that earns no place in a panel."""


@dataclass(frozen=True)
class Member:
    """A calibrated extractor: one that has a say in verdicts."""

    extractor: GuardedExtractor
    calibration: Calibration
    fingerprint: str
    """Keys its stored templates."""
    priority: int = 0
    """Members of a lower one only stand in, however strong they are on the sample faces."""

    def pool(self, faces: Floats, weights: Floats | None = None) -> Template:
        return self.calibration.pool(self.extractor, faces, weights)

    def compare(
        self, probes: Template, people: Template, cohort: Labels | None = None, refund: float = 0
    ) -> Comparison:
        return self.calibration.compare(self.extractor, probes, people, cohort, refund)


def panels(members: Mapping[str, Member]) -> list[Panel]:
    """Return every panel that could decide, the first choice first."""
    strengths = {name: member.calibration.strength for name, member in members.items()}
    names = sorted(members, key=lambda name: (-members[name].priority, -strengths[name]))
    found = [({name: 1.0}, strengths[name], members[name].priority) for name in names]
    for place, (panel, strength, priority) in enumerate(found.copy()):
        for name in (name for name in names[place + 1 :] if members[name].priority == priority):
            weights, together = _fused([members[each].calibration for each in (*panel, name)])
            if weights.min() > 0 and together > LEAST_GAIN * strength > 0:
                panel, strength = dict(zip((*panel, name), weights.tolist(), strict=True)), together
                found.append((panel, strength, priority))
    return [panel for panel, *_ in sorted(found, key=lambda each: (-each[2], -each[1]))]


def fuse(panel: Panel, answers: Sequence[Comparison]) -> Comparison:
    return Comparison(*np.tensordot(list(panel.values()), answers, 1))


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
