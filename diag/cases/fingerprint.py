"""What identifies a failure: its lines and top frames with incidentals masked, the service, and the probes' verdicts.

Lines are chosen by their stated level, their shape and their position. No cause that a signature or rule names is used.
"""

import re
from collections import Counter
from typing import NamedTuple, TypeVar
from zlib import crc32

from diag.engine.rules import mentions
from diag.evidence import Gathered
from diag.knowledge.model import Knowledge
from diag.logs.lines import LineParser
from diag.logs.records import Record
from diag.logs.runs import after_earlier_stop
from diag.patterns import Match
from diag.probes.triage import exit_fields

VERSION = 1  # raise it when this module would give another fingerprint for the same stored lines
PLACEHOLDER = "#"
RECENT = 30  # records at the end of a log that can be part of its failure
MOST_LINES = 24
LONGEST_LINE = 600
FEWEST_WORDS = 3
_LAST_WORDS = 3
_Item = TypeVar("_Item")


class Failure(NamedTuple):
    """What is stored so that a fingerprint can be computed again. Secrets are already masked."""

    service: str
    verdicts: list[str]
    lines: list[str]
    frames: list[str]


class Fingerprinter:
    def __init__(self, knowledge: Knowledge) -> None:
        self._masks = knowledge.formats["fingerprint"]
        self._parser = LineParser(knowledge)
        self._templates: dict[str, str] = {}
        kinds = ("fingerprint", "prefix", "timestamp")
        patterns = [source for kind in kinds for entry in knowledge.entries[kind] for source in entry["match"]]
        # Fingerprints that were made by another recipe are computed again before they are compared.
        self.recipe = f"{VERSION}.{crc32(repr(patterns).encode()):08x}"

    def template(self, line: str) -> str:
        text = self._parser.parse(line).text
        if text not in self._templates:
            masked = " ".join(self._masks.sub(_masked, text).split())
            self._templates[text] = re.sub(r"#(?:[\s:./,+-]*#)+", PLACEHOLDER, masked)
        return self._templates[text]

    def templates(self, lines: list[str]) -> list[str]:
        return [text for text in dict.fromkeys(map(self.template, lines)) if _words(text)]

    def of(self, failure: Failure) -> tuple[str, bool]:
        """The fingerprint, and whether it is too thin to tell one failure from another."""
        lines, frames = sorted(self.templates(failure.lines)), self.templates(failure.frames)
        words = {word for line in lines for word in _words(line) if not word.isupper()}
        found_by_probe = any(verdict.startswith(("db ", "broken ")) for verdict in failure.verdicts)
        thin = not (found_by_probe or len(words) >= FEWEST_WORDS or (lines and frames))
        return "\n".join([failure.service, *failure.verdicts, "", *lines, "", *frames]), thin


def _masked(match: Match) -> str:
    keep = match.groupdict().get("keep") or ""
    return keep if len(keep) == len(match[0]) else keep + PLACEHOLDER


def _words(text: str) -> list[str]:
    if text.isascii():
        return re.findall(r"[A-Za-z]{2,}", text)  # the pattern below takes milliseconds to compile
    # Chinese and Japanese have no spaces, so two characters count as a word.
    return re.findall(r"[\u3040-\u9fff]{2}|[^\W\d_\u3040-\u9fff]{2,}", text)


