"""Judging a source by the time since its last frame, at whatever rate it gives them."""

from collections import deque

from recognd.capture.feed import SECONDS_TO_ANSWER

STALLED_AFTER = 3.0
"""Seconds of silence, at the least: more than a Wi-Fi roam or a few TCP retransmissions take."""
SLOWEST_GAP = 5.0
"""Seconds between the frames of the slowest stream that is provided for."""
GAPS_REMEMBERED = 8
"""More than the frames that a server sends in one burst to a new connection."""
SECONDS_TO_OPEN = 2 * SECONDS_TO_ANSWER
"""For an answer and then for a first frame. The libraries' own timeouts come sooner."""


class Pulse:
    """Of one attempt to open and read a source."""

    def __init__(self, now: float) -> None:
        self.beating = False
        self._last = now
        self._gaps = deque([SLOWEST_GAP], GAPS_REMEMBERED)

    def beat(self, now: float) -> None:
        if self.beating:
            self._gaps.append(min(now - self._last, SLOWEST_GAP))
        self.beating, self._last = True, now

    def excuse(self, seconds: float) -> None:
        """Allow for a wait that is no fault of the source's."""
        self._last += seconds

    def hold(self, now: float) -> None:
        """Note a sign of life that is no frame."""
        self._last = now

    def is_late(self, now: float) -> bool:
        return now - self._last > (self._patience if self.beating else STALLED_AFTER)

    def is_dead(self, now: float) -> bool:
        return now - self._last > (2 * self._patience if self.beating else SECONDS_TO_OPEN)

    @property
    def _patience(self) -> float:
        return max(STALLED_AFTER, 2 * max(self._gaps))
