"""What the guard saw of a run, and the diagnosis of that."""

import os
from contextlib import suppress
from typing import NamedTuple

from diag.diagnosis import reason
from diag.evidence import Gathered, gather
from diag.guard.service import Service
from diag.guard.worker import STREAMS
from diag.logs.records import clean
from diag.logs.sources import Marks, mark_ends
from diag.logs.tails import Tail
from diag.masking import Masker
from diag.places import make_private_folder
from diag.probes.triage import Status
from diag.profile import existing_logs

RUNS_KEPT = 20
STORED = 64 << 10  # of each stream; masking more would delay the restart
RUNS_FOLDER = "runs"
_LINES_MASKED_AT_ONCE = 200


class Observation(NamedTuple):
    run: int
    status: Status
    output: list[bytes]  # of each stream
    marks: Marks  # of its logs, when the run began
    detail: str = ""  # what the failed check said; not masked
    hung: bool = False
    onset: float | None = None  # when a live worker was first seen to fail


def mark_logs(service: Service) -> Marks:
    logs = [*existing_logs(service.profile, []), service.layout.get("logs", "")]
    return mark_ends(logs)


def examine(service: Service, seen: Observation, reason_given: str | None = None) -> Gathered:
    # The guard knows how the run ended, and what was good, better than the profile's other sources.
    options = service.options("unit", "baseline", "current")
    status = seen.status._replace(reason=reason_given or seen.status.reason)
    options.update(status._asdict())  # type: ignore[typeddict-item]
    options["last_good"] = bool(service.roots)
    # Where the stored copy lacks the start, lines are numbered from the end.
    texts = [
        Tail(path, text, 1 if len(text) <= STORED else -text.count(b"\n", 0, -1) - 1, True, 0)
        for path, text in _copies(service, seen)
        if text
    ]
    return gather((), options, texts, marks=seen.marks)


def examine_closely(service: Service, seen: Observation) -> Gathered:
    """What a failed check printed counts only where it leads to a changed setting, and nothing else does."""
    gathered = examine(service, seen)
    if seen.detail and seen.detail != seen.status.reason and not reason(gathered).diagnosis().targets:
        told = examine(service, seen, seen.detail)
        return told if reason(told).diagnosis().targets else gathered
    return gathered


def keep_output(service: Service, seen: Observation, mask: Masker) -> None:
    """Masked, and in place of the oldest. A disk that takes none of it is no reason to stop."""
    folder = os.path.join(service.folder, RUNS_FOLDER)
    with suppress(OSError):
        make_private_folder(folder)
        for name in os.listdir(folder):
            if (number := name.partition(".")[0]).isdecimal() and not 0 <= seen.run - int(number) < RUNS_KEPT:
                os.unlink(os.path.join(folder, name))
        for path, text in _copies(service, seen):
            text = text[text.find(b"\n", len(text) - STORED) + 1 or len(text) :] if len(text) > STORED else text
            lines, step = text.decode(errors="replace").splitlines(keepends=True), _LINES_MASKED_AT_ONCE
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
                file.writelines(mask("".join(lines[at : at + step])) for at in range(0, len(lines), step))


def _copies(service: Service, seen: Observation) -> list[tuple[str, bytes]]:
    folder = os.path.join(service.folder, RUNS_FOLDER)
    return [(f"{folder}/{seen.run}.{name}.log", clean(text)) for name, text in zip(STREAMS, seen.output, strict=False)]
