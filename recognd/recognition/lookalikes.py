"""Finding enrolled people who have the same face. As each other's rivals, neither is named."""

import numpy as np

from recognd.protocol.person import Person
from recognd.recognition.calibration import threshold
from recognd.recognition.matcher import SHORTLIST, Matcher
from recognd.recognition.stages import Vectors

FALSE_ALARM_RATE = 0.01
"""The share of galleries in which two different people may be pointed out, whatever their size."""


class Roll(Matcher):
    """A matcher that can also be asked about its own people."""

    def others_like(self, person: Person, photos: Vectors) -> list[Person]:
        with self._lock:
            if not photos or len(self) < 2:
                return []
            [scores] = self._compare(self._pooled(photos), SHORTLIST).scores
            needed = max(self.threshold, threshold(FALSE_ALARM_RATE, len(self) ** 2))
            alike = [self._table.keys[row] for row in np.flatnonzero(scores >= needed)]
            return [self._people[other] for other in alike if other != person.id]
