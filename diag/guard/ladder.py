"""What to do about one failure: wait, repair, restart, or climb to the LLM, failback and the last resort."""

import os
from typing import Any, NamedTuple

from diag.blame import Remedy, blame_of
from diag.diagnosis import Inquiry, inquire
from diag.engine.rank import HEALTHY, UNKNOWN
from diag.errors import OperationError
from diag.guard import ESCALATE_BRANCH, GUARD, RESTART_BRANCH, WAIT_BRANCH
from diag.guard.housekeeping import remember_case
from diag.guard.ledger import Ledger
from diag.guard.observing import Observation, examine_closely, keep_output
from diag.guard.plans import Plan
from diag.guard.repairs import UNDONE, Repairs, Stale
from diag.guard.service import Service
from diag.report import Diagnosis

FINISH, WAIT, RESTART, REPAIR, FAILBACK, LAST_RESORT = "finish", "wait", "restart", "repair", "failback", "last_resort"
RESTART_WANTED = 42


class Step(NamedTuple):
    action: str
    delay: float = 0  # before the action
    diagnosis: Diagnosis | None = None
    notes: list[str] = []  # noqa: RUF012
    remedies: list[Remedy] = []  # noqa: RUF012
    live: bool = False  # the repair can be made under the running worker, and then reloaded
    how: str = ""  # the run failed; masked


def decide(service: Service, ledger: Ledger, seen: Observation) -> Step:
    """Keeps the evidence, diagnoses, and judges the repair on trial. It makes no new repair."""
    gathered = examine_closely(service, seen)
    keep_output(service, seen, gathered.mask)
    status = seen.status
    inquiry = inquire(gathered, service.state, status.exit_code not in (0, RESTART_WANTED), ask_llm=False)
    if status.exit_code in (0, RESTART_WANTED):
        if inquiry.diagnosis.cause in (HEALTHY, UNKNOWN):
            return _as_asked(service, seen)
        inquiry = inquire(gathered, service.state, True, ask_llm=False)
    remember_case(service, ledger, inquiry.diagnosis)
    with service.history(GUARD, create=False) as history:
        repairs = Repairs(service, ledger, history)
        step = _Climb(service, ledger, seen, inquiry, repairs).step()
    how = gathered.mask.excerpt(seen.detail) or inquiry.diagnosis.state or ""
    return step._replace(notes=[*inquiry.diagnosis.warnings, *repairs.notes], how=how)


def _as_asked(service: Service, seen: Observation) -> Step:
    """A restart on request is not counted, but at most one is made in each `backoff`."""
    delay = service["backoff"] - (seen.status.uptime_ms or 0) / 1000
    return Step(RESTART, max(delay, 0)) if seen.status.exit_code else Step(FINISH)


