"""Runs every probe that the caller's evidence allows. One that fails is named, and the rest go on."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from diag.errors import InputError, describe
from diag.facts import Findings
from diag.history import STORE_FILE, names_snapshot
from diag.knowledge import load_knowledge
from diag.knowledge.model import Knowledge
from diag.logs.clock import parse_when
from diag.logs.heads import RunClock
from diag.logs.records import RecordReader
from diag.logs.sources import Marks, find_files
from diag.logs.tails import Tail, read_tails
from diag.masking import Masker
from diag.places import Paths, StrPath, path_list, require_folder, state_folder
from diag.probes.failed_run import Placed, probe_logs
from diag.probes.triage import Status, checked, probe_status
from diag.profile import existing_logs, llm_settings, load_profile, profile_paths

if TYPE_CHECKING:
    from datetime import datetime

    from diag.probes.data_folder import DataFolder

PLACES = ("db", "baseline", "current", "data", "unit", "journal")
_UNPAIRED = "--baseline and --current go together; give the last good config tree and today's"


class Options(TypedDict, total=False):
    """The keyword arguments of `locate` and `explain`. Each is the flag of the same name."""

    exit_code: int | None
    signal: str | int | None
    uptime_ms: int | None
    alive: bool
    reason: str | None
    restarts: int | None
    db: StrPath | None
    baseline: StrPath | None
    current: StrPath | None
    data: StrPath | None
    unit: str | None
    journal: StrPath | None
    since: str | float | datetime | None
    service: str | None
    name: str | None  # like `service`, but of its profile only `llm` is used
    profile: dict[str, Any] | None  # in place of the service's own
    state: StrPath | None
    last_good: bool  # False keeps the last good snapshot out of it
    rules: Paths
    knowledge: Knowledge | None  # from `load_knowledge`, to skip loading it for each call


class Gathered(NamedTuple):
    knowledge: Knowledge
    mask: Masker
    status: Status
    findings: Findings
    records: list[Placed]
    service: str = ""
    data: DataFolder | None = None
    profile: Mapping[str, Any] | None = None
    named: str | None = None
    snapshot: str | None = None  # that the config was compared with
    places: Mapping[str, Any] | None = None  # the options that say where the evidence is

    def llm(self) -> dict[str, Any] | None:
        return llm_settings(self.profile or load_profile(self.named))


def gather(
    logs: Paths, options: Options, texts: Sequence[Tail] = (), *, archived: bool = False, marks: Marks | None = None
) -> Gathered:
    """`texts` are logs that are already in memory, and `archived` says that they are one run out of many.

    With `marks`, only what the log files have gained since then is read.
    """
    if unknown := set(options).difference(Options.__annotations__):
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    profile = options.get("profile") or load_profile(options.get("service"))
    given: dict[str, Any] = profile | {key: value for key, value in options.items() if value is not None}
    status = checked(Status(**{key: given[key] for key in Status._fields if key in given}))
    since = parse_when(given.get("since"), "--since")
    if "baseline" in given and names_snapshot(given["baseline"]):
        given["snapshot"] = given.pop("baseline")
    if "current" in given and not given.keys() & {"baseline", "data", "snapshot"}:
        if options.get("current") is not None:
            raise InputError(_UNPAIRED)
        del given["current"]  # the profile's only waits for a --baseline; the last good snapshot knows its own paths
    if "baseline" in given and "current" not in given:
        own = "--service: its profile has 'baseline' but no 'current'; add that, or give --current"
        raise InputError(own if options.get("baseline") is None else _UNPAIRED)
    knowledge = given.get("knowledge") or load_knowledge(
        [*profile.get("rules", ()), *path_list(options.get("rules", ()))]
    )
    mask, findings = Masker(knowledge), Findings()
    skip = findings.not_checked.append

    logs = path_list(logs)
    paths = [*logs] or [*existing_logs(profile, findings.not_checked)]
    # The config comes first: it teaches the masker the secrets that the logs may repeat.
    service = given.get("name") or given.get("service") or given.get("unit", "").removesuffix(".service")
    data, snapshot = _probe_config(given, service, knowledge, mask, findings)
    paths += [data.logs] if data and data.logs else []
    clock = None if status.uptime_ms is None else RunClock(status.uptime_ms / 1000, RecordReader(knowledge).time_of)
    # A profile's log may be rotated away at this very moment, while a mistyped one is the caller's mistake.
    files = find_files(paths, skip, marks, must_exist=bool(logs))
    series = [[tail] for tail in texts] + read_tails(files, skip, clock)
    if "unit" in given:
        from diag.logs.journal import read_unit

        folder = require_folder(given["journal"], "--journal") if "journal" in given else None
        with _attempt("journal", findings):
            unit = read_unit(given["unit"], folder, status.stated, skip)
            series, status = series + [[tail] for tail in unit.tails], status.filled_from(unit.status)
    if not (series or findings.facts or findings.fine or status.stated or status.reason):
        raise InputError(_no_evidence(given.get("service") if not profile else None, findings.not_checked))

    probe_status(status, findings)
    if archived:
        findings.add("archived", {})
    records: list[Placed] = []
    with _attempt("logs", findings):
        records = probe_logs(series, status, since, knowledge, mask, findings)
    absent = {
        "logs": not series,
        "exit status": not status.stated,
        "config store": not given.keys() & {"db", "data"} and not any(f.kind.startswith("db_") for f in findings.facts),
        "config changes": not (given.keys() & {"baseline", "data"} or snapshot),
    }
    findings.not_checked += [name for name, is_absent in absent.items() if is_absent]
    places = {key: given[key] for key in PLACES if key in given} | {"logs": logs}
    named = given.get("name")
    return Gathered(knowledge, mask, status, findings, records, service, data, profile, named, snapshot, places)


def _probe_config(
    given: dict[str, Any], service: str, knowledge: Knowledge, mask: Masker, findings: Findings
) -> tuple[DataFolder | None, str | None]:
    data = inspection = snapshot = None
    if "data" in given:
        from diag.probes.data_folder import DataFolder

        data = DataFolder(given["data"], knowledge)
    if db := given.get("db") or (data and data.db):
        from diag.probes.store import probe_store

        with _attempt("config store", findings):
            inspection = probe_store(os.fspath(db), knowledge, mask, findings)
    # A caller that names no state folder, as a rule's example does not, is not given this machine's snapshots.
    has_history = given.get("last_good", "state" in given) and os.path.exists(
        os.path.join(state_folder(given.get("state")), STORE_FILE)
    )
    if "snapshot" in given or (has_history and not given.keys() & {"baseline", "current"}):
        from diag.history.probing import probe_snapshot

        with _attempt("config changes", findings, spared=InputError if "snapshot" in given else ()):
            snapshot = probe_snapshot(given, service, os.fspath(db) if db else None, knowledge, mask, findings)
    if (data and not snapshot) or "baseline" in given:
        from diag.probes.delta import Comparison

        comparison = Comparison(knowledge, mask, findings)
        with _attempt("config changes", findings):
            if "baseline" in given:
                comparison.of_folders(given["baseline"], given["current"])
            elif data:
                data.compare_files(given.get("current"), comparison, findings)
            if data and inspection:
                data.compare_store(inspection, comparison, findings)
    return data, snapshot


@contextmanager
def _attempt(probe: str, findings: Findings, spared: type[Exception] | tuple[()] = InputError) -> Iterator[None]:
    try:
        yield
    except spared:
        raise
    except Exception as error:  # on a sick machine, a diagnosis from the other probes beats none
        findings.not_checked.append(f"{probe}: the probe failed ({type(error).__name__}: {describe(error)})")


def _no_evidence(service_without_profile: str | None, skipped: list[str]) -> str:
    if service_without_profile:
        path = profile_paths(service_without_profile)[0]
        return f"--service: no profile for '{service_without_profile}' and no other evidence; create {path}"
    why = f" ({skipped[-1]})" if skipped else ""
    return f"no evidence to diagnose{why}; give a log, --exit-code, --signal, --db, --data, --unit or --service"
