"""Whether a running worker works: its heartbeat and its health checks, watched from a thread."""

import json
import os
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from time import monotonic, time
from typing import Any, NamedTuple

from diag.guard.service import Service
from diag.health import failed_check, has_check

LONGEST_REPLY = 1 << 16
FAILED = "health check failed"
_TELLING = ("LLM health check", f"{FAILED}: timed out")


class Trouble(NamedTuple):
    reason: str  # evidence for the rules
    detail: str  # for a person; not masked
    hung: bool = False

    @classmethod
    def of_check(cls, problem: str) -> "Trouble":
        """A check's "connection refused" is about the service itself, and would read as an upstream's."""
        return cls(problem.partition(" s: ")[0] if problem.startswith(_TELLING) else FAILED, problem)


def is_checked(service: Service) -> bool:
    return bool(has_check(service.profile) or service["heartbeat_socket"])


class Pulse:
    """For the first `grace` seconds, a worker that has not yet been well counts as starting."""

    def __init__(self, service: Service, launch: Mapping[str, Any], grace: float, wake: Callable[[], None]) -> None:
        self._service, self._launch, self._wake = service, launch, wake
        self._beats = bool(service["heartbeat_file"] or service["heartbeat_socket"])
        self._checks = has_check(service.profile)
        self._last_beat = self._last_listened = self._born = monotonic()
        self._ready_by, self._stamp = self._born + grace, self._file_stamp()
        self._has_beaten = self._has_passed = False
        self._failures = {"check": 0, "report": 0}
        self._problems: dict[str, str | None] = {}
        self._ended = threading.Event()
        self.trouble: Trouble | None = None
        self.failing_since: float | None = None  # by the wall clock, as file times are
        self.start_seconds: float | None = None
        self.passing = not (self._beats or self._checks)
        self.well_since = self._born if self.passing else None  # since its start, or since the last trouble
        if not self.passing:
            try:
                threading.Thread(target=self._watch, daemon=True).start()
            except RuntimeError as error:
                self.trouble = Trouble.of_check(f"{FAILED}: {error}")

    def end(self) -> None:
        self._ended.set()

    def _watch(self) -> None:
        jobs = [(self._check, self._service["health_interval"])] if self._checks else []
        if self._beats:
            jobs.append((self._listen, self._service["heartbeat_interval"]))
        due = [self._born + min(interval, 1.0) for _, interval in jobs]
        while not self._ended.wait(min(due) - monotonic()):
            for index, (job, interval) in enumerate(jobs):
                if due[index] <= monotonic():
                    job()
                    due[index] = monotonic() + interval
            self._conclude()

    def _check(self) -> None:
        problem = failed_check(self._service.profile, self._service.knowledge, **self._launch)
        self._has_passed |= problem is None
        self._count("check", problem)

    def _listen(self) -> None:
        stamp, status = self._file_stamp(), self._ping()
        self._last_listened = monotonic()
        if status is not None or stamp not in (None, self._stamp):
            self._last_beat, self._has_beaten = self._last_listened, True
        self._stamp = stamp
        if status is not None:
            self._count("report", f"{FAILED}: it reports llm_ok false" if status.get("llm_ok") is False else None)

    def _count(self, source: str, problem: str | None) -> None:
        was_well = source in self._problems and self._problems[source] is None
        if not problem:
            self._failures[source] = 0
        elif was_well or self._failures[source] or monotonic() >= self._ready_by:
            self._failures[source] += 1
        self._problems[source] = problem
        self.failing_since = (self.failing_since or time()) if any(self._problems.values()) else None

    def _conclude(self) -> None:
        before, enough = (self.trouble, self.passing), self._service["health_failures"]
        silence = self._last_listened - self._last_beat
        failing = (self._problems[source] for source, count in self._failures.items() if count >= enough)
        if silence > self._service["heartbeat_timeout"] and (self._has_beaten or monotonic() >= self._ready_by):
            stale = f"heartbeat stale for {silence:.0f} s"
            trouble: Trouble | None = Trouble(stale, stale, hung=True)
        else:
            trouble = next((Trouble.of_check(problem) for problem in failing if problem), None)
        heard = self._has_beaten or not self._beats
        checked = self._has_passed or not self._checks
        passing = heard and checked and not (trouble or any(self._problems.values()))
        if trouble:
            self.well_since = None
        elif passing and self.well_since is None:
            self.well_since = monotonic()
        if passing and self.start_seconds is None:
            self.start_seconds = monotonic() - self._born
        self.trouble, self.passing = trouble, passing
        if before != (trouble, passing):
            self._wake()

    def _file_stamp(self) -> int | None:
        """Only a change counts, so a clock that is set does not matter."""
        with suppress(OSError):
            return os.stat(path).st_mtime_ns if (path := self._service["heartbeat_file"]) else None
        return None

    def _ping(self) -> dict[str, Any] | None:
        """The status in its ACK."""
        if not self._service["heartbeat_socket"]:
            return None
        deadline, reply = monotonic() + min(self._service["heartbeat_timeout"], 5.0), b""
        with (
            suppress(OSError, ValueError, AttributeError, TypeError, RecursionError),
            socket.socket(socket.AF_UNIX) as peer,
        ):
            peer.settimeout(deadline - monotonic())
            peer.connect(self._service["heartbeat_socket"])
            peer.sendall(b"PING\n")
            while b"\n" not in reply and len(reply) < LONGEST_REPLY:
                peer.settimeout(deadline - monotonic())
                reply += peer.recv(LONGEST_REPLY) or b"\n"
            answer = json.loads(reply.partition(b"\n")[0])
            return dict(answer.get("status") or {}) if answer.get("type") == "ACK" else None
        return None
