"""`diag recover`: one repair, verified, for a service that something else supervises."""

import json
import os
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple, Unpack

from diag.blame import Blame, Remedy, blame_of
from diag.cases.base import KnowledgeBase
from diag.diagnosis import Inquiry, inquire
from diag.engine.rank import HEALTHY
from diag.errors import InputError, OperationError, describe
from diag.evidence import PLACES, Options, gather
from diag.guard import RECOVER, RESTART_BRANCH, WAIT_BRANCH
from diag.guard.controls import Controls, in_words
from diag.guard.ledger import Ledger
from diag.guard.locks import PATIENCE, lock
from diag.guard.plans import Plan
from diag.guard.pulse import FAILED
from diag.guard.repairs import KEPT, UNDONE, Repairs, Stale
from diag.guard.service import Service
from diag.history.databases import is_held_open
from diag.history.images import DATABASE
from diag.logs.sources import Marks, mark_ends
from diag.logs.tails import of_text
from diag.places import Paths, StrPath, make_private_folder, path_list
from diag.probes.delta import FileChange
from diag.processes import Argv
from diag.profile import profile_logs
from diag.report import Diagnosis, plain

VERIFIED = ("repaired", "restarted", "healthy")


class Recovery(NamedTuple):
    outcome: str
    case: str | None
    cause: str
    branch: str
    summary: str
    steps: list[str]
    edits: list[FileChange]  # all that the plan reverts; masked
    snapshot: str | None
    group: str | None
    notes: list[str]
    remaining: Diagnosis | None = None  # after an attempt that did not make it healthy

    @property
    def ok(self) -> bool:
        return self.outcome in VERIFIED

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self)) | {"remaining": self.remaining and self.remaining.to_dict()}


class _Finding(NamedTuple):
    recovery: Recovery
    blame: Blame
    alive: bool
    inquiry: Inquiry | None = None


def recover(
    logs: Paths = (),
    *,
    yes: bool = False,
    config: StrPath | None = None,
    good_after: float | None = None,
    health_command: Argv | None = None,
    reload_command: Argv | None = None,
    restart_command: Argv | None = None,
    **options: Unpack[Options],
) -> Recovery:
    """The plan; with `yes` it is carried out. In place of logs and `locate`'s other arguments it takes a case's id."""
    paths, state, rules = path_list(logs), options.get("state"), options.pop("rules", ())
    flags = {"good_after": good_after, "health_command": health_command}
    flags |= {"reload_command": reload_command, "restart_command": restart_command}
    name = options.get("service") or (options.get("unit") or "").removesuffix(".service") or None
    finding = None
    if len(paths) == 1 and _is_case_id(paths[0]):
        name, finding = _recorded(paths[0], name, state, rules)
    service = Service(config, name, state, rules, flags)
    with ExitStack() as stack:
        if yes:
            stack.callback(os.close, _lock(service))
        ledger = Ledger.load(service.folder)
        history = stack.enter_context(service.history(RECOVER, create=yes))
        repairs = Repairs(service, ledger, history)
        if yes:
            repairs.settle_interrupted()
            stack.callback(_save, service, ledger)
        recovery = _Recoverer(service, ledger, repairs, finding or _diagnosed(service, paths, options)).run(yes)
        return recovery._replace(steps=list(map(history.mask, recovery.steps)), notes=repairs.notes)


def _is_case_id(word: str) -> bool:
    return not word.strip("0123456789abcdef") and not os.path.exists(word)


