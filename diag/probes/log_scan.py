"""Counts signature hits over any amount of log, streaming and on all cores."""

from typing import Any, NamedTuple

from diag.errors import InputError
from diag.knowledge import load_knowledge
from diag.knowledge.model import Knowledge
from diag.logs.blocks import Block, Piece, blocks, pieces
from diag.logs.clock import When, iso, parse_window
from diag.logs.memory import line_above
from diag.logs.records import LONGEST_LINE
from diag.logs.sources import find_files
from diag.logs.spotting import Spotter
from diag.logs.unpacking import BLOCK
from diag.masking import Masker
from diag.parallel import on_all_cores
from diag.places import Paths
from diag.report import plain

Key = tuple[str, str]  # "signature" or "cause", and an id
Example = tuple[str, bytes, bytes]  # the file, the line above and the line
BLOCKS_IN_ORDER = 16  # a stretch of one log this long is taken to be in order of time
WORTH_FORKING = 2 << 20


class SignatureHits(NamedTuple):
    signature: str
    fact: str
    cause: str | None
    count: int  # type: ignore[assignment]  # lines
    first: str | None
    last: str | None
    file: str
    example: str


class CauseHits(NamedTuple):
    cause: str
    count: int  # type: ignore[assignment]
    first: str | None
    last: str | None


class Scan(NamedTuple):
    signatures: list[SignatureHits]
    causes: list[CauseHits]
    files: int
    bytes: int
    not_checked: list[str]

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))


class _Tally(NamedTuple):
    lines: int
    first: float | None
    last: float | None
    example: Example

    def plus(self, later: "_Tally") -> "_Tally":
        times = [time for time in (self.first, self.last, later.first, later.last) if time is not None]
        return _Tally(self.lines + later.lines, min(times, default=None), max(times, default=None), self.example)


class _Span:
    """Lines whose times have not been read yet. Only the first and the last will be."""

    def __init__(self, example: Example, data: bytes, begin: int) -> None:
        self.example = example
        self.lines = 0
        self.first = self.last = data, begin


class _Count:
    """Of one piece, or of all."""

    def __init__(self) -> None:
        self.tallies: dict[Key, _Tally] = {}
        self.files = self.bytes = 0
        self.skipped: list[str] = []

    def add(self, key: Key, tally: _Tally) -> None:
        self.tallies[key] = self.tallies[key].plus(tally) if key in self.tallies else tally

    def ranked(self, kind: str) -> list[tuple[str, _Tally]]:
        found = [(name, tally) for (its_kind, name), tally in self.tallies.items() if its_kind == kind]
        return sorted(found, key=lambda pair: (-pair[1].lines, pair[0]))


def log_scan(
    logs: Paths, *, since: When = None, until: When = None, rules: Paths = (), knowledge: Knowledge | None = None
) -> Scan:
    """Matching lines by signature and by cause. Quoted text, routine messages and known noise do not count.

    A line whose time cannot be told is inside every window.
    """
    start, end = parse_window(since, until)
    knowledge, total = knowledge or load_knowledge(rules), _Count()
    files = find_files(logs, total.skipped.append)
    scanner = _Scanner(knowledge, start, end)
    # Pipes have no size, and stay in this process.
    large = sum(file.size for file in files) > WORTH_FORKING
    forked = pieces([file for file in files if large and file.size])
    if forked:
        assert knowledge.rough_events  # loaded once, for the workers to inherit
    own = pieces([file for file in files if not (large and file.size)])
    for count in [*on_all_cores(scanner.count, forked), *map(scanner.count, own)]:
        total.files, total.bytes = total.files + count.files, total.bytes + count.bytes
        total.skipped += count.skipped
        for key, tally in count.tallies.items():
            total.add(key, tally)
    if not total.files:
        reason = total.skipped[0] if total.skipped else "no files there"
        raise InputError(f"no log could be read ({reason}); name a log file, folder or archive")

    mask, entries, signatures = Masker(knowledge), knowledge.by_id("fact"), []
    for name, (lines, first, last, (file, above, line)) in total.ranked("signature"):
        hit = scanner.spotter.events(above, line).get(name)
        example = mask.excerpt(hit.sentence.text, hit.match[0]) if hit else mask.excerpt(line.decode(errors="replace"))
        fact, cause = entries[name]["fact"], entries[name].get("cause")
        signatures.append(SignatureHits(name, fact, cause, lines, iso(first), iso(last), file, example))
    causes = [CauseHits(name, tally.lines, iso(tally.first), iso(tally.last)) for name, tally in total.ranked("cause")]
    return Scan(signatures, causes, total.files, total.bytes, sorted(set(total.skipped)))


class _Scanner:
    def __init__(self, knowledge: Knowledge, since: float, until: float) -> None:
        self.spotter = Spotter(knowledge)
        self._signatures = knowledge.by_id("fact")
        self._windowed = (since, until) != parse_window(None, None)
        self._since, self._until = since, until

    def count(self, piece: Piece) -> _Count:
        count, spans = _Count(), dict[Key, _Span]()
        for number, block in enumerate(blocks(piece, count.skipped.append)):
            if block.first or number % BLOCKS_IN_ORDER == 0:
                self._settle(spans, count)
            count.files, count.bytes = count.files + block.first, count.bytes + block.size
            self._count_block(block, spans)
        self._settle(spans, count)
        count.skipped += self.spotter.matcher.too_slow.values()
        return count

    def _count_block(self, block: Block, spans: dict[Key, _Span]) -> None:
        spotter, data = self.spotter, block.data
        for names, begins in spotter.spots(data, block.start, bulk=block.size >= BLOCK // 2).items():
            if self._windowed:
                times = ((begin, spotter.time_at(data, begin)) for begin in begins)
                begins = [begin for begin, time in times if time is None or self._since <= time <= self._until]
            causes = {self._signatures[name].get("cause") for name in names} - {None}
            keys = [*(("signature", name) for name in names), *(("cause", str(cause)) for cause in causes)]
            for key in keys if begins else ():
                span = spans.get(key) or spans.setdefault(key, _Span(_example(block, begins[0]), data, begins[0]))
                span.lines += len(begins)
                if span.last[0] is not data or span.last[1] < begins[-1]:
                    span.last = data, begins[-1]

    def _settle(self, spans: dict[Key, _Span], count: _Count) -> None:
        for key, span in spans.items():
            ends = [time for place in (span.first, span.last) if (time := self.spotter.time_at(*place)) is not None]
            count.add(key, _Tally(span.lines, min(ends, default=None), max(ends, default=None), span.example))
        spans.clear()


def _example(block: Block, begin: int) -> Example:
    line = block.data[begin : block.data.find(b"\n", begin, begin + LONGEST_LINE) + 1 or begin + LONGEST_LINE]
    return block.name, line_above(block.data, begin) if b"    " in line else b"", line
