"""How old the history is, by a clock that cannot jump."""

import time
from collections.abc import Callable
from typing import NamedTuple

from recognd.system.clock import DAY, is_set

LONGEST_ABSENCE = 100 * DAY
"""A wall clock that has gained more than this while recognd was stopped is taken to be wrong."""


class Reading(NamedTuple):
    wall: float
    steady: float
    """Seconds from any start, on a clock that nobody can set."""


Clock = Callable[[], Reading]


def system_clock() -> Reading:
    return Reading(time.time(), time.clock_gettime(time.CLOCK_BOOTTIME))


class Age:
    """Counts the seconds that have passed. The wall clock only tells how long a stop lasted."""

    def __init__(self, seconds: float, wall: float, clock: Clock) -> None:
        """Go on from `seconds`, which was the age when the time was `wall`."""
        self.seconds, self.wall = seconds, wall
        self._clock, self._latest = clock, clock()
        self._knows_absence = False
        self.leap = 0.0
        """What the wall clock gained on being set, until that has been dealt with."""

    def advance(self) -> None:
        before, now = self._latest, self._clock()
        self._latest, elapsed = now, now.steady - before.steady
        self.seconds += elapsed
        self.wall += elapsed
        if not is_set(now.wall):
            return
        gain = now.wall - self.wall
        if not self._knows_absence and 0 < gain <= LONGEST_ABSENCE:
            self.seconds += gain
        self._knows_absence = True
        if not -LONGEST_ABSENCE <= gain < 0:  # or putting it right would pass for an absence
            self.wall = now.wall
        if not is_set(before.wall):
            self.leap = now.wall - before.wall - elapsed
