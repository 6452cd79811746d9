"""What diag's own SQLite files share: a private file, WAL mode, numbered migrations and immediate transactions."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

from diag.places import make_private_folder, sqlite_uri

_SIDE_FILE_BYTES = 1 << 16
Row = dict[str, Any]


class OwnDatabase:
    """Raises `sqlite3.Error` or `OSError` if the file cannot be used, and then leaves it as it is.

    Unless it is to be created, a file that is not there reads as an empty one.
    """

    APPLICATION_ID: ClassVar[int]
    MIGRATIONS: ClassVar[Sequence[Sequence[str]]]  # a released step is never edited; `user_version` counts them
    PRAGMAS: ClassVar[str]
    PATIENCE_SECONDS: ClassVar[float]

    def __init__(self, path: str, *, create: bool) -> None:
        self.path, self.folder = path, os.path.dirname(path)
        exists = os.path.exists(path)
        if create and not exists:
            make_private_folder(self.folder)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        # Where its side files cannot be made, a WAL database opens only as immutable: right if there is no WAL to miss.
        self.frozen = exists and _takes_no_files(self.folder) and not os.path.exists(path + "-wal")
        name = sqlite_uri(path, "immutable=1" if self.frozen else "mode=rw") if create or exists else ":memory:"
        self.connection = sqlite3.connect(name, timeout=self.PATIENCE_SECONDS, uri=True, isolation_level=None)
        try:
            self.connection.executescript(f"PRAGMA foreign_keys = ON; {self.PRAGMAS}")
            if self._version() < len(self.MIGRATIONS):
                self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.connection.close()

    def _version(self) -> int:
        owner, version, tables = self.connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if owner != self.APPLICATION_ID and (tables or owner):
            raise sqlite3.DatabaseError("it is some other program's database")
        if version > len(self.MIGRATIONS):
            raise sqlite3.DatabaseError("a newer diag wrote it")
        return int(version)

    def _migrate(self) -> None:
        deadline = time.monotonic() + self.PATIENCE_SECONDS
        while True:
            try:
                self._prepare_file()
                break
            except sqlite3.OperationalError as error:
                # Two processes that switch modes at once get BUSY without the usual wait.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        with self.writing():
            for statement in (statement for step in self.MIGRATIONS[self._version() :] for statement in step):
                self.connection.execute(statement)
            self.connection.execute(f"PRAGMA application_id = {self.APPLICATION_ID}")
            self.connection.execute(f"PRAGMA user_version = {len(self.MIGRATIONS)}")

    def _prepare_file(self) -> None:
        self.connection.execute("PRAGMA journal_mode = WAL")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Immediate, since a transaction that reads first cannot wait for the write lock."""
        if self.frozen:
            raise sqlite3.OperationalError("its disk is full or read-only")
        self.connection.execute("BEGIN IMMEDIATE")
        with self.connection:
            yield

    def rows(self, sql: str, *values: Any) -> list[Row]:
        cursor = self.connection.execute(sql, values)
        return [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]

    def add_row(self, table: str, **values: Any) -> int:
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        return self.connection.execute(sql, list(values.values())).lastrowid or 0


def _takes_no_files(folder: str) -> bool:
    disk = os.statvfs(folder)
    free = (disk.f_bavail if os.geteuid() else disk.f_bfree) * disk.f_frsize
    full = (disk.f_blocks > 0 and free < _SIDE_FILE_BYTES) or (disk.f_files > 0 and disk.f_favail < 2)
    return full or not os.access(folder, os.W_OK)
