"""Runs a function in a fork, whose memory, imports, hangs and crashes end with it."""

import gc
import os
import pickle
import select
import signal
import warnings
from collections.abc import Callable
from time import monotonic
from typing import TypeVar

from diag.errors import DiagError, OperationError, describe
from diag.guard import kernel
from diag.guard.signals import FORWARDED, STOPPING

Result = TypeVar("Result")


def apart(call: Callable[[], Result], seconds: float, cancelled: Callable[[], object] = bool) -> Result:
    """Raises `OperationError` if the call raises, dies, takes too long or is cancelled."""
    try:
        outlet, inlet = os.pipe()
    except OSError as error:
        raise OperationError(f"no pipe could be made: {describe(error)}") from None
    with open(outlet, "rb", buffering=0) as pipe:
        try:
            pid = _fork(call, inlet)
        except OSError as error:
            raise OperationError(f"no process could be started: {describe(error)}") from None
        finally:
            os.close(inlet)
        deadline, parts, waiting = monotonic() + seconds, list[bytes](), select.poll()
        waiting.register(outlet, select.POLLIN)
        try:
            while not parts or parts[-1]:
                if cancelled() or monotonic() > deadline:
                    raise OperationError("it was cancelled" if cancelled() else f"it took more than {seconds:g} s")
                if waiting.poll(100):
                    parts.append(pipe.read(1 << 16))
        finally:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
    try:
        problem, result = pickle.loads(b"".join(parts))
    except (EOFError, pickle.UnpicklingError):
        problem = "its process died"
    if problem:
        raise OperationError(problem)
    return result  # type: ignore[no-any-return]


def _fork(call: Callable[[], object], inlet: int) -> int:
    parent = os.getpid()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about the other threads, whose locks no call needs
        if pid := os.fork():
            return pid
    try:
        kernel.end_with(parent, signal.SIGKILL)
        gc.freeze()
        signal.set_wakeup_fd(-1)
        for number in (*STOPPING, *FORWARDED):
            signal.signal(number, signal.SIG_IGN)
        try:
            outcome = pickle.dumps((None, call()))
        except Exception as error:
            kind = "" if isinstance(error, DiagError) else f"{type(error).__name__}: "
            outcome = pickle.dumps((f"{kind}{error}", None))
        with open(inlet, "wb") as pipe:
            pipe.write(outcome)
    finally:
        os._exit(0)
