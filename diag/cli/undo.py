from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from diag.cli.options import add_common, add_state, add_yes
from diag.cli.output import FAILED, emit
from diag.history.base import History
from diag.history.undoing import Undo

EXAMPLE = "diag undo g41c9 --yes"
_HEADINGS = {"planned": "Plan", "conflict": "Plan", "undone": "Done", "incomplete": "Tried"}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("group", metavar="GROUP", help="its id, or the start of it")
    add_yes(parser)
    parser.add_argument("--force", action="store_true", help="overwrite conflicts, after a snapshot of them")
    add_state(parser)
    add_common(parser)


def run(options: Namespace) -> int:
    with History(options.state, service=options.service, rules=options.rules, create=False) as history:
        result = history.undo(options.group, yes=options.yes, force=options.force)
    emit(result, options.json, render)
    return 0 if result.ok else FAILED


def render(result: Undo) -> Iterator[str]:
    heading = _HEADINGS[result.outcome]
    yield from [heading, *(f"  {step}" for step in result.steps)] if result.steps else ()
    yield from ["Conflicts", *(f"  {text}" for text in result.conflicts)] if result.conflicts else ()
    yield from ["To do by hand", *(f"  [ ] {text}" for text in result.checklist)] if result.checklist else ()
    if result.displaced:
        yield f"What was in conflict is kept in snapshot {result.displaced}."
    if heading == "Plan":
        yield f"Nothing was changed. Add --yes{' --force to overwrite these' if result.conflicts else ' to do it'}."
    elif result.ok:
        yield f"Group {result.group} is undone."
