"""Timestamps. The spellings are in YAML; this turns their captured parts into seconds."""

import re
import time
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

from diag.durations import seconds_in
from diag.errors import InputError
from diag.knowledge.model import Knowledge

When = str | float | datetime | None
DAY = 86400
_STAMP_REACH = 96  # a date further into a line is part of the message
_PARTS = ("epoch", "year", "month", "day", "hour", "minute", "second", "fraction", "zone", "half", "unordered")


class Stamp(NamedTuple):
    time: float | None  # None for a time of day without a date
    clock: str  # "zoned", "local" or "yearless": times on different clocks may be shifted against each other
    start: int
    end: int


class Clock:
    def __init__(self, knowledge: Knowledge, now: float | None = None) -> None:
        self._pattern = knowledge.formats["timestamp"]
        self._now = time.time() if now is None else now
        self._year = time.localtime(self._now).tm_year
        self._months = {
            name.lower(): number
            for entry in knowledge.entries["months"]
            for number, names in enumerate(entry["names"], 1)
            for name in names
        }

    def find(self, text: str) -> Stamp | None:
        match = self._pattern.search(text, _STAMP_REACH)
        if match is None:
            return None
        parts = match.groupdict()
        epoch, year, month, day, hour, minute, second, fraction, zone, half, unordered = map(parts.get, _PARTS)
        seconds = float(f"{second or 0}.{fraction or 0}")
        if epoch:
            # Ten digits are seconds; any more are their fraction.
            return Stamp(float(f"{epoch[:10]}.{epoch[10:] or fraction or 0}"), "zoned", *match.span())
        number = int(month) if month and month.isdigit() else self._months.get((month or "").lower())
        if not (number and day and hour and minute):
            return Stamp(None, "local", *match.span())
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
        years = [int(year) + 2000 * (len(year) == 2)] if year else [self._year, self._year - 1]
        dates = [(number, int(day)), (int(day), number)] if unordered else [(number, int(day))]
        readings = [
            start + seconds
            for one_year in years
            for date in dates
            if (start := _minute(one_year, *date, hours, int(minute), zone)) is not None
        ]
        # Of 01/02 and 02/01, or of two years, a log line means the latest that has already happened.
        past = [reading for reading in readings if reading <= self._now + DAY]
        clock = "yearless" if not year else "zoned" if zone else "local"
        return Stamp(max(past) if past else min(readings, default=None), clock, *match.span())


@lru_cache(1024)
def _minute(year: int, month: int, day: int, hour: int, minute: int, zone: str | None) -> float | None:
    digits = re.sub(r"\D", "", zone or "").ljust(4, "0")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:4])) * (-1 if zone and "-" in zone else 1)
    try:
        return datetime(year, month, day, hour, minute, tzinfo=timezone(offset) if zone else None).timestamp()
    except (ValueError, OverflowError):
        return None


def parse_window(since: When, until: When) -> tuple[float, float]:
    """An end that is not given is infinitely far."""
    start, end = parse_when(since, "--since"), parse_when(until, "--until")
    if start is not None and end is not None and start > end:
        raise InputError("--since is later than --until; swap them")
    return float("-inf") if start is None else start, float("inf") if end is None else end


def parse_when(when: When, flag: str) -> float | None:
    """A moment as people give it: `10m` or `2 hours ago`, an ISO date or time, `today`, `yesterday` or `@epoch`."""
    if when is None or isinstance(when, int | float):
        return when
    if isinstance(when, datetime):
        return when.timestamp()
    text = when.strip().lower()
    today = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
    if named := {"now": datetime.now(), "today": today, "yesterday": today - timedelta(1)}.get(text):
        return named.timestamp()
    if re.fullmatch(r"@\d{1,11}(\.\d+)?|\d{10}(\.\d+)?", text):
        return float(text.lstrip("@"))
    if (ago := seconds_in(text.removeprefix("-").removesuffix("ago"), bare=False)) is not None:
        return time.time() - ago
    try:
        dated = f"{today.date()} {text}" if re.match(r"\d\d:\d\d", text) else text.replace("/", "-")
        return datetime.fromisoformat(dated.upper()).timestamp()
    except (ValueError, OverflowError):
        raise InputError(
            f"{flag}: cannot read '{when}' as a time; use a form like 90m, 2d or 2026-08-04T13:00"
        ) from None


def iso(moment: float | None) -> str | None:
    """In this machine's zone, which is also how a time without a zone was read."""
    if moment is None:
        return None
    try:
        return datetime.fromtimestamp(moment, UTC).astimezone().isoformat(timespec="seconds")
    except (ValueError, OverflowError, OSError):
        return None
