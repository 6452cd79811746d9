"""Finds log files and opens them."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from diag.errors import InputError, describe
from diag.logs.unpacking import Member, Skip, Unpacker, is_packed
from diag.places import Paths, path_list

STDIN = "-"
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
        for name, status in _files_at(path, lambda _: None)
        if stat.S_ISREG(status.st_mode)
    }


def _before(path: str, offset: int) -> bytes:
    try:
        with open_log(path) as file:
            return os.pread(file.fileno(), min(offset, _MARK_BYTES), max(offset - _MARK_BYTES, 0))
    except OSError:
        return b""


def find_files(paths: Paths, skip: Skip, marks: Marks | None = None) -> list[LogFile]:
    """With `marks`, only plain files that have changed since."""
    files: dict[object, LogFile] = {}
    for path in path_list(paths):
        if path == STDIN:
            files[path] = LogFile(path, 0, 0, True)
            continue
        for name, status in _files_at(path, skip):
            inode = status.st_dev, status.st_ino
            mark = marks.get(inode) if marks else None
            if (mark and mark[:2] == (status.st_size, status.st_mtime_ns)) or (marks is not None and is_packed(name)):
                continue
            # A pipe that the caller names has a writer, as in <(command). One lying in a folder would block for ever.
            if stat.S_ISREG(status.st_mode) or (name == path and stat.S_ISFIFO(status.st_mode)):
                grew = mark and mark.size < status.st_size and _before(name, mark.size) == mark.ending
                start = mark.size if mark and grew else 0
                files.setdefault(inode, LogFile(name, status.st_size, status.st_mtime, name == path, start))
            elif name != os.devnull:
                skip(f"{name}: not a regular file")
    return list(files.values())


def _files_at(path: str, skip: Skip) -> Iterable[tuple[str, os.stat_result]]:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise InputError(f"{path}: no such file or folder; check the path") from None
    except OSError as error:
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
            yield from Unpacker(skip).members(as_member(file, stream), file.size)
    except OSError as error:
        skip(f"{file.path}: {describe(error)}")


def as_member(file: LogFile, stream: IO[bytes]) -> Member:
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
