"""Confirms signatures in a record, leaving out quoted text and known noise."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from diag.knowledge.model import Entry, Knowledge, SignatureSet
from diag.logs import LEVELS, REMEMBERED_LINES
from diag.logs.records import Record, Sentence
from diag.patterns import Match, Pattern, SlowPattern, captured


class Hit(NamedTuple):
    signature: Entry
    sentence: Sentence
    match: Match


class Matcher:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._quotes = {level: knowledge.formats[f"quote {level}"] for level in LEVELS}
        self._matches = lru_cache(REMEMBERED_LINES)(self._find)  # logs repeat themselves
        self.too_slow: dict[str, str] = {}  # signatures given up on, with the reason

    def annotate(self, record: Record, *, in_full: bool = True) -> None:
        """Sets `record.hits`, one for each signature, and the level that they or a trace imply.

        Unless `in_full`, only events are kept.
        """
        events = self._hits(record, self._knowledge.events)
        context = self._hits(record, self._knowledge.context, None if in_full else "noise") if in_full or events else []
        noise = [hit for hit in context if hit.signature.get("role") == "noise"]
        record.hits = (noise if in_full else []) if noise else context + events
        record.roles = {hit.signature["role"] for hit in record.hits if "role" in hit.signature}
        line = record.line
        if noise:
            line.level = "info"
        elif any(hit.signature.get("fatal") for hit in record.hits):
            line.level = "fatal"
        elif record.frames and line.level == "plain":
            line.level = "error"

    def _hits(self, record: Record, signatures: SignatureSet, role: str | None = None) -> list[Hit]:
        found: dict[str, Hit] = {}
        for number, sentence in enumerate(record.sentences):
            # A trace below an ordinary message is not part of what that message quotes.
            level = "error" if number and record.frames else record.line.level
            for signature, match in self._matches(sentence.text, level, signatures, role):
                earlier = found.get(signature["id"])
                if earlier is None or sentence.depth > earlier.sentence.depth:
                    found[signature["id"]] = Hit(signature, sentence, match)
        return list(found.values())

    def _find(self, text: str, level: str, signatures: SignatureSet, role: str | None) -> list[tuple[Entry, Match]]:
        found: dict[str, tuple[Entry, Match]] = {}
        unquoted = None
        for index in sorted({index for index, _ in signatures.prefilter.scan(text.encode("utf-8", "replace"))}):
            signature, source = signatures.patterns[index]
            if signature["id"] not in found and (role is None or signature.get("role") == role):
                unquoted = self.unquoted(text, level) if unquoted is None else unquoted
                if match := self._confirm(signature, source, text if signature.get("reads_quotes") else unquoted):
                    found[signature["id"]] = signature, match
        return list(found.values())

    def unquoted(self, text: str, level: str) -> str:
        try:
            return self._quotes[level].sub(_without_quote, text)
        except SlowPattern:
            return text

    def _confirm(self, signature: Entry, source: str, text: str) -> Match | None:
        if signature["id"] in self.too_slow:
            return None
        pattern = self._knowledge.pattern
        try:
            match = pattern(source, signature["place"]).search(text)
            if match and any(pattern(other, signature["place"]).search(text) for other in signature.get("exclude", ())):
                return None
        except SlowPattern as slow:
            self.too_slow[signature["id"]] = str(slow)
            return None
        return match

    def fields(self, hit: Hit, record: Record, mask: Callable[[str], str]) -> dict[str, str]:
        """What the signature sets, captures and extracts. A field never holds part of a secret."""
        fields = {name: text for name, text in captured(hit.match).items() if text in mask(hit.sentence.text)}
        texts = dict.fromkeys(sentence.text for sentence in (hit.sentence, *record.sentences[:20]))
        for name in hit.signature.get("extract", ()):
            if pattern := self._knowledge.formats.get(f"field {name}"):
                nearest = (_nearest(pattern, mask(text), hit.match[0]) for text in texts)
                fields = next(filter(None, nearest), {}) | fields
        return dict(hit.signature.get("set", {})) | fields


def exact_hits(record: Record) -> list[Hit]:
    """The hits that name a cause in so many words."""
    return [hit for hit in record.hits if "cause" in hit.signature and not hit.signature.get("vague")]


def _without_quote(match: Match) -> str:
    if match.groupdict().get("quote") is None:
        return " "
    start, end = match.span("quote")
    return match.string[match.start() : start] + " " + match.string[end : match.end()]


def _nearest(pattern: Pattern, text: str, words: str) -> dict[str, str]:
    """A line may name several addresses or paths; the one beside the error's own words is the one meant."""
    start = max(text.find(words), 0)
    end = start + len(words)
    match = min(pattern.find_all(text), key=lambda m: max(start - m.end(), m.start() - end), default=None)
    return captured(match) if match else {}
