"""What the guard's parts share while it runs, and how they get work done in a fork."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from diag.cases import LLM_TIMEOUT_SECONDS
from diag.errors import InputError, OperationError, describe
from diag.guard import GUARD
from diag.guard.alerts import Alerts
from diag.guard.apart import apart
from diag.guard.ledger import Ledger
from diag.guard.locks import GuardLocks
from diag.guard.repairs import Repairs
from diag.guard.service import Service
from diag.guard.worker import Stage
from diag.masking import Masker
from diag.places import make_private_folder

Result = TypeVar("Result")


class Crew:
    def __init__(self, service: Service, stage: Stage, locks: GuardLocks) -> None:
        self._locks = locks
        self.service, self.stage, self.signals, self.launcher = service, stage, stage.signals, stage.launcher
        self.alerts = Alerts(service, stage.launcher, stage.outlets[1])
        self.ledger = Ledger.load(service.folder)
        self.ledger.shown = {"pid": os.getpid(), "watch": service.roots, "oom_protected": stage.launcher.shielded}

    def job(self, work: Callable[..., Result], *arguments: Any, cancellable: bool = False) -> Result:
        """`work` gets the service and the ledger first. Raises `OperationError`, and the ledger is then as it was."""
        service, ledger = self.service, self.ledger

        def call() -> tuple[Result, Ledger]:
            self.launcher.unshield()
            return work(service, ledger, *arguments), ledger

        seconds = service["command_timeout"] + (
            service["llm"].get("timeout", LLM_TIMEOUT_SECONDS) if service["llm"] else 0
        )
        try:
            result, self.ledger = apart(call, seconds, lambda: cancellable and self.signals.stop)
        except OperationError as error:
            raise OperationError(self.masked(str(error))) from None
        return result

    def masked(self, text: str) -> str:
        return Masker(self.service.knowledge).excerpt(text)

    def save(self, **shown: Any) -> str | None:
        """Why it could not be, if so. The guard then goes on from memory."""
        self.ledger.shown |= shown
        try:
            make_private_folder(self.service.folder)
            self._locks.hold_own()  # a guard that started on a full disk has yet to take it
            self.ledger.save(self.service.folder)
        except InputError as error:
            return str(error)
        except OSError as error:
            return f"{self.service.folder}: {describe(error)}"
        return None

    def settle_interrupted(self) -> None:
        with suppress(OperationError):  # a store that does not open shows at the first repair
            if notes := self.job(_settle):
                self.alerts.notice(self.ledger, "interrupted", notes)

    def pause(self, seconds: float, until: Callable[[], object] = bool) -> None:
        self.signals.wait_for(lambda: until() or self.signals.stop, seconds)


def _settle(service: Service, ledger: Ledger) -> list[str]:
    with service.history(GUARD, create=False) as history:
        repairs = Repairs(service, ledger, history)
        repairs.settle_interrupted()
    return repairs.notes
