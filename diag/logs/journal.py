"""Asks systemd and its journal about a unit's last run that ended."""

import json
import subprocess
from datetime import UTC, datetime
from typing import Any, NamedTuple

from diag.errors import InputError, describe
from diag.logs.tails import Tail, of_text
from diag.logs.unpacking import Skip
from diag.probes.triage import Status, status_from_systemd

MOST_ENTRIES = 5000
TIMEOUT_SECONDS = 10
Entry = dict[str, Any]
# Catalogue ids of the manager's messages about an end: process exited, failed with a result, succeeded.
_ENDED = {"98e322203f7a4ed290d09fe03c09fe15", "d9b373ed55a64feb8242e02dbe79a49c", "7ad2d189f7e94e70a38c781354912448"}
_SUCCEEDED = "7ad2d189f7e94e70a38c781354912448"
_RESTARTING = "5eb03494b6584870a536b337290809b3"  # it comes RestartSec= after the end, under the old invocation id
_PROPERTIES = "LoadState,ActiveState,Result,ExecMainCode,ExecMainStatus,NRestarts"
_CHILD_CODES = {"1": "exited", "2": "killed", "3": "dumped"}  # si_code, as ExecMainCode shows it


class UnitEvidence(NamedTuple):
    tails: list[Tail]
    status: Status


def read_unit(unit: str, folder: str | None, current: bool, skip: Skip) -> UnitEvidence:
    """With `folder`, journal files from anywhere are read and the running systemd is left out.

    With `current`, the newest run is wanted even if the journal does not show its end.
    """
    if not unit or unit.startswith("-"):
        raise InputError(f"--unit: '{unit}' is not a unit name; use a form like nginx.service")
    journalctl = ["journalctl", "--no-pager", "--quiet", "--all", "--output=json"]
    journalctl += [f"--directory={folder}"] if folder else []
    entries = _entries(_ask([*journalctl, f"--unit={unit}", f"--lines={MOST_ENTRIES}"], skip))
    asked = None if folder else _ask(["systemctl", "show", f"--property={_PROPERTIES}", "--", unit], skip)
    shown = dict(line.partition("=")[::2] for line in (asked or "").splitlines())
    ends = [index for index, entry in enumerate(entries) if _is_end(entry)]
    if ends and not current:
        run = _invocation(entries[ends[-1]])
        later = (i for i in range(ends[-1], len(entries)) if _is_after(run, entries[i]))
        cut = len(entries) >= MOST_ENTRIES and _invocation(entries[0]) == run
        after = next(later, len(entries))
        if after < len(entries) and "N_RESTARTS" in entries[after]:
            shown.setdefault("NRestarts", str(entries[after]["N_RESTARTS"]))
        entries = entries[:after]
        own = [entry for entry in entries if _invocation(entry) == run] if run else entries
        status = _status_of(own)._replace(uptime_ms=None) if cut else _status_of(own)
        entries = sorted(entries + _kernel_lines(journalctl, own, skip), key=_time)
    else:
        status = _status_shown(shown)
    if not entries and shown.get("LoadState", "not-found") == "not-found":
        skip(f"unit {unit}: no journal entries; check the name and that you may read the journal")
        return UnitEvidence([], Status())
    restarts = shown.get("NRestarts", "")
    status = status._replace(restarts=int(restarts) or None) if restarts.isdigit() else status
    return UnitEvidence([of_text(f"journal:{unit}", "".join(map(_as_lines, entries)))], status)


def _ask(command: list[str], skip: Skip) -> str | None:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        skip(f"{command[0]}: {describe(error)}")
        return None
    if done.returncode and done.stderr.strip():
        skip(f"{command[0]}: {done.stderr.decode(errors='replace').strip().splitlines()[0]}")
    return done.stdout.decode(errors="replace")


def _entries(output: str | None) -> list[Entry]:
    # Only a newline ends an entry; splitlines() would also cut at characters that JSON leaves unescaped.
    return [json.loads(line) for line in (output or "").split("\n") if line.startswith("{") and line.endswith("}")]


def _is_end(entry: Entry) -> bool:
    """A failed reload is logged as an exit too, but the service lives on."""
    return entry.get("MESSAGE_ID") in _ENDED and entry.get("COMMAND") != "ExecReload"


def _is_after(run: str | None, entry: Entry) -> bool:
    return _invocation(entry) not in (run, None) or entry.get("MESSAGE_ID") == _RESTARTING


def _invocation(entry: Entry) -> str | None:
    return entry.get("INVOCATION_ID") or entry.get("USER_INVOCATION_ID") or entry.get("_SYSTEMD_INVOCATION_ID")


def _time(entry: Entry) -> float:
    return int(entry["__REALTIME_TIMESTAMP"]) / 1e6


def _status_of(run: list[Entry]) -> Status:
    ends = [entry for entry in run if _is_end(entry)]
    exits = [entry for entry in ends if entry.get("EXIT_STATUS") not in (None, "0")]
    results = [entry["UNIT_RESULT"] for entry in ends if "UNIT_RESULT" in entry]
    if exits:
        status = status_from_systemd(
            results[0] if results else None, exits[0].get("EXIT_CODE"), exits[0]["EXIT_STATUS"]
        )
    elif any(entry["MESSAGE_ID"] == _SUCCEEDED for entry in ends):
        status = status_from_systemd(results[0] if results else None, "exited", "0")
    else:
        status = status_from_systemd(results[0] if results else None, None, None)
    whole = _invocation(run[0]) is not None
    return status._replace(uptime_ms=int((_time(run[-1]) - _time(run[0])) * 1000)) if whole else status


def _status_shown(shown: dict[str, str]) -> Status:
    if shown.get("ActiveState") in ("active", "reloading"):
        return Status(alive=True)
    code = _CHILD_CODES.get(shown.get("ExecMainCode", ""))
    return status_from_systemd(shown.get("Result"), code, shown.get("ExecMainStatus"))


def _kernel_lines(journalctl: list[str], run: list[Entry], skip: Skip) -> list[Entry]:
    """What the kernel said about this run's processes; the journal does not file it under the unit."""
    from diag.engine.rules import mentions

    pids = {str(entry["_PID"]) for entry in run if entry.get("_SYSTEMD_INVOCATION_ID") and "_PID" in entry}
    end = _time(run[-1])
    window = [f"--since=@{int(max(_time(run[0]), end - 60))}", f"--until=@{int(end) + 2}"]
    said = _entries(_ask([*journalctl, *window, "_TRANSPORT=kernel"], skip)) if pids else []
    return [entry for entry in said if any(mentions(_message(entry), pid) for pid in pids)]


def _message(entry: Entry) -> str:
    message = entry.get("MESSAGE") or ""
    if isinstance(message, list):  # bytes that are not text come as numbers, a repeated field as strings
        return bytes(message).decode(errors="replace") if isinstance(message[0], int) else str(message[0])
    return str(message)


def _as_lines(entry: Entry) -> str:
    when = datetime.fromtimestamp(_time(entry), UTC).isoformat(timespec="microseconds")
    source = "_".join(str(entry.get("SYSLOG_IDENTIFIER") or entry.get("_COMM") or "unknown").split())
    prefix = f"{when} {entry.get('_HOSTNAME', 'localhost')} {source}[{entry.get('_PID', 0)}]: "
    return "".join(f"{prefix}{line}\n" for line in _message(entry).split("\n"))
