"""Opens compressed files and nested archives as streams, without unpacking to disk. Damage ends only its own part."""

import io
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from diag.errors import describe

BLOCK = 1 << 20
DEEPEST_NESTING = 12
FREE_EXPANSION = 256 << 20  # bytes that any file may unpack to
WIDEST_EXPANSION = 20_000  # and so many more for each of its own
LARGEST_INNER_ZIP = 128 << 20  # a zip's index is at its end, so one that arrives as a stream is held in memory
_HEADER = 512
_TAR_MAGIC, _TAR_MAGIC_AT = b"ustar", 257
_TEXT_BYTES = bytes([0, 7, 8, 9, 10, 12, 13, 27, *range(32, 256)])
Skip = Callable[[str], None]
Wanted = Callable[[str, int], bool]  # by an archive entry's name and size


class Member(NamedTuple):
    """A plain log, wherever it was. `stream` is valid until the next member is taken."""

    name: str  # `outer.tar.gz!inner.log` inside archives
    stream: IO[bytes]
    modified: float
    seekable: bool


def is_packed(path: str) -> bool:
    return path.lower().endswith((".gz", ".tgz", ".zst", ".xz", ".txz", ".bz2", ".tar", ".zip"))


class Unpacker:
    """Of one file. Once that has expanded past the limit it is `refused`, and every stream in it ends."""

    def __init__(self, skip: Skip, wanted: Wanted = lambda name, size: True) -> None:
        self._skip, self._wanted = skip, wanted
        self._produced: Counter[int] = Counter()  # at each depth
        self._name, self._size = "", 0
        self.refused = False

    def members(self, file: Member, size: int) -> Iterator[Member]:
        """A pipe's `size` is 0; what has been read of it counts instead."""
        self._name, self._size = file.name, size
        return self._unwrap(file, 0)

    def report(self, text: str) -> None:
        if not self.refused:
            self._skip(text)

    def count(self, size: int, depth: int) -> None:
        self._produced[depth] += size
        if self._produced[depth] > FREE_EXPANSION + WIDEST_EXPANSION * (self._size or self._produced[0]):
            self.report(f"{self._name}: refused, as it expands more than {WIDEST_EXPANSION:,} times; unpack it by hand")
            self.refused = True

    def _unwrap(self, member: Member, depth: int, size: int | None = None) -> Iterator[Member]:
        if depth > DEEPEST_NESTING:
            self.report(f"{member.name}: nested more than {DEEPEST_NESTING} deep")
            return
        if member.seekable:
            header = member.stream.read(_HEADER)
            member.stream.seek(-len(header), os.SEEK_CUR)
        else:
            guarded = _Guarded(member, self, depth, size)
            header, member = guarded.header, member._replace(stream=io.BufferedReader(guarded, _HEADER))
        if decompress := _decompressor(header):
            with decompress(member.stream) as stream:
                yield from self._unwrap(member._replace(stream=stream, seekable=False), depth + 1)
        elif header.startswith(_TAR_MAGIC, _TAR_MAGIC_AT):
            yield from self._tar_members(member, depth)
        elif header.startswith((b"PK\3\4", b"PK\5\6")):
            yield from self._zip_members(member, depth)
        elif len(header.translate(None, _TEXT_BYTES)) > len(header) // 20 + 2 or header.startswith(b"SQLite format"):
            self.report(f"{member.name}: binary, not a log")
        else:
            yield member

    def _tar_members(self, outer: Member, depth: int) -> Iterator[Member]:
        import tarfile

        tape = _Tape(outer.stream)
        while True:
            try:
                with tarfile.TarFile(fileobj=tape) as archive:  # type: ignore[arg-type]
                    while not self.refused and (entry := archive.next()):
                        archive.members.clear()  # type: ignore[attr-defined]  # it would keep every header
                        name = f"{outer.name}!{entry.name.removeprefix('./')}"
                        if entry.isfile() and self._wanted(name, entry.size):
                            stream: Any = archive.extractfile(entry) if entry.issparse() else tape
                            yield from self._unwrap(Member(name, stream, entry.mtime, False), depth + 1, entry.size)
                # tarfile takes a bad or missing header for the end.
                problem = None if tape.last == bytes(_HEADER) else "a header is bad" if tape.last else "cut short"
            except (tarfile.TarError, ValueError, OverflowError, MemoryError) as error:
                problem = describe(error)
            if problem:
                self.report(f"{outer.name}: damaged archive ({problem}); read around the damage")
            # This also reaches a compressed stream's checksum, which comes after the last member.
            if self.refused or not tape.wind_to_header():
                return

    def _zip_members(self, outer: Member, depth: int) -> Iterator[Member]:
        import zipfile

        source = outer.stream
        if not outer.seekable:
            source = io.BytesIO(content := source.read(LARGEST_INNER_ZIP + 1))
            if len(content) > LARGEST_INNER_ZIP:
                limit = LARGEST_INNER_ZIP >> 20
                self.report(f"{outer.name}: a zip of over {limit} MB inside another file; take it out and name it")
                return
        try:
            archive = zipfile.ZipFile(source)
        except Exception as error:
            self.report(f"{outer.name}: damaged archive ({describe(error)}); repair it with zip -FF")
            return
        for entry in archive.infolist():
            name = f"{outer.name}!{entry.filename}"
            if self.refused or entry.is_dir() or not self._wanted(name, entry.compress_size):
                continue
            try:
                stream = archive.open(entry)
            except Exception as error:  # encrypted, an unknown method or a bad header
                self.report(f"{name}: {'encrypted' if entry.flag_bits & 1 else f'damaged ({describe(error)})'}")
                continue
            with stream:
                modified = time.mktime((*entry.date_time, 0, 0, -1))
                yield from self._unwrap(Member(name, stream, modified, False), depth + 1)


