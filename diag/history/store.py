"""The history's file: content by hash, and the tables that name it."""

import fcntl
import os
import sqlite3
import struct
from contextlib import suppress
from hashlib import sha256

from diag.errors import InputError
from diag.history import STORE_FILE
from diag.own_database import OwnDatabase, Row
from diag.places import StrPath, state_folder

LARGEST_FILE = 256 << 20


class HistoryStore(OwnDatabase):
    APPLICATION_ID = 0x44494148  # "DIAH"
    PRAGMAS = "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 1048576"
    PATIENCE_SECONDS = 60.0
    MIGRATIONS = (
        (
            "CREATE TABLE blobs (digest TEXT NOT NULL UNIQUE, content BLOB NOT NULL)",
            """CREATE TABLE snapshots (
                number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, time REAL NOT NULL, service TEXT NOT NULL,
                good INTEGER NOT NULL, note TEXT NOT NULL, roots TEXT NOT NULL, manifest TEXT NOT NULL,
                files INTEGER NOT NULL, bytes INTEGER NOT NULL)""",
            # What the files of the latest snapshot of these roots looked like from outside. It only saves reading.
            """CREATE TABLE stamps (
                roots TEXT PRIMARY KEY, snapshot INTEGER NOT NULL REFERENCES snapshots ON DELETE CASCADE,
                stamps TEXT NOT NULL)""",
            """CREATE TABLE groups (
                number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, time REAL NOT NULL,
                service TEXT NOT NULL, actor TEXT NOT NULL, reason TEXT NOT NULL, status TEXT NOT NULL)""",
            """CREATE TABLE operations (
                number INTEGER PRIMARY KEY, in_group INTEGER NOT NULL REFERENCES groups ON DELETE CASCADE,
                time REAL NOT NULL, kind TEXT NOT NULL, target TEXT NOT NULL, detail TEXT NOT NULL,
                status TEXT NOT NULL, problem TEXT)""",
            "CREATE INDEX operations_by_group ON operations (in_group)",
        ),
    )

    def __init__(self, state: StrPath | None, *, create: bool) -> None:
        self.state = os.path.abspath(state_folder(state))
        super().__init__(os.path.join(self.state, STORE_FILE), create=create)

    def _prepare_file(self) -> None:
        self.connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        super()._prepare_file()

    def keep(self, content: bytes) -> str:
        """Only within `writing`, in the transaction that also stores what names it."""
        digest = digest_of(content)
        self.connection.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, content))
        return digest

    def content(self, digest: str | None, of: str) -> bytes:
        found = self.connection.execute("SELECT CAST(content AS BLOB) FROM blobs WHERE digest = ?", [digest]).fetchone()
        if found and digest_of(found[0]) == digest:
            return bytes(found[0])
        raise DamagedContent(self, digest, of)

    def drop(self, digest: str | None) -> None:
        """So that the next snapshot which meets this content stores it afresh."""
        with suppress(sqlite3.Error), self.writing():
            self.connection.execute("DELETE FROM blobs WHERE digest = ?", [digest])
            self.connection.execute("DELETE FROM stamps")

    def named(self, table: str, name: str) -> Row | None:
        """By its id, or by any start of it that no other shares."""
        is_id = name.isascii() and name.isalnum()
        rows = self.rows(f"SELECT * FROM {table} WHERE id >= ? AND id < ? LIMIT 2", name, name + "~") if is_id else []
        if len(rows) > 1:
            raise InputError(f"more than one id starts with '{name}'; see diag history")
        return rows[0] if rows else None

    def claim(self, group: int) -> int | None:
        """A descriptor that holds a group until it is closed or its process dies; None if another one does."""
        descriptor = os.open(os.path.join(self.folder, "groups.lock"), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            byte = struct.pack("hhqqi", fcntl.F_WRLCK, os.SEEK_SET, group, 1, 0).ljust(32, b"\0")
            fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, byte)
        except (BlockingIOError, PermissionError):
            os.close(descriptor)
            return None
        return descriptor

    def is_claimed(self, group: int) -> bool:
        descriptor = self.claim(group)
        if descriptor is not None:
            os.close(descriptor)
        return descriptor is None


class DamagedContent(InputError):
    def __init__(self, store: HistoryStore, digest: str | None, of: str) -> None:
        super().__init__(
            f"{of}: its saved content is damaged or missing in {store.path}; use another snapshot or a backup"
        )
        self.digest = digest


def advice(error: BaseException, otherwise: str) -> str:
    """The next step after trouble with the store."""
    if isinstance(error, sqlite3.ProgrammingError):
        return "use a History only in the thread that made it, and before it is closed"
    return "try again when its other writer has finished" if is_busy(error) else otherwise


def is_busy(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def digest_of(content: bytes) -> str:
    return sha256(content).hexdigest()


def new_id(letter: str) -> str:
    """The letter tells snapshots from groups, and both from cases."""
    return letter + os.urandom(5).hex()
