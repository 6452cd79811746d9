"""Passes a worker's output through, and keeps its end. A reader that is stuck loses output, and never holds it up."""

import os
import select
import threading
from collections import deque
from contextlib import suppress
from time import monotonic

from diag.text import printable

KEPT = 256 << 10  # of each stream of a run
WAITING = 1 << 20  # for a slow reader
STUCK_AFTER = 0.2  # seconds without progress
_PIECE = 1 << 16


class Outlet:
    """One of the guard's own streams."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._queue: deque[bytes] = deque()
        self._size = self._dropped = 0
        self._moved = monotonic()
        self._open = True
        self._changed = threading.Condition()
        threading.Thread(target=self._drain, daemon=True).start()

    def say(self, text: str) -> None:
        self.put(f"diag guard: {printable(text)}\n".encode(), patient=False)

    def put(self, data: bytes, *, patient: bool = True) -> None:
        with self._changed:
            while patient and self._size > WAITING and self._wait():
                pass
            if self._size > WAITING + (0 if patient else _PIECE * 2):
                self._dropped += len(data)
                return
            if self._dropped:
                data = b"\ndiag guard: %d bytes of output were dropped, as nothing read them\n" % self._dropped + data
            self._moved = self._moved if self._size else monotonic()
            self._size, self._dropped = self._size + len(data), 0
            self._queue.append(data)
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            while self._size and self._wait():
                pass
            self._open = False
            self._changed.notify_all()

    def _wait(self) -> bool:
        """False once the reader counts as stuck."""
        left = self._moved + STUCK_AFTER - monotonic()
        if left > 0:
            self._changed.wait(left)
        return left > 0

    def _drain(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or not self._open)
                if not self._queue:
                    return
                data = b"".join(self._queue.popleft() for _ in range(len(self._queue)))
            rest = memoryview(data)
            with suppress(OSError):  # closed, or on a full disk
                while rest:
                    try:
                        rest, self._moved = rest[os.write(self._descriptor, rest[:_PIECE]) :], monotonic()
                    except BlockingIOError:
                        select.select([], [self._descriptor], [])
            with self._changed:
                self._size -= len(data)
                self._changed.notify_all()


class Capture:
    """One stream of one run."""

    def __init__(self, pipe: int, outlet: Outlet) -> None:
        self._kept, self._guard = bytearray(), threading.Lock()
        self.size = 0  # of all that has passed
        self._thread = threading.Thread(target=self._pump, args=(pipe, outlet), daemon=True)
        try:
            self._thread.start()
        except RuntimeError:
            os.close(pipe)
            raise

    def _pump(self, pipe: int, outlet: Outlet) -> None:
        with open(pipe, "rb", buffering=0) as stream:
            while data := stream.read(_PIECE):
                with self._guard:
                    self._kept += data
                    self.size += len(data)
                    del self._kept[:-KEPT]
                outlet.put(data)

    def finish(self) -> None:
        self._thread.join(2.0)  # a process that was handed the pipe may hold it for ever

    def text(self, start: int) -> bytes:
        """What is kept from that offset on. A line whose start is lost is left out."""
        with self._guard:
            skipped = start - (self.size - len(self._kept))
            return bytes(self._kept[skipped if skipped >= 0 else self._kept.find(b"\n", 0, -1) + 1 :])
