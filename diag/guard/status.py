"""`diag guard --status`: what a guard last wrote down, and whether it still runs."""

import os
from dataclasses import asdict
from typing import Any, NamedTuple

from diag.errors import InputError
from diag.guard.ledger import FILE_NAME, Ledger
from diag.guard.locks import is_locked
from diag.guard.service import find_profile, folder_of
from diag.history.base import History
from diag.logs.clock import iso
from diag.places import StrPath
from diag.report import plain

_COUNTERS = ("failures", "waits", "repairs", "failback_rounds", "last_resort_used")


class GuardStatus(NamedTuple):
    service: str
    state: str  # starting, running, healthy, waiting, failback, last_resort or stopped
    pid: int | None
    worker: int | None
    since: str | None  # the worker's start or reload
    runs: int
    counters: dict[str, Any]  # since the last healthy uptime
    next_start: str | None
    watch: list[str]
    last_good: str | None
    not_good: str | None  # why the running config is not promoted
    on_trial: str | None  # the group of a repair that is not yet confirmed
    oom_protected: bool
    incidents: list[dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))


def guard_status(
    *, config: StrPath | None = None, service: str | None = None, state: StrPath | None = None
) -> GuardStatus:
    name = find_profile(config, service)[1]
    folder = folder_of(state, name)
    if not os.path.exists(os.path.join(folder, FILE_NAME)):
        raise InputError(f"{folder}: no guard has run here, or you may not read it; check --service and --state")
    return status_of(name, Ledger.load(folder), state, running=is_locked(folder))


def status_of(name: str, ledger: Ledger, state: StrPath | None, *, running: bool) -> GuardStatus:
    try:
        with History(state, service=name, create=False) as history:
            good = history.saves.last_good(name)
    except InputError:
        good = None
    shown, outage = ledger.shown, asdict(ledger.outage)
    live = shown if running else {}
    return GuardStatus(
        service=name,
        state=live.get("state", "stopped"),
        pid=live.get("pid"),
        worker=live.get("worker"),
        since=live.get("since"),
        runs=ledger.runs,
        counters={key: outage[key] for key in _COUNTERS},
        next_start=iso(ledger.not_before) if live and ledger.not_before else None,
        watch=shown.get("watch", []),
        last_good=good.id if good else None,
        not_good=live.get("not_good"),
        on_trial=ledger.trial.group if ledger.trial else None,
        oom_protected=live.get("oom_protected", False),
        incidents=ledger.incidents,
    )
