"""Which lines are a failure's own. Stated level, shape and position decide, never the cause that they name."""

import re
from collections import Counter, defaultdict

from diag.evidence import Gathered
from diag.logs.records import Record
from diag.logs.runs import after_earlier_stop

PLACEHOLDER = "#"
RECENT = 30  # records at the end of a log that can be part of its failure
TERSE_LOG = 3  # records
CONTEXT_SHARE = 0.8
FEWEST_CONTEXT_VALUES = 3
# A field's value or a line's last word, with what leads up to it.
_CONTEXT = r"(\b\w+=| \w+ (?=[\w-]+\W*$))([A-Za-z][\w-]*)"


def words(text: str) -> list[str]:
    if text.isascii():
        return re.findall(r"[A-Za-z]{2,}", text)  # the pattern below takes milliseconds to compile
    # Chinese and Japanese have no spaces, so two characters count as a word.
    return re.findall(r"[\u3040-\u9fff]{2}|[^\W\d_\u3040-\u9fff]{2,}", text)


class Chooser:
    def __init__(self, gathered: Gathered) -> None:
        self._placed = [one for one in gathered.records if one.number >= 0]
        self._status = gathered.status
        self._failure_words = gathered.knowledge.formats["fingerprint words"]
        streams = {one.number: one.stream for one in self._placed}
        self._logs = [self._recent(stream.records) for stream in streams.values()]
        self._context = {lead for log in self._logs for lead in _context_of([r for r in log if not self._fails(r)])}

    def records(self) -> list[Record]:
        """From the log with the gravest failure, or the latest of equals."""
        order = {one.record: index for index, one in enumerate(self._placed)}

        def weight(chosen: list[Record]) -> tuple[bool, bool, int]:
            return any(r.frames for r in chosen), any(r.stated_level != "warning" for r in chosen), order[chosen[-1]]

        best = max(filter(None, map(self._of_log, self._logs)), key=weight, default=[])
        # A few bare lines in a file of their own are stderr, whose last word counts however it is put.
        terse = [log[-1] for log in self._logs if 0 < len(log) <= TERSE_LOG and not any(r.line.head for r in log)]
        return best + [record for record in terse if best and not self._status.alive and record not in best]

    def without_context(self, line: str) -> str:
        """Without what the logger adds to every line, such as the tenant that was being served."""

        def blank(match: re.Match[str]) -> str:
            incidental = match[1] in self._context and not self._failure_words.search(match[2])
            return match[1] + PLACEHOLDER if incidental else match[0]

        return re.sub(_CONTEXT, blank, line) if self._context else line

    def _recent(self, records: list[Record]) -> list[Record]:
        recent = [record for record in records[-RECENT:] if record.among_last]
        return after_earlier_stop(recent, self._status, self._fails)

    def _fails(self, record: Record) -> bool:
        level = record.stated_level
        if level in ("error", "fatal") or (record.frames and level not in ("info", "debug")):
            return True
        return level in ("plain", "warning") and any(self._failure_words.search(s.text) for s in record.sentences[:3])

    def _of_log(self, records: list[Record]) -> list[Record]:
        failing = {record for record in records if self._fails(record)}
        if records and records[0].line.head and not records[-1].line.head:
            failing.add(records[-1])  # last words that went past the logger
        warnings = {record for record in failing if record.stated_level == "warning"}
        handled = warnings if warnings != failing else set()
        failing -= handled
        if self._status.alive:
            return _since_onset([record for record in records if record not in handled], failing)
        # Work repeats itself, while start-up and shutdown say each thing once. So work is where a failure's lines end.
        openings = {record: _opening(record) for record in records if record not in failing | handled}
        seen = Counter(openings.values())
        chosen: list[Record] = []
        work = gap = 0
        for record in reversed(records):
            if record in failing:
                chosen.append(record)
                gap = 0
            elif record not in handled:
                work, gap = work + (seen[openings[record]] > 1), gap + 1
                # Bare lines above a trace may be the rest of its message.
                traced = record.line.head and any(other.frames for other in chosen)
                if (chosen and (seen[openings[record]] > 1 or gap > 3 or traced)) or (not chosen and work > 2):
                    break
        return (_retried(records[: records.index(chosen[-1])], handled) if chosen else []) + chosen[::-1]


def _since_onset(records: list[Record], failing: set[Record]) -> list[Record]:
    """A running service's errors repeat in no fixed order. All count, from where the commonest kind set in."""
    kinds = {index: _opening(record) for index, record in enumerate(records) if record in failing}
    counts = Counter(kinds.values())
    onset = max(kinds, key=lambda index: counts[kinds[index]], default=0)
    while onset - 1 in kinds:
        onset -= 1
    return [records[index] for index in kinds if index >= onset]


def _retried(records: list[Record], handled: set[Record]) -> list[Record]:
    """The warning that was repeated right before giving up, which is often the only line that says why."""
    last = records[-2:]
    return last[1:] if len(last) == 2 and handled.issuperset(last) and _opening(last[0]) == _opening(last[1]) else []


def _context_of(routine: list[Record]) -> list[str]:
    """What leads up to a value that nearly every routine line has, whatever it is about, and that keeps changing."""
    values = defaultdict(list)
    for record in routine:
        for lead, value in dict(re.findall(_CONTEXT, record.text[:1000])).items():
            values[lead].append((value, _opening(record)))
    return [
        lead
        for lead, found in values.items()
        if len(found) >= CONTEXT_SHARE * len(routine)
        and all(len(set(column)) >= FEWEST_CONTEXT_VALUES for column in zip(*found, strict=True))
    ]


def _opening(record: Record) -> tuple[str, ...]:
    """The first words of a message, which tell its kind."""
    text = record.line.text if record.sentences else ""
    return tuple(words(re.sub(r"\S*[\d=]\S*", "", text[:120]))[:4])
