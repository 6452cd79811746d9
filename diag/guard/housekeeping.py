"""Keeps what a guard stores below a cap, however often its worker crashes."""

import math
import sqlite3
from contextlib import closing, suppress

from diag.cases import OPEN
from diag.cases.fingerprint import Fingerprinter
from diag.cases.store import CaseStore
from diag.guard import GUARD
from diag.guard.ledger import Ledger
from diag.guard.service import Service
from diag.report import Diagnosis

KEPT = 100  # of each: open cases, repairs, good snapshots and other snapshots
TIDY_EVERY = 20  # runs, or reloads of one run


def remember_case(service: Service, ledger: Ledger, diagnosis: Diagnosis) -> None:
    """Of the cases that the guard opened, the oldest goes unless someone has resolved or rejected it."""
    if diagnosis.case and (diagnosis.seen == 1 or diagnosis.case in ledger.cases):
        ledger.cases = [*(case for case in ledger.cases if case != diagnosis.case), diagnosis.case]
    if len(ledger.cases) > KEPT:
        oldest, fingerprinter = ledger.cases.pop(0), Fingerprinter(service.knowledge)
        with suppress(sqlite3.Error, OSError), closing(CaseStore(service.state, fingerprinter, create=False)) as store:
            store.connection.execute("DELETE FROM cases WHERE id = ? AND status = ?", (oldest, OPEN))


def tidy(service: Service, _: Ledger) -> None:
    """Only its own repairs and snapshots go."""
    newest = "SELECT number FROM {} WHERE service = :service AND {} ORDER BY number DESC LIMIT -1 OFFSET :kept"
    values = {"service": service.name, "actor": GUARD, "note": f"{GUARD}: %", "kept": KEPT}
    with service.history(GUARD, create=False) as history:
        with history.store.writing():
            for table, own in (
                ("groups", "actor = :actor"),
                ("snapshots", "note LIKE :note AND good"),
                ("snapshots", "note LIKE :note AND NOT good"),
            ):
                sql = f"DELETE FROM {table} WHERE number IN ({newest.format(table, own)})"
                history.store.connection.execute(sql, values)
        history.gc(keep_all=math.inf)
