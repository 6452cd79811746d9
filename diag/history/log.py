"""The operation log's rows, and who is told of them."""

import json
import sqlite3
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from diag.errors import InputError
from diag.history.images import Change, Image
from diag.history.store import HistoryStore
from diag.history.trail import Table
from diag.own_database import Row
from diag.text import storable

FILE, SQL, CALL, IRREVERSIBLE = "file", "sql", "call", "irreversible"
# Of an operation. A pending one may or may not have happened; a failed one did not.
PENDING, DONE, FAILED, UNDONE = "pending", "done", "failed", "undone"
# A group is also one of these, or DONE or UNDONE, or FAILED if it raised and was not rolled back.
OPEN, UNDOING, INCOMPLETE = "open", "undoing", "incomplete"


class Operation(NamedTuple):
    number: int
    group: str
    time: float
    kind: str
    target: str  # a path, or a call in words; not masked
    status: str
    detail: dict[str, Any]
    problem: str | None = None

    def change(self) -> Change:
        return Change(self.target, Image(*self.detail["before"]), Image(*self.detail["after"]))

    def tables(self) -> list[Table]:
        return [Table(*parts) for parts in self.detail["tables"]]

    def digests(self) -> list[str | None]:
        """Of the content that it needs."""
        if self.kind == FILE:
            return [image.digest for image in self.change()[1:] if isinstance(image, Image)]
        return [self.detail.get("trail")]


Listener = Callable[[Operation], None]


class OperationLog:
    def __init__(self, store: HistoryStore, listeners: list[Listener]) -> None:
        self.store, self._listeners = store, listeners

    def group(self, name: str) -> Row:
        row = self.store.named("groups", name)
        if row is None:
            raise InputError(f"{self.store.state}: no group '{name}'; see diag history")
        return row

    def operations(self, group: Row) -> list[Operation]:
        rows = self.store.rows("SELECT * FROM operations WHERE in_group = ? ORDER BY number", group["number"])
        rows = [
            row | {"group": group["id"]} | {key: json.loads(row[key]) for key in ("target", "detail")} for row in rows
        ]
        return [Operation._make(row[field] for field in Operation._fields) for row in rows]

    def intend(self, group: Row, kind: str, target: str, detail: dict[str, Any]) -> Operation:
        """Within `writing`; `tell` once that has ended."""
        now, text = time.time(), json.dumps(detail)
        # A path need not be text, so it is stored as JSON too.
        values = {"time": now, "kind": kind, "target": json.dumps(target), "detail": text, "status": PENDING}
        number = self.store.add_row("operations", in_group=group["number"], **values)
        return Operation(number, group["id"], now, kind, target, PENDING, json.loads(text))

    def settle(self, operations: list[Operation], status: str, problem: str | None = None) -> None:
        """A status that cannot be written is no reason to stop halfway, since the next undo looks for itself."""
        with suppress(sqlite3.OperationalError), self.store.writing():
            rows = [(status, problem and storable(problem), operation.number) for operation in operations]
            self.store.connection.executemany("UPDATE operations SET status = ?, problem = ? WHERE number = ?", rows)
        self.tell([operation._replace(status=status, problem=problem) for operation in operations])

    def settle_group(self, group: Row, status: str) -> None:
        with suppress(sqlite3.OperationalError), self.store.writing():
            self.store.connection.execute("UPDATE groups SET status = ? WHERE number = ?", (status, group["number"]))
        group["status"] = status

    def tell(self, operations: list[Operation]) -> None:
        for listener in list(self._listeners):
            for operation in operations:
                try:
                    listener(operation)
                except Exception as error:  # an onlooker must not break a change in two
                    warnings.warn(f"a listener to diag's operations raised {error!r}", RuntimeWarning, stacklevel=2)
