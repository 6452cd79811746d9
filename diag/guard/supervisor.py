"""`diag guard`: starts one worker after another, until one ends well or the guard is told to stop."""

import os
import shutil
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing

from diag.errors import InputError, OperationError
from diag.guard import kernel
from diag.guard.apart import apart
from diag.guard.crew import Crew
from diag.guard.launching import Launcher
from diag.guard.locks import GuardLocks
from diag.guard.output import Outlet
from diag.guard.run import Run
from diag.guard.service import Service
from diag.guard.signals import Signals
from diag.guard.status import GuardStatus, status_of
from diag.guard.worker import Keeper, Stage
from diag.health import load_checks
from diag.history.images import is_within, settled
from diag.knowledge import Layer, built
from diag.places import Paths, StrPath, path_list
from diag.processes import Argv, as_list


def supervise(
    command: Sequence[str] = (),
    *,
    config: StrPath | None = None,
    service: str | None = None,
    state: StrPath | None = None,
    watch: Paths = (),
    good_after: float | None = None,
    health_command: Argv | None = None,
    user: str | None = None,
    rules: Paths = (),
    stdout: int = 1,
) -> GuardStatus:
    """Call it from the main thread: until it returns, it handles this process's signals and reaps its children.

    The worker's standard output goes to the descriptor `stdout`.
    """
    _fill_standard_streams()
    flags = {"command": command or None, "good_after": good_after, "health_command": health_command, "user": user}
    guarded = Service(config, service, state, rules, flags | {"watch": path_list(watch)}, _built_apart)
    _check(guarded)
    launcher = Launcher(guarded)
    with ExitStack() as stack:
        locks = stack.enter_context(closing(GuardLocks(guarded)))
        locks.take()
        signals, outlets = stack.enter_context(Signals()), (Outlet(stdout), Outlet(2))
        for outlet in outlets:
            stack.callback(outlet.close)
        stack.enter_context(launcher)
        keeper = stack.enter_context(closing(Keeper(locks.for_keeper)))
        crew = Crew(guarded, Stage(launcher, signals, keeper, outlets), locks)
        _keep_running(crew)
    return status_of(guarded.name, crew.ledger, guarded.state, running=False)


def _keep_running(crew: Crew) -> None:
    service = crew.service
    service.knowledge.strata  # parsed once here, not in each fork  # noqa: B018
    load_checks(service.profile)
    for missing in (root for root in service.roots if not os.path.lexists(root)):
        crew.alerts.say(f"{missing}: it is watched, but does not exist")
    crew.settle_interrupted()
    delay: float | None = min(crew.ledger.not_before - time.time(), service["max_backoff"])
    while delay is not None:
        if delay > 0:
            crew.ledger.not_before = time.time() + delay
            crew.save(state="waiting", worker=None)
            crew.pause(delay, _reap_and_wait_on)
        if crew.signals.stop:
            break
        crew.signals.pending.clear()
        crew.ledger.not_before = 0
        run = Run(crew)
        delay = run.watch()
        if delay is None and run.worker.strays and not crew.signals.stop:
            crew.alerts.say("it exited and left processes behind, which were killed; run it in the foreground")
    crew.ledger.not_before = 0
    crew.save(state="stopped", worker=None)
    crew.alerts.flush()


def _reap_and_wait_on() -> bool:
    kernel.reap()
    return False


def _built_apart(layers: list[Layer]) -> bytes:
    """Compiling takes more memory than the guard should keep."""
    try:
        return apart(lambda: built(layers), 600)
    except OperationError:
        return built(layers)  # raises it as what it is


def _fill_standard_streams() -> None:
    """Or a closed one's number would go to a lock or a pipe, and the worker's output with it."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _check(service: Service) -> None:
    if not service["command"]:
        raise InputError("no COMMAND given; put it after --, or as 'command' in the config")
    program = as_list(service["command"])[0]
    restorable = "/" in program and any(is_within(settled(program), root) for root in service.roots)
    if not (restorable or shutil.which(program) or service["environment_files"]):
        raise InputError(f"{program}: no such program, or it is not executable; check the command")
    for root in service.roots:
        if is_within(root, os.path.realpath(service.state)):
            raise InputError(f"{root}: it is in the state folder; watch another path")
        if not os.path.isdir(os.path.dirname(root)):
            raise InputError(f"{root}: its folder does not exist; check the watched path")
