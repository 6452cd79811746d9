"""Finds, in one pass over raw bytes, every place where some signature may match."""

from __future__ import annotations

import _thread
from collections.abc import Sequence

import hyperscan

_FLAGS = hyperscan.HS_FLAG_CASELESS


class Unsupported(ValueError):
    def __init__(self, number: int, reason: str) -> None:
        super().__init__(reason)
        self.number = number


def serialised(expressions: list[bytes]) -> bytes:
    """The database; a hit's id is the index in `expressions`."""
    if not expressions:
        return b""
    database = hyperscan.Database()
    database.compile(expressions, ids=list(range(len(expressions))), flags=_FLAGS)
    return hyperscan.dumpb(database)


def compile_patterns(sources: Sequence[str]) -> bytes:
    from diag.knowledge.loosening import loosen

    try:
        return serialised([loosen(source) for source in sources])
    except (hyperscan.error, ValueError) as error:
        if len(sources) == 1:
            empty = "matches empty buffer" in str(error)
            raise Unsupported(0, "it requires no text outside look-arounds" if empty else str(error)) from None
        for number, source in enumerate(sources):
            try:
                compile_patterns([source])
            except Unsupported as culprit:
                raise Unsupported(number, str(culprit)) from None
        raise Unsupported(len(sources) - 1, str(error)) from None


class Prefilter:
    def __init__(self, database: bytes) -> None:
        self._database = hyperscan.loadb(database, hyperscan.HS_MODE_BLOCK) if database else None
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
