"""Thins out old snapshots, and drops the content that nothing names any more."""

import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from diag.history.log import UNDONE, OperationLog
from diag.history.snapshots import Snapshots
from diag.logs.clock import DAY
from diag.own_database import Row
from diag.report import plain


class Retention(NamedTuple):
    """In seconds."""

    keep_all: float = 7 * DAY
    keep_daily: float = 92 * DAY
    keep_monthly: float = 1826 * DAY


class Collected(NamedTuple):
    snapshots: list[str]  # the ids that went, or would go
    groups: list[str]
    blobs: int
    bytes: int
    kept: int  # snapshots
    dry_run: bool

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))


def expired(snapshots: list[Row], retention: Retention, now: float) -> list[Row]:
    """Snapshots of the same paths and service compete for a day or a month. A good one wins, and then the latest."""
    taken, gone = set[object](), []
    for row in sorted(snapshots, key=lambda row: (row["good"], row["number"]), reverse=True):
        line, age, date = (row["service"], row["roots"]), now - row["time"], time.localtime(row["time"])
        slot = None if age <= retention.keep_all else (line, date[: 3 if age <= retention.keep_daily else 2])
        is_last_good = row["good"] and line not in taken
        if not (is_last_good or slot is None) and (slot in taken or age > max(retention)):
            gone.append(row)
        taken |= {slot, line}
    return gone


def collect(
    log: OperationLog, retention_of: Callable[[str], Retention], *, service: str | None, dry_run: bool
) -> Collected:
    """A group stays for as long as there is something in it to undo. With a `service`, others' history stays.

    `retention_of` gets a service's name.
    """
    periods = cache(retention_of)
    store, snapshots, now = log.store, Snapshots(log.store), time.time()
    with store.writing():
        rows = store.rows("SELECT * FROM snapshots")
        gone = [
            row
            for name in sorted({row["service"] for row in rows} if service is None else {service})
            for row in expired([row for row in rows if row["service"] == name], periods(name), now)
        ]
        numbers, needed, spent = {row["number"] for row in gone}, set[str | None](), []
        for row in {row["manifest"]: row for row in rows if row["number"] not in numbers}.values():
            needed |= {row["manifest"], *(image.digest for image in snapshots.saved(row).images.values())}
        for group in store.rows("SELECT * FROM groups"):
            operations = log.operations(group)
            old = service in (None, group["service"]) and now - group["time"] > periods(group["service"]).keep_all
            if old and (group["status"] == UNDONE or not (operations or store.is_claimed(group["number"]))):
                spent.append(group)
            else:
                needed.update(digest for operation in operations for digest in operation.digests())
        sizes = store.connection.execute("SELECT digest, length(content) FROM blobs")
        unused = {digest: size for digest, size in sizes if digest not in needed}
        if not dry_run:
            delete = store.connection.executemany
            delete("DELETE FROM snapshots WHERE number = :number", gone)
            delete("DELETE FROM groups WHERE number = :number", spent)
            delete("DELETE FROM blobs WHERE digest = ?", [(digest,) for digest in unused])
    if not dry_run:
        store.connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(PASSIVE)")
    snapshot_ids, group_ids = [row["id"] for row in gone], [row["id"] for row in spent]
    return Collected(snapshot_ids, group_ids, len(unused), sum(unused.values()), len(rows) - len(gone), dry_run)
