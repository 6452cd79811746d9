"""A repair's life: made as one group, then confirmed, kept or undone. The knowledge base learns which."""

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from diag.blame import Remedy, state_of
from diag.diagnosis import Inquiry
from diag.engine.rank import UNKNOWN
from diag.errors import InputError, OperationError, describe
from diag.guard import GUARD, RECOVER
from diag.guard.ledger import Ledger, Trial
from diag.guard.plans import Plan, Planner
from diag.guard.service import Service
from diag.history.base import History
from diag.history.camera import Camera
from diag.history.images import NOTHING
from diag.history.log import DONE, OPEN, UNDOING

if TYPE_CHECKING:
    from diag.cases.base import KnowledgeBase

QUICK_RECURRENCE = 600  # seconds
DISPROVED_FOR = 3600
KEPT, UNDONE, BROKEN_AGAIN, NOT_UNDONE = "kept", "undone", "broken_again", "not_undone"


class Stale(OperationError):
    """A target changed after it was blamed."""


class Repairs:
    """It changes the ledger, and leaves saving that to its caller, except before a change."""

    def __init__(self, service: Service, ledger: Ledger, history: History) -> None:
        self._service, self._ledger, self._history = service, ledger, history
        self.notes: list[str] = []  # for a person; masked

    def note(self, text: str) -> None:
        self.notes.append(self._history.mask(text))

    def first_plan(self, remedies: list[Remedy], *, again: bool = False) -> tuple[Plan | None, list[Remedy]]:
        """And the remedies after it. Only with `again` is one tried that has just failed."""
        ledger = self._ledger
        ledger.disproved = {key: at for key, at in ledger.disproved.items() if abs(time.time() - at) < DISPROVED_FOR}
        untried = [remedy for remedy in remedies if again or remedy.identity() not in ledger.disproved]
        if not untried:
            return None, []
        planner = Planner(self._service, self._history)
        for index, remedy in enumerate(untried):
            if plan := planner.plan(remedy):
                # A wider remedy that comes to the same changes is not another try.
                same = () if plan.partial else (remedy._replace(whole=True),)
                return plan, [other for other in untried[index + 1 :] if other not in same]
        self.note(f"Nothing can be restored: {planner.obstacle}")
        return None, []

    def require_unchanged(self, remedy: Remedy) -> None:
        if moved := [path for path, state in self._states(remedy).items() if state != remedy.states[path]]:
            raise Stale(f"{moved[0]}: it changed after the diagnosis, so nothing was done; diagnose again")

    def edited_twice(self, path: str) -> bool:
        """Whether the worker took up a version that was not the good one, and the file has changed again since."""
        saves, candidate = self._history.saves, self._ledger.candidate
        good, row = saves.last_good(self._service.name), candidate and self._history.store.named("snapshots", candidate)
        if not (good and row):
            return False
        taken_up = saves.saved(row).images.get(path, NOTHING)
        return taken_up not in (good.images.get(path, NOTHING), Camera().look(path))

    def make(self, plan: Plan, others: list[Remedy]) -> Trial:
        """Raises `OperationError`, with nothing changed, if it cannot be logged or made."""
        ledger, fix = self._ledger, f"From the last good snapshot: {'; '.join(plan.steps)}."
        case, cause = plan.remedy.case, plan.remedy.fault.cause
        try:
            with self._history.group(f"repair {cause}" + (f", case {case}" if case else "")) as group:
                trial = Trial(case, cause, plan.remedy.branch, fix, group.id, plan.remedy, others, plan.partial)
                ledger.trial = trial
                ledger.variables |= {key: path for key, path in plan.variables.items() if _is_inherited(key)}
                self._save()
                plan.carry_out(group)
        except BaseException:
            ledger.trial = None
            raise
        ledger.trial = trial._replace(left=self._states(plan.remedy))
        return ledger.trial

    def judge(self, inquiry: Inquiry) -> tuple[str, list[Remedy]]:
        """The service failed after the repair on trial. Returns what became of that, and what to try next."""
        trial, self._ledger.trial = self._ledger.trial, None
        if not (trial and trial.remedy and trial.group):
            return KEPT, []
        fault = trial.remedy.fault
        # Putting back only part of a file may itself be what the service now trips over.
        unclear = trial.partial and inquiry.diagnosis.cause == UNKNOWN and not inquiry.gathered.status.alive
        if not unclear and fault.gave_way_to(inquiry.gathered, inquiry.diagnosis):
            self.note(f"Repair {trial.group} stays: that fault is gone, and another remains")
            return KEPT, []
        self._disprove(trial)
        if trial.left and self._states(trial.remedy) != trial.left:
            self.note(f"What repair {trial.group} put back has been changed again")
            return BROKEN_AGAIN, []
        same = [trial.remedy, *([] if trial.partial else [trial.remedy._replace(whole=True)])]
        self._ledger.disproved |= {remedy.identity(): time.time() for remedy in same}
        return (UNDONE, trial.others) if self._undo(trial.group, "it did not help") else (NOT_UNDONE, [])

    def confirm(self) -> None:
        """The service has been healthy for long enough."""
        trial, self._ledger.trial = self._ledger.trial, None
        if trial and (case := trial.case) and trial.cause != UNKNOWN:
            self._teach(
                lambda base: base.resolve(case, cause=trial.cause, fix=trial.fix, branch=trial.branch, automatic=True)
            )
            self._ledger.confirmed = trial._replace(resolved_at=time.time(), others=[])

    def notice_recurrence(self, case: str | None, inquiry: Inquiry | None) -> None:
        last = self._ledger.confirmed
        if last and abs(time.time() - last.resolved_at) < QUICK_RECURRENCE:
            fault = last.remedy.fault if last.remedy else None
            shows = inquiry and fault and fault.shows_in(inquiry.gathered, inquiry.diagnosis, as_evidence=True)
            if shows or case == last.case:
                self._ledger.confirmed = None
                self._disprove(last)
                self.note(f"Case {last.case} is demoted: it came back soon after its repair")

    def settle_interrupted(self) -> None:
        """Undoes what a killed guard or recovery left half done. A repair that was finished stays on trial."""
        store, trial = self._history.store, self._ledger.trial
        sql = "SELECT * FROM groups WHERE service = ? AND actor IN (?, ?) AND status IN (?, ?) ORDER BY number DESC"
        for group in store.rows(sql, self._service.name, GUARD, RECOVER, OPEN, UNDOING):
            if not self._undo(group["id"], "it was interrupted"):
                self._history.log.settle_group(group, DONE)  # a person must look, once
        if trial and trial.group and (store.named("groups", trial.group) or {}).get("status") != DONE:
            self._ledger.trial = None

    def _undo(self, group: str, why: str) -> bool:
        try:
            undo = self._history.undo(group, yes=True)
            problems = [] if undo.ok else undo.conflicts + undo.checklist
        except (InputError, OperationError) as error:
            problems = [str(error)]
        self.note(
            f"Repair {group} could not be undone: {problems[0]}" if problems else f"Repair {group} is undone: {why}"
        )
        return not problems

    def _disprove(self, trial: Trial) -> None:
        if case := trial.case:
            self._teach(lambda base: base.disprove(case, trial.fix))

    def _states(self, remedy: Remedy) -> dict[str, str]:
        return {path: state_of(path, self._service.knowledge) for path in remedy.keys}

    def _save(self) -> None:
        try:
            self._ledger.save(self._service.folder)
        except OSError as error:
            problem = f"{self._service.folder}: {describe(error)}, so the repair cannot be logged; free space there"
            raise OperationError(problem) from None

    def _teach(self, lesson: Callable[["KnowledgeBase"], object]) -> None:
        """Trouble with the knowledge base costs a note, never the repair."""
        from diag.cases.base import KnowledgeBase

        try:
            with KnowledgeBase(self._service.state, knowledge=self._service.knowledge) as base:
                lesson(base)
        except InputError as error:
            self.note(str(error))


def _is_inherited(variable: str) -> bool:
    """Others are for a program that reads the file by itself, and perhaps by other rules."""
    return variable in os.environ or variable.lower().endswith("_proxy")
