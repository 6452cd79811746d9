"""What identifies a failure: its lines and top frames, less incidentals, the service, and the probes' verdicts."""

import re
from typing import NamedTuple
from zlib import crc32

from diag.cases.choosing import PLACEHOLDER, Chooser, words
from diag.engine.rules import mentions
from diag.evidence import Gathered
from diag.knowledge.model import Knowledge
from diag.logs.lines import LineParser
from diag.patterns import Match
from diag.probes.triage import exit_fields

VERSION = 1  # raise it when this module gives another fingerprint for the same stored lines
MOST_LINES = 24
LONGEST_LINE = 600
FEWEST_WORDS = 3
UNSTATED = "exit unstated"
_LAST_WORDS = 3


class Failure(NamedTuple):
    """What is stored so that a fingerprint can be computed again. Secrets are already masked."""

    service: str
    verdicts: list[str]
    lines: list[str]
    frames: list[str]


class Fingerprinter:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._parser = LineParser(knowledge)
        self._templates: dict[str, str] = {}
        kinds = ("fingerprint", "prefix", "timestamp")
        patterns = [source for kind in kinds for entry in knowledge.entries[kind] for source in entry["match"]]
        # Fingerprints that were made by another recipe are computed again before they are compared.
        self.recipe = f"{VERSION}.{crc32(repr(patterns).encode()):08x}"

    def template(self, line: str) -> str:
        text = self._parser.parse(line).text
        if text not in self._templates:
            self._templates[text] = without_incidentals(self._knowledge, text)
        return self._templates[text]

    def templates(self, lines: list[str]) -> list[str]:
        return [text for text in dict.fromkeys(map(self.template, lines)) if words(text)]

    def of(self, failure: Failure) -> tuple[str, bool]:
        """The fingerprint, and whether it is too thin to tell one failure from another."""
        lines, frames = sorted(self.templates(failure.lines)), self.templates(failure.frames)
        said = {word for line in lines for word in words(line) if not word.isupper()}
        found_by_probe = any(verdict.startswith(("db ", "broken ")) for verdict in failure.verdicts)
        thin = not (found_by_probe or len(said) >= FEWEST_WORDS or (lines and frames))
        return "\n".join([failure.service, *failure.verdicts, "", *lines, "", *frames]), thin


def without_incidentals(knowledge: Knowledge, text: str) -> str:
    masked = " ".join(knowledge.formats["fingerprint"].sub(_masked, text).split())
    return re.sub(r"#(?:[\s:./,+-]*#)+", PLACEHOLDER, masked)


def _masked(match: Match) -> str:
    keep = match.groupdict().get("keep") or ""
    return keep if len(keep) == len(match[0]) else keep + PLACEHOLDER


def failure_of(gathered: Gathered) -> Failure:
    chooser = Chooser(gathered)
    records = chooser.records()
    lines = [line for record in records for line in _ends([sentence.text for sentence in record.sentences], 6)]
    # Secrets go first: one that has lost its start is no longer recognised.
    lines = [chooser.without_context(gathered.mask(line)) for line in lines]
    frames = next((record.top_frames() for record in reversed(records) if record.frames), [])
    lines = [line[:LONGEST_LINE] for line in _ends(list(dict.fromkeys(lines)), MOST_LINES // 2)]
    frames = [gathered.mask(frame)[:LONGEST_LINE] for frame in frames]
    return Failure(gathered.service, _verdicts(gathered, "\n".join(lines)), lines, frames)


def last_words(gathered: Gathered) -> list[str]:
    """For a failure without lines of its own, what the service was doing."""
    records = [one.record for one in gathered.records if one.number >= 0 and one.record.sentences]
    return [gathered.mask.excerpt(record.sentences[0].text) for record in records[-_LAST_WORDS:]]


def _ends(items: list[str], count: int) -> list[str]:
    return items if len(items) <= 2 * count else items[:count] + items[-count:]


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
