from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from diag.cli.delta import render_changes
from diag.cli.options import add_common, add_state, add_yes
from diag.cli.output import emit
from diag.history.base import History, Restore

EXAMPLE = "diag restore good /etc/shop/shop.yaml --service shop --yes"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("snapshot", metavar="SNAPSHOT", help="its id, or good for the service's last good one")
    parser.add_argument("paths", nargs="*", metavar="PATH", help="only these; by default all that it saved")
    add_yes(parser)
    parser.add_argument("--replace-links", action="store_true", help="put a file where a link now reads differently")
    add_state(parser)
    add_common(parser)


def run(options: Namespace) -> int:
    with History(options.state, service=options.service, rules=options.rules, create=False) as history:
        result = history.restore(options.snapshot, options.paths, yes=options.yes, replace_links=options.replace_links)
    emit(result, options.json, render)
    return 0


def render(result: Restore) -> Iterator[str]:
    if result.edits:
        yield from [f"Since snapshot {result.snapshot}", *(f"  {line}" for line in render_changes(result.edits)), ""]
    yield from ["Done" if result.group else "Plan", *(f"  {step}" for step in result.steps)] if result.steps else ()
    yield from (f"Left alone: {text}" for text in result.left_alone)
    if not result.steps:
        yield f"Nothing to restore from snapshot {result.snapshot}."
    elif result.group:
        yield f"To take it back: diag undo {result.group}"
    else:
        yield "Nothing was changed. Add --yes to do it; what it displaces is kept."
