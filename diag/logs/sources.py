"""Finds log files and opens them."""

import io
import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

from diag.errors import InputError, describe
from diag.logs.unpacking import Member, Skip, Unpacker, is_packed
from diag.places import Paths, path_list

STDIN = "-"
PIPE_PATIENCE = 2.0  # seconds; each megabyte that arrives wins one back
_MARK_BYTES = 256


class Mark(NamedTuple):
    """Where a log ended. Its time and last bytes tell one that was added to from one that was written anew."""

    size: int
    modified: int
    ending: bytes


Marks = dict[tuple[int, int], Mark]  # by device and inode, which a rotation keeps


class LogFile(NamedTuple):
    path: str
    size: int
    modified: float
    named: bool  # given by the caller, not found in a folder
    start: int = 0  # what lies before this offset is from earlier runs


def mark_ends(paths: Paths) -> Marks:
    return {
        (status.st_dev, status.st_ino): Mark(status.st_size, status.st_mtime_ns, _before(name, status.st_size))
        for path in path_list(paths)
        for name, status in _files_at(path, lambda _: None, False)
        if stat.S_ISREG(status.st_mode)
    }


def _before(path: str, offset: int) -> bytes:
    try:
        with open_log(path) as file:
            return os.pread(file.fileno(), min(offset, _MARK_BYTES), max(offset - _MARK_BYTES, 0))
    except OSError:
        return b""


def find_files(paths: Paths, skip: Skip, marks: Marks | None = None, *, must_exist: bool = True) -> list[LogFile]:
    """With `marks`, only plain files that have changed since."""
    files: dict[object, LogFile] = {}
    for path in path_list(paths):
        if path == STDIN:
            files[path] = LogFile(path, 0, 0, True)
            continue
        for name, status in _files_at(path, skip, must_exist):
            inode = status.st_dev, status.st_ino
            mark = marks.get(inode) if marks else None
            if (mark and mark[:2] == (status.st_size, status.st_mtime_ns)) or (marks is not None and is_packed(name)):
                continue
            # A pipe is read only if the caller names it, as in <(command). One in a folder has its own reader.
            if stat.S_ISREG(status.st_mode) or (name == path and stat.S_ISFIFO(status.st_mode)):
                grew = mark and mark.size < status.st_size and _before(name, mark.size) == mark.ending
                start = mark.size if mark and grew else 0
                files.setdefault(inode, LogFile(name, status.st_size, status.st_mtime, name == path, start))
            elif name != os.devnull:
                skip(f"{name}: not a regular file")
    return list(files.values())


def _files_at(path: str, skip: Skip, must_exist: bool) -> Iterable[tuple[str, os.stat_result]]:
    try:
        status = os.stat(path)
    except (OSError, ValueError) as error:
        if must_exist and isinstance(error, FileNotFoundError | NotADirectoryError | ValueError):
            raise InputError(f"{path}: no such file or folder; check the path") from None
        skip(f"{path}: {describe(error)}")
        return []
    return _walk(path, skip) if stat.S_ISDIR(status.st_mode) else [(path, status)]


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
        with open_log(file.path) as stream:
            yield from Unpacker(skip).members(as_member(file, stream, skip), file.size)
    except OSError as error:
        skip(f"{file.path}: {describe(error)}")


def _is_named_pipe(file: LogFile, stream: IO[bytes]) -> bool:
    """The pipe behind `-` or `<(command)` has no name, and ends when its command does."""
    return file.path != STDIN and not stream.seekable() and os.path.exists(os.path.realpath(file.path))


class _NamedPipe(io.RawIOBase):
    """Ends when the writer is silent or only trickles: it may be a service, which never closes its end."""

    def __init__(self, path: str, stream: IO[bytes], skip: Skip) -> None:
        import select

        self._path, self._descriptor, self._skip = path, stream.fileno(), skip
        self._poll = select.poll()
        self._poll.register(stream, select.POLLIN)
        self._patience: float | None = PIPE_PATIENCE

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._patience is None:
            return 0
        start = time.monotonic()
        if self._patience <= 0 or not self._poll.poll(self._patience * 1000):
            self._patience = None
            self._skip(f"{self._path}: a pipe that did not end; to wait for its end, give it as standard input")
            return 0
        size = os.readv(self._descriptor, [buffer])
        self._patience = min(self._patience - (time.monotonic() - start) + size / 1e6, PIPE_PATIENCE)
        return size


def as_member(file: LogFile, stream: IO[bytes], skip: Skip) -> Member:
    stream = io.BufferedReader(_NamedPipe(file.path, stream, skip)) if _is_named_pipe(file, stream) else stream
    return Member("stdin" if file.path == STDIN else file.path, stream, file.modified, stream.seekable())


def open_log(path: str) -> IO[bytes]:
    if path == STDIN:
        if sys.stdin is None:
            raise InputError("-: standard input is closed; name a log file instead")
        return open(sys.stdin.fileno(), "rb", closefd=False)
    # Opening a pipe that has no writer must not wait for one.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return open(descriptor, "rb")
