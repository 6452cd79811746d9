"""Keeps only the run that failed. Logs hold earlier runs and fixed faults, and sometimes the start of the next run."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from diag.logs.clock import DAY
from diag.logs.heads import HEAD
from diag.logs.matching import Hit, exact_hits
from diag.logs.records import Record
from diag.logs.streams import Stream
from diag.logs.tails import TAIL
from diag.probes.triage import Status, exit_fields

SLACK = 0.25  # seconds; a timestamp that is cut to whole ones gets one more
YEAR = 365.25 * DAY
ZONE_STEP = 1800
WIDEST_ZONE_GAP = 14 * 3600


class Restarts(NamedTuple):
    times: list[float | None]  # of consecutive runs that nobody asked to stop
    seen_by: str  # "supervisor" or "banner"


class Run(NamedTuple):
    streams: list[Stream]
    restarts: Restarts | None
    cut_off: list[str]  # the parts of the run that were not read


def failed_run(streams: list[Stream], status: Status, since: float | None) -> Run:
    _align_clocks(streams)
    restarts, starts, kept = [], [], []
    for stream in streams:
        records = _not_before(stream.records, since)
        restarts.append(_restarts(records))
        records = _between_exits(records, status)
        records, start = _from_last_start(records, status)
        kept.append(after_earlier_stop(records, status, _names_a_cause))
        starts += [start] if start is not None else []

    times = [record.line.time for records in kept for record in records if record.line.time is not None]
    if times and status.uptime_ms is not None:
        # The process may have been silent before it ended, so this is the earliest that it can have started.
        starts.append(max(times) - status.uptime_ms / 1000)
    start_of_run = max(starts) - SLACK if starts else None
    dated = all(record.line.clock != "yearless" for records in kept for record in records[-1:])
    # A file that is older than its own last line shows that files' times mean nothing here, as after a clock reset.
    dated = dated and not any(
        stream.tails[-1].modified + DAY < max((record.line.time or 0 for record in records), default=0)
        for stream, records in zip(streams, kept, strict=True)
        if stream.tails and stream.tails[-1].modified
    )
    cut, cut_off = [], list[str]()
    for stream, records in zip(streams, kept, strict=True):
        records = _not_before(records, start_of_run, coarse=1)
        # A file's own time dates the lines that have none, give or take the zone in which the others were written.
        if start_of_run is not None and dated and 0 < stream.tails[-1].modified < start_of_run - DAY:
            records = [record for record in records if record.line.time is not None]
        cut_off += _unread(stream, records)
        cut.append(stream._replace(records=records))
    return Run(cut, max(filter(None, restarts), key=lambda found: len(found.times), default=None), cut_off)


def _unread(stream: Stream, kept: list[Record]) -> Iterator[str]:
    for number, tail in enumerate(stream.tails):
        if not tail.whole and next((record for record in stream.records if record.file == number), None) in kept:
            head, last = tail.head, f"the last {TAIL >> 20} MB"
            if head:
                start = "the run's" if head.of_the_run else "its"
                yield f"{tail.name}: {head.gap / 2**20:,.0f} MB between {start} first {HEAD >> 10} KB and {last}"
            else:
                yield f"{tail.name}: the run's lines before {last}"


def is_trouble(record: Record) -> bool:
    level = record.line.level
    routine = level in ("info", "debug")
    return level in ("error", "fatal") or any(
        not routine or hit.signature.get("any_level") for hit in exact_hits(record)
    )


def _align_clocks(streams: list[Stream]) -> None:
    """Files that end together but for a missing year or a whole zone offset are moved onto one clock."""
    groups: dict[tuple[int, str], list[Record]] = {}
    for number, stream in enumerate(streams):
        for record in stream.records:
            if record.line.time is not None:
                groups.setdefault((number, record.line.clock), []).append(record)
    ends = {key: records[-1].line.time or 0 for key, records in groups.items()}
    if len(ends) < 2:
        return
    anchor = max(ends, key=lambda key: (key[1] != "yearless", ends[key]))
    for key, records in groups.items():
        gap = ends[anchor] - ends[key]
        years = round(gap / YEAR) if key[1] == "yearless" else 0
        shift = round(gap / DAY) * DAY if years and abs(gap - years * YEAR) < 2 * DAY else 0
        zone = round((gap - shift) / ZONE_STEP) * ZONE_STEP
        tolerance = 10 if key[1] == anchor[1] else 90
        if abs(zone) <= WIDEST_ZONE_GAP and abs(gap - shift - zone) <= tolerance:
            shift += zone
        for record in records if shift else ():
            record.line.time = (record.line.time or 0) + shift


def _not_before(records: list[Record], moment: float | None, coarse: float = 0) -> list[Record]:
    """A record without a time stays if the next one with a time does, or if none follows."""
    kept, keeping = [], True
    for record in reversed(records) if moment is not None else ():
        if record.line.time is not None and moment is not None:
            keeping = record.line.time + coarse * record.line.time.is_integer() >= moment
        if keeping:
            kept.append(record)
    return records if moment is None else kept[::-1]


def _hit(record: Record, role: str) -> Hit | None:
    return next((hit for hit in record.hits if hit.signature.get("role") == role), None)


def _exits(records: list[Record]) -> list[tuple[int, dict[str, str | int]]]:
    """The supervisor's reports that the service ended. Among several services, that is the last one to end badly."""
    found = [
        (index, hit.match.groupdict())
        for index, record in enumerate(records)
        if (hit := _hit(record, "exited")) is not None
    ]
    exits = [(index, parts.get("unit"), exit_fields(parts.get("code"), parts.get("signal"))) for index, parts in found]
    bad = [unit for _, unit, fields in exits if fields.get("code") or fields.get("signal")]
    units = bad or [unit for _, unit, _ in exits]
    return [(index, fields) for index, unit, fields in exits if unit == units[-1]]


