"""The top of the ladder: what a failback command is told, and the changes around it and the last resort."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from diag.guard import GUARD
from diag.guard.launching import Launcher
from diag.guard.ledger import Ledger, Trial
from diag.guard.proving import save
from diag.guard.service import Service
from diag.history import LAST_GOOD
from diag.history.images import folder_of, is_within, settled
from diag.report import Diagnosis

SUCCEEDED = (0, 43)
TASK_NAME = "recovery_task.json"
DEFAULT_PROMPT = "The service below keeps failing. Find the cause and fix it. Exit 43 if you did, and 44 if not."


def task_of(service: Service, ledger: Ledger, diagnosis: Diagnosis | None, launcher: Launcher) -> dict[str, Any]:
    recovery = service.recovery
    source = {key: value for key, value in service["llm"].items() if key != "api_key"}
    # With `user` the command runs as the worker does, and so is not trusted with the key.
    source |= {"api_key": launcher.rescue_key} if launcher.rescue_key and not launcher.user else {}
    return {"trigger_prompt": DEFAULT_PROMPT, **recovery} | {
        "attempt": ledger.outage.failback_rounds,
        "attempt_timeout": f"{recovery['attempt_timeout']:f}".rstrip("0").rstrip(".") + "s",
        "rescue_source": source or None,
        "service": service.name,
        "watch": service.roots,
        "diagnosis": diagnosis and diagnosis.to_dict(),
    }


@contextmanager
def task_file(service: Service, task: dict[str, Any], launcher: Launcher) -> Iterator[str]:
    """It is gone after the round. Its folder may be the worker's, so no link there is followed."""
    with ExitStack() as stack:
        if place := service.layout.get("recovery_task"):
            path = os.path.join(settled(os.path.dirname(place)), os.path.basename(place))
            with suppress(FileExistsError):
                os.mkdir(os.path.dirname(path))
                if launcher.user:
                    os.lchown(os.path.dirname(path), launcher.user.pw_uid, launcher.user.pw_gid)
        elif launcher.user:
            path = os.path.join(os.path.realpath(stack.enter_context(tempfile.TemporaryDirectory())), TASK_NAME)
            os.chmod(os.path.dirname(path), 0o711)
        else:
            path = os.path.join(os.path.realpath(service.folder), TASK_NAME)
        folder, name = stack.enter_context(folder_of(path))

        def remove() -> None:
            with suppress(OSError):
                os.unlink(name, dir_fd=folder)

        remove()
        stack.callback(remove)
        with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "w") as file:
            json.dump(task, file, indent=2)
            if launcher.user:
                os.fchown(file.fileno(), launcher.user.pw_uid, launcher.user.pw_gid)
        yield path


def snapshot(service: Service, _: Ledger, occasion: str) -> str | None:
    if not service.roots:
        return None
    with service.history(GUARD) as history:
        return save(service, history, occasion)


def put_on_trial(service: Service, ledger: Ledger, before: str, diagnosis: Diagnosis) -> None:
    """A failback command that changed nothing has confirmed nothing."""
    with service.history(GUARD) as history:
        if paths := [one.path for one in history.delta(before).changes if not _is_paperwork(service, one.path)]:
            fix = f"The failback command changed {', '.join(paths[:5])}."
            ledger.trial = Trial(diagnosis.case, diagnosis.cause, diagnosis.branch, fix)


def _is_paperwork(service: Service, path: str) -> bool:
    """The task's folder is made for the round, and the command reports there whether or not it mended anything."""
    if "recovery_task" not in service.layout:
        return False
    folder = os.path.realpath(os.path.dirname(service.layout["recovery_task"]))
    return folder != os.path.realpath(service["data"]) and is_within(path, folder)


def roll_back(service: Service, _: Ledger) -> str | None:
    """The group, if anything differed from the last good snapshot."""
    with service.history(GUARD) as history:
        good = history.saves.last_good(service.name)
        roots = good.only(service.roots).roots if good else []
        if not roots or not history.restore(LAST_GOOD, roots, replace_links=True).steps:
            return None
        return history.restore(LAST_GOOD, roots, yes=True, replace_links=True).group
