"""Other programs' SQLite files, which must be read and replaced as a whole with their WAL, and may be in use."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from diag.places import sqlite_uri
from diag.probes.sqlite_copy import InUse, private_view

MAGIC = b"SQLite format 3\0"
SIDE_FILES = ("-wal", "-shm", "-journal")
PATIENCE_SECONDS = 5.0
Inode = tuple[int, int]


@contextmanager
def connected(path: str, mode: str = "rw") -> Iterator[sqlite3.Connection]:
    with closing(
        sqlite3.connect(sqlite_uri(path, f"mode={mode}"), timeout=PATIENCE_SECONDS, uri=True, isolation_level=None)
    ) as db:
        db.text_factory = os.fsdecode
        # SQLite follows links, and says where they led.
        if db.execute("PRAGMA database_list").fetchone()[2] != path:
            raise sqlite3.OperationalError("a link leads elsewhere now")
        db.execute("PRAGMA trusted_schema = OFF")
        yield db


def committed_content(path: str) -> bytes:
    """One consistent state, with the commits that are only in the WAL. Raises `InUse` or `sqlite3.DatabaseError`."""
    if not hasattr(sqlite3.Connection, "serialize"):  # not a DatabaseError, which would call the file damaged
        raise OSError(f"saving a database needs SQLite 3.36 or later, and Python has {sqlite3.sqlite_version}")
    try:
        with connected(path, "ro") as db:
            db.execute("BEGIN").execute("SELECT count(*) FROM sqlite_master").fetchall()
            return db.serialize()
    except sqlite3.OperationalError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF not in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            raise InUse from None
    with private_view(path) as copy:  # a crash left a journal, or the folder is read-only
        copy.execute("SELECT count(*) FROM sqlite_master").fetchall()
        return copy.serialize()


@contextmanager
def in_memory(content: bytes) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        # A database in memory cannot be in WAL mode, which these two bytes of the header say.
        db.deserialize(content[:18] + b"\1\1" + content[20:])
        db.text_factory = os.fsdecode
        yield db


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def same_rows(first: bytes, second: bytes) -> bool:
    """Equal databases differ in their bytes, by counters and free pages."""
    schema = "SELECT name, sql, type = 'table' AND rootpage > 0 FROM sqlite_master ORDER BY name, type"
    try:
        with in_memory(first) as one, in_memory(second) as other:
            tables = one.execute(schema).fetchall()
            queries = ["PRAGMA user_version", "PRAGMA quick_check(1)"]
            queries += [f"SELECT * FROM {quoted(name)}" for name, _, is_table in tables if is_table]
            return tables == other.execute(schema).fetchall() and all(
                sum(map(hash, map(repr, one.execute(sql)))) == sum(map(hash, map(repr, other.execute(sql))))
                for sql in queries
            )
    except sqlite3.DatabaseError:
        return False


def open_inodes(process: str = "self") -> set[Inode]:
    found = set()
    with suppress(OSError), os.scandir(f"/proc/{process}/fd") as descriptors:
        for descriptor in descriptors:
            with suppress(OSError):
                status = descriptor.stat()
                found.add((status.st_dev, status.st_ino))
    return found


def is_open_anywhere(path: str) -> bool:
    """The last connection to close takes the WAL into the file and removes it, which leaves the rows alone."""
    if any(os.path.exists(path + suffix) for suffix in SIDE_FILES):
        with suppress(sqlite3.DatabaseError), connected(path) as db:
            db.execute("SELECT count(*) FROM sqlite_master").fetchall()
    return os.path.exists(path + "-wal") or is_held_open(path)


def is_held_open(path: str) -> bool:
    """By a process whose descriptors we may see."""
    status = os.lstat(path)
    inode = status.st_dev, status.st_ino
    return any(inode in open_inodes(n) for n in os.listdir("/proc") if n.isdigit())


def copy_into(path: str, content: bytes) -> None:
    """As one transaction, which the connections that are open see."""
    deadline = time.monotonic() + PATIENCE_SECONDS

    def give_up_when_late(status: int, *_: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED) and time.monotonic() > deadline:
            raise sqlite3.OperationalError("database is locked")

    try:
        with in_memory(content) as saved, connected(path) as live:
            saved.backup(live, progress=give_up_when_late, sleep=0.05)
    except sqlite3.Error as error:
        raise OSError(f"it is in use and cannot be overwritten ({error}), so stop its service first") from None
