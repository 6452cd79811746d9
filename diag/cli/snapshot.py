from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from diag.cli.options import add_common, add_state
from diag.cli.output import FAILED, emit
from diag.errors import NotGood
from diag.history.base import History
from diag.history.snapshots import Snapshot

EXAMPLE = "diag snapshot /etc/shop /etc/resolv.conf --service shop --good"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a file or folder; by default the profile's 'watch'")
    parser.add_argument("--good", action="store_true", help="as the last good one, if it passes the checks")
    parser.add_argument("--health-cmd", metavar="CMD", help="with --good, a shell command that must exit 0")
    parser.add_argument("--exclude", metavar="GLOB", action="append", default=[], help="leave out such names or paths")
    parser.add_argument("--note", metavar="TEXT", default="", help="shown by diag history")
    add_state(parser)
    add_common(parser)


def run(options: Namespace) -> int:
    settings = {"good": options.good, "exclude": options.exclude, "health_command": options.health_cmd}
    try:
        with History(options.state, service=options.service, rules=options.rules) as history:
            emit(history.snapshot(options.paths, note=options.note, **settings), options.json, render)
    except NotGood as refusal:
        lines = ["Not good, so nothing was saved:", *(f"  {problem}" for problem in refusal.problems)]
        emit({"snapshot": None, "problems": refusal.problems}, options.json, lambda _: lines)
        return FAILED
    return 0


def render(snapshot: Snapshot) -> Iterator[str]:
    size = f"{snapshot.files:,} file(s), {snapshot.bytes:,} bytes"
    yield f"{'Good snapshot' if snapshot.good else 'Snapshot'} {snapshot.id}: {size}, of {', '.join(snapshot.paths)}"
    yield from (f"Left out: {text}" for text in snapshot.left_out)
