"""As whom, and with which environment, the worker and the commands around it run."""

import os
import pwd
import re
import signal
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from diag.errors import InputError
from diag.guard import kernel
from diag.guard.plans import ENVIRONMENT_FORMAT
from diag.guard.service import Service
from diag.guard.trust import distrust
from diag.probes.settings import settings_by_line
from diag.profile import expanded

NEVER_KILLED = -1000
LARGEST_ENVIRONMENT_FILE = 128 << 10


class Launcher:
    def __init__(self, service: Service) -> None:
        self._service, self._pid = service, os.getpid()
        self.user = _account(service["user"]) if service["user"] else None
        self._groups = os.getgrouplist(self.user.pw_name, self.user.pw_gid) if self.user else []
        self._own_score = kernel.oom_score()
        # A unit that shields the guard with OOMScoreAdjust= does not mean to shield the worker.
        self._score = max(self._own_score, 0)
        written, self.rescue_key = service["llm"].get("api_key", ""), ""
        self._key_variables = re.findall(r"\$\{(\w+)\}", written)
        with suppress(KeyError):
            self.rescue_key = expanded(written, os.environ)

    def __enter__(self) -> "Launcher":
        self.shielded = kernel.set_oom_score(NEVER_KILLED) or self._own_score < 0
        if not self.shielded:
            kernel.set_oom_score(0)
        kernel.adopt_orphans(True)
        return self

    def __exit__(self, *_: object) -> None:
        kernel.adopt_orphans(False)
        kernel.set_oom_score(self._own_score)

    def unshield(self) -> None:
        kernel.set_oom_score(self._score)

    def as_guard(self) -> dict[str, Any]:
        """Settings for `subprocess.Popen`."""
        return {"preexec_fn": self.unshield}

    def as_worker(self, environment: Mapping[str, str], first: Callable[[], object] = bool) -> dict[str, Any]:
        def prepare() -> None:
            first()
            self.unshield()
            if self.user:
                os.setgroups(self._groups)
                os.setgid(self.user.pw_gid)
                os.setuid(self.user.pw_uid)
            kernel.end_with(self._pid, signal.SIGTERM)

        return {"env": environment, "preexec_fn": prepare}

    def environment(self, restored: Mapping[str, str]) -> dict[str, str]:
        """Ours, then the environment files, then each variable that follows a `restored` file. Never the rescue key."""
        variables = dict(os.environ)
        if self.user:
            variables |= {"HOME": self.user.pw_dir, "USER": self.user.pw_name, "LOGNAME": self.user.pw_name}
        for path in self._service["environment_files"] or ():
            variables |= self._read(path)
        for name, path in restored.items():
            variables.pop(name, None)
            variables |= {key: value for key, value in self._read(path).items() if key == name}
        return {
            name: value
            for name, value in variables.items()
            if name not in self._key_variables and not (self.rescue_key and value.strip() == self.rescue_key)
        }

    def _read(self, path: str) -> dict[str, str]:
        knowledge = self._service.knowledge
        try:
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
                status = os.fstat(file.fileno())
                is_private = self.user and status.st_uid != self.user.pw_uid and not status.st_mode & stat.S_IROTH
                # The worker may have put a link there, to a file that it is not to read.
                if not stat.S_ISREG(status.st_mode) or (is_private and distrust(path)):
                    return {}
                text = os.fsdecode(file.read(LARGEST_ENVIRONMENT_FILE)).removeprefix("\ufeff").replace("\0", "")
        except OSError:
            return {}
        found = settings_by_line(text, knowledge.by_id("config")[ENVIRONMENT_FORMAT], knowledge)
        return {one.key: one.value for one in found if one.key.isidentifier()}


def _account(name: str) -> pwd.struct_passwd | None:
    """None for the user that we are."""
    try:
        user = pwd.getpwuid(int(name)) if name.isdecimal() else pwd.getpwnam(name)
    except (KeyError, ValueError, OverflowError):
        raise InputError(f"--user: there is no user '{name}'; create it, or correct the name") from None
    if user.pw_uid != os.geteuid() and os.geteuid():
        raise InputError(f"--user: only root can run a worker as '{name}'; start the guard as root")
    return user if user.pw_uid != os.geteuid() else None