def failure_of(gathered: Gathered) -> Failure:
    records = _Chooser(gathered).records()
    lines = [sentence.text for record in records for sentence in _ends(record.sentences, 6)]
    frames = next((record.top_frames() for record in reversed(records) if record.frames), [])
    lines = _ends(list(dict.fromkeys(lines)), MOST_LINES // 2)
    lines, frames = ([gathered.mask(text)[:LONGEST_LINE] for text in texts] for texts in (lines, frames))
    return Failure(gathered.service, _verdicts(gathered, "\n".join(lines)), lines, frames)


def last_words(gathered: Gathered) -> list[str]:
    """For a failure without lines of its own, what the service was doing."""
    records = [one.record for one in gathered.records if one.number >= 0 and one.record.sentences]
    return [gathered.mask.excerpt(record.sentences[0].text) for record in records[-_LAST_WORDS:]]


def _ends(items: list[_Item], count: int) -> list[_Item]:
    return items if len(items) <= 2 * count else items[:count] + items[-count:]


class _Chooser:
    def __init__(self, gathered: Gathered) -> None:
        self._placed = [one for one in gathered.records if one.number >= 0]
        self._status = gathered.status
        self._words = gathered.knowledge.formats["fingerprint words"]

    def records(self) -> list[Record]:
        """From the log with the gravest failure, or the latest of equals."""
        logs = [self._recent(stream.records) for stream in {one.number: one.stream for one in self._placed}.values()]
        order = {one.record: index for index, one in enumerate(self._placed)}

        def weight(chosen: list[Record]) -> tuple[bool, bool, int]:
            return any(r.frames for r in chosen), any(r.stated_level != "warning" for r in chosen), order[chosen[-1]]

        best = max(filter(None, map(self._of_stream, logs)), key=weight, default=[])
        # A few bare lines in a file of their own are stderr, whose last word counts however it is put.
        terse = [log[-1] for log in logs if 0 < len(log) <= _LAST_WORDS and not any(r.line.head for r in log)]
        return best + [record for record in terse if best and not self._status.alive and record not in best]

    def _recent(self, records: list[Record]) -> list[Record]:
        recent = [record for record in records[-RECENT:] if record.among_last]
        return after_earlier_stop(recent, self._status, self._fails)

    def _fails(self, record: Record) -> bool:
        level = record.stated_level
        if level in ("error", "fatal") or (record.frames and level not in ("info", "debug")):
            return True
        return level in ("plain", "warning") and any(self._words.search(s.text) for s in record.sentences[:3])

    def _of_stream(self, records: list[Record]) -> list[Record]:
        failing = {record for record in records if self._fails(record)}
        if records and records[0].line.head and not records[-1].line.head:
            failing.add(records[-1])  # last words that went past the logger
        if any(record.stated_level != "warning" for record in failing):
            handled = {record for record in failing if record.stated_level == "warning"}
        else:
            handled = set()
        if self._status.alive:
            # Its errors repeat in no fixed order, so all the recent kinds count.
            return [record for record in records if record in failing - handled]
        # Work repeats itself, while start-up and shutdown say each thing once. So work is where a failure's lines end.
        openings = {record: _opening(record) for record in records if record not in failing}
        seen = Counter(openings.values())
        chosen: list[Record] = []
        work = gap = 0
        for record in reversed(records):
            if record in failing - handled:
                chosen.append(record)
                gap = 0
            elif record not in handled:
                work, gap = work + (seen[openings[record]] > 1), gap + 1
                traced = any(other.frames for other in chosen)
                if (chosen and (seen[openings[record]] > 1 or gap > 3 or traced)) or (not chosen and work > 2):
                    break
        return (_retried(records[: records.index(chosen[-1])], handled) if chosen else []) + chosen[::-1]


def _retried(records: list[Record], handled: set[Record]) -> list[Record]:
    """The warning that was repeated right before giving up, which is often the only line that says why."""
    last = records[-2:]
    return last[1:] if len(last) == 2 and handled.issuperset(last) and _opening(last[0]) == _opening(last[1]) else []


def _opening(record: Record) -> tuple[str, ...]:
    return tuple(_words(record.sentences[0].text[:120])[:4]) if record.sentences else ()


def _verdicts(gathered: Gathered, lines: str) -> list[str]:
    status, entries = gathered.status, gathered.knowledge.entries["fingerprint"]
    ending = exit_fields(status.exit_code, status.signal)
    verdicts = {"alive" if status.alive else f"exit {ending.get('signal', ending.get('code', 'unstated'))}"}
    formats, settings = ({name for entry in entries for name in entry.get(key, ())} for key in ("formats", "settings"))
    for fact in gathered.findings.facts:
        fields = fact.fields
        if fact.kind in ("db_missing", "db_corrupt"):
            verdicts.add(fact.kind.replace("_", " "))
        elif fact.kind == "source_invalid":
            verdicts.add(f"db {fields['field']} {fields['problem']}")
        elif fact.kind == "parse_broken":
            verdicts.add(f"broken {fields['name']}")
        elif fact.kind in settings or (
            fact.kind == "file_changed" and (fields.get("format") in formats or mentions(lines, fields["name"]))
        ):
            verdicts.add(f"changed {fields['name']}")
    return sorted(verdicts)
