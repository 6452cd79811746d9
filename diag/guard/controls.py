"""Stops, starts and checks a service that something else supervises."""

import time
from typing import Any

from diag.guard.plans import Plan
from diag.guard.pulse import Trouble
from diag.guard.service import Service
from diag.health import failed_check, has_check
from diag.processes import Argv, as_list, run_command


class Controls:
    """With a `unit`, what the profile does not name is done by systemctl."""

    def __init__(self, service: Service, unit: str | None) -> None:
        self._service, self._unit = service, unit
        self.output, self.last_run = "", 0.0  # of the latest commands
        self._checks: dict[str, Any] = service.profile
        if unit and not has_check(service.profile):
            self._checks = service.profile | {"health_command": self._systemctl("is-active")}

    def _systemctl(self, verb: str) -> list[str] | None:
        return ["systemctl", verb, "--", self._unit] if self._unit else None

    @property
    def can_check(self) -> bool:
        return has_check(self._checks)

    def around(self, plan: Plan | None, alive: bool) -> tuple[list[Argv], list[Argv]]:
        """The commands to run before a repair, and after it."""
        service = self._service
        stop = service["stop_command"] or self._systemctl("stop")
        start = service["start_command"] or service["restart_command"] or self._systemctl("start")
        restart = service["restart_command"] or (None if service["start_command"] else self._systemctl("restart"))
        # A unit that has hit its start limit refuses to start until that is cleared.
        clear = [] if service["start_command"] or service["restart_command"] else [self._systemctl("reset-failed")]
        if plan and plan.needs_stop and stop:
            before, after = [stop], [*clear, start]
        elif plan and service["reload_command"] and not plan.needs_restart and (alive or not start):
            before, after = [], [service["reload_command"]]
        elif restart:
            before, after = [], [*clear, restart]
        elif start:
            before, after = [stop] if alive else [], [start]
        else:
            before, after = [], [service["reload_command"]] if plan else []
        return [one for one in before if one], [one for one in after if one]

    def run(self, commands: list[Argv]) -> str | None:
        """Why the last one failed, not masked. Those before it only prepare for it."""
        problem, self.output, self.last_run = None, "", time.time()
        for command in commands:
            done = run_command(command, self._service["command_timeout"])
            self.output = done.output
            problem = done.problem and f"{in_words(command)}: {done.says()}"
        return problem

    def _problem(self) -> str | None:
        return failed_check(self._checks, self._service.knowledge)

    def is_healthy(self) -> bool:
        """It passes now, and goes on passing for `good_after`."""
        return self.can_check and self._problem() is None and self.verify(0) is None

    def verify(self, grace: float) -> Trouble | None:
        """None once it has passed for `good_after`. It has `grace` seconds to pass for the first time."""
        service, began, well_since, failures = self._service, time.monotonic(), None, 0
        while True:
            problem, now = self._problem(), time.monotonic()
            if problem is None:
                well_since = well_since or now
                if now - well_since >= service["good_after"]:
                    return None
            else:
                # A crash loop is up between its crashes, so one failed check starts the time anew.
                if well_since is not None or failures or now - began >= grace:
                    failures += 1
                well_since = None
                if failures >= service["health_failures"]:
                    return Trouble.of_check(problem)
            time.sleep(min(service["health_interval"], 1.0) if well_since is None else service["health_interval"])


def in_words(command: Argv) -> str:
    return command if isinstance(command, str) else " ".join(as_list(command))
