"""Diagnoses in a data folder's own report format, which its `layout` entry in YAML names."""

import json
import os
import time
from datetime import datetime
from typing import Any

from diag.knowledge.model import Entry
from diag.report import Diagnosis

_TRIES = 60


def their_cause(layout: Entry, cause: str) -> str:
    names = layout["report_causes"]
    fitting = (
        name for wanted in (cause, cause.partition(".")[0], "unknown") for name in names if wanted in names[name]
    )
    return str(next(fitting, cause))


def write_report(top: str, layout: Entry, diagnosis: Diagnosis) -> None:
    """The folder belongs to the service, so no link in it is followed and no file in it is replaced."""

    def lines(evidence: list[Any]) -> list[str]:
        return [f"{item.file}:{item.line}: {item.text}" if item.line else item.text for item in evidence]

    report = {
        "ts": datetime.now().astimezone().isoformat(timespec="seconds"),
        "tool": layout["report_tool"],
        "cause": their_cause(layout, diagnosis.cause),
        "recommendation": diagnosis.final_recommendation,
        "final_recommendation": f"{diagnosis.summary} ({diagnosis.cause}). {diagnosis.final_recommendation}",
        "evidence": lines(diagnosis.evidence),
        "ranked_hypotheses": [
            {
                "cause": their_cause(layout, other.cause),
                "confidence": other.confidence,
                "evidence": lines(other.evidence),
                "recommendation": other.recommendation,
            }
            for other in diagnosis.ranked_hypotheses
        ],
    }
    folder, pattern = os.path.split(os.path.join(top, layout["reports"]))
    owner = os.stat(top)
    if not os.path.lexists(folder):
        os.mkdir(folder)
        _give(folder, owner)
    descriptor = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        names = (time.strftime(pattern, time.localtime(time.time() + later)) for later in range(_TRIES))
        name = next((name for name in names if not os.path.lexists(os.path.join(folder, name))), pattern)
        with open(name, "x", opener=lambda path, flags: os.open(path, flags, 0o644, dir_fd=descriptor)) as file:
            json.dump(report, file, indent=2)
        _give(name, owner, descriptor)
    finally:
        os.close(descriptor)


def _give(path: str, owner: os.stat_result, folder: int | None = None) -> None:
    """What root makes there must stay the service's to manage."""
    if os.geteuid() == 0:
        os.chown(path, owner.st_uid, owner.st_gid, dir_fd=folder, follow_symlinks=False)
