"""Keeps a second guard or recovery away from a service."""

import errno
import fcntl
import os
import time

from diag.errors import InputError, describe
from diag.guard.observing import RUNS_FOLDER
from diag.guard.service import Service
from diag.guard.trust import require_trusted
from diag.guard.worker import ORPHAN_GRACE
from diag.places import make_private_folder

PATIENCE = 0.5  # seconds; `--status` holds the lock for a moment
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


def lock(folder: str, patience: float, kind: int = fcntl.LOCK_EX) -> int | None:
    """A descriptor that holds the folder until it is closed; None if it stays taken. It needs no free space."""
    descriptor, deadline = os.open(folder, os.O_RDONLY | os.O_DIRECTORY), time.monotonic() + patience
    while True:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            return descriptor
        except BlockingIOError:
            if time.monotonic() >= deadline:
                os.close(descriptor)
                return None
            time.sleep(0.02)


def is_locked(folder: str) -> bool:
    if not os.path.isdir(folder):
        return False
    if (descriptor := lock(folder, 0, fcntl.LOCK_SH)) is not None:
        os.close(descriptor)
    return descriptor is None


class GuardLocks:
    """The guard's own, and one that the last guard's keeper holds for as long as that worker lives.

    Where there is no room for their folders, the guard starts without them.
    """

    def __init__(self, service: Service) -> None:
        self._service = service
        self._own: int | None = None
        self.for_keeper: list[int] = []

    def take(self) -> None:
        runs = os.path.join(self._service.folder, RUNS_FOLDER)
        try:
            make_private_folder(runs)
            require_trusted(runs, "state folder")
            self.hold_own()
            self.for_keeper.append(self._lock(runs, ORPHAN_GRACE + 8))
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise InputError(f"{self._service.state}: {describe(error)}; check --state") from None

    def hold_own(self) -> None:
        """Takes it if it is not yet held. Raises `InputError` if someone else has it."""
        if self._own is None:
            self._own = self._lock(self._service.folder, PATIENCE)

    def close(self) -> None:
        for descriptor in (*self.for_keeper, self._own):
            if descriptor is not None:
                os.close(descriptor)

    def _lock(self, folder: str, patience: float) -> int:
        service = self._service
        if (descriptor := lock(folder, patience)) is None:
            which = f"service '{service.name}'" if service.name else "the unnamed service"
            raise InputError(f"{service.folder}: {which} already has a guard or a recovery; stop it, or use --service")
        return descriptor
