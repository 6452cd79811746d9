"""The operation log as it may be shown: masked, and without content."""

import re
from itertools import islice
from typing import Any, NamedTuple

from diag.history import log as kinds
from diag.history.calls import from_data, in_words
from diag.history.databases import in_memory
from diag.history.images import ABSENT, Image
from diag.history.log import OPEN, UNDOING, Operation, OperationLog
from diag.history.trail import RowChange, row_changes
from diag.logs.clock import iso
from diag.masking import Masker
from diag.own_database import Row
from diag.report import plain

MOST_ROWS = 20  # of one operation
_LITERAL = r"""'(?:[^']|'')*'|"(?:[^"]|"")*\""""


class Logged(NamedTuple):
    time: str | None
    kind: str  # file, sql, call or irreversible
    status: str  # pending, done, failed or undone
    target: str
    summary: str
    before: dict[str, Any] | None  # for a file
    after: dict[str, Any] | None
    rows: list[RowChange]
    problem: str | None


class GroupRecord(NamedTuple):
    id: str
    time: str | None
    service: str
    actor: str
    reason: str
    status: str  # open, interrupted, done, failed, undoing, undone or incomplete
    count: int  # type: ignore[assignment]
    operations: list[Logged]  # only when it is asked for by id

    def to_dict(self) -> dict[str, Any]:
        return {"group": self.id} | dict(plain(self))


def group_record(log: OperationLog, row: Row, mask: Masker, *, in_full: bool) -> GroupRecord:
    store = log.store
    abandoned = row["status"] in (OPEN, UNDOING) and not store.is_claimed(row["number"])
    (count,) = store.connection.execute(
        "SELECT count(*) FROM operations WHERE in_group = ?", [row["number"]]
    ).fetchone()
    operations = [_logged(log, operation, mask) for operation in log.operations(row)] if in_full else []
    about = row["id"], iso(row["time"]), row["service"], mask(row["actor"]), mask(row["reason"])
    return GroupRecord(*about, "interrupted" if abandoned else row["status"], count, operations)


def _logged(log: OperationLog, operation: Operation, mask: Masker) -> Logged:
    detail, before, after, rows = operation.detail, None, None, []
    if operation.kind == kinds.FILE:
        change = operation.change()
        summary, before, after = change.action(), _state(change.before), _state(change.after)
    elif operation.kind == kinds.SQL:
        with in_memory(log.store.content(detail["trail"], operation.target)) as trail:
            found = list(islice(row_changes(trail, operation.tables()), MOST_ROWS))
        rows = [RowChange(one.table, _masked(one.before, mask), _masked(one.after, mask)) for one in found]
        counts = (f"{t.name} +{t.inserted} ~{t.updated} -{t.deleted}" for t in operation.tables())
        summary = f"{mask.excerpt(re.sub(_LITERAL, '?', detail['statement']))} ({', '.join(counts)})"
    elif operation.kind == kinds.CALL:
        summary = mask(f"undone by {in_words(from_data(detail['undo']))}") if detail["undo"] else "no undo is known"
    else:
        summary = mask(detail["instruction"])
    about = iso(operation.time), operation.kind, operation.status, mask(operation.target), summary
    return Logged(*about, before, after, rows, operation.problem and mask(operation.problem))


def _state(image: Image) -> dict[str, Any] | None:
    if image.kind == ABSENT:
        return None
    return {
        "kind": image.kind,
        "mode": f"{image.mode:04o}",
        "uid": image.uid,
        "gid": image.gid,
        "size": image.size,
        "link": image.link,
    }


def _masked(row: dict[str, Any] | None, mask: Masker) -> dict[str, Any] | None:
    """In a table of keys and values, it is another cell that says a value is secret."""
    if row is None:
        return None
    key = next(
        (value for value in row.values() if isinstance(value, str) and len(value) < 200 and mask.is_secret_key(value)),
        None,
    )

    def shown(column: str, value: Any) -> Any:
        if isinstance(value, bytes):
            return f"<{len(value)} bytes>"
        if mask.is_secret_key(column) and column.lower() != "key":
            return value and mask.setting(column, str(value))
        if key and isinstance(value, str) and value is not key:
            return mask.setting(key, value)
        return mask.excerpt(value) if isinstance(value, str) else value

    return {column: shown(column, value) for column, value in row.items()}