class _Climb:
    def __init__(self, service: Service, ledger: Ledger, seen: Observation, inquiry: Inquiry, repairs: Repairs) -> None:
        self._service, self._ledger, self._seen, self._inquiry, self._repairs = service, ledger, seen, inquiry, repairs
        self._outage = ledger.outage

    def step(self) -> Step:
        service, outage, diagnosis = self._service, self._outage, self._inquiry.diagnosis
        self._repairs.notice_recurrence(diagnosis.case, self._inquiry)
        verdict, left_over = self._repairs.judge(self._inquiry)
        # A repair that was undone leaves its fault unexplained, whatever the restored files made it look like.
        refuted = verdict == UNDONE and diagnosis.branch != WAIT_BRANCH
        if self._must_wait(diagnosis) and not refuted:
            return self._wait(diagnosis)
        # After an undo, the files are no longer the ones that this diagnosis saw.
        remedies = left_over if verdict == UNDONE else self._remedies(diagnosis)
        plan, others = self._repairs.first_plan(remedies) if diagnosis.targets or left_over else (None, [])
        if self._seen.status.exit_code == RESTART_WANTED and not (plan or refuted):
            return _as_asked(service, self._seen)._replace(diagnosis=diagnosis)
        if diagnosis.targets and not plan and not refuted and not self._was_tried(remedies):
            return self._wait(diagnosis)  # nothing of it is ours to change
        # An undo is an edit too, but our own.
        if plan and verdict != UNDONE and not outage.tried_edit and self._may_be_a_fix(plan):
            outage.tried_edit = True
            self._repairs.note("A blamed file was edited after the trouble may have begun, so that edit is tried first")
            return Step(RESTART, 0, diagnosis)
        outage.failures += 1
        if plan and (outage.repairs < service["max_restarts"] or next_rung(service, self._ledger) == RESTART):
            return self._repair(diagnosis, plan, others)
        restart_may_do = diagnosis.branch != ESCALATE_BRANCH and not (diagnosis.targets or refuted)
        if restart_may_do and outage.failures < service["max_restarts"]:
            return Step(RESTART, service.pause(outage.failures - 1), diagnosis)
        return self._climb(diagnosis, may_plan=not plan and verdict != UNDONE, refuted=refuted)

    def _climb(self, diagnosis: Diagnosis, *, may_plan: bool, refuted: bool) -> Step:
        """The LLM, then what it or a runner-up blames, then the next rung."""
        service, outage = self._service, self._outage
        if not outage.asked_llm:
            outage.asked_llm, by_rules = True, diagnosis
            diagnosis = self._inquiry.answerer.second_opinion(diagnosis)
            if diagnosis.source == "llm" and self._is_for_waiting(service.knowledge.default_branches[diagnosis.cause]):
                outage.held = by_rules.case
                return self._wait(diagnosis)
        if may_plan:
            plan, others = self._repairs.first_plan(self._remedies(diagnosis))
            if plan and outage.repairs < service["max_restarts"]:
                return self._repair(diagnosis, plan, others)
        rung = next_rung(service, self._ledger)
        if rung != RESTART:
            return Step(rung, 0, diagnosis)
        # Only a first failure is restarted at once, and a repair that was undone has had that turn.
        return Step(RESTART, service.pause(outage.failures if refuted else outage.failures - 1), diagnosis)

    def _remedies(self, diagnosis: Diagnosis) -> list[Remedy]:
        return blame_of(self._inquiry.gathered, self._inquiry.writer, diagnosis).remedies

    def _may_be_a_fix(self, plan: Plan) -> bool:
        """The worker's complaint may be about a version that someone has since corrected."""
        fault, onset = plan.remedy.fault, self._seen.onset
        if onset is None or fault.probed or fault.unparsable:
            return False
        paths = plan.remedy.keys
        is_later = any(os.path.exists(path) and os.stat(path).st_ctime > onset for path in paths)
        return is_later or any(map(self._repairs.edited_twice, paths))

    def _was_tried(self, remedies: list[Remedy]) -> bool:
        return any(remedy.identity() in self._ledger.disproved for remedy in remedies)

    def _must_wait(self, diagnosis: Diagnosis) -> bool:
        if diagnosis.targets:
            return False
        is_held = diagnosis.case is not None and diagnosis.case == self._outage.held
        # Stopped in good order, but not by us, it is only started again.
        return is_held or (diagnosis.cause != HEALTHY and diagnosis.branch not in (RESTART_BRANCH, ESCALATE_BRANCH))

    def _is_for_waiting(self, branch: str) -> bool:
        restores = self._service.knowledge.branches[branch].get("restores")
        return not restores and branch not in (RESTART_BRANCH, ESCALATE_BRANCH, HEALTHY)

    def _wait(self, diagnosis: Diagnosis) -> Step:
        self._outage.waits += 1
        return Step(WAIT, self._service.pause(self._outage.waits), diagnosis)

    def _repair(self, diagnosis: Diagnosis, plan: Plan, others: list[Remedy]) -> Step:
        service = self._service
        live = self._seen.status.alive and not self._seen.hung and service["reload_command"] and not plan.needs_restart
        delay = service.pause(self._outage.repairs + 1 - service["max_restarts"])
        return Step(REPAIR, delay, diagnosis, remedies=[plan.remedy, *others], live=bool(live))


def next_rung(service: Service, ledger: Ledger) -> str:
    """Each is climbed once between two healthy spells."""
    outage, rounds = ledger.outage, service.recovery["max_attempts"]
    if service["failback_command"] and service["failback_enabled"] and outage.failback_rounds < rounds:
        return FAILBACK
    wanted = service["last_resort"] != "none" or any((service["last_resort_cfg"] or {}).values())
    is_due = wanted and not outage.last_resort_used and outage.failures >= service["max_restarts"]
    return LAST_RESORT if is_due else RESTART


def repair(service: Service, ledger: Ledger, step: Step, stopped_by_us: bool) -> dict[str, Any]:
    """The group, steps and edits of the repair that it made. Raises `OperationError` if it made none."""
    with service.history(GUARD) as history:
        repairs = Repairs(service, ledger, history)
        remedy = step.remedies[0]
        # A worker that rewrites its config whenever it stops must be repairable too.
        if not (stopped_by_us and ledger.outage.target_moved):
            try:
                repairs.require_unchanged(remedy)
            except Stale as stale:
                ledger.outage.target_moved = stopped_by_us
                return {"notes": [history.mask(str(stale))]}
        plan, _ = repairs.first_plan([remedy])
        if plan is None:
            raise OperationError("; ".join(repairs.notes))
        trial = repairs.make(plan, step.remedies[1:])
    ledger.outage.repairs += 1
    ledger.outage.target_moved = ledger.outage.tried_edit = False
    return {"group": trial.group, "repair": plan.steps}
