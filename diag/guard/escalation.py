"""Carries out the rungs above a repair. The worker is stopped by then."""

import time

from diag.errors import OperationError, describe
from diag.guard import failback
from diag.guard.crew import Crew
from diag.guard.ladder import FAILBACK, LAST_RESORT, Step, next_rung
from diag.guard.worker import Worker
from diag.processes import run_or_leave

REBOOT_GAP = 3600  # seconds; a service that is briefly healthy after each boot must not make a loop either
_COMMAND_KEYS = {"reboot": "reboot_command", "restart_app": "restart_command"}


def escalate(crew: Crew, step: Step) -> float:
    """Returns how long to wait before the next start."""
    try:
        while not crew.signals.stop and next_rung(crew.service, crew.ledger) == FAILBACK:
            if _failback_round(crew, step._replace(action=FAILBACK)):
                return 0
            step = step._replace(notes=[])
        if not crew.signals.stop and next_rung(crew.service, crew.ledger) == LAST_RESORT:
            _last_resort(crew, step._replace(action=LAST_RESORT))
    except OperationError as error:
        crew.alerts.incident(crew.ledger, step._replace(action="none"), notes=[f"Nothing more was changed: {error}"])
    return crew.service.pause(crew.ledger.outage.failures)


def _failback_round(crew: Crew, step: Step) -> bool:
    service, launcher = crew.service, crew.launcher
    before = crew.job(failback.snapshot, "before a failback round")
    crew.ledger.outage.failback_rounds += 1
    if problem := crew.save(state="failback", worker=None):
        crew.ledger.outage.failback_rounds -= 1
        raise OperationError(problem)
    rounds, seconds = crew.ledger.outage.failback_rounds, service.recovery["attempt_timeout"]
    crew.alerts.incident(crew.ledger, step, attempt=rounds, saved=before)
    task = failback.task_of(service, crew.ledger, step.diagnosis, launcher)
    try:
        with failback.task_file(service, task, launcher) as path:
            environment = launcher.environment(crew.ledger.variables) | {"DIAG_RECOVERY_TASK": path}
            command = Worker(service["failback_command"], environment, crew.stage)
            crew.pause(seconds, command.has_ended)
            code = command.code
            command.stop(service["stop_timeout"])
    except OSError as error:
        raise OperationError(f"{failback.TASK_NAME}: {describe(error)}") from None
    ending = command.problem or (f"was stopped after {command.uptime():.0f} s" if code is None else f"exit {code}")
    crew.alerts.say(f"failback round {rounds}: {ending}")
    if code in failback.SUCCEEDED and before and step.diagnosis:
        crew.job(failback.put_on_trial, before, step.diagnosis)
    return code in failback.SUCCEEDED


def _last_resort(crew: Crew, step: Step) -> None:
    service, wanted = crew.service, crew.service["last_resort_cfg"] or {}
    saved = crew.job(failback.snapshot, "before the last resort") if wanted.get("snapshot_before", True) else None
    group = crew.job(failback.roll_back) if wanted.get("rollback") else None
    kind, notes = _possible_last_resort(crew)
    _record_last_resort(crew, kind)
    done = ["roll back to the last good snapshot"] if group else None
    crew.alerts.incident(crew.ledger, step, last_resort=kind, saved=saved, group=group, repair=done, notes=notes)
    crew.save()
    crew.alerts.flush()
    crew.pause(service["reboot_grace"] if kind == "reboot" else 0)
    if kind != "none" and not crew.signals.stop:
        command, seconds = service[_COMMAND_KEYS[kind]], service["command_timeout"]
        # `systemctl restart` on the guard's own unit waits for the guard to stop.
        finished = run_or_leave(command, seconds, lambda: crew.signals.stop, **crew.launcher.as_guard())
        if finished and finished.problem:
            crew.alerts.say(crew.masked(f"{kind} failed: {finished.says()}"))


def _possible_last_resort(crew: Crew) -> tuple[str, list[str]]:
    """The configured one, or else "none" with the reason."""
    kind = crew.service["last_resort"]
    if kind == "reboot" and abs(time.time() - crew.ledger.rebooted_at) < REBOOT_GAP:
        return "none", ["No reboot: the last one was less than an hour ago"]
    if kind == "restart_app" and not crew.service["restart_command"]:
        return "none", ["No restart: 'restart_command' is not set"]
    return kind, []


def _record_last_resort(crew: Crew, kind: str) -> None:
    """Unless it is on disk, the next guard would do the same again. If it cannot be, the rung is still to come."""
    ledger, last_reboot = crew.ledger, crew.ledger.rebooted_at
    ledger.outage.last_resort_used = True
    if kind == "reboot":
        ledger.rebooted_at = time.time()
    if problem := crew.save(state="last_resort", worker=None):
        ledger.outage.last_resort_used, ledger.rebooted_at = False, last_reboot
        raise OperationError(problem)
