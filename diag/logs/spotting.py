"""Finds the lines of a block that match a signature of an event, without reading the others."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple

from diag.knowledge.model import Entry, Knowledge
from diag.knowledge.prefilter import Prefilter
from diag.logs.matching import Matcher
from diag.logs.records import LONGEST_LINE, LOOK_BACK, RecordReader, line_start

CROWDED = 1500  # with a candidate in fewer bytes than this, the rough prefilter saves nothing
MOST_REMEMBERED = 20_000
# Lines that differ only in numbers and ids get one verdict. Numbers that matter are told apart by the prefilter.
_WITHOUT_IDS = bytes.maketrans(b"123456789abcdef", b"0" * 15)

Candidate = tuple[int, bytes, list[int]]  # a line's offset, the line, and the patterns that may match it


class Candidates:
    """Finds lines with the exact prefilter; in bulk, only among those that a rough and faster one found."""

    def __init__(self, exact: Prefilter, rough: Callable[[], Prefilter]) -> None:
        self._exact, self._rough = exact, rough
        self._crowded = False

    def find(self, data: bytes, start: int, *, bulk: bool) -> list[Candidate]:
        if not bulk or self._crowded:
            found = lines_with_hits(data, start, self._exact.scan(data))
            self._crowded = len(found) * CROWDED * 2 > len(data)
            return found
        rough = lines_with_hits(data, start, self._rough().scan(data))
        self._crowded = len(rough) * CROWDED > len(data)
        ends = list(accumulate(len(line) for _, line, _ in rough))
        patterns: dict[int, list[int]] = {}
        for pattern, end in self._exact.scan(b"".join([line for _, line, _ in rough])):
            patterns.setdefault(bisect_left(ends, end), []).append(pattern)
        return [(*rough[index][:2], found) for index, found in sorted(patterns.items())]


class Spot(NamedTuple):
    """What one kind of line means."""

    signature: Entry
    text: str
    focus: str


class Spotter:
    def __init__(self, knowledge: Knowledge) -> None:
        self._candidates = Candidates(knowledge.events.prefilter, lambda: knowledge.rough_events)
        self._reader = RecordReader(knowledge)
        self.matcher = Matcher(knowledge)
        self._verdicts: dict[tuple[object, ...], int] = {}
        self.meanings: list[list[Spot]] = []

    def spots(self, data: bytes, start: int, *, bulk: bool) -> dict[int, list[int]]:
        """For each index into `meanings`, where the lines that have that meaning begin."""
        if len(self._verdicts) > MOST_REMEMBERED:
            self._verdicts, self.meanings = {}, []
        found: dict[int, list[int]] = {}
        for begin, line, patterns in self._candidates.find(data, start, bulk=bulk):
            # An indented line may be source code under a stack frame.
            above = data[line_start(data, begin) : begin] if b"    " in line and begin else b""
            key = ((above + line).translate(_WITHOUT_IDS), *patterns)
            verdict = self._verdicts.get(key)
            if verdict is None:
                verdict = self._verdicts[key] = self._judge(above, line)
            if verdict >= 0:
                found.setdefault(verdict, []).append(begin)
        return found

    def _judge(self, above: bytes, line: bytes) -> int:
        record = self._reader.record_of(above, line)
        self.matcher.annotate(record, in_full=False)
        routine = record.line.level in ("info", "debug")
        meaning = [
            Spot(hit.signature, hit.sentence.text, hit.match[0])
            for hit in record.hits
            if not routine or hit.signature.get("any_level") or "cause" not in hit.signature
        ]
        self.meanings += [meaning] if meaning else []
        return len(self.meanings) - 1 if meaning else -1

    def time_at(self, data: bytes, begin: int) -> float | None:
        """A line without a time, such as one in a trace, has that of the nearest line above it."""
        for _ in range(LOOK_BACK):
            end = data.find(b"\n", begin, begin + LONGEST_LINE)
            time = self._reader.time_of(data[begin : end if end >= 0 else begin + LONGEST_LINE])
            if time is not None or begin == 0:
                return time
            begin = line_start(data, begin)
        return None


def lines_with_hits(data: bytes, start: int, hits: list[tuple[int, int]]) -> list[Candidate]:
    """Those after `start`. This loop is the scan's hottest."""
    lines: list[Candidate] = []
    done, reach = start, LONGEST_LINE // 2
    patterns: list[int] = []
    for pattern, end in sorted(hits, key=itemgetter(1)):
        if end > done:
            floor = end - reach if end - done > reach else done
            begin = data.rfind(b"\n", floor, end - 1) + 1 or floor
            done = data.find(b"\n", end - 1, end + reach) + 1 or end + reach
            patterns = []
            lines.append((begin, data[begin:done], patterns))
        patterns.append(pattern)
    return lines
