"""The times of raw lines, to the second. Parsing a line is slow, so only the first of each day is parsed."""

import re
import time
from datetime import datetime

from diag.logs.clock import DAY
from diag.logs.lines import LineParser
from diag.logs.memory import MOST_REMEMBERED
from diag.logs.records import LONGEST_LINE, LOOK_BACK, line_start

_CLOCK = re.compile(rb"(\d\d?):(\d\d):(\d\d)[.,\d]*")
_COMPACT = re.compile(rb"\d{6}|\d:\d\d")
_DATE_END = re.compile(rb"\d.{1,2}$")
_DATE_REACH, _ZONE_REACH = 16, 6
_YEAR_2000 = 946_684_800
Time = tuple[float | None, str]  # and its clock


class Days:
    def __init__(self, parser: LineParser) -> None:
        self._parser = parser
        self._midnights: dict[tuple[bytes, bytes], tuple[float, str]] = {}

    def time_of(self, line: bytes) -> Time:
        clock = _CLOCK.search(line, 0, 160)
        if clock is None:
            return self._parse(line) if _COMPACT.search(line) else (None, "")
        start, end = clock.span()
        day = line[max(start - _DATE_REACH, 0) : start], line[end : end + _ZONE_REACH]
        seconds = int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3])
        if known := self._midnights.get(day):
            return known[0] + seconds, known[1]
        moment, kind = self._parse(line)
        # With AM or PM the hours do not count from midnight.
        dated = _DATE_END.search(day[0]) and b"M" not in day[1][:3]
        if moment is not None and dated and _is_plain_midnight(moment - seconds):
            if len(self._midnights) > MOST_REMEMBERED:
                self._midnights.clear()
            self._midnights[day] = moment - seconds, kind
        return moment, kind

    def _parse(self, line: bytes) -> Time:
        moment, kind = self._parser.time_of(line.decode(errors="replace"))
        return None if moment is None else float(int(moment)), kind


def _is_plain_midnight(moment: float) -> bool:
    """In some zone, and not around a day when this machine's clocks change."""
    return moment % 900 == 0 and time.localtime(moment - DAY).tm_gmtoff == time.localtime(moment + 2 * DAY).tm_gmtoff


class Times:
    """Of one log."""

    def __init__(self, days: Days, modified: float) -> None:
        self._days = days
        self._latest = modified + DAY if modified > _YEAR_2000 else float("inf")

    def of(self, line: bytes) -> float | None:
        moment, clock = self._days.time_of(line)
        # A line without a year is not later than its file, which may be years old.
        while moment is not None and moment > self._latest and clock == "yearless":
            day = datetime.fromtimestamp(moment)
            moment = day.replace(year=day.year - 1, day=min(day.day, 28) if day.month == 2 else day.day).timestamp()
        return moment

    def near(self, data: bytes, begin: int, reach: int = LOOK_BACK) -> float | None:
        """A line without a time, such as one in a trace, has that of the nearest line above it."""
        for _ in range(reach):
            moment = self.of(data[begin : data.find(b"\n", begin, begin + LONGEST_LINE) + 1 or begin + LONGEST_LINE])
            if moment is not None or begin == 0:
                return moment
            begin = line_start(data, begin)
        return None
