"""One worker from its start to its end: watching it, proving its config, and acting on its failures."""

import signal
from contextlib import suppress
from time import monotonic, time

from diag.errors import OperationError
from diag.guard import kernel, ladder, proving
from diag.guard.crew import Crew
from diag.guard.escalation import escalate
from diag.guard.housekeeping import TIDY_EVERY, tidy
from diag.guard.ladder import FINISH, REPAIR, RESTART, WAIT, Step
from diag.guard.ledger import Ledger, Outage
from diag.guard.observing import Observation, keep_output
from diag.guard.pulse import Pulse, Trouble
from diag.guard.service import Service
from diag.guard.witness import Witness
from diag.guard.worker import Worker
from diag.logs.clock import iso
from diag.masking import Masker
from diag.processes import run_command

HUNG_PATIENCE = 2.0  # seconds between SIGTERM and SIGKILL
NEVER = float("inf")


class Run:
    def __init__(self, crew: Crew) -> None:
        self._crew, self._service = crew, crew.service
        crew.ledger.runs += 1
        self._reloads = self._undiagnosed = 0
        self._nominate("at a start")
        self._environment, self._witness = crew.launcher.environment(crew.ledger.variables), Witness(self._service)
        self.worker = Worker(self._service["command"], self._environment, crew.stage)
        self._environment["MAINPID"] = str(self.worker.pid)
        self._begin(reloaded=False)

    def _begin(self, *, reloaded: bool) -> None:
        crew, service = self._crew, self._service
        # A service that is slow to start gets more time at each try.
        grace = service["start_timeout"] * 2 ** min(max(crew.ledger.outage.failures - 1, 0), 4)
        grace = max(grace, 2 * crew.ledger.start_seconds)
        self._pulse = Pulse(service, crew.launcher.as_worker(self._environment), grace, crew.signals.wake)
        self._reloaded, self._doubts = reloaded, 0
        self._proved_for: float | None = None
        self._prove_not_before = self._look_not_before = 0.0
        self._waiting_on: tuple[str, str | None] | None = None
        crew.save(state="starting", worker=self.worker.pid or None, since=iso(time()), not_good=None)

    def watch(self) -> float | None:
        """Returns how long to wait before the next start; None if there is to be none."""
        crew, worker = self._crew, self.worker
        self._tidy_at(crew.ledger.runs)
        try:
            while not crew.signals.stop:
                trouble = self._pulse.trouble
                step = self._attend(trouble)
                if step is None or crew.signals.stop:
                    continue
                if step.action == FINISH:
                    return None
                if (delay := self._act(step, trouble)) is not None:
                    return delay
            worker.stop(self._service["stop_timeout"], crew.signals.stop)
            self._keep_output()
            return None
        finally:
            self._stop()

    def _attend(self, trouble: Trouble | None) -> Step | None:
        """Does the most urgent thing that is due, or waits for one. Returns a step if the worker has failed."""
        signals, now, proof_at = self._crew.signals, monotonic(), self._proof_due()
        look_at = self._look_not_before if trouble else NEVER
        if self.worker.has_ended():
            self.worker.clear()
            return self._decide(self._seen())
        if signals.pending:
            self._forward(signals.pending.pop())
        elif look_at <= now:
            return self._decide(self._seen(trouble))
        elif proof_at <= now:
            return self._prove()
        elif self._witness.next_sample <= now:
            self._witness.sample(self.worker, self._pulse)
        else:
            signals.wait(min(look_at, proof_at, self._witness.next_sample) - now)
        return None

    def _tidy_at(self, count: int) -> None:
        if count % TIDY_EVERY == 0 and self._service.roots:
            with suppress(OperationError):
                self._crew.job(tidy)

    def _keep_output(self) -> None:
        with suppress(OperationError):
            self._crew.job(_keep, self._seen())

    def _seen(self, trouble: Trouble | None = None) -> Observation:
        return self._witness.seen(self._crew.ledger.runs, self.worker, trouble, self._pulse.failing_since)

    def _decide(self, seen: Observation) -> Step:
        try:
            step = self._crew.job(ladder.decide, seen, cancellable=True)
        except OperationError as error:
            return self._without_diagnosis(seen, error)
        self._undiagnosed = 0
        return step

    def _without_diagnosis(self, seen: Observation, error: OperationError) -> Step:
        crew = self._crew
        crew.settle_interrupted()
        if seen.status.exit_code == 0:
            return Step(FINISH)
        crew.ledger.outage.waits += 1
        self._undiagnosed += 1
        # A failing worker may itself be why no diagnosis can run, by holding all processes or memory.
        give_up = seen.hung or (seen.detail and self._undiagnosed >= self._service["max_restarts"])
        delay = self._service.pause(crew.ledger.outage.waits)
        return Step(RESTART if give_up else WAIT, delay, notes=[f"No diagnosis: {error}"])

    def _act(self, step: Step, trouble: Trouble | None) -> float | None:
        """Returns the wait before the next start; None if this worker goes on."""
        crew, alive = self._crew, self.worker.code is None
        if alive and step.action == REPAIR and (problem := crew.save()):
            step = step._replace(action=WAIT, delay=self._service["max_backoff"], notes=[f"No repair: {problem}"])
        if alive and step.action == WAIT:
            self._leave_running(step)
            return None
        if step.action in (WAIT, RESTART) and (step.diagnosis or step.notes):
            crew.alerts.incident(crew.ledger, step)
        if step.delay and (alive or step.action == REPAIR):
            if not self._still_due_after(step.delay, trouble):
                return None
            step = step._replace(delay=0)
        if not step.live:
            self._stop(trouble)
        if step.action == REPAIR:
            return self._repair(step, stopped_by_us=alive and not step.live)
        return step.delay if step.action in (WAIT, RESTART) else escalate(crew, step)

    def _leave_running(self, step: Step) -> None:
        about = (step.diagnosis.cause, step.diagnosis.case) if step.diagnosis else ("", None)
        if about != self._waiting_on or step.notes:
            self._crew.alerts.incident(self._crew.ledger, step)
        self._waiting_on = about
        self._look_not_before = self._prove_not_before = monotonic() + step.delay
        self._crew.save(state="waiting")

    def _still_due_after(self, seconds: float, trouble: Trouble | None) -> bool:
        """Waits without stopping the worker: one that half works is better than none, and it may come round."""
        crew, worker, was_alive = self._crew, self.worker, self.worker.code is None

        def came_round() -> bool:
            return trouble is not None and worker.code is None and not self._pulse.trouble

        crew.save(state="waiting")
        crew.pause(seconds, lambda: was_alive and (worker.has_ended() or came_round()))
        return not (crew.signals.stop or came_round())

    def _stop(self, trouble: Trouble | None = None) -> None:
        self._pulse.end()
        patience = self._service["stop_timeout"]
        self.worker.stop(min(patience, HUNG_PATIENCE) if trouble and trouble.hung else patience)

    def _repair(self, step: Step, *, stopped_by_us: bool) -> float | None:
        crew = self._crew
        try:
            done = crew.job(ladder.repair, step, stopped_by_us)
        except OperationError as error:
            crew.settle_interrupted()
            done = {"notes": [f"No repair: {error}"]}
        repaired = "group" in done
        if not repaired:
            step = step._replace(action=WAIT, delay=self._service.pause(crew.ledger.outage.failures))
        crew.alerts.incident(crew.ledger, step, **done)
        if step.live and not repaired:
            self._look_not_before = self._prove_not_before = monotonic() + step.delay
            return None
        # A worker that has died meanwhile never saw the repair, so its death must not count against it.
        if step.live and not self.worker.has_ended() and self._reload():
            return None
        self._stop()
        return step.delay

    def _forward(self, number: int) -> None:
        can_reload = self._service["reload_command"] or kernel.catches(self.worker.pid, signal.SIGHUP)
        if number == signal.SIGHUP and can_reload:
            self._reload()
        else:
            self.worker.send(number)

    def _reload(self) -> bool:
        crew, command = self._crew, self._service["reload_command"]
        self._nominate("at a reload")
        self._keep_output()
        self._reloads += 1
        self._tidy_at(self._reloads)
        self._witness = Witness(self._service, self.worker)
        if command:
            done = run_command(command, self._service["command_timeout"], **crew.launcher.as_worker(self._environment))
            if done.problem:
                crew.alerts.say(crew.masked(f"the reload failed: {done.says()}"))
                crew.ledger.candidate = None
                return False
        else:
            self.worker.send(signal.SIGHUP)
        self._pulse.end()
        self._begin(reloaded=True)
        return True

    def _nominate(self, occasion: str) -> None:
        crew = self._crew
        earlier, crew.ledger.candidate = crew.ledger.candidate, None
        try:
            if self._service.roots:
                crew.job(proving.nominate, occasion, earlier)
        except OperationError as error:
            crew.alerts.say(f"the watched paths could not be saved, so they cannot become the last good: {error}")

    def _proof_due(self) -> float:
        since = self._pulse.well_since
        if since is None or not self._pulse.passing or since == self._proved_for:
            return NEVER
        return float(max(since + self._service["good_after"], self._prove_not_before))

    def _prove(self) -> Step | None:
        crew, seen, since = self._crew, self._seen(), self._pulse.well_since
        if not self._reloaded:
            crew.ledger.start_seconds = self._pulse.start_seconds or 0
        was_failing = crew.ledger.outage != Outage()
        try:
            proof = crew.job(proving.prove, seen, self._reloaded, cancellable=True)
        except OperationError as error:
            proof = proving.Proof(doubt=str(error))
        if proof.failing:
            return self._decide(seen)
        if proof.doubt:
            self._doubts += 1
            self._prove_not_before = monotonic() + max(self._service["good_after"], 1) * 2 ** min(self._doubts - 1, 7)
            if proof.doubt != crew.ledger.shown["not_good"]:
                crew.alerts.say(f"it runs, but is not known to be good: {proof.doubt}")
        else:
            self._proved_for = since
        if was_failing and crew.ledger.outage == Outage():
            crew.alerts.notice(crew.ledger, "recovered", [*proof.notes, "it has recovered"])
        if proof.good:
            crew.alerts.say(f"the last good snapshot is {proof.good}")
        self._waiting_on, self._look_not_before = None, 0.0
        crew.save(state="running" if proof.doubt else "healthy", not_good=proof.doubt)
        return None


def _keep(service: Service, _: Ledger, seen: Observation) -> None:
    keep_output(service, seen, Masker(service.knowledge))
