from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from diag.cli.options import add_common, add_window, profile_and_rules, required
from diag.cli.output import emit, not_checked, table
from diag.knowledge import load_knowledge
from diag.masking import shorten
from diag.probes.log_scan import Scan, log_scan
from diag.profile import profile_logs
from diag.text import day_and_time

EXAMPLE = "diag log-scan /var/log/myapp --since 2d"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("logs", nargs="*", metavar="LOG", help="a file, folder or archive, or - for standard input")
    add_window(parser)
    add_common(parser)


def run(options: Namespace) -> int:
    profile, rules = profile_and_rules(options)
    knowledge = load_knowledge(rules)
    logs = options.logs or profile_logs(profile, knowledge)
    scan = log_scan(required(logs, "LOG"), since=options.since, until=options.until, knowledge=knowledge)
    emit(scan, options.json, render)
    return 0


def render(scan: Scan) -> Iterator[str]:
    rows: list[list[object]] = [["cause / signature", "count", "first", "last", "example"]]
    for cause in [*scan.causes, None]:
        if cause:
            rows.append([cause.cause, cause.count, day_and_time(cause.first), day_and_time(cause.last), ""])
        for hits in scan.signatures:
            if hits.cause == (cause.cause if cause else None):
                name, example = "  " * bool(cause) + hits.signature, shorten(hits.example, hits.example[-50:], 100)
                rows.append([name, hits.count, day_and_time(hits.first), day_and_time(hits.last), example])
    yield from table(rows) if scan.signatures else ["No signature matched."]
    yield f"Read {scan.bytes / 1e6:.1f} MB in {scan.files} file(s)."
    yield from not_checked(scan.not_checked)