def _recorded(case_id: str, name: str | None, state: StrPath | None, rules: Paths) -> tuple[str | None, _Finding]:
    """The case's service, and what was found when it was last seen."""
    with KnowledgeBase(state, rules=rules, create=False) as base:
        case = base.row(case_id)
        stored = base.store.rows("SELECT blame FROM blames WHERE number = ?", case["number"])
    if name not in (None, case["service"]):
        raise InputError(f"case {case['id']} is not of service '{name}'; see diag kb show {case['id']}")
    blame = Blame.loaded(json.loads(stored[0]["blame"])) if stored else Blame([], {})
    blame = blame._replace(remedies=[remedy._replace(case=case["id"]) for remedy in blame.remedies])
    recovery = _unplanned(case["id"], case["cause"], case["branch"], case["summary"])
    return case["service"] or None, _Finding(recovery, blame, "alive" in case["verdicts"].split("\n"))


def _unplanned(case: str | None, cause: str, branch: str, summary: str) -> Recovery:
    return Recovery("planned", case, cause, branch, summary, steps=[], edits=[], snapshot=None, group=None, notes=[])


def _diagnosed(service: Service, logs: list[str], options: Options) -> _Finding:
    inquiry = inquire(gather(logs, options | service.options()), service.state, True)
    found = inquiry.diagnosis
    recovery = _unplanned(found.case, found.cause, found.branch, found.summary)
    return _Finding(recovery, blame_of(inquiry.gathered, inquiry.writer, found), inquiry.gathered.status.alive, inquiry)


def _lock(service: Service) -> int:
    try:
        make_private_folder(service.folder)
        descriptor = lock(service.folder, PATIENCE)
    except OSError as error:
        raise OperationError(f"{service.folder}: {describe(error)}, so nothing can be logged; check --state") from None
    if descriptor is None:
        raise OperationError(f"{service.folder}: a guard or another recovery has this service; leave it to that")
    return descriptor


def _save(service: Service, ledger: Ledger) -> None:
    with suppress(OSError):
        ledger.save(service.folder)


