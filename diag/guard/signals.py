"""The guard's one place to wait: signals, a child's end and its own threads all wake it."""

import os
import select
import signal
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

STOPPING = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT)
FORWARDED = (signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGWINCH)
_LONGEST_WAIT = 3600.0


class Signals:
    def __init__(self) -> None:
        self.stop: int | None = None
        self.pending: set[int] = set()

    def __enter__(self) -> "Signals":
        self._outlet, self._inlet = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._wakeup = signal.set_wakeup_fd(self._inlet, warn_on_full_buffer=False)
        self._before = {one: signal.signal(one, self._note) for one in (*STOPPING, *FORWARDED, signal.SIGCHLD)}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(self._wakeup)
        inlet, self._inlet = self._inlet, -1
        os.close(inlet)
        os.close(self._outlet)

    def _note(self, number: int, _: Any) -> None:
        if number in STOPPING:
            self.stop = number
        elif number in FORWARDED:
            self.pending.add(number)

    def wake(self) -> None:
        with suppress(OSError):
            os.write(self._inlet, b"\0")

    def wait(self, seconds: float) -> None:
        """At most that long."""
        waiting = select.poll()
        waiting.register(self._outlet, select.POLLIN)
        if waiting.poll(1000 * min(max(seconds, 0), _LONGEST_WAIT)):
            os.read(self._outlet, 4096)

    def wait_for(self, condition: Callable[[], object], seconds: float, step: float = _LONGEST_WAIT) -> bool:
        deadline = monotonic() + seconds
        while not (met := bool(condition())) and (left := deadline - monotonic()) > 0:
            self.wait(min(left, step))
        return met
