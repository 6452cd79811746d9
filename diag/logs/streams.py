"""Reads a series' tails into the records that matter: the last ones, and those where a signature may match."""

import re
from typing import NamedTuple

from diag.knowledge.model import Knowledge
from diag.logs.matching import Matcher, exact_hits
from diag.logs.records import Record, RecordReader, line_start
from diag.logs.tails import Tail

LAST_LINES = 40
LINES_PER_PATTERN = 10  # the latest; a thousand repeats of one error cost no more, and hide no other
LINES_IF_COUNTED = 100  # for facts that a rule counts, and for the marks that a crash loop is counted by
_USUAL_LINE = 100  # bytes
_RUN_MARKS = ("started", "launched", "exited")


class Stream(NamedTuple):
    tails: list[Tail]
    records: list[Record]

    def place(self, record: Record, offset: int) -> tuple[str, int]:
        tail = self.tails[record.file]
        return tail.name, record.number + tail.data.count(b"\n", record.offset, offset)


class StreamReader:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._records = RecordReader(knowledge)
        self.matcher = Matcher(knowledge)

    def read(self, tails: list[Tail]) -> Stream:
        records: list[Record] = []
        base = unread = 0
        for number, (tail, (starts, last_lines)) in enumerate(zip(tails, self._wanted(tails), strict=True)):
            done, line = 0, tail.first_line
            for record in self._records.read(tail.data, starts):
                gap = tail.data.count(b"\n", done, record.offset)
                record.number, done, unread = line + gap, record.end, unread + gap
                line = record.number + tail.data.count(b"\n", record.offset, done)
                if record.sentences or record.frames:
                    record.file, record.position, record.unread, unread = number, base + record.offset, unread, 0
                    record.among_last = record.end > last_lines
                    self.matcher.annotate(record)
                    if not tail.of_the_run:  # what went wrong there may have been mended many runs ago
                        record.hits = [hit for hit in record.hits if "cause" not in hit.signature]
                        record.line.level, record.roles = "info", record.roles - {"complaint"}
                    records.append(record)
            unread += tail.data.count(b"\n", done) + tail.gap // _USUAL_LINE
            base += len(tail.data)
        _mark_echoes(records)
        return Stream(tails, records)

    def _wanted(self, tails: list[Tail]) -> list[tuple[list[int], int]]:
        """For each file, where the lines to parse start, and where the log's last lines do."""
        wanted: list[tuple[list[int], int]] = []
        taken: dict[str, int] = {}
        last_lines = LAST_LINES
        for tail in reversed(tails):
            data, starts = tail.data, set()
            start = len(data)
            while start > 0 and last_lines:
                start, last_lines = line_start(data, start), last_lines - 1
                starts.add(start)
            earlier, last_good = data[:start], 0
            for signatures in (self._knowledge.context, self._knowledge.events):
                for (signature, source), ends in signatures.ends_by_pattern(earlier):
                    role = signature.get("role")
                    last_good = max(last_good, ends[-1]) if role in ("working", "started") else last_good
                    counted = role in _RUN_MARKS or signature["fact"] in self._knowledge.counted_facts
                    limit = len(earlier)
                    for end in reversed(ends):
                        if taken.get(source, 0) >= (LINES_IF_COUNTED if counted else LINES_PER_PATTERN):
                            break
                        if end <= limit:
                            limit, taken[source] = line_start(data, end), taken.get(source, 0) + 1
                            starts.add(limit)
                    # The first since things last went well tells when the trouble began.
                    if role is None and (onset := next((end for end in ends if end > last_good), None)):
                        starts.add(line_start(data, onset))
            wanted.append((sorted(starts), start))
        return wanted[::-1]


def numbered_label(record: Record) -> str | None:
    """Such as `reviewing request 12`, before a colon in a line without a level. What follows may be mere input."""
    if record.line.level != "plain" or record.frames or not record.sentences:
        return None
    label, colon, _ = record.sentences[0].text.partition(": ")
    return label if colon and label.count(" ") >= 2 and label.rpartition(" ")[2].lstrip("#").isdigit() else None


def _mark_echoes(records: list[Record]) -> None:
    """Lines that share a numbered label, yet go on about different things, only repeat their input."""
    by_label: dict[str, list[Record]] = {}
    for record in records:
        if label := numbered_label(record):
            by_label.setdefault(re.sub(r"\d+", "", label), []).append(record)
    for alike in by_label.values():
        label_end = alike[0].sentences[0].text.index(": ")
        if any(hit.match.start() < label_end for hit in alike[0].hits):
            continue  # the label itself reports something
        subjects = {frozenset(hit.signature.get("cause") for hit in exact_hits(record)) for record in alike}
        if len(subjects) > 2 or (len(subjects) == 2 and len(alike) > 4):
            for record in alike:
                record.line.level, record.hits = "info", []
