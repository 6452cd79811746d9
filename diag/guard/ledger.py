"""What must outlive a guard: its counters, and the repair that is on trial."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple

from diag.blame import Remedy
from diag.places import make_private_folder

FILE_NAME = "ledger.json"


class Trial(NamedTuple):
    """A change that was made, and has not yet proved itself. It is stored as a list: add fields only at the end."""

    case: str | None
    cause: str
    branch: str
    fix: str
    group: str | None = None  # None for a failback command's change, which is only ever confirmed
    remedy: Remedy | None = None
    others: list[Remedy] = []  # to try if it fails  # noqa: RUF012
    partial: bool = False  # it left other edits in its files
    left: dict[str, str] = {}  # the states that it left its paths in  # noqa: RUF012
    resolved_at: float = 0

    @classmethod
    def loaded(cls, parts: list[Any]) -> "Trial":
        raw: Any = cls(*parts)
        remedy = Remedy.loaded(raw.remedy) if raw.remedy else None
        return cls(*raw._replace(remedy=remedy, others=[Remedy.loaded(other) for other in raw.others]))


@dataclass
class Outage:
    """Counts from the last healthy uptime."""

    failures: int = 0
    waits: int = 0
    repairs: int = 0
    failback_rounds: int = 0
    asked_llm: bool = False
    held: str | None = None  # the case that the LLM said to wait on
    last_resort_used: bool = False
    target_moved: bool = False  # stopping the worker changed a blamed file
    tried_edit: bool = False  # it was restarted on a file that was edited after it began to fail


@dataclass
class Ledger:
    outage: Outage = field(default_factory=Outage)
    trial: Trial | None = None
    confirmed: Trial | None = None  # the latest that held
    disproved: dict[str, float] = field(default_factory=dict)  # when each remedy failed, by its identity
    variables: dict[str, str] = field(default_factory=dict)  # that follow a restored file, with its path
    candidate: str | None = None  # the snapshot that the worker started or reloaded on
    not_before: float = 0
    rebooted_at: float = 0
    start_seconds: float = 0  # that the latest worker which got well needed for that
    runs: int = 0
    cases: list[str] = field(default_factory=list)  # that the guard opened, oldest first
    incidents: list[dict[str, Any]] = field(default_factory=list)
    shown: dict[str, Any] = field(default_factory=dict)  # for `--status` only

    @classmethod
    def load(cls, folder: str) -> "Ledger":
        """One that cannot be read must not keep the service down."""
        try:
            with open(os.path.join(folder, FILE_NAME), "rb") as file:
                stored = json.load(file)
            stored |= {key: Trial.loaded(stored[key]) for key in ("trial", "confirmed") if stored[key]}
            stored["outage"] = Outage(**stored["outage"])
            return cls(**{one.name: stored[one.name] for one in fields(cls) if one.name in stored})
        except (OSError, ValueError, TypeError, LookupError):
            return cls()

    def save(self, folder: str) -> None:
        """Durable on return."""
        make_private_folder(folder)
        path = os.path.join(folder, FILE_NAME)
        try:
            with open(os.open(path + ".draft", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
                file.write(json.dumps(vars(self) | {"outage": asdict(self.outage)}))
                file.flush()
                os.fsync(file.fileno())
            os.replace(path + ".draft", path)
        finally:
            with suppress(OSError):
                os.unlink(path + ".draft")
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
