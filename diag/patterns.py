"""Regular expressions from YAML: compiled on first use, and never allowed to run for long."""

from __future__ import annotations

import pickle
from collections.abc import Callable

import regex

from diag.errors import KnowledgeError

Match = regex.Match[str]
TIMEOUT_SECONDS = 0.5


class Pattern:
    __slots__ = ("_compiled", "_pickled", "flags", "place", "source")

    def __init__(self, source: str, place: str, *, ignore_case: bool = True, pickled: bytes | None = None) -> None:
        self._pickled = pickled  # loads thirty times faster than the source compiles
        self.source = source
        self.place = place
        # ASCII classes and case, as in Hyperscan, which must find every line that this confirms.
        self.flags = regex.ASCII | (regex.IGNORECASE if ignore_case else 0)
        self._compiled: regex.Pattern[str] | None = None

    @property
    def compiled(self) -> regex.Pattern[str]:
        if self._compiled is None:
            self._compiled = pickle.loads(self._pickled) if self._pickled else regex.compile(self.source, self.flags)
        return self._compiled

    def search(self, text: str, end: int | None = None) -> Match | None:
        try:
            return self.compiled.search(text, 0, end, concurrent=False, timeout=TIMEOUT_SECONDS)
        except TimeoutError:
            raise self._too_slow() from None

    def match(self, text: str) -> Match | None:
        try:
            return self.compiled.match(text, concurrent=False, timeout=TIMEOUT_SECONDS)
        except TimeoutError:
            raise self._too_slow() from None

    def sub(self, replacement: str | Callable[[Match], str], text: str) -> str:
        try:
            return self.compiled.sub(replacement, text, concurrent=False, timeout=TIMEOUT_SECONDS)
        except TimeoutError:
            raise self._too_slow() from None

    def _too_slow(self) -> SlowPattern:
        return SlowPattern([f"{self.place}: a pattern took over {TIMEOUT_SECONDS} s on one line; simplify its repeats"])


class SlowPattern(KnowledgeError):
    """A pattern hit its timeout. Readers of logs skip the line and say so."""


def captured(match: Match) -> dict[str, str]:
    return {name: text for name, text in match.groupdict().items() if text}
