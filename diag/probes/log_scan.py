"""Counts signature hits over any amount of log, streaming and on all cores."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from queue import LifoQueue
from typing import Any, NamedTuple

from diag.errors import InputError, describe
from diag.knowledge import load_knowledge
from diag.knowledge.model import Entry, Knowledge
from diag.logs.clock import iso, parse_when
from diag.logs.matching import Hit, Matcher
from diag.logs.records import RecordReader, clean, line_start
from diag.logs.sources import BLOCK, LogFile, Skip, find_files, members
from diag.masking import Masker
from diag.places import Paths
from diag.report import plain

OVERLAP = 16 << 10  # of the block before, for a record that starts there
When = str | float | datetime | None


class SignatureHits(NamedTuple):
    signature: str
    fact: str
    cause: str | None
    count: int  # type: ignore[assignment]  # records, however many of their lines match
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
    untimed: int  # hits that have no time; a window does not exclude them
    not_checked: list[str]

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))


class _Block(NamedTuple):
    order: tuple[int, int]
    name: str
    data: bytes
    start: int  # what comes before it was scanned with the previous block


class _Tally:
    __slots__ = ("count", "example", "first", "last")

    def __init__(self) -> None:
        self.count = 0
        self.first: float | None = None
        self.last: float | None = None
        self.example: tuple[tuple[int, int], str, Hit] | None = None

    def add(self, time: float | None, block: _Block, hit: Hit) -> None:
        self.count += 1
        if time is not None:
            self.first = time if self.first is None else min(self.first, time)
            self.last = time if self.last is None else max(self.last, time)
        if self.example is None or block.order < self.example[0]:
            self.example = block.order, block.name, hit


def log_scan(
    logs: Paths,
    *,
    since: When = None,
    until: When = None,
    rules: Paths = (),
    knowledge: Knowledge | None = None,
) -> Scan:
    """Hits by signature and by cause. Quoted text, routine messages and known noise do not count."""
    start, end = parse_when(since, "--since"), parse_when(until, "--until")
    if start is not None and end is not None and start > end:
        raise InputError("--since is later than --until; swap them")
    knowledge = knowledge or load_knowledge(rules)
    skipped: list[str] = []
    files = find_files(logs, skipped.append)
    scanner = _Scanner(knowledge, start, end)
    scanner.run(files, skipped.append)
    if not scanner.files:
        reason = skipped[0] if skipped else "no files there"
        raise InputError(f"no log could be read ({reason}); name a log file, folder or archive")
    return scanner.result(Masker(knowledge), sorted(set(skipped)))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Scanner:
    """Threads, since reading, inflating and Hyperscan all release the GIL."""

    def __init__(self, knowledge: Knowledge, since: float | None, until: float | None) -> None:
        self._knowledge = knowledge
        self._since = float("-inf") if since is None else since
        self._until = float("inf") if until is None else until
        self._reader, self._matcher = RecordReader(knowledge), Matcher(knowledge)
        self._lock = threading.Lock()
        self._signatures: dict[str, _Tally] = {}
        self._causes: dict[str, _Tally] = {}
        self.files = self._bytes = self._untimed = 0

    def run(self, files: list[LogFile], skip: Skip) -> None:
        # A worker takes one block from a file and puts the file back, so one large file keeps every core busy too.
        queue: LifoQueue[Iterator[_Block] | None] = LifoQueue()
        workers, remaining = cores(), [len(files)]
        for number, file in reversed(list(enumerate(files))):
            queue.put(self._blocks(number, file, skip))

        def work() -> None:
            try:
                while remaining[0] > 0 and (blocks := queue.get()) is not None:
                    if (block := next(blocks, None)) is None:
                        with self._lock:
                            remaining[0] -= 1
                    else:
                        queue.put(blocks)
                        self._scan(block)
            finally:
                remaining[0] = 0
                queue.put(None)

        with ThreadPoolExecutor(workers) as pool:
            try:
                for worker in [pool.submit(work) for _ in range(workers)]:
                    worker.result()
            finally:
                remaining[0] = 0

    def _blocks(self, number: int, file: LogFile, skip: Skip) -> Iterator[_Block]:
        sequence = 0
        for member in members(file, skip):
            before, size = b"", 0
            try:
                while block := member.stream.read(BLOCK):
                    block += member.stream.readline(BLOCK) if len(block) == BLOCK else b""
                    size, sequence = size + len(block), sequence + 1
                    data = before + clean(block)
                    yield _Block((number, sequence), member.name, data, len(before))
                    before = data[line_start(data, len(data) - OVERLAP) :] if len(data) > OVERLAP else data
            except OSError as error:
                skip(f"{member.name}: {describe(error)}")
            with self._lock:
                self.files, self._bytes = self.files + 1, self._bytes + size

    def _scan(self, block: _Block) -> None:
        data = block.data
        starts = sorted(
            {line_start(data, end) for _, end in self._knowledge.events.prefilter.scan(data) if end > block.start}
        )
        with self._lock:
            time, done = None, 0
            for record in self._reader.read(data, starts):
                # A trace has the time of the line above it.
                time = record.line.time if record.line.time is not None or record.offset != done else time
                done = record.end
                if time is not None and not self._since <= time <= self._until:
                    continue
                self._matcher.annotate(record, in_full=False)
                routine = record.line.level in ("info", "debug")
                hits = [
                    hit
                    for hit in record.hits
                    if hit.sentence.offset >= block.start and (not routine or _counts_at_any_level(hit.signature))
                ]
                self._untimed += bool(hits) and time is None
                for hit in hits:
                    self._signatures.setdefault(hit.signature["id"], _Tally()).add(time, block, hit)
                for cause, hit in {hit.signature.get("cause"): hit for hit in hits}.items():
                    if cause:
                        self._causes.setdefault(cause, _Tally()).add(time, block, hit)

    def result(self, mask: Masker, skipped: list[str]) -> Scan:
        signatures = []
        for name, tally in _by_count(self._signatures):
            assert tally.example is not None
            _, file, hit = tally.example
            example = mask.excerpt(hit.sentence.text, hit.match[0])
            fact, cause = hit.signature["fact"], hit.signature.get("cause")
            signatures.append(
                SignatureHits(name, fact, cause, tally.count, iso(tally.first), iso(tally.last), file, example)
            )
        causes = [CauseHits(name, t.count, iso(t.first), iso(t.last)) for name, t in _by_count(self._causes)]
        not_checked = [*skipped, *self._matcher.too_slow.values()]
        return Scan(signatures, causes, self.files, self._bytes, self._untimed, not_checked)


def _counts_at_any_level(signature: Entry) -> bool:
    return bool(signature.get("any_level")) or "cause" not in signature


def _by_count(tallies: dict[str, _Tally]) -> list[tuple[str, _Tally]]:
    return sorted(tallies.items(), key=lambda item: (-item[1].count, item[0]))
