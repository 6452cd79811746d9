"""Remembers what was made of a line, for the lines like it. Judging one takes twenty times as long as finding it."""

import re
import string
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Generic, TypeVar

from diag.knowledge.model import Knowledge
from diag.logs.records import line_start

MOST_REMEMBERED = 20_000
AGREEING = 12  # so many different lines must get one verdict before names stop counting in lines of their form
# Numbers that matter are told apart by the prefilter.
IDS = b"0123456789abcdef"
_IN_WORDS = (string.ascii_letters + string.digits).encode()
_ONLY_WORDS = bytes(byte if byte in _IN_WORDS else 32 for byte in range(256))
_READ_LINES = ("fact", "quote", "levels", "prefix", "timestamp", "structure", "trace", "field", "archive")
_PROSE = ("says", "advice", "place", "id")

Verdict = TypeVar("Verdict")
Candidate = tuple[int, bytes, list[int]]  # a line's offset, the line, and the patterns that may match it


class Memory(Generic[Verdict]):
    """Lines are alike if they differ only in numbers and ids, or in a storm also in words that no pattern has."""

    def __init__(self, knowledge: Knowledge, judge: Callable[[bytes, bytes, list[int]], Verdict | None]) -> None:
        self._knowledge, self._judge = knowledge, judge
        self._lines: dict[tuple[object, ...], Verdict | None] = {}
        self._forms: dict[tuple[object, ...], tuple[Verdict | None, int]] = {}  # and how many agreed, or -1

    def judged(self, data: bytes, candidates: Iterable[Candidate]) -> list[tuple[int, bytes, Verdict]]:
        """Those with a true verdict."""
        known, found = self._lines, []
        for remembered in (known, self._forms):
            if len(remembered) > MOST_REMEMBERED:
                remembered.clear()
        for begin, line, patterns in candidates:
            above = line_above(data, begin) if b"    " in line else b""
            key = ((above + line).translate(None, IDS), *patterns)
            verdict = known[key] if key in known else self._new(key, above, line, patterns)
            if verdict:
                found.append((begin, line, verdict))
        return found

    def _new(self, key: tuple[object, ...], above: bytes, line: bytes, patterns: list[int]) -> Verdict | None:
        if len(self._lines) < 10 * AGREEING and not self._forms:
            verdict = self._lines[key] = self._judge(above, line, patterns)
            return verdict
        text = above + line
        form = (text.translate(None, _IN_WORDS), *map(self._vocabulary, text.translate(_ONLY_WORDS).split()), *patterns)
        earlier = self._forms.get(form)
        if earlier and earlier[1] >= AGREEING:
            return earlier[0]
        verdict = self._lines[key] = self._judge(above, line, patterns)
        agreeing = 1 if earlier is None else earlier[1] + 1 if earlier[0] == verdict and earlier[1] > 0 else -1
        self._forms[form] = verdict, agreeing
        return verdict

    @cached_property
    def _vocabulary(self) -> Callable[[bytes], int | None]:
        entries = (entry for kind in _READ_LINES for entry in self._knowledge.entries[kind])
        written = repr([value for entry in entries for key, value in entry.items() if key not in _PROSE])
        words = set(re.findall(r"[A-Za-z]+", re.sub(r"\\+[bdswBDSW]", " ", written)))
        spellings = {spelt for word in words for spelt in (word, word.lower(), word.upper(), word.title())}
        return {word.encode(): -number for number, word in enumerate(spellings, 1)}.get


def line_above(data: bytes, begin: int) -> bytes:
    """It tells whether an indented line is source code under a stack frame."""
    return data[line_start(data, begin) : begin]
