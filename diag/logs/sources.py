"""Finds log files and opens them."""

import os
import stat
import sys
from collections.abc import Iterator
from typing import IO, NamedTuple

from diag.errors import InputError, describe
from diag.logs.unpacking import Member, Skip, Unpacker
from diag.places import Paths, path_list

STDIN = "-"


class LogFile(NamedTuple):
    path: str
    size: int
    modified: float
    named: bool  # given by the caller, not found in a folder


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
