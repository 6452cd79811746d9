"""Incident folders: `case.json` with what the supervisor knew and the right answer, beside the evidence."""

from __future__ import annotations

import json
import os
from typing import Any

from diag.diagnosis import by_rules
from diag.errors import InputError, describe
from diag.evidence import Options
from diag.knowledge import INCIDENT_MARKER
from diag.knowledge.model import Knowledge
from diag.probes.triage import Status
from diag.report import Diagnosis


def find_incidents(top: str) -> list[str]:
    return sorted(folder for folder, _, names in os.walk(top) if INCIDENT_MARKER in names)


def read_case(folder: str) -> dict[str, Any]:
    path = os.path.join(folder, INCIDENT_MARKER)
    try:
        with open(path, encoding="utf-8-sig") as file:
            case = json.load(file)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {describe(error)}; correct it") from None
    if not isinstance(case, dict) or "cause" not in case:
        raise InputError(f"{path}: it names no 'cause'; add the right answer")
    return case


def arguments(folder: str, case: dict[str, Any]) -> tuple[list[str], Options]:
    """The logs and options that `locate` takes for an incident."""
    options: Any = {key: case[key] for key in Status._fields if case.get(key) is not None}
    for key, name in (("db", "config.db"), ("baseline", "baseline"), ("current", "current")):
        if os.path.exists(path := os.path.join(folder, name)):
            options[key] = path
    logs = os.path.join(folder, "logs")
    return [logs] if os.path.exists(logs) else [], options


def replay(folder: str, knowledge: Knowledge) -> str | None:
    """What is wrong with today's answer, or None."""
    case = read_case(folder)
    logs, options = arguments(folder, case)
    options["knowledge"] = knowledge
    return mistake(case, by_rules(logs, **options), folder, knowledge)


def mistake(case: dict[str, Any], answer: Diagnosis, folder: str, knowledge: Knowledge) -> str | None:
    if answer.cause not in [case["cause"], *case.get("also_right", ())]:
        return f"expected {case['cause']}, got {answer.cause}"
    if answer.branch not in (case.get("branches") or [answer.branch]):
        return f"expected branch {' or '.join(case['branches'])}, got {answer.branch}"
    targets = {target.path.removeprefix(os.path.join(folder, "")) for target in answer.targets}
    if knowledge.branches[answer.branch].get("restores") and targets != set(case.get("blame", ())):
        return f"expected to restore {sorted(case.get('blame', ()))}, got {sorted(targets)}"
    return None
