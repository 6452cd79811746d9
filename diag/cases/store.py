"""Opens the knowledge base, and does the reads and writes that a diagnosis needs."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from zlib import crc32

from diag.cases import OPEN
from diag.cases.fingerprint import Failure, Fingerprinter
from diag.cases.schema import APPLICATION_ID, MIGRATIONS
from diag.places import StrPath, sqlite_uri, state_folder

FILE_NAME = "cases.db"
PATIENCE_SECONDS = 4.0
_SIDE_FILE_BYTES = 1 << 16
Row = dict[str, Any]


class CaseStore:
    """Raises `sqlite3.Error` or `OSError` if the file cannot be used, and then leaves it as it is."""

    def __init__(self, state: StrPath | None, fingerprinter: Fingerprinter, *, create: bool) -> None:
        self.folder = state_folder(state)
        self.path = os.path.join(self.folder, FILE_NAME)
        self.fingerprinter = fingerprinter
        exists = os.path.exists(self.path)
        if create and not exists:
            os.makedirs(self.folder, 0o700, exist_ok=True)
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        # Where its side files cannot be made, a WAL database opens only as immutable: right if there is no WAL to miss.
        frozen = exists and _takes_no_files(self.folder) and not os.path.exists(self.path + "-wal")
        name = sqlite_uri(self.path, "immutable=1" if frozen else "mode=rw") if create or exists else ":memory:"
        self.connection = sqlite3.connect(name, PATIENCE_SECONDS, uri=True, isolation_level=None)
        try:
            self.connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")
            if self._version() < len(MIGRATIONS):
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
        if owner != APPLICATION_ID and (tables or owner):
            raise sqlite3.DatabaseError("it is some other program's database")
        if version > len(MIGRATIONS):
            raise sqlite3.DatabaseError("a newer diag wrote it")
        return int(version)

    def _migrate(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                self.connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                # Two processes that switch modes at once get BUSY without the usual wait.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        with self.writing():
            for statement in (statement for step in MIGRATIONS[self._version() :] for statement in step):
                self.connection.execute(statement)
            self.connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self.connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Immediate, since a transaction that reads first cannot wait for the write lock."""
        self.connection.execute("BEGIN IMMEDIATE")
        with self.connection:
            yield

    def rows(self, sql: str, *values: Any) -> list[Row]:
        cursor = self.connection.execute(sql, values)
        return [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]

    def find(self, fingerprint: str) -> Row | None:
        """A resolved or rejected case comes first. Inside `writing`, outdated fingerprints are also renewed."""
        recipe = self.fingerprinter.recipe
        found = self.rows("SELECT * FROM cases WHERE fingerprint = ?", fingerprint)
        outdated = "SELECT * FROM cases WHERE status != 'open' AND recipe {} ?"
        for row in self.rows(f"{outdated.format('<')} UNION ALL {outdated.format('>')}", recipe, recipe):
            current, thin = self.fingerprinter.of(failure_in(row))
            found += [row | {"thin": thin}] if current == fingerprint else []
            if self.connection.in_transaction:
                self.update(row, fingerprint=current, recipe=recipe, thin=thin)
        return min(found, key=lambda row: (row["status"] == OPEN, -row["number"]), default=None)

    def update(self, case: Row, **values: Any) -> None:
        assignments = ", ".join(f"{column} = ?" for column in values)
        self.connection.execute(f"UPDATE cases SET {assignments} WHERE number = ?", [*values.values(), case["number"]])
        case.update(values)

    def insert(self, failure: Failure, **values: Any) -> Row:
        fingerprint, thin = self.fingerprinter.of(failure)
        values |= {name: "\n".join(part) for name, part in failure._asdict().items() if name != "service"}
        values |= {
            "service": failure.service,
            "fingerprint": fingerprint,
            "thin": thin,
            "recipe": self.fingerprinter.recipe,
        }
        # The same failure gets the same id on every machine, unless that one is taken.
        seed = fingerprint.encode()
        while self.rows("SELECT 1 FROM cases WHERE id = ?", name := f"{crc32(seed):08x}{crc32(seed[::-1]) >> 24:02x}"):
            seed += b"+"
        values["id"] = name
        sql = f"INSERT INTO cases ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        self.connection.execute(sql, list(values.values()))
        return self.rows("SELECT * FROM cases WHERE id = ?", name)[0]

    def tally(self, source: str, tokens: int) -> None:
        self.connection.execute(
            "INSERT INTO answers VALUES (?, 1, ?) "
            "ON CONFLICT (source) DO UPDATE SET count = count + 1, tokens = tokens + ?",
            (source, tokens, tokens),
        )


def _takes_no_files(folder: str) -> bool:
    disk = os.statvfs(folder)
    free = (disk.f_bavail if os.geteuid() else disk.f_bfree) * disk.f_frsize
    full = (disk.f_blocks > 0 and free < _SIDE_FILE_BYTES) or (disk.f_files > 0 and disk.f_favail < 2)
    return full or not os.access(folder, os.W_OK)


def failure_in(case: Row) -> Failure:
    return Failure(case["service"], *(case[name].split("\n") if case[name] else [] for name in Failure._fields[1:]))
