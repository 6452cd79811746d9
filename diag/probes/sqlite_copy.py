"""Opens a SQLite file that belongs to someone else without touching it or its folder."""

from __future__ import annotations

import fcntl
import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from diag.places import sqlite_uri

SIDE_FILES = ("-wal", "-journal")
ATTEMPTS = 4
_PENDING_BYTE = 0x40000000  # a writer holds this byte while it changes the main file


class InUse(Exception):
    """The file is locked or kept changing, which says nothing against it."""


@contextmanager
def private_view(path: str) -> Iterator[sqlite3.Connection]:
    """A connection that sees what the owner would: commits that are only in the WAL, and no half-done transaction.

    Any open of the real file may roll back, checkpoint or create side files, so those cases work on a copy.
    """
    path = os.path.realpath(path)  # SQLite keeps the side files beside a link's target
    for _ in range(ATTEMPTS):
        before = _state(path)
        with ExitStack() as stack:
            if len(before) == 1:
                connection = sqlite3.connect(sqlite_uri(path, "mode=ro&immutable=1"), uri=True)
            else:
                connection = _open_copy(path, list(before), stack)
            stack.enter_context(closing(connection))
            if _state(path) != before:
                continue
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            try:
                yield connection
            except sqlite3.DatabaseError:
                if is_being_written(path) or (len(before) == 1 and _state(path) != before):
                    raise InUse from None
                raise
            return
    raise InUse


def _open_copy(path: str, suffixes: list[str], stack: ExitStack) -> sqlite3.Connection:
    import shutil
    import tempfile

    copy = os.path.join(stack.enter_context(tempfile.TemporaryDirectory(prefix="diag-")), "copy.db")
    for suffix in suffixes:
        with suppress(FileNotFoundError):  # it went away, which the caller notices
            shutil.copyfile(path + suffix, copy + suffix)
    return sqlite3.connect(copy)


def _state(path: str) -> dict[str, tuple[int, int, int]]:
    state = {}
    for suffix in ("", *SIDE_FILES):
        with suppress(FileNotFoundError):
            status = os.stat(path + suffix)
            if status.st_size or not suffix:
                state[suffix] = status.st_ino, status.st_size, status.st_mtime_ns
    return state


def is_being_written(path: str) -> bool:
    """Asks the kernel about the lock without taking it."""
    layout = "hhqqi"
    with suppress(OSError), open(path, "rb") as file:
        question = struct.pack(layout, fcntl.F_RDLCK, os.SEEK_SET, _PENDING_BYTE, 1, 0).ljust(32, b"\0")
        return bool(struct.unpack_from(layout, fcntl.fcntl(file, fcntl.F_GETLK, question))[0] != fcntl.F_UNLCK)
    return False
