"""One run of a command in a process group of its own, of which nothing outlives the run or the guard."""

import os
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic

from diag.guard import kernel
from diag.guard.launching import Launcher
from diag.guard.output import Capture, Outlet
from diag.guard.signals import Signals
from diag.processes import Argv, as_list

STREAMS = ("stdout", "stderr")
ORPHAN_GRACE = 2  # seconds between SIGTERM and SIGKILL once the guard is gone
# The kernel's parent-death signal reaches one process, so a shell waits for the guard's end to kill the whole group.
_KEEPER = f"""trap '' HUP INT TERM QUIT
while read -r line; do group=$line; done
[ -n "$group" ] && kill -s TERM -- "-$group" || exit
n=0
while [ $n -lt {ORPHAN_GRACE * 20} ] && kill -s 0 -- "-$group"; do sleep 0.05; n=$((n + 1)); done
kill -s KILL -- "-$group"
"""


class Keeper:
    """It holds the `locks` until the group is gone, so that the next guard's worker never meets the last one."""

    def __init__(self, locks: list[int]) -> None:
        # With the reading end open here too, a write cannot raise SIGPIPE.
        self._outlet, self._inlet = os.pipe()
        os.set_blocking(self._inlet, False)
        self._process = None
        with suppress(OSError):  # an image without a shell is left with the parent-death signal
            quiet = subprocess.DEVNULL
            self._process = subprocess.Popen(
                as_list(_KEEPER), stdin=self._outlet, stdout=quiet, stderr=quiet, pass_fds=locks, start_new_session=True
            )

    def mind(self, group: int | str) -> None:
        with suppress(OSError):
            os.write(self._inlet, f"{group}\n".encode())

    def close(self) -> None:
        os.close(self._inlet)
        os.close(self._outlet)
        if self._process:
            self._process.wait()


class Stage:
    """What all runs share."""

    def __init__(self, launcher: Launcher, signals: Signals, keeper: Keeper, outlets: tuple[Outlet, Outlet]) -> None:
        self.launcher, self.signals, self.keeper, self.outlets = launcher, signals, keeper, outlets
        self.bystanders = kernel.children()


class Worker:
    """A command that cannot be started ends at once, as it would in a shell, and `problem` says why."""

    def __init__(self, command: Argv, environment: Mapping[str, str], stage: Stage) -> None:
        self._stage, launcher = stage, stage.launcher
        self.code: int | None = None  # negative for a signal
        self.problem: str | None = None
        self.pid, self.strays, self._cleared = 0, 0, False
        self.started = self._ended = monotonic()
        self.captures: list[Capture] = []
        inlets: list[int] = []
        try:
            for outlet in stage.outlets:
                pipe, inlet = os.pipe()
                inlets.append(inlet)
                if launcher.user:  # or it could not open /dev/stderr
                    os.fchown(inlet, launcher.user.pw_uid, launcher.user.pw_gid)
                self.captures.append(Capture(pipe, outlet))
            self._process = subprocess.Popen(
                as_list(command),
                stdin=subprocess.DEVNULL,
                stdout=inlets[0],
                stderr=inlets[1],
                start_new_session=True,
                **launcher.as_worker(environment, lambda: stage.keeper.mind(os.getpid())),
            )
            self.pid = self._process.pid
        except (OSError, subprocess.SubprocessError, RuntimeError) as error:
            self.problem = f"{as_list(command)[0]}: {getattr(error, 'strerror', None) or error}"
            self.code = 127 if isinstance(error, FileNotFoundError) else 126
        finally:
            for inlet in inlets:
                os.close(inlet)

    def has_ended(self) -> bool:
        if (code := kernel.reap().get(self.pid)) is not None and self.code is None:
            self.code = self._process.returncode = code
            self._ended = monotonic()
        return self.code is not None

    def uptime(self) -> float:
        return (monotonic() if self.code is None else self._ended) - self.started

    def send(self, number: int) -> None:
        if self.code is None:
            with suppress(OSError):
                os.kill(self.pid, number)

    def stop(self, patience: float, number: int = signal.SIGTERM) -> None:
        if not self.has_ended():
            self._signal_group(number)
            self._signal_group(signal.SIGCONT)
            # A wrapper script dies at once, while what it started is still saving its work.
            self._stage.signals.wait_for(lambda: self.has_ended() and not self._signal_group(0), patience, 0.05)
        self.clear()

    def clear(self) -> None:
        """Kills what is left, also in other sessions, since that would hold the next run's ports and locks."""
        if not self._cleared:
            self._cleared = True
            self._stage.signals.wait_for(lambda: not self._kill_rest(), 5, 0.005)
            self._stage.keeper.mind("")
            for capture in self.captures:
                capture.finish()

    def _kill_rest(self) -> bool:
        self.has_ended()
        rest = kernel.children() - self._stage.bystanders
        self.strays = max(self.strays, len(rest))
        self._signal_group(signal.SIGKILL)
        for pid in rest:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        return bool(rest)

    def _signal_group(self, number: int) -> bool:
        with suppress(OSError):
            if self.pid:
                os.killpg(self.pid, number)
                return True
        return False
