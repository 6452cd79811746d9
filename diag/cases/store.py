"""Opens the knowledge base, and does the reads and writes that a diagnosis needs."""

import os
from typing import Any
from zlib import crc32

from diag.cases import OPEN, schema
from diag.cases.fingerprint import Failure, Fingerprinter
from diag.own_database import OwnDatabase, Row
from diag.places import StrPath, state_folder

FILE_NAME = "cases.db"


class CaseStore(OwnDatabase):
    APPLICATION_ID = schema.APPLICATION_ID
    MIGRATIONS = schema.MIGRATIONS
    PRAGMAS = "PRAGMA synchronous = NORMAL"
    PATIENCE_SECONDS = 4.0

    def __init__(self, state: StrPath | None, fingerprinter: Fingerprinter, *, create: bool) -> None:
        super().__init__(os.path.join(state_folder(state), FILE_NAME), create=create)
        self.fingerprinter = fingerprinter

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
        self.add_row("cases", id=name, **values)
        return self.rows("SELECT * FROM cases WHERE id = ?", name)[0]

    def tally(self, source: str, tokens: int, count: int = 1) -> None:
        self.connection.execute(
            "INSERT INTO answers VALUES (?, 1, ?) "
            "ON CONFLICT (source) DO UPDATE SET count = count + ?, tokens = tokens + ?",
            (source, tokens, count, tokens),
        )


def failure_in(case: Row) -> Failure:
    return Failure(case["service"], *(case[name].split("\n") if case[name] else [] for name in Failure._fields[1:]))
