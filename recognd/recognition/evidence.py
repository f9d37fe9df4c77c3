"""The faces on which a visit is judged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recognd.plugin import Floats
from recognd.protocol.doubts import Flaw
from recognd.recognition.rules import RULES
from recognd.recognition.stages import Vectors


@dataclass(frozen=True)
class Sample:
    """One face, as the extractors saw it."""

    time: float
    merit: float
    vectors: Vectors
    flaw: Flaw | None = None


class Evidence:
    """A few samples, spread over the whole visit, for and against alike.

    They are admitted ever more rarely and never chosen by their score, so staying longer
    settles a stranger's score, and gives it few more chances.
    """

    def __init__(self) -> None:
        self.samples: list[Sample] = []
        self.is_improving = False
        """Whether the latest face was clearly the best yet."""
        self.looks = 0
        """How many have ever been admitted."""
        self._best_merit = 0.0

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def span(self) -> float:
        return self.samples[-1].time - self.samples[0].time if self.samples else 0.0

    def is_outdone_by(self, merit: float) -> bool:
        return bool(self.samples) and merit > RULES.better * self._best_merit

    def offer(self, sample: Sample) -> bool:
        """Return whether the sample was admitted."""
        better = self.is_improving = self.is_outdone_by(sample.merit)
        early = len(self) < RULES.looks
        if not (early or better or sample.time - self.samples[-1].time >= RULES.growth * self.span):
            return False
        self.samples.append(sample)
        self.looks, self._best_merit = self.looks + 1, max(self._best_merit, sample.merit)
        if len(self) > RULES.samples:
            times = np.array([sample.time for sample in self.samples])
            del self.samples[1 + int(np.argmin(times[2:] - times[:-2]))]
        return True

    def vectors(self) -> Vectors:
        return stacked(self.samples)

    def weights(self) -> Floats:
        """A person walking up is judged mostly on the last, closest look."""
        return np.array([sample.merit**2 for sample in self.samples])


def stacked(samples: Sequence[Sample]) -> Vectors:
    return joined([sample.vectors for sample in samples])


def joined(faces: Sequence[Vectors]) -> Vectors:
    """Gather the vectors of the extractors that answered every time."""
    names = set.intersection(*map(set, faces)) if faces else set()
    return {name: np.concatenate([face[name] for face in faces]) for name in names}
