import os
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from diag.archive import phrases
from diag.archive.analysis import analyze
from diag.archive.report import Analysis, Group
from diag.cli.options import add_common, add_state, add_window
from diag.cli.output import emit, not_checked, table, warn
from diag.errors import InputError, describe
from diag.masking import shorten
from diag.text import day_and_time

EXAMPLE = "diag analyze /srv/logs --path-pattern '{host}/{service}/*' --since 30d --html report.html"
MOST_SHOWN = 25
QUIET_SECONDS = 0.7  # work that is done by then needs no progress bar


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "logs", nargs="*", metavar="LOG", help="a file, folder, archive or URL, or - for standard input"
    )
    add_window(parser)
    parser.add_argument("--path-pattern", metavar="GLOB", help="where paths name the {host} and {service}")
    parser.add_argument("--html", metavar="FILE", help="also write the report as one offline page")
    parser.add_argument("--record", action="store_true", help="put the groups in the knowledge base")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="read the files on this Dask cluster")
    add_state(parser)
    add_common(parser)


def run(options: Namespace) -> int:
    if options.html and (os.path.isdir(options.html) or not os.path.isdir(os.path.dirname(options.html) or ".")):
        raise InputError(f"{options.html}: not a file in an existing folder; check the path given as --html")
    flags = ("since", "until", "path_pattern", "service", "rules", "state", "record", "scheduler")
    with ExitStack() as stack:
        bar = _Bar(stack) if sys.stderr and sys.stderr.isatty() else None
        analysis = analyze(options.logs, progress=bar, **{name: getattr(options, name) for name in flags})
    warn(analysis.warnings)
    if options.html:
        try:
            with open(options.html, "w", encoding="utf-8") as file:
                file.write(analysis.html())
        except OSError as error:
            raise InputError(f"{options.html}: {describe(error)}; name a file that you may write") from None
    emit(analysis, options.json, render)
    return 0


class _Bar:
    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._due = stack, time.monotonic() + QUIET_SECONDS
        self._bar: Any = None

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.1
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            # With a thread of its own to redraw it, the analysis could not fork.
            bar = Progress(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)
            self._bar = self._stack.enter_context(bar)
            self._bar.add_task("Reading", total=total)
        self._bar.update(0, completed=done, refresh=True)


def render(analysis: Analysis) -> Iterator[str]:
    yield f"{analysis.incidents:,} incident(s) in {phrases.scope(analysis)}."
    unexplained = analysis.unexplained
    yield from _section("Problems", [group for group in analysis.groups if group.cause != "unknown"])
    yield from _section("Unexplained, so the signatures most worth writing", unexplained)
    yield ""
    yield from phrases.caveats(analysis)
    yield from not_checked([item for item in analysis.not_checked if ":" in item])
    if any(group.case for group in unexplained):
        yield "Once one is understood: diag kb resolve CASE --cause ID --fix TEXT"


def _section(title: str, groups: list[Group]) -> Iterator[str]:
    if not groups:
        return
    header = ["count", "cause", "first", "last", "trend", "where", "case"]
    rows = [
        [
            f"{g.count:>5}",
            g.cause,
            *(day_and_time(t)[:16] for t in (g.first_seen, g.last_seen)),
            g.trend,
            phrases.whereabouts(g),
            g.case,
        ]
        for g in groups[:MOST_SHOWN]
    ]
    used = [name if any(row[column] for row in rows) else "" for column, name in enumerate(header)]
    heading, *lines = table([used, *rows])
    yield from ["", title, heading]
    for group, line in zip(groups, lines, strict=False):
        named = group.cause != "unknown" or group.kind == "restarts"
        yield line
        yield f"       {group.summary + ' ' if named else ''}({'; '.join(phrases.circumstances(group))})"
        yield f"       {group.example.place}"
        yield f"       > {shorten(group.example.text, group.example.text[-60:], 140)}"
        yield from [f"       Known fix: {group.fix}"] if group.fix else ()
    if len(groups) > MOST_SHOWN:
        yield f"... and {len(groups) - MOST_SHOWN} more; see --json or --html."
