"""Groups lines into records: a message with its trace and cause chain."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from diag.knowledge.model import Knowledge
from diag.logs import REMEMBERED_LINES
from diag.logs.lines import Line, LineParser

if TYPE_CHECKING:
    from diag.logs.matching import Hit

LONGEST_LINE = 64 << 10  # longer ones are read in pieces of this size
NEWLINE = ord("\n")
LOOK_BACK = 200  # lines searched for the start of a record
TOP_FRAMES = 3
LONGEST_RECORD = 2000
_CONTROLS = rb"\x1b\[[0-9;?]*[A-Za-z]"
_TRACE_SHAPES = ("source_frames", "frames", "fillers", "source", "pointers")


def clean(data: bytes) -> bytes:
    """Without colour codes, NULs and byte order marks, and with every line ending in a newline alone."""
    if b"\0" in data:
        data = data.replace(b"\0", b"")
    if b"\x1b" in data:
        data = re.sub(_CONTROLS, b"", data)
    if b"\r" in data:
        data = (re.sub(rb"\r+", b"\r", data) if b"\r\r" in data else data).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    for mark in (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"):
        data = data.removeprefix(mark)
    return data


def line_start(data: bytes, offset: int) -> int:
    """Where the line holding the byte before `offset` begins."""
    floor = max(offset - LONGEST_LINE // 2, 0)
    return data.rfind(b"\n", floor, max(offset - 1, 0)) + 1 or floor


class Sentence(NamedTuple):
    """A line of a record that may be evidence; frames and quoted source code are not."""

    text: str
    offset: int
    depth: int  # greater is nearer the root of a cause chain


class Record:
    def __init__(self, line: Line, offset: int) -> None:
        self.line = line  # the first one
        self.offset = offset
        self.end = offset
        self.lines = 0
        self.sentences: list[Sentence] = []
        self.frames: list[str] = []
        self.frame_places: list[tuple[int, bool]] = []  # each frame's depth, and whether its trace ends with the top
        self.stated_level = line.level  # signatures may change the line's
        self.hits: list[Hit] = []
        self.roles: set[str] = set()  # of its hits
        self.among_last = False  # so it is read whatever the signatures are
        self.unread = 0  # lines between the previous record and this one that nothing asked to parse
        self.number = 0  # of its first line
        self.file = 0  # index among the files of its stream
        self.position = offset  # within its stream

    def top_frames(self) -> list[str]:
        """Where the root of the cause chain was raised."""
        deepest, top_is_last = max(self.frame_places, default=(0, False))
        frames = [text for text, (depth, _) in zip(self.frames, self.frame_places, strict=True) if depth == deepest]
        return frames[::-1][:TOP_FRAMES] if top_is_last else frames[:TOP_FRAMES]

    @property
    def text(self) -> str:
        return "\n".join(sentence.text for sentence in self.sentences)


class _Grouper:
    """Takes lines in order and says where records end."""

    def __init__(self) -> None:
        self.record: Record | None = None
        self._shape = ""  # of the last line that was not blank
        self._depth = 0

    def continues(self, line: Line, shape: str) -> bool:
        record = self.record
        if record is None or record.lines >= LONGEST_RECORD or line.source != record.line.source:
            return False
        if shape in _TRACE_SHAPES and record.line.level in ("info", "debug"):
            return False  # the rest of a trace whose start is cut off
        if self._shape in ("source_frames", "source") and not line.stamped:
            return True  # the exception line that closes such a trace
        if self._shape in ("effects", "pointers") or shape in ("causes", "effects"):
            return not line.stamped or shape == "causes"
        return not line.head and shape != "text"

    def begin(self, line: Line, offset: int) -> None:
        self.record, self._shape, self._depth = Record(line, offset), "", 0

    def add(self, text: str, shape: str, offset: int) -> None:
        record = self.record
        assert record is not None
        record.lines += 1
        if shape == "blank":
            return
        if self._shape in ("source_frames", "source") and shape in ("indented", "pointers"):
            shape = "source"
        elif shape == "pointers" and self._shape in ("text", "indented") and record.sentences:
            record.sentences.pop()  # the line it points into is source code
        self._depth += (shape == "causes") - (shape == "effects")
        if shape in ("frames", "source_frames", "fillers"):
            record.frames.append(text.strip())
            record.frame_places.append(
                (self._depth if shape != "fillers" else -LONGEST_RECORD, shape == "source_frames")
            )
        elif shape not in _TRACE_SHAPES:
            record.sentences.append(Sentence(text.strip(), offset, self._depth))
        self._shape = shape


class RecordReader:
    def __init__(self, knowledge: Knowledge) -> None:
        self._lines = LineParser(knowledge)
        self._shapes = knowledge.formats["trace"]
        self.time_of = lru_cache(REMEMBERED_LINES * 8)(self._time_of)
        self.shape = lru_cache(REMEMBERED_LINES)(self._shape)

    def _shape(self, text: str) -> str:
        if not text:
            return "blank"
        if match := self._shapes.match(text):
            return str(match.lastgroup)
        return "indented" if text[0] in " \t" else "text"

    def _time_of(self, raw: bytes) -> float | None:
        return self._lines.parse(raw.decode("utf-8", "replace")).time

    def shape_of(self, raw: bytes) -> str:
        return self.shape(self._lines.parse(raw.decode("utf-8", "replace")).text.partition("\n")[0])

    def record_of(self, above: bytes, line: bytes) -> Record:
        """One line as a record. The line above it, if given, tells whether it is source code in a trace."""
        *_, record = self.read(above + line, [0, len(above)])
        record.sentences = [sentence for sentence in record.sentences if sentence.offset >= len(above)]
        return record

    def read(self, data: bytes, starts: Iterable[int]) -> Iterator[Record]:
        """The records holding the lines that begin at `starts`, which ascend, and a few neighbours."""
        grouper = _Grouper()
        ahead: dict[int, tuple[Line, str, int]] = {}
        done = 0

        def parsed(offset: int) -> tuple[Line, str, int]:
            if offset not in ahead:
                end = data.find(b"\n", offset, offset + LONGEST_LINE) + 1 or min(offset + LONGEST_LINE, len(data))
                line = self._lines.parse(data[offset:end].decode("utf-8", "replace"))
                ahead[offset] = line, self.shape(line.text.partition("\n")[0]), end
            return ahead[offset]

        for start in starts:
            if start < done:
                continue
            begin, plain_lines = start, 0
            for _ in range(LOOK_BACK):
                line, shape, _end = parsed(begin)
                plain_lines = plain_lines + 1 if shape == "text" else 0
                if begin <= done or data[begin - 1] != NEWLINE or (line.head and shape == "text") or plain_lines > 2:
                    break
                begin = max(line_start(data, begin), done)
            if begin > done and grouper.record:
                yield grouper.record
                grouper.record = None
            done = begin
            while done < len(data):
                line, shape, end = parsed(done)
                if not grouper.continues(line, shape):
                    if done > start:
                        break
                    if grouper.record:
                        yield grouper.record
                    grouper.begin(line, done)
                first, *rest = line.text.split("\n")
                grouper.add(first, shape, done)
                for text in rest:
                    inner = self._lines.unwrapped(text)
                    grouper.add(inner, self.shape(inner), done)
                assert grouper.record is not None
                grouper.record.end = done = end
            ahead = {done: ahead[done]} if done in ahead else {}
        if grouper.record:
            yield grouper.record
