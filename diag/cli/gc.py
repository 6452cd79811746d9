from argparse import ArgumentParser, Namespace

from diag.cli.options import add_common, add_state, duration
from diag.cli.output import emit
from diag.history.base import History
from diag.history.retention import Collected, Retention

EXAMPLE = "diag gc --dry-run --keep-all 2d"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only say what would go")
    parser.add_argument("--keep-all", type=duration, metavar="AGE", help="keep everything this young (default 7d)")
    parser.add_argument("--keep-daily", type=duration, metavar="AGE", help="then one snapshot a day (default 3mo)")
    parser.add_argument("--keep-monthly", type=duration, metavar="AGE", help="then one a month (default 5y)")
    add_state(parser)
    add_common(parser)


def run(options: Namespace) -> int:
    with History(options.state, service=options.service, rules=options.rules, create=False) as history:
        result = history.gc(dry_run=options.dry_run, **{name: getattr(options, name) for name in Retention._fields})
    emit(result, options.json, render)
    return 0


def render(result: Collected) -> list[str]:
    what = f"{len(result.snapshots)} snapshot(s), {len(result.groups)} group(s) and {result.bytes:,} bytes of content"
    return [f"{'Would drop' if result.dry_run else 'Dropped'} {what}; {result.kept} snapshot(s) stay."]