def _between_exits(records: list[Record], status: Status) -> list[Record]:
    exits = _exits(records)
    if not exits:
        return records
    own = {index for index, _ in exits}
    launches = [
        index for index, record in enumerate(records) if "launched" in record.roles or "started" in record.roles
    ]
    last, reported = exits[-1]
    relaunch = next((index for index in launches if index > last), len(records))
    supervisor = records[last].line.source
    later = [record for record in records[relaunch:] if not supervisor or record.line.source != supervisor]
    given = exit_fields(status.exit_code, status.signal)
    contradicted = bool(given) and all(reported.get(key) != value for key, value in given.items())
    if relaunch < len(records) and (
        any(is_trouble(record) and "launched" not in record.roles for record in later)
        or contradicted
        or (status.alive and len(exits) < 3)
    ):
        return records[relaunch:]
    # Lines may reach the log just after their process's exit was noted, so a run begins at its launch.
    launch = max((index for index in launches if index < last), default=0)
    previous = max((index for index in own if index < launch), default=None)
    begin = 0 if previous is None else min(index for index in launches if index > previous)
    return [
        record
        for index, record in enumerate(records[begin:], begin)
        if (index in own or "exited" not in record.roles)
        and (index < relaunch or any("role" not in hit.signature for hit in record.hits))
    ]


def _from_last_start(records: list[Record], status: Status) -> tuple[list[Record], float | None]:
    """Each program's records from its last start banner on, and the time of the earliest such banner."""
    dropped: set[Record] = set()
    times = []
    for source in {record.line.source for record in records if "started" in record.roles}:
        own = [record for record in records if record.line.source == source]
        banners = [index for index, record in enumerate(own) if "started" in record.roles]
        begin, end = banners[-1], len(own)
        if not status.stated and not any(
            is_trouble(r) or "ready" in r.roles or "working" in r.roles for r in own[begin:]
        ):
            # Nothing says how it ended, and the log stops as a restart begins: the question is about the run before.
            earlier = next((index for index in reversed(range(begin)) if is_trouble(own[index])), None)
            if earlier is not None:
                end = min(index for index in banners if index > earlier)
                begin = max((index for index in banners if index <= earlier), default=0)
        start = own[begin].line.time if "started" in own[begin].roles else None
        while begin and _warns_while_starting(own[begin - 1], start):
            begin -= 1
        dropped.update(own[:begin], own[end:])
        times.append(start)
    known = [time for time in times if time is not None]
    shared = len({record.line.source for record in records}) > 2
    return [record for record in records if record not in dropped], min(known) if known and not shared else None


def _warns_while_starting(record: Record, start: float | None) -> bool:
    time = record.line.time
    return record.line.level == "warning" and start is not None and time is not None and 0 <= start - time < 1


def _names_a_cause(record: Record) -> bool:
    return is_trouble(record) and any("cause" in hit.signature for hit in record.hits)


def after_earlier_stop(records: list[Record], status: Status, troubled: Callable[[Record], bool]) -> list[Record]:
    """A run that fails early prints no banner. It shows as trouble that comes some time after a stop."""
    later: list[Record] = []
    for index in reversed(range(len(records))):
        record = records[index]
        if "stopped" in record.roles or "stop_requested" in record.roles:
            stop = record.line.time
            if (status.alive and "stopped" in record.roles) or any(
                record.line.source in ("", other.line.source)
                and (other.line.time is None or stop is None or other.line.time - stop >= 1)
                for other in later
            ):
                return records[index + 1 :]
        elif troubled(record):
            later.append(record)
    return records


def _restarts(records: list[Record]) -> Restarts | None:
    marks, seen_by = [index for index, _ in _exits(records)], "supervisor"
    launched = [index for index, record in enumerate(records) if "launched" in record.roles]
    # One end can be reported on several lines.
    marks = marks[:1] + [b for a, b in pairwise(marks) if any(a < index < b for index in launched)]
    if len(marks) < 2:
        banners = [(index, record) for index, record in enumerate(records) if "started" in record.roles]
        wording = [(hit.signature["id"], hit.match[0][:12]) for _, r in banners if (hit := _hit(r, "started"))]
        marks = [index for (index, _), words in zip(banners, wording, strict=True) if words == wording[-1]]
        seen_by = "banner"
    asked = max((i for i, record in enumerate(records) if "stop_requested" in record.roles), default=-1)
    times = [records[index].line.time for index in marks if index > asked]
    return Restarts(times, seen_by) if len(times) > 1 else None
