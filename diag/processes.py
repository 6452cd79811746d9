"""Runs another program, never for longer than its timeout."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from diag.errors import describe

OUTPUT_KEPT = 64 << 10  # the end of it
Argv = str | Sequence[str]  # one string is for the shell
_NOT_STARTED = (OSError, ValueError, IndexError, subprocess.SubprocessError)


class Finished(NamedTuple):
    code: int | None  # negative for a signal; None if it did not start, or ran out of time
    output: str
    problem: str | None  # None after exit 0
    timed_out: bool = False

    def says(self) -> str:
        last = self.output.strip().rpartition("\n")[2]
        return f"{self.problem}: {last}" if last else str(self.problem)


def as_list(command: Argv) -> list[str]:
    return ["/bin/sh", "-c", command] if isinstance(command, str) else [os.fspath(word) for word in command]


def run_command(
    command: Argv, timeout: float, *, given: bytes = b"", env: Mapping[str, str] | None = None, **settings: Any
) -> Finished:
    """`given` is its standard input. When time runs out, its whole process group is killed."""
    try:
        process = subprocess.Popen(
            as_list(command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=env,
            start_new_session=True,
            **settings,
        )
    except _NOT_STARTED as error:
        return Finished(None, "", f"could not start ({describe(error)})")
    with process:
        output, ended = b"", False
        try:
            output, ended = _converse(process, given, timeout)
        finally:
            if not ended:
                _kill_group(process.pid)
    return _finished(process.returncode if ended else None, output, timeout)


def run_or_leave(command: Argv, timeout: float, leave: Callable[[], object], **settings: Any) -> Finished | None:
    """For a command that may wait for this process to end. Once `leave` is true it is left running, with no result."""
    with ExitStack() as stack:
        try:
            outlet, inlet = os.pipe()
            stack.callback(os.close, outlet)
            stack.callback(os.close, inlet)
            # It holds the reading end too, or its first word after our end would kill it.
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": inlet, "stderr": inlet}
            process = subprocess.Popen(
                as_list(command), pass_fds=[outlet], start_new_session=True, **streams | settings
            )
        except _NOT_STARTED as error:
            return Finished(None, "", f"could not start ({describe(error)})")
        deadline, output, waiting = time.monotonic() + timeout, b"", select.poll()
        waiting.register(outlet, select.POLLIN)
        while not leave():
            code = process.poll()
            if waiting.poll(50):
                output = (output + os.read(outlet, 1 << 20))[-OUTPUT_KEPT:]
            if code is not None:
                return _finished(code, output, timeout)
            if time.monotonic() > deadline:
                _kill_group(process.pid)
                process.wait()
                return _finished(None, output, timeout)
    return None


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _finished(code: int | None, output: bytes, timeout: float) -> Finished:
    text = output.decode(errors="replace")
    if code is None:
        return Finished(None, text, f"timed out after {timeout:g} s", timed_out=True)
    return Finished(code, text, None if code == 0 else f"exit {code}" if code > 0 else f"signal {-code}")


def _converse(process: "subprocess.Popen[bytes]", given: bytes, timeout: float) -> tuple[bytes, bool]:
    """Unlike `communicate`, it ends with the process, not with a daemon that inherited the pipe, and keeps little."""

    assert process.stdin and process.stdout
    deadline, output = time.monotonic() + timeout, b""
    inlet, outlet = process.stdin.fileno(), process.stdout.fileno()
    os.set_blocking(inlet, False)
    waiting = select.poll()
    waiting.register(outlet, select.POLLIN)
    waiting.register(inlet, select.POLLOUT)
    pause = 0.001
    while (left := deadline - time.monotonic()) > 0:
        ended = process.poll() is not None
        ready = dict(waiting.poll(0 if ended else 1000 * min(pause, left)))
        pause = min(pause * 2, 0.05)
        if outlet in ready:
            output = (output + (data := os.read(outlet, 1 << 20)))[-OUTPUT_KEPT:]
            if not data:
                waiting.unregister(outlet)
                pause = 0.001
        if inlet in ready:
            try:
                given = given[os.write(inlet, given) :]
            except BrokenPipeError:
                given = b""
            if not given:
                waiting.unregister(inlet)
                process.stdin.close()
        if ended:
            return output, True
    return output, process.poll() is not None
