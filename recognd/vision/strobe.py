"""Passing over the unlit frames of a camera whose infrared emitter lights every other one."""

import math

DIMMER = 0.5
"""Of the last frame's mean level. Automatic exposure takes many frames to move this far."""
LONGEST_UNLIT = 0.5
"""Seconds: a frame at 2 a second. Any longer, and it is the scene that has gone dark."""
PAIR_GAP = 1.0
"""Seconds between looks at two frames in a row. Evenly paced ones could all be unlit."""


class Strobe:
    def __init__(self) -> None:
        self.wants_next = False
        """Whether the very next frame should be looked at."""
        self._level = 0.0
        self._lit_at = self._paired_at = -math.inf

    def is_unlit(self, level: float, time: float) -> bool:
        """Take in a frame's mean grey level."""
        unlit = level < DIMMER * self._level and time - self._lit_at <= LONGEST_UNLIT
        if not unlit:
            self._level, self._lit_at = level, time
        self.wants_next = unlit or time - self._paired_at >= PAIR_GAP
        if self.wants_next:
            self._paired_at = time
        return unlit
