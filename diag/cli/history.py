from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from diag.cli import snapshot
from diag.cli.options import add_common, add_state
from diag.cli.output import emit, table
from diag.history.base import History
from diag.history.listing import GroupRecord
from diag.history.snapshots import Snapshot
from diag.masking import shorten
from diag.text import day_and_time

EXAMPLE = "diag history --service shop\n  diag history g41c9"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", metavar="ID", help="show this snapshot or group in full")
    parser.add_argument("--limit", type=int, default=50, metavar="N", help="at most N of each (default 50)")
    add_state(parser)
    add_common(parser)


def run(options: Namespace) -> int:
    with History(options.state, service=options.service, rules=options.rules, create=False) as history:
        if options.id:
            found = history.show(options.id)
            emit(found, options.json, snapshot.render if isinstance(found, Snapshot) else _render_group)
            return 0
        snapshots, groups = history.snapshots(options.limit), history.groups(options.limit)
    listing = {"snapshots": [one.to_dict() for one in snapshots], "groups": [one.to_dict() for one in groups]}
    emit(listing, options.json, lambda _: _render(snapshots, groups))
    return 0


def _render(snapshots: list[Snapshot], groups: list[GroupRecord]) -> list[str]:
    rows = [
        [s.time, s.id, s.service, "good" if s.good else "snapshot", f"{s.files} file(s)", s.note or ", ".join(s.paths)]
        for s in snapshots
    ]
    rows += [[g.time, g.id, g.service, g.status, f"{g.count} operation(s)", f"{g.actor}: {g.reason}"] for g in groups]
    rows.sort(key=lambda row: row[0] or "", reverse=True)
    return table([[day_and_time(time), *rest, shorten(str(what), "", 90)] for time, *rest, what in rows]) or [
        "No history."
    ]


def _render_group(group: GroupRecord) -> Iterator[str]:
    yield f"Group {group.id}, {group.status}. {day_and_time(group.time)}, {group.actor}: {group.reason}"
    for one in group.operations:
        yield f"  {one.status:8}{one.kind:13}{one.target}: {one.summary}" + (f" ({one.problem})" if one.problem else "")
        yield from (f"{'':23}{row.table}: {row.before} -> {row.after}" for row in one.rows)