class _Recoverer:
    def __init__(self, service: Service, ledger: Ledger, repairs: Repairs, finding: _Finding) -> None:
        self._service, self._ledger, self._repairs, self._finding = service, ledger, repairs, finding
        self._places = finding.blame.places
        self._controls = Controls(service, self._places.get("unit") or service["unit"])

    def run(self, yes: bool) -> Recovery:
        recovery, blame, alive, inquiry = self._finding
        repairs, controls = self._repairs, self._controls
        restores = self._service.knowledge.branches.get(recovery.branch, {}).get("restores")
        plan, others = repairs.first_plan(blame.remedies, again=True) if restores else (None, [])
        if not plan and recovery.branch != RESTART_BRANCH:
            return self._without_change(recovery, yes)
        recovery = self._planned(recovery, plan)
        try:
            if plan:
                repairs.require_unchanged(plan.remedy)
            if not yes:
                return recovery
            # One that died and now works was mended by someone, whose work a restore would destroy.
            may_be_over = not (plan and (alive or plan.remedy.fault.probed))
            if may_be_over and controls.is_healthy():
                return recovery._replace(outcome="healthy", steps=[], edits=[])
            repairs.notice_recurrence(recovery.case, inquiry)
            while True:
                recovery = self._attempt(self._planned(recovery, plan), plan, others)
                plan, others = repairs.first_plan(others) if recovery.outcome == UNDONE else (None, [])
                if not plan:
                    return recovery
                repairs.require_unchanged(plan.remedy)
        except OperationError as error:
            repairs.note(str(error))
            return recovery._replace(outcome="stale" if isinstance(error, Stale) else "failed")
        finally:
            if yes:
                self._ledger.trial = None

    def _planned(self, recovery: Recovery, plan: Plan | None) -> Recovery:
        """Nothing of an earlier attempt is left in it."""
        before, after = self._controls.around(plan, self._finding.alive)
        steps = [f"run {in_words(command)}" for command in before]
        steps += plan.steps if plan else []
        steps += [f"run {in_words(command)}" for command in after]
        if self._controls.can_check:
            steps.append(f"check its health for {self._service['good_after']:g} s")
        recovery = recovery._replace(steps=steps, group=None, remaining=None)
        return recovery._replace(edits=plan.edits, snapshot=plan.snapshot) if plan else recovery

    def _without_change(self, recovery: Recovery, yes: bool) -> Recovery:
        inquiry = self._finding.inquiry
        if yes and self._controls.is_healthy():
            return recovery._replace(outcome="healthy")
        for step in inquiry.diagnosis.steps if inquiry else [f"See what to do: diag kb show {recovery.case}"]:
            self._repairs.note(step)
        outcomes = {WAIT_BRANCH: "waiting", HEALTHY: "unverified"}
        return recovery._replace(outcome=outcomes.get(recovery.branch, "needs_operator"))

    def _attempt(self, recovery: Recovery, plan: Plan | None, others: list[Remedy]) -> Recovery:
        repairs, controls = self._repairs, self._controls
        before, after = controls.around(plan, self._finding.alive)
        if not (plan or after):
            raise OperationError("nothing says how to restart it; give --restart-cmd, --unit or 'restart_command'")
        if problem := controls.run(before):
            raise OperationError(f"it could not be stopped, so nothing was changed: {problem}")
        if plan:
            try:
                if before:  # stopping it may have changed the files, such as by a checkpoint
                    plan = repairs.first_plan([plan.remedy], again=True)[0] or plan
                _require_closed(plan)
                recovery = recovery._replace(group=repairs.make(plan, others).group)
            except OperationError:
                if before:
                    controls.run(after)
                raise
        marks = mark_ends([*self._logs(), *self._data_logs()])
        problem = controls.run(after)
        if not (problem or controls.can_check):
            repairs.note("Nothing says whether it works; give --health-cmd, --unit or 'health_command'")
            return recovery._replace(outcome="unverified")
        trouble = None if problem else controls.verify(self._service["start_timeout"])
        if not (problem or trouble):
            repairs.confirm()
            return recovery._replace(outcome="repaired" if plan else "restarted")
        repairs.note(trouble.detail if trouble else str(problem))
        inquiry = self._diagnose_again(marks, trouble.reason if trouble else FAILED, controls.output)
        recovery = recovery._replace(remaining=inquiry.diagnosis)
        if not plan:
            return recovery._replace(outcome="failed")
        if not (after or plan.remedy.fault.shows_in(inquiry.gathered, inquiry.diagnosis)):
            repairs.note("Nothing says how to restart it, so the repair is untried; restart it, or give --restart-cmd")
            return recovery._replace(outcome="unverified")
        controls.run(before)
        verdict = repairs.judge(inquiry)[0]
        if before or verdict == UNDONE:
            controls.run(after)
        return recovery._replace(outcome={KEPT: "other_fault", UNDONE: UNDONE}.get(verdict, "failed"))

    def _logs(self) -> list[str]:
        named = self._places.get("logs") or profile_logs(self._service.profile, self._service.knowledge)
        return list(filter(os.path.exists, named))

    def _data_logs(self) -> list[str]:
        """A data folder's are read besides those that are named."""
        if "data" not in self._places:
            return []
        return profile_logs({"data": self._places["data"]}, self._service.knowledge)

    def _diagnose_again(self, marks: Marks, reason: str, output: str) -> Inquiry:
        """On what it has said since, and against our own snapshot."""
        service, logs = self._service, self._logs()
        options: Any = {
            key: self._places[key] for key in PLACES if key in self._places and key not in ("baseline", "current")
        }
        options |= service.options("baseline", "current", "logs") | {"reason": reason, "since": self._controls.last_run}
        texts = [of_text("output of its start", output)] if output.strip() else []
        return inquire(gather(logs, options, texts, marks=marks), service.state, True, ask_llm=False)


def _require_closed(plan: Plan) -> None:
    for path, before, after in plan.changes:
        if DATABASE in (before.kind, after.kind) and os.path.isfile(path) and is_held_open(path):
            raise OperationError(f"{path}: a process has it open; stop the service, or set 'stop_command'")
