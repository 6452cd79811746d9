"""Finds, in one pass over raw bytes, every place where some signature may match."""

from __future__ import annotations

import _thread
import re
from collections.abc import Sequence

import hyperscan

_TOKEN = r"""\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|\(\?P?<\w+>|\{\d*,\d*\}|[\^$"]"""
_FLAGS = hyperscan.HS_FLAG_CASELESS | hyperscan.HS_FLAG_PREFILTER


def loosen(source: str) -> bytes:
    """A pattern that matches wherever `source` would, also while the line still has its prefixes and JSON escapes."""
    return re.sub(_TOKEN + r"|[^\x00-\x7f](?=[?*+{])", _loosen_token, source).encode()


def _loosen_token(token: re.Match[str]) -> str:
    text = token[0]
    if text in ("^", "$", r"\b", r"\B", r"\A", r"\Z", r"\m", r"\M", r"\K"):
        return ""
    if text[0] == "(":
        return "(?:"
    if text[0] == "{":  # counted repeats are what makes Hyperscan slow to compile
        return "*" if text[1] in "0," else "+"
    if not text.isascii():  # Hyperscan sees bytes, and such a character is several
        return f"(?:{text})" if len(text) == 1 else "(?:.+)"
    if '"' in text and not text.startswith("[^"):
        return rf"(?:\\*{text})"
    return text


class Unsupported(ValueError):
    def __init__(self, number: int, reason: str) -> None:
        super().__init__(reason)
        self.number = number


def compile_patterns(sources: Sequence[str]) -> bytes:
    """The serialised database; a hit's id is the index in `sources`."""
    if not sources:
        return b""
    database = hyperscan.Database()
    try:
        database.compile([loosen(source) for source in sources], ids=list(range(len(sources))), flags=_FLAGS)
    except hyperscan.error as error:
        if len(sources) == 1:
            raise Unsupported(0, str(error)) from None
        for number, source in enumerate(sources):
            try:
                compile_patterns([source])
            except Unsupported as culprit:
                raise Unsupported(number, str(culprit)) from None
        raise Unsupported(len(sources) - 1, str(error)) from None
    return hyperscan.dumpb(database)


class Prefilter:
    def __init__(self, serialised: bytes) -> None:
        self._database = hyperscan.loadb(serialised, hyperscan.HS_MODE_BLOCK) if serialised else None
        self._thread = _thread._local()

    def scan(self, data: bytes) -> list[tuple[int, int]]:
        """(pattern, end offset) of each hit. Threads may share a prefilter; the GIL is free while it scans."""
        hits: list[tuple[int, int]] = []
        if self._database is not None:
            if not hasattr(self._thread, "scratch"):
                self._thread.scratch = hyperscan.Scratch(self._database)
            self._database.scan(
                data,
                lambda pattern, _start, end, _flags, _context: hits.append((pattern, end)),
                scratch=self._thread.scratch,
            )
        return hits
