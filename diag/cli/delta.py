from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from diag.cli.options import add_common, add_state, profile_and_rules, required
from diag.cli.output import emit, not_checked
from diag.history import LAST_GOOD, names_snapshot
from diag.masking import shorten
from diag.probes.delta import Delta, FileChange, delta

EXAMPLE = "diag delta /var/backups/etc /etc\n  diag delta good --service shop"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("baseline", nargs="?", metavar="BASELINE", help="the last good tree, a snapshot's id, or good")
    parser.add_argument("current", nargs="?", metavar="CURRENT", help="the tree now; for a snapshot, its own paths")
    add_state(parser)
    add_common(parser)


def run(options: Namespace) -> int:
    profile, rules = profile_and_rules(options)
    baseline = required(options.baseline or profile.get("baseline") or (options.service and LAST_GOOD), "BASELINE")
    current = options.current or (None if names_snapshot(baseline) else profile.get("current"))
    emit(delta(baseline, current, state=options.state, service=options.service, rules=rules), options.json, render)
    return 0


def render(result: Delta) -> Iterator[str]:
    yield from render_changes(result.changes)
    yield f"{len(result.changes)} changed, {result.unchanged} unchanged."
    yield from not_checked(result.not_checked)


def render_changes(changes: list[FileChange]) -> Iterator[str]:
    for change in changes:
        yield f"{change.change:9}{change.path}" + (f"  ({change.detail})" if change.detail else "")
        if change.broken:
            yield f"           no longer parses: {change.broken}"
        for setting in change.settings:
            if change.change not in ("created", "deleted") or setting.meaning:
                old, new = ("(not set)" if value is None else value for value in (setting.old, setting.new))
                yield "           " + shorten(setting.meaning or f"{setting.key}: {old} -> {new}", "", 160)
