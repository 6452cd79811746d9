"""Cuts any amount of log into pieces of work, and each piece into blocks of whole lines."""

from collections.abc import Iterator
from typing import NamedTuple

from diag.errors import describe
from diag.logs.records import clean, line_start
from diag.logs.sources import LogFile, members
from diag.logs.unpacking import BLOCK, Member, Skip, is_packed

PIECE = 16 << 20
OVERLAP = 8 << 10


class Piece(NamedTuple):
    """The lines of a file that begin within a range. A compressed file cannot be entered midway, so it is one piece."""

    file: LogFile
    start: int = 0
    end: int | None = None


class Block(NamedTuple):
    name: str
    data: bytes
    start: int  # what comes before this offset repeats the end of the previous block
    size: int  # as read
    first: bool  # of its log


def pieces(files: list[LogFile]) -> list[Piece]:
    found = []
    for file in files:
        starts = [0] if is_packed(file.path) else list(range(0, file.size or 1, PIECE))
        found += [Piece(file, start, end) for start, end in zip(starts, [*starts[1:], None], strict=True)]
    return found


def blocks(piece: Piece, skip: Skip) -> Iterator[Block]:
    for member in members(piece.file, skip if piece.start == 0 else lambda _: None):
        if piece.start and not member.seekable:
            return  # compressed after all, and read whole as the first piece
        try:
            yield from member_blocks(member, piece.start, piece.end if member.seekable else None)
        except OSError as error:
            skip(f"{member.name}: {describe(error)}")


def member_blocks(member: Member, start: int = 0, end: int | None = None, overlap: int = OVERLAP) -> Iterator[Block]:
    stream, before, first = member.stream, b"", start == 0
    if start:
        stream.seek(start - overlap)
        before = clean(b"".join(_whole_lines(member, overlap)))
    while True:
        size = BLOCK if end is None else min(BLOCK, end - stream.tell())
        raw, rest = _whole_lines(member, size) if size > 0 else (b"", b"")
        if raw or first:
            # A block is seldom unclean, and is then copied only once.
            untouched = clean(raw) is raw and clean(rest) is rest
            data = b"".join((before, raw, rest) if untouched else (before, clean(raw + rest)))
            yield Block(member.name, data, len(before), len(raw) + len(rest), first)
            before, first = data[line_start(data, len(data) - overlap) :] if len(data) > overlap else data, False
        if not raw:
            return


def _whole_lines(member: Member, size: int) -> tuple[bytes, bytes]:
    raw = member.stream.read(size)
    return raw, b"" if raw.endswith(b"\n") else member.stream.readline(BLOCK)
