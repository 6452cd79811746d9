"""Tells apart the services and hosts that write to one log, without parsing each line."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from diag.archive.kinds import Kind
from diag.archive.windows import Window
from diag.knowledge.model import Entry
from diag.logs.lines import LineParser
from diag.logs.records import LONGEST_LINE, LOOK_BACK, line_start

SAMPLE_LINES = 12
OF_AN_ENDLESS_LINE = 1000  # bytes
_SHAPE = bytes.maketrans(
    bytes(range(48, 58)) + bytes(range(65, 91)) + bytes(range(97, 123)), b"0" * 10 + b"A" * 26 + b"a" * 26
)
_NAME_BYTES = frozenset(b"_-.@/" + bytes([*range(48, 58), *range(65, 91), *range(97, 123)]))


class Stretch(NamedTuple):
    """Whole lines that follow each other in the log."""

    offset: int
    text: bytes
    number: int = 0  # of the first, once it has been counted

    def between(self, begin: int, end: int) -> "Stretch":
        if begin <= self.offset <= end - len(self.text):
            return self
        skipped = max(begin - self.offset, 0)
        number = self.number and self.number + self.text.count(b"\n", 0, skipped)
        return Stretch(self.offset + skipped, self.text[skipped : max(end - self.offset, 0)], number)


def joined(stretches: list[Stretch]) -> bytes:
    return b"".join([stretch.text for stretch in stretches])


def count_lines(stretches: list[Stretch]) -> int:
    return sum(stretch.text.count(b"\n") for stretch in stretches)


class Voice(NamedTuple):
    host: str
    service: str
    needles: tuple[bytes, ...]  # each of its lines holds them all; with none, every line is its own

    def owns(self, line: bytes) -> bool:
        for needle in self.needles:
            after = line.find(needle) + len(needle)
            if after < len(needle) or (after < len(line) and line[after] in _NAME_BYTES):
                return False
        return True

    def owns_all(self, lines: bytes) -> bool:
        """The usual case, and quick to see: each line has each needle, followed by the same mark."""
        for needle in self.needles:
            start = lines.find(needle)
            marked = lines[start : start + len(needle) + 1]
            if start < 0 or marked[-1] in _NAME_BYTES or lines.count(marked) != lines.count(b"\n"):
                return False
        return True


EVERYONE = Voice("", "", ())


def opens_alike(line: bytes, other: bytes) -> bool:
    """A logger's lines all begin the same way, and the lines of a trace below them do not."""
    return line[:3].translate(_SHAPE) == other[:3].translate(_SHAPE)


class Voices:
    """Of one log. Its first lines show which fields name the writer."""

    def __init__(self, opening: bytes, parser: LineParser, settings: Entry) -> None:
        self._parser = parser
        records = [line for line in opening.split(b"\n", SAMPLE_LINES)[:-1] if re.match(rb'\{ ?"|[\w.@-]+=', line)]
        self._fields = [_field(settings[role], records) for role in ("host_keys", "service_keys")]
        self._structured = any(self._fields)
        self._shared = self._structured
        self._last = EVERYONE

    def of(self, data: bytes, begin: int, line: bytes, kind: Kind) -> Voice:
        if not (self._shared or kind.wrapped):
            return EVERYONE
        voice = self._named_in(line)
        # A trace that went past the logger is the writer's whose line is above it.
        for _ in range(0 if kind.stamped else LOOK_BACK):
            if voice or begin == 0:
                break
            begin, end = line_start(data, begin), begin
            voice = self._named_in(data[begin:end])
        self._shared = self._shared or voice is not None
        return voice or EVERYONE

    def _named_in(self, raw: bytes) -> Voice | None:
        if self._last.needles and self._last.owns(raw[:2000] if self._structured else raw[:120]):
            return self._last
        found = [field and field.search(raw) for field in self._fields]
        if any(found):
            host, service = (match[1].decode(errors="replace") if match else "" for match in found)
            needles = tuple(match[0][1:] for match in reversed(found) if match)
        else:
            host, service = self._parser.writer_of(raw[:300].decode(errors="replace"))
            if not service:
                return None
            together = f"{host} {service}".encode()
            needles = (together,) if host and together in raw else tuple(n.encode() for n in (service, host) if n)
        self._last = Voice(host, service, needles)
        return self._last

    def called(self, name: str, reporter: Voice) -> Voice:
        """The service that another writer's line is about."""
        old, new = reporter.service.encode(), name.encode()
        needles = (needle.removesuffix(old) + new if needle.endswith(old) else needle for needle in reporter.needles)
        return Voice(reporter.host, name, tuple(needles))

    def last_lines(self, voice: Voice, window: Window, begin: int, end: int, most: int) -> list[Stretch]:
        """A voice's last lines between two offsets."""
        data, base = window.data, window.base
        floor, end = max(begin - base, 0), end - base
        start = end
        for _ in range(most):
            if start <= floor:
                break
            start = data.rfind(b"\n", floor, start - 1) + 1 or floor
        start = max(start, end - LONGEST_LINE * 2)
        if end - start > LONGEST_LINE and data.find(b"\n", start, end - 1) < 0:
            start = end - OF_AN_ENDLESS_LINE
        text = data[start:end]
        if voice.owns_all(text):
            return [Stretch(base + start, text)] if text else []
        return list(islice(self._backwards(voice, window, floor, end), most))[::-1]

    def _backwards(self, voice: Voice, window: Window, floor: int, end: int) -> Iterator[Stretch]:
        data, limit = window.data, end
        while (found := window.find_last(voice.needles[0], floor, end)) >= 0:
            begin = data.rfind(b"\n", floor, found) + 1 or floor
            line_end = data.find(b"\n", found, limit) + 1 or limit
            line, end = (
                data[begin : line_end if line_end - begin <= LONGEST_LINE else begin + OF_AN_ENDLESS_LINE],
                begin,
            )
            if voice.owns(line) and (begin == found or data[found - 1] not in _NAME_BYTES):
                yield Stretch(window.base + begin, line + data[line_end : self._trace_end(data, line, line_end, limit)])
                limit = begin

    def _trace_end(self, data: bytes, own: bytes, start: int, limit: int) -> int:
        for _ in range(LOOK_BACK):
            line = data[start : data.find(b"\n", start, limit) + 1 or limit]
            if not line or opens_alike(own, line) or self._named_in(line):
                break
            start += len(line)
        return start

    def lines_between(self, voice: Voice, window: Window, begin: int, end: int, most: int) -> int:
        if voice.needles:
            return count_lines(self.last_lines(voice, window, begin, end, most))
        if begin < window.base or end - begin > most * 2048:
            return most
        return window.data.count(b"\n", begin - window.base, end - window.base)


def _field(keys: list[str], records: list[bytes]) -> re.Pattern[bytes] | None:
    """Finds the first of these keys that nearly all the records have, and its value."""
    for key in keys if records else ():
        if sum(key.encode() in record for record in records) > 0.8 * len(records):
            pattern = re.compile(rb'[ {,"]' + re.escape(key.encode()) + rb'"?[:=] ?"?([\w.@/-]+)')
            if sum(pattern.search(record) is not None for record in records) > 0.8 * len(records):
                return pattern
    return None
