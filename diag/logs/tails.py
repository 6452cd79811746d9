"""The end of each log, and the start of a long run: all that a diagnosis reads. Rotations are one series."""

import os
import re
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from diag.errors import describe
from diag.logs.heads import HEAD, RunClock, find_start
from diag.logs.records import clean
from diag.logs.sources import LogFile, members
from diag.logs.unpacking import BLOCK, Member, Skip, is_packed

TAIL = 4 << 20  # of each series
ENOUGH = 256 << 10  # once a series has this much, its older rotations stay closed
PACKED_BUDGET = 256 << 10  # compressed bytes opened unasked when there are plain logs too
COUNTED = 32 << 20  # lines are numbered from the start in files up to this size, and from the end in larger ones
MOST_SERIES = 200
_ROTATION = re.compile(
    r"(?:[._-]?(?P<date>\d{4}-?\d\d-?\d\d(?:[T_.-]?\d\d(?:[:.-]?\d\d){0,2})?)|\.(?P<index>\d{1,3}|old)(?=(\.log|\.txt)?$))"
)


class Tail(NamedTuple):
    name: str
    data: bytes
    first_line: int  # negative when counted from the end of the file
    whole: bool
    modified: float
    gap: int = 0  # bytes that were not read between it and the next
    of_the_run: bool = True  # False for a file's head, which may be from an earlier run
    head: "Tail | None" = None


def of_text(name: str, text: str) -> Tail:
    return Tail(name, clean(text.encode("utf-8", "replace")), 1, True, 0)


def series_of(name: str) -> tuple[str, tuple[int, str]]:
    """The series of a file, and a key that sorts its files from oldest to newest."""
    inner_folder, base = os.path.split(name.rpartition("!")[2])
    base = os.path.splitext(base)[0] if is_packed(base) else base
    folder = os.path.join(os.path.dirname(name.partition("!")[0]), inner_folder) if "!" in name else inner_folder
    if match := _ROTATION.search(base):
        index = match["index"]
        age = (-int(index) - 1 if index.isdigit() else -1, "") if index else (0, match["date"])
        return os.path.join(folder, base[: match.start()] + base[match.end() :]), age
    return os.path.join(folder, base), (0 if "!" in name or is_packed(name) else 1, "~")


def read_tails(files: list[LogFile], skip: Skip, clock: RunClock | None = None) -> list[list[Tail]]:
    """Each series' tails, oldest first."""
    series: dict[str, list[tuple[tuple[int, str], Tail]]] = {}
    unopened, budget = [], PACKED_BUDGET
    places = {file.path: series_of(file.path) for file in files}
    newest_first = sorted(files, key=lambda file: (places[file.path][1], file.modified), reverse=True)
    for file in sorted(newest_first, key=lambda file: is_packed(file.path)):
        held = sum(len(tail.data) for _, tail in series.get(places[file.path][0], ()))
        if held >= ENOUGH:
            continue
        if is_packed(file.path) and not file.named and any(tail.data for found in series.values() for _, tail in found):
            budget -= file.size
        if (is_packed(file.path) and budget < 0 and not file.named) or (len(series) >= MOST_SERIES and not held):
            unopened.append(file.path)
            continue
        for member in members(file, skip):
            name, age = series_of(member.name)
            try:
                series[name] = _newest([*series.get(name, ()), (age, _tail(member, file.start, clock))])
            except OSError as error:
                skip(f"{member.name}: {describe(error)}")
            if len(series) > MOST_SERIES:
                oldest = min(series, key=lambda name: series[name][-1][1].modified)
                unopened += [tail.name for _, tail in series.pop(oldest)]
    if unopened:
        more = f" and {len(unopened) - 1} more" if len(unopened) > 1 else ""
        skip(f"{unopened[0]}{more}: older or further logs; name a file to have it read")
    return [[part for _, tail in series[name] for part in (tail.head, tail) if part] for name in sorted(series)]


def _newest(tails: Iterable[tuple[tuple[int, str], Tail]]) -> list[tuple[tuple[int, str], Tail]]:
    kept = sorted(tails, key=lambda pair: (pair[0], pair[1].modified))
    while sum(len(tail.data) for _, tail in kept[1:]) >= ENOUGH:
        del kept[0]
    return kept


def _tail(member: Member, start: int, clock: RunClock | None) -> Tail:
    stream, lines_before = member.stream, 0
    size = os.fstat(stream.fileno()).st_size if member.seekable else 0
    from_end, whole = size > COUNTED, True
    if from_end:
        stream.seek(max(size - TAIL, start))
        whole = start >= size - TAIL
    elif size and start:
        lines_before = sum(stream.read(min(BLOCK, start - at)).count(b"\n") for at in range(0, start, BLOCK))
    blocks: deque[bytes] = deque()
    while block := stream.read(BLOCK):
        blocks.append(block)
        if len(blocks) > TAIL // BLOCK + 1:
            lines_before += blocks.popleft().count(b"\n")
            whole = False
    data = b"".join(blocks)
    if not whole and 0 <= (cut := data.find(b"\n")) < len(data) - 1:
        data, lines_before = data[cut + 1 :], lines_before + 1
    data = clean(data)
    first_line = -(data.count(b"\n") + (data[-1:] != b"\n")) if from_end else lines_before + 1
    head = _head(member, start, size, size - len(data), clock) if size and not whole else None
    return Tail(member.name, data, first_line, whole, member.modified, head=head)


def _head(member: Member, start: int, size: int, end: int, clock: RunClock | None) -> Tail | None:
    descriptor = member.stream.fileno()
    found = start or (find_start(descriptor, size, clock) if clock else None)
    begin = found or 0
    data = os.pread(descriptor, max(min(HEAD, end - begin - 1), 0), begin)
    skipped = data.find(b"\n") + 1 if begin != start else 0
    data, begin = data[skipped : data.rfind(b"\n") + 1], begin + skipped
    # Counting the lines before it would mean reading them.
    name = f"{member.name} from byte {begin}" if begin else member.name
    return (
        Tail(name, clean(data), 1, True, member.modified, end - begin - len(data), found is not None) if data else None
    )
