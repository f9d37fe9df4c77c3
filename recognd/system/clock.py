"""The wall clock, which may be wrong: a board with no battery starts in 1970, and others jump."""

import time
from collections.abc import Callable
from typing import NamedTuple

EARLIEST = 1_577_836_800.0
"""2020 began. A clock that is earlier has not been set."""
DAY = 24 * 3600.0
SETTLED_AFTER = 3600.0
"""Seconds without a jump: ample for a network to come up after a power cut, and correct it."""
SMALLEST_JUMP = 60.0
"""Seconds. Less is drift, or matters to nothing that is counted in days."""


class Reading(NamedTuple):
    wall: float
    steady: float


Clock = Callable[[], Reading]


def is_set(unix_time: float) -> bool:
    return unix_time >= EARLIEST


def steady() -> float:
    """Seconds for telling ages: unlike the wall clock they never jump, and they count sleep."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def system_clock() -> Reading:
    return Reading(time.time(), steady())


class WatchedClock:
    """Whatever cannot be undone, such as erasing by age, must wait until this `is_settled`."""

    def __init__(self, clock: Clock = system_clock) -> None:
        self._clock, self.now = clock, clock()
        self._jumped_at = self.now.steady

    def advance(self) -> float:
        """Read the clock, and return by how much it has jumped since the last time."""
        before, self.now = self.now, self._clock()
        jump = self.now.wall - before.wall - (self.now.steady - before.steady)
        if abs(jump) < SMALLEST_JUMP:
            return 0
        self._jumped_at = self.now.steady
        return jump

    @property
    def is_settled(self) -> bool:
        return is_set(self.now.wall) and self.now.steady - self._jumped_at >= SETTLED_AFTER
