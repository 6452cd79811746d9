from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from diag.cli.options import add_common, profile_and_rules, required
from diag.cli.output import emit, not_checked
from diag.masking import shorten
from diag.probes.delta import Delta, delta

EXAMPLE = "diag delta /var/backups/etc /etc"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("baseline", nargs="?", metavar="BASELINE", help="the config tree of the last good run")
    parser.add_argument("current", nargs="?", metavar="CURRENT", help="the config tree now")
    add_common(parser)


def run(options: Namespace) -> int:
    profile, rules = profile_and_rules(options)
    trees = [required(getattr(options, name) or profile.get(name), name.upper()) for name in ("baseline", "current")]
    emit(delta(trees[0], trees[1], rules=rules), options.json, render)
    return 0


def render(result: Delta) -> Iterator[str]:
    for change in result.changes:
        yield f"{change.change:9}{change.path}" + (f"  ({change.detail})" if change.detail else "")
        if change.broken:
            yield f"           no longer parses: {change.broken}"
        for setting in change.settings:
            if change.change not in ("created", "deleted") or setting.meaning:
                old, new = ("(not set)" if value is None else value for value in (setting.old, setting.new))
                yield "           " + shorten(setting.meaning or f"{setting.key}: {old} -> {new}", "", 160)
    yield f"{len(result.changes)} changed, {result.unchanged} unchanged."
    yield from not_checked(result.not_checked)
