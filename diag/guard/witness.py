"""Keeps track of which evidence belongs to a worker's present trouble."""

from time import monotonic, time
from typing import NamedTuple

from diag.guard import kernel
from diag.guard.observing import Observation, mark_logs
from diag.guard.pulse import Pulse, Trouble
from diag.guard.service import Service
from diag.guard.worker import STREAMS, Worker
from diag.logs.sources import Marks
from diag.probes.triage import Status, exit_fields

LONGEST_SPELL = 3600.0


class _Moment(NamedTuple):
    logs: Marks
    output: list[int]
    time: float


class Witness:
    """Make it just before a start, or with the `worker` just before a reload."""

    def __init__(self, service: Service, worker: Worker | None = None) -> None:
        self._service = service
        self._start = self._now(worker)
        # Of two samples the older one counts, since it is surely from before whatever goes wrong.
        self._well, self._oom_counts = [self._start] * 2, [kernel.oom_kills()] * 2
        self._spell = min(max(service["good_after"], 1.0), LONGEST_SPELL)
        self.next_sample = monotonic() + self._spell

    def _now(self, worker: Worker | None) -> _Moment:
        sizes = [capture.size for capture in worker.captures] if worker else [0] * len(STREAMS)
        return _Moment(mark_logs(self._service), sizes, time())

    def sample(self, worker: Worker, pulse: Pulse) -> None:
        self.next_sample = monotonic() + self._spell
        self._oom_counts = [self._oom_counts[1], kernel.oom_kills()]
        if pulse.passing and pulse.start_seconds is not None:
            self._well = [self._well[1], self._now(worker)]

    def seen(self, run: int, worker: Worker, trouble: Trouble | None = None, onset: float | None = None) -> Observation:
        """What was followed by a spell of passed checks does not explain a failed one."""
        since, uptime = self._well[0] if trouble else self._start, int(worker.uptime() * 1000)
        output = [capture.text(start) for capture, start in zip(worker.captures, since.output, strict=False)]
        if worker.code is None:
            status = Status(alive=True, uptime_ms=uptime, reason=trouble.reason if trouble else None)
            seen = Observation(run, status, output, since.logs, onset=onset if trouble else since.time)
            return seen._replace(detail=trouble.detail, hung=trouble.hung) if trouble else seen
        status = Status(worker.code, None, uptime) if worker.code >= 0 else Status(None, -worker.code, uptime)
        # Others share the cgroup, so its count only tells who sent a SIGKILL.
        killed = exit_fields(worker.code, None).get("signal") == "SIGKILL"
        if killed and (kernel.oom_kills() or 0) > (self._oom_counts[0] or 0):
            status = status._replace(reason="oom-kill")
        return Observation(
            run, status, [b"", worker.problem.encode(errors="replace")] if worker.problem else output, since.logs
        )
