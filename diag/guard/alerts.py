"""Tells people of incidents: on stderr, in the ledger, and through the hook, which never holds the guard up."""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any

from diag.guard.ladder import Step
from diag.guard.launching import Launcher
from diag.guard.ledger import Ledger
from diag.guard.output import Outlet
from diag.guard.service import Service
from diag.logs.clock import iso
from diag.processes import run_command

INCIDENTS_KEPT = 20
MOST_WAITING = 50
_BRIEF = (
    "time",
    "run",
    "case",
    "cause",
    "branch",
    "confidence",
    "source",
    "summary",
    "action",
    "group",
    "repair",
    "notes",
)


class Alerts:
    def __init__(self, service: Service, launcher: Launcher, outlet: Outlet) -> None:
        self._service, self._launcher, self.say = service, launcher, outlet.say
        self._waiting: deque[bytes] = deque(maxlen=MOST_WAITING)
        self._guard = threading.Lock()
        self._thread: threading.Thread | None = None

    def incident(self, ledger: Ledger, step: Step, **more: Any) -> None:
        diagnosis, notes = step.diagnosis, [*step.notes, *more.pop("notes", ())]
        event = dict.fromkeys(_BRIEF) | (diagnosis.to_dict() if diagnosis else {})
        event |= {"event": "incident", "how": step.how, "action": step.action, "delay_s": step.delay, "notes": notes}
        event = self._dated(ledger, event | more)
        ledger.incidents = [*ledger.incidents, {key: event[key] for key in _BRIEF}][-INCIDENTS_KEPT:]
        if diagnosis:
            found = (
                f"{diagnosis.cause}, confidence {diagnosis.confidence}, by {diagnosis.source}, case {diagnosis.case}"
            )
            self.say(f"{step.how}. {diagnosis.summary} ({found})")
        for note in notes:
            self.say(note)
        if event["repair"]:
            self.say(f"{'; '.join(event['repair'])} (diag undo {event['group']})")
        else:
            self.say(step.action.replace("_", " ") + (f", after {step.delay:g} s" if step.delay > 0 else ""))
        self._send(event)

    def notice(self, ledger: Ledger, event: str, notes: list[str]) -> None:
        last = ledger.incidents[-1] if ledger.incidents else {}
        for note in notes:
            self.say(note)
        self._send(self._dated(ledger, {"event": event, "notes": notes} | {k: last.get(k) for k in ("case", "cause")}))

    def flush(self) -> None:
        if thread := self._thread:
            thread.join(self._service["stop_timeout"])

    def _dated(self, ledger: Ledger, event: dict[str, Any]) -> dict[str, Any]:
        return event | {"time": iso(time.time()), "service": self._service.name, "run": ledger.runs}

    def _send(self, event: dict[str, Any]) -> None:
        with self._guard:
            if self._service["hook_command"]:
                self._waiting.append(json.dumps(event).encode() + b"\n")
                if self._thread is None:
                    with suppress(RuntimeError):  # the worker has used up all threads; it goes out with the next event
                        thread = threading.Thread(target=self._deliver, daemon=True)
                        thread.start()
                        self._thread = thread

    def _deliver(self) -> None:
        while True:
            with self._guard:
                if not self._waiting:
                    self._thread = None
                    return
                given = self._waiting.popleft()
            hook, seconds = self._service["hook_command"], self._service["command_timeout"]
            if problem := run_command(hook, seconds, given=given, **self._launcher.as_guard()).problem:
                self.say(f"the hook command failed: {problem}")
