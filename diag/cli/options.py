"""Flags that several commands share."""

from __future__ import annotations

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from diag.durations import HINT, seconds_in
from diag.errors import InputError
from diag.probes.triage import Status, status_from_environment
from diag.profile import load_profile

EVIDENCE = ("db", "baseline", "current", "data", "unit", "journal", "since")


def add_common(parser: ArgumentParser) -> None:
    parser.add_argument("--service", metavar="NAME", help="take defaults from services.d/NAME.yaml")
    parser.add_argument("--rules", metavar="DIR", action="append", default=[], help="also load the YAML in DIR")
    add_json(parser)


def add_state(parser: ArgumentParser) -> None:
    parser.add_argument("--state", metavar="DIR", help="the state folder (default $DIAG_STATE)")


def add_window(parser: ArgumentParser) -> None:
    parser.add_argument("--since", metavar="WHEN", help="leave out what came earlier: 90m, 2d, 2026-08-04T13:00")
    parser.add_argument("--until", metavar="WHEN", help="leave out what came later")


def add_yes(parser: ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="act; without it, only the plan is shown")


def duration(text: str) -> float:
    if (seconds := seconds_in(text)) is None:
        raise ArgumentTypeError(f"'{text}' is not a duration; {HINT}")
    return seconds


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def add_status(parser: ArgumentParser) -> None:
    parser.add_argument("--exit-code", type=int, metavar="N", help="the exit status; 128+n means signal n")
    parser.add_argument("--signal", metavar="NAME", help="the signal that ended it, by name or number")
    parser.add_argument("--uptime-ms", type=int, metavar="N", help="how long the run lasted")
    parser.add_argument("--alive", action="store_true", help="the process is still running")
    parser.add_argument("--reason", metavar="TEXT", help="what the supervisor says, such as 'health check failed'")
    parser.add_argument("--restarts", type=int, metavar="N", help="how often it has restarted in a row")


def add_evidence(parser: ArgumentParser) -> None:
    parser.add_argument("logs", nargs="*", metavar="LOG", help="a file, folder or archive, or - for standard input")
    add_status(parser)
    parser.add_argument("--db", metavar="FILE", help="the SQLite config store")
    parser.add_argument("--baseline", metavar="DIR", help="the config tree of the last good run, or a snapshot")
    parser.add_argument("--current", metavar="DIR", help="the config tree now")
    parser.add_argument("--data", metavar="DIR", help="a HomeAgent data folder")
    parser.add_argument("--unit", metavar="NAME", help="ask systemd and the journal about this unit")
    parser.add_argument("--journal", metavar="DIR", help="with --unit, read the journal files in DIR")
    parser.add_argument("--since", metavar="WHEN", help="ignore earlier lines: 90m, 2d, 2026-08-04T13:00")
    add_common(parser)


def status_options(options: Namespace) -> dict[str, Any]:
    """The flags, completed by systemd's variables when this runs as ExecStopPost= or OnFailure=."""
    given = Status(*(getattr(options, name) for name in Status._fields))
    return (given if given.stated else given.filled_from(status_from_environment(os.environ)[0]))._asdict()


def evidence_options(options: Namespace) -> dict[str, Any]:
    chosen = status_options(options) | {name: getattr(options, name) for name in (*EVIDENCE, "service", "rules")}
    if not (options.logs or options.unit or options.data or options.service):
        chosen["unit"] = status_from_environment(os.environ)[1]
    return chosen


def profile_and_rules(options: Namespace) -> tuple[dict[str, Any], list[str]]:
    profile = load_profile(options.service)
    return profile, [*profile.get("rules", ()), *options.rules]


def required(value: Any, name: str) -> Any:
    if not value:
        raise InputError(f"no {name} given; name it, or a --service whose profile has it")
    return value
