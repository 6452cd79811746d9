"""Finds the lines of a block that match a signature of an event, without reading the others."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate
from operator import itemgetter

from diag.knowledge.model import Knowledge
from diag.knowledge.prefilter import Prefilter
from diag.logs.matching import Hit, Matcher
from diag.logs.memory import Candidate, Memory
from diag.logs.records import LONGEST_LINE, LOOK_BACK, NEWLINE, RecordReader, line_start

NEARBY = 600  # bytes
CROWDED = 1500  # with a candidate in fewer bytes than this, the rough prefilter saves nothing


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


class Spotter:
    def __init__(self, knowledge: Knowledge) -> None:
        self._candidates = Candidates(knowledge.events.prefilter, lambda: knowledge.rough_events)
        self._reader = RecordReader(knowledge)
        self.matcher = Matcher(knowledge)
        self._memory = Memory(knowledge, lambda above, line, _: tuple(self.events(above, line)))

    def spots(self, data: bytes, start: int, *, bulk: bool) -> dict[tuple[str, ...], list[int]]:
        """For each set of signatures, where the lines that match it begin."""
        found = defaultdict(list)
        for begin, _, signatures in self._memory.judged(data, self._candidates.find(data, start, bulk=bulk)):
            found[signatures].append(begin)
        return found

    def events(self, above: bytes, line: bytes) -> dict[str, Hit]:
        """By signature."""
        record = self._reader.record_of(above, line)
        self.matcher.annotate(record, in_full=False)
        routine = record.line.level in ("info", "debug")
        return {
            hit.signature["id"]: hit
            for hit in record.hits
            if not routine or hit.signature.get("any_level") or "cause" not in hit.signature
        }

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
            done = stop = data.find(b"\n", end - 1, end + reach) + 1
            if not stop or (begin > start and data[begin - 1] != NEWLINE):
                begin, stop, done = _around(data, begin, end, stop)
            patterns = []
            lines.append((begin, data[begin:stop], patterns))
        patterns.append(pattern)
    return lines


def _around(data: bytes, begin: int, end: int, stop: int) -> tuple[int, int, int]:
    """Of a line too long to judge whole, the part around a hit, and up to where further hits are well inside it."""
    if begin and data[begin - 1] != NEWLINE:
        begin = max(end - NEARBY, data.rfind(b"\n", max(end - NEARBY, 0), begin) + 1)
    return (begin, stop, stop) if 0 < stop <= end + NEARBY else (begin, end + NEARBY, end + NEARBY // 2)
