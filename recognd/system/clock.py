"""The wall clock, which on a board with no battery starts in 1970 until the network sets it."""

import time

EARLIEST = 1_577_836_800.0
"""2020 began. A clock that is earlier has not been set."""
DAY = 24 * 3600.0


def is_set(unix_time: float) -> bool:
    return unix_time >= EARLIEST


def steady() -> float:
    """Seconds for telling ages: unlike the wall clock they never jump, and they count sleep."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)
