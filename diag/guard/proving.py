"""When the watched paths become the last good ones: as they were when a worker took them up, once it has run well."""

from typing import NamedTuple

from diag.blame import blame_of
from diag.diagnosis import reason
from diag.engine.rank import HEALTHY
from diag.errors import NotGood
from diag.guard import GUARD
from diag.guard.ledger import Ledger, Outage
from diag.guard.observing import Observation, examine
from diag.guard.pulse import FAILED, is_checked
from diag.guard.repairs import Repairs
from diag.guard.service import Service
from diag.history.base import History


class Proof(NamedTuple):
    failing: bool = False  # alive, but on a fault that can be repaired
    doubt: str | None = None  # why nothing was promoted; masked
    good: str | None = None
    notes: list[str] = []  # noqa: RUF012


def save(service: Service, history: History, occasion: str) -> str:
    return history.saves.take(service.roots, service.name, service.excluded(), f"{GUARD}: {occasion}").id


def nominate(service: Service, ledger: Ledger, occasion: str, earlier: str | None) -> None:
    with service.history(GUARD) as history:
        ledger.candidate = save(service, history, occasion)
        if earlier:
            history.saves.discard(earlier)


def prove(service: Service, ledger: Ledger, seen: Observation, reloaded: bool) -> Proof:
    """The worker has been up, and has passed its checks, for `good_after`."""
    gathered = examine(service, seen)
    writer = reason(gathered).writer()
    diagnosis, trial = writer.diagnosis(), ledger.trial
    with service.history(GUARD, create=False) as history:
        repairs = Repairs(service, ledger, history)
        if trial and trial.remedy and diagnosis.cause == trial.cause:
            return Proof(failing=True)
        # After a reload it may be running well on its old config, while someone is still at work on the new one.
        if diagnosis.targets and diagnosis.confidence >= service.knowledge.ranking["sure"] and not reloaded:
            remedies = blame_of(gathered, writer, diagnosis).remedies
            if (remedies[0].fault.probed or not is_checked(service)) and repairs.first_plan(remedies)[0]:
                return Proof(failing=True)
        if diagnosis.cause == HEALTHY or (is_checked(service) and not diagnosis.targets):
            repairs.confirm()
        # A repair that has lasted this long is not undone by some later failure.
        ledger.trial, ledger.outage = None, Outage()
        if diagnosis.cause != HEALTHY:
            return Proof(doubt=f"{diagnosis.cause}: {diagnosis.summary}", notes=repairs.notes)
        ledger.disproved = {}
        if not ledger.candidate:
            return Proof(notes=repairs.notes)
        # A reload that was refused is followed by ordinary work, which would make its error count as over.
        if reloaded and (refused := reason(examine(service, seen, FAILED)).writer().blaming(1)):
            return Proof(doubt=f"it complained of {refused[0][1][0].path} after the reload", notes=repairs.notes)
        try:
            history.approve(history.saves.named(ledger.candidate, service.name))
        except NotGood as refusal:
            return Proof(doubt=str(refusal), notes=repairs.notes)
        good, ledger.candidate = history.saves.mark_good(ledger.candidate), None
        return Proof(good=good, notes=repairs.notes)
