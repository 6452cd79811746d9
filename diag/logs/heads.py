"""The start of a run that is too long to be read whole. It holds the banner, and what was wrong from the outset."""

import os
from collections.abc import Callable
from typing import NamedTuple

HEAD = 256 << 10
_PROBE = 16 << 10
_LINES_PROBED = 8


class RunClock(NamedTuple):
    uptime: float  # seconds
    time_of: Callable[[bytes], float | None]


def find_start(descriptor: int, size: int, clock: RunClock) -> int | None:
    """An offset just before the lines of the last `uptime`, by halving. None where lines have no time."""

    def time_near(offset: int) -> float | None:
        lines = os.pread(descriptor, _PROBE, offset).split(b"\n")[1:-1][-_LINES_PROBED:]
        return next(filter(None, map(clock.time_of, reversed(lines))), None)

    low, high, end = 0, size, time_near(size - _PROBE)
    while end is not None and high - low > _PROBE:
        middle = (low + high) // 2
        if (time := time_near(middle)) is None:
            return None
        low, high = (middle, high) if time < end - clock.uptime - 1 else (low, middle)
    return None if end is None else low
