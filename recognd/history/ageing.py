"""How old the history is, by a clock that cannot jump."""

import math

from recognd.system.clock import DAY, Clock, WatchedClock, is_set

LONGEST_ABSENCE = 100 * DAY
"""A wall clock that has gained more than this while recognd was stopped is taken to be wrong."""


class Age:
    """Counts the seconds that have passed. The wall clock only tells how long a stop lasted.

    That absence is the least that the clock says until it has settled, and only then is certain.
    """

    def __init__(self, certain: float, wall: float, clock: Clock) -> None:
        """Go on from an age that was certain when the time was `wall`."""
        self.certain, self.wall = certain, wall
        self.clock = WatchedClock(clock)
        self.leap = 0.0
        """By how much the wall clock has jumped, until that has been dealt with."""
        self._absence = math.inf
        self.advance()

    @property
    def seconds(self) -> float:
        """The likeliest age."""
        return self.certain + (self._absence if self._absence <= LONGEST_ABSENCE else 0)

    def advance(self) -> None:
        before = self.clock.now
        self.leap += self.clock.advance()
        now = self.clock.now
        self.certain += now.steady - before.steady
        self.wall += now.steady - before.steady
        if not is_set(now.wall):
            return
        gain = now.wall - self.wall
        self._absence = min(self._absence, max(gain, 0))
        if self.clock.is_settled:
            self.certain, self._absence = self.seconds, 0
        # Not after a slow clock, or putting that right would pass for an absence.
        if self._absence == 0 <= gain or self._absence > LONGEST_ABSENCE or gain < -LONGEST_ABSENCE:
            self.wall, self._absence = now.wall, 0
