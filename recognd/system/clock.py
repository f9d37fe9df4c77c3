"""The wall clock, which on a board with no battery starts in 1970 until the network sets it."""

EARLIEST = 1_577_836_800.0
"""2020 began. A clock that is earlier has not been set."""
DAY = 24 * 3600.0


def is_set(unix_time: float) -> bool:
    return unix_time >= EARLIEST
