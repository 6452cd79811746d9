"""What a supervisor asks of Linux."""

import ctypes
import os
import re
from contextlib import suppress

_PARENT_DEATH_SIGNAL, _CHILD_SUBREAPER = 1, 36
_OWN_THREAD = 0x20000000  # __WNOTHREAD: the children that other threads started are theirs to wait for
_OOM_SCORE = "/proc/self/oom_score_adj"
_CGROUPS = "/sys/fs/cgroup"
_prctl = ctypes.CDLL(None).prctl
_prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]


def adopt_orphans(on: bool) -> None:
    _prctl(_CHILD_SUBREAPER, on, 0, 0, 0)


def end_with(parent: int, signal: int) -> None:
    """In a new child, and after any change of user, which would cancel it."""
    _prctl(_PARENT_DEATH_SIGNAL, signal, 0, 0, 0)
    if os.getppid() != parent:
        os._exit(1)


def reap() -> dict[int, int]:
    """The exit codes of the children that have ended, negative for a signal."""
    ended = {}
    with suppress(ChildProcessError):
        while (found := os.waitpid(-1, os.WNOHANG | _OWN_THREAD))[0]:
            ended[found[0]] = os.waitstatus_to_exitcode(found[1])
    return ended


def children() -> set[int]:
    """This thread's, with the adopted ones. Not every kernel lists them, but each answers for one pid."""
    found = set()
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(ChildProcessError):
            os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT | _OWN_THREAD)
            found.add(pid)
    return found


def catches(pid: int, signal: int) -> bool:
    mask = re.search(r"^SigCgt:\s*(\w+)", _read(f"/proc/{pid}/status"), re.MULTILINE)
    return bool(mask and int(mask[1], 16) >> (signal - 1) & 1)


def oom_score() -> int:
    return int(_read(_OOM_SCORE) or 0)


def set_oom_score(score: int) -> bool:
    """Lowering it below 0 takes CAP_SYS_RESOURCE."""
    try:
        descriptor = os.open(_OOM_SCORE, os.O_WRONLY)
        try:
            return os.write(descriptor, b"%d" % score) > 0
        finally:
            os.close(descriptor)
    except OSError:
        return False


def oom_kills() -> int | None:
    """How many processes the OOM killer has ended in our cgroup, which the worker shares."""
    for _, controllers, path in (line.split(":", 2) for line in _read("/proc/self/cgroup").splitlines()):
        if controllers == "" or "memory" in controllers.split(","):
            top, name = (f"{_CGROUPS}/memory", "memory.oom_control") if controllers else (_CGROUPS, "memory.events")
            # In a container, our own cgroup may be mounted as the top.
            if count := re.search(r"^oom_kill (\d+)", _read(f"{top}{path}/{name}") or _read(f"{top}/{name}"), re.M):
                return int(count[1])
    return None


def _read(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""