def _decompressor(header: bytes) -> Callable[[IO[bytes]], Any] | None:
    """By content: rotated files are often misnamed. Each library is imported only when its format turns up."""
    if header.startswith(b"\x1f\x8b"):
        from isal import igzip

        return igzip.open
    if header.startswith(b"\x28\xb5\x2f\xfd"):
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        return zstd.open
    if header.startswith(b"\xfd7zXZ\0"):
        import lzma

        return lzma.open
    if header.startswith(b"BZh") and header[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
        import bz2

        return bz2.open
    return None


class _Guarded(io.RawIOBase):
    """A forward-only stream whose first bytes are known, and which ends after `size` bytes or where it is damaged."""

    def __init__(self, member: Member, unpacker: Unpacker, depth: int, size: int | None) -> None:
        self._member, self._unpacker, self._depth, self._left = member, unpacker, depth, size
        self._pending = b""
        self.header = b""
        while len(self.header) < _HEADER and (more := self.read(_HEADER - len(self.header))):
            self.header += more
        self._pending = self.header

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._pending:
            data, self._pending = self._pending[: len(buffer)], self._pending[len(buffer) :]
            buffer[: len(data)] = data
            return len(data)
        if self._left == 0 or self._unpacker.refused:
            return 0
        try:
            # One step of the decompressor at a time: a longer read would lose what came before the damage.
            size = int(self._member.stream.readinto1(memoryview(buffer)[: self._left]))  # type: ignore[attr-defined]
            if self._left and not size:
                raise EOFError("cut short")
        except Exception as error:  # each decompressor has its own exception types
            self._left = size = 0
            self._unpacker.report(f"{self._member.name}: damaged ({describe(error)}); read up to the damage")
        self._left = self._left and self._left - size
        self._unpacker.count(size, self._depth)
        return size


class _Tape:
    """Lets tarfile seek forward in a stream. Its own streaming mode copies every byte several times."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._position = 0
        self._put_back = b""
        self.last = b""

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 16 * BLOCK:
            raise ValueError("a header is too large")
        data, self._put_back = self._put_back[:size], self._put_back[size:]
        self.last = data + self._stream.read(size - len(data))
        self._position += len(self.last)
        return self.last

    def readinto1(self, buffer: memoryview) -> int:
        if self._put_back:
            size = min(len(buffer), len(self._put_back))
            buffer[:size] = self.read(size)
            return size
        size = int(self._stream.readinto1(buffer))  # type: ignore[attr-defined]
        self._position += size
        return size

    def seek(self, position: int) -> None:
        if position < self._position:
            raise ValueError("a size is negative")
        if position > self._position and not self._put_back and self._stream.seekable():
            self._stream.seek(position - self._position, os.SEEK_CUR)
            self._position = position
        while self._position < position and self.read(min(position - self._position, BLOCK)):
            pass

    def wind_to_header(self) -> bool:
        self.read(-self._position % _HEADER)
        while data := self.read(BLOCK):
            for start in range(0, len(data), _HEADER) if _TAR_MAGIC in data else ():
                if data.startswith(_TAR_MAGIC, start + _TAR_MAGIC_AT):
                    self._put_back = data[start:] + self._put_back
                    self._position -= len(data) - start
                    return True
        return False
