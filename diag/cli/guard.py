from argparse import REMAINDER, ArgumentParser, Namespace
from collections.abc import Iterator

from diag.cli.options import add_common, add_state, duration
from diag.cli.output import emit, table
from diag.errors import InputError
from diag.guard.status import GuardStatus, guard_status
from diag.text import day_and_time

EXAMPLE = "diag guard --watch /etc/shop --health-cmd 'curl -fs localhost:8080/health' -- shop --foreground"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE", help="a guard.yaml, in place of the service's profile")
    parser.add_argument(
        "--watch", metavar="PATH", action="append", default=[], help="a file or folder that it may restore"
    )
    parser.add_argument("--good-after", type=duration, metavar="TIME", help="how long a run must be healthy (30s)")
    parser.add_argument("--health-cmd", metavar="CMD", help="a shell command that exits 0 while the worker works")
    parser.add_argument("--user", metavar="NAME", help="run the worker as this user")
    parser.add_argument("--status", action="store_true", help="show the state of the service's guard")
    add_state(parser)
    add_common(parser)
    parser.add_argument("worker", nargs=REMAINDER, metavar="-- COMMAND ...", help="the worker, in the foreground")


def run(options: Namespace) -> int:
    command = options.worker[1:] if options.worker[:1] == ["--"] else options.worker
    which = {"config": options.config, "service": options.service, "state": options.state}
    if options.status and command:
        raise InputError("--status takes no COMMAND; drop one of them")
    if options.status:
        emit(guard_status(**which), options.json, render)
        return 0
    from diag.guard.supervisor import supervise

    settings = {"watch": options.watch, "good_after": options.good_after, "health_command": options.health_cmd}
    stdout = 2 if options.json else 1  # the JSON is to be alone on standard output
    status = supervise(command, **which, **settings, user=options.user, rules=options.rules, stdout=stdout)
    if options.json:
        emit(status, True, render)
    return 0


def render(status: GuardStatus) -> Iterator[str]:
    pids = "".join(f", {role} {pid}" for role, pid in (("guard", status.pid), ("worker", status.worker)) if pid)
    yield f"{status.service or 'The service'}: {status.state}{pids}, run {status.runs}"
    if status.next_start:
        yield f"Next start: {day_and_time(status.next_start)}"
    if counts := [f"{name.replace('_', ' ')} {int(count)}" for name, count in status.counters.items() if count]:
        yield f"Since it was last healthy: {', '.join(counts)}"
    watched = f", of {', '.join(status.watch)}" if status.watch else ""
    yield f"Last good snapshot: {status.last_good or 'none'}{watched}"
    if status.not_good:
        yield f"Not known to be good: {status.not_good}"
    if status.on_trial:
        yield f"Repair {status.on_trial} is not yet confirmed."
    rows = [
        [day_and_time(one["time"]), one["case"], one["cause"], one["source"], one["action"], one["group"]]
        for one in status.incidents[-10:]
    ]
    if rows:
        yield from ["", "Incidents", *table(rows, "  ")]
