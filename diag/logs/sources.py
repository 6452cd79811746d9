"""Finds log files and opens them, through compression and nested archives, without unpacking to disk."""

import io
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import IO, Any, NamedTuple

from diag.errors import InputError, describe
from diag.places import Paths, path_list

STDIN = "-"
BLOCK = 1 << 20
DEEPEST_NESTING = 12
_HEADER = 512
_TEXT_BYTES = bytes([0, 7, 8, 9, 10, 12, 13, 27, *range(32, 256)])
Skip = Callable[[str], None]


class LogFile(NamedTuple):
    path: str
    size: int
    modified: float
    named: bool  # given by the caller, not found in a folder


class Member(NamedTuple):
    """A plain log, wherever it was. `stream` is valid until the next member is taken."""

    name: str  # `outer.tar.gz!inner.log` inside archives
    stream: IO[bytes]
    modified: float
    seekable: bool


def find_files(paths: Paths, skip: Skip) -> list[LogFile]:
    files: dict[object, LogFile] = {}
    for path in path_list(paths):
        if path == STDIN:
            files[path] = LogFile(path, 0, 0, True)
            continue
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            raise InputError(f"{path}: no such file or folder; check the path") from None
        except OSError as error:
            skip(f"{path}: {describe(error)}")
            continue
        found = _walk(path, skip) if stat.S_ISDIR(status.st_mode) else [(path, status)]
        for name, status in found:
            # A pipe that the caller names has a writer, as in <(command). One lying in a folder would block for ever.
            if stat.S_ISREG(status.st_mode) or (name == path and stat.S_ISFIFO(status.st_mode)):
                file = LogFile(name, status.st_size, status.st_mtime, name == path)
                files.setdefault((status.st_dev, status.st_ino), file)
            elif name != os.devnull:
                skip(f"{name}: not a regular file")
    return list(files.values())


def _walk(top: str, skip: Skip) -> Iterator[tuple[str, os.stat_result]]:
    for folder, inner, names in os.walk(top, onerror=lambda error: skip(f"{error.filename}: {describe(error)}")):
        inner.sort()
        for name in sorted(names):
            path = os.path.join(folder, name)
            try:
                yield path, os.stat(path)
            except OSError as error:
                skip(f"{path}: {describe(error)}")


def members(file: LogFile, skip: Skip) -> Iterator[Member]:
    """The plain logs in a file. Damage ends the part that it is in, and is reported."""
    try:
        with _open(file.path) as stream:
            name = "stdin" if file.path == STDIN else file.path
            yield from _unwrap(Member(name, stream, file.modified, stream.seekable()), skip, 0)
    except OSError as error:
        skip(f"{file.path}: {describe(error)}")


def _open(path: str) -> IO[bytes]:
    if path == STDIN:
        if sys.stdin is None:
            raise InputError("-: standard input is closed; name a log file instead")
        return open(sys.stdin.fileno(), "rb", closefd=False)
    # Opening a pipe that has no writer must not wait for one.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return open(descriptor, "rb")


def is_packed(path: str) -> bool:
    return path.lower().endswith((".gz", ".tgz", ".zst", ".xz", ".txz", ".bz2", ".tar", ".zip"))


def _unwrap(member: Member, skip: Skip, depth: int) -> Iterator[Member]:
    if depth > DEEPEST_NESTING:
        skip(f"{member.name}: nested more than {DEEPEST_NESTING} deep")
        return
    if member.seekable:
        header = member.stream.read(_HEADER)
        member.stream.seek(-len(header), os.SEEK_CUR)
    else:
        guarded = _Guarded(member, skip)
        header, member = guarded.header, member._replace(stream=io.BufferedReader(guarded, _HEADER))
    if decompress := _decompressor(header):
        with decompress(member.stream) as stream:
            yield from _unwrap(member._replace(stream=stream, seekable=False), skip, depth + 1)
    elif header[257:262] == b"ustar":
        yield from _tar_members(member, skip, depth)
    elif len(header.translate(None, _TEXT_BYTES)) > len(header) // 20 + 2 or header.startswith(b"SQLite format"):
        skip(f"{member.name}: binary, not a log")
    else:
        yield member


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


def _tar_members(outer: Member, skip: Skip, depth: int) -> Iterator[Member]:
    import tarfile

    try:
        with ExitStack() as stack:
            archive = stack.enter_context(tarfile.open(fileobj=outer.stream, mode="r|", bufsize=64 << 10))
            for entry in archive:
                if entry.isfile() and (stream := archive.extractfile(entry)):
                    name = f"{outer.name}!{entry.name.removeprefix('./')}"
                    yield from _unwrap(Member(name, stream, entry.mtime, False), skip, depth + 1)
        # A compressed stream's checksum comes after the archive's last member.
        while outer.stream.read(BLOCK):
            pass
    except (tarfile.TarError, ValueError) as error:
        skip(f"{outer.name}: damaged archive ({describe(error)}); read up to the damage")


class _Guarded(io.RawIOBase):
    """A forward-only stream whose first bytes are known, and which ends where it is damaged."""

    def __init__(self, member: Member, skip: Skip) -> None:
        self._member, self._skip = member, skip
        self._broken = False
        self.header = b""
        while len(self.header) < _HEADER and (more := self._read(_HEADER - len(self.header))):
            self.header += more
        self._pending = self.header

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, self._pending = self._pending[: len(buffer)], self._pending[len(buffer) :]
        data = data or self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _read(self, size: int) -> bytes:
        try:
            # One step of the decompressor at a time: a longer read would lose what came before the damage.
            return b"" if self._broken else bytes(self._member.stream.read1(size))  # type: ignore[attr-defined]
        except Exception as error:  # each decompressor has its own exception types
            self._broken = True
            self._skip(f"{self._member.name}: damaged ({describe(error)}); read up to the damage")
            return b""
