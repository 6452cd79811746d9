from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from diag.checking import CheckResult, check
from diag.cli.options import add_common, profile_and_rules
from diag.cli.output import emit

EXAMPLE = "diag check ./my-rules"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folders", nargs="*", metavar="DIR", help="your YAML, and incident folders to replay")
    add_common(parser)


def run(options: Namespace) -> int:
    result = check([*profile_and_rules(options)[1], *options.folders])
    emit(result, options.json, render)
    return int(not result.ok)


def render(result: CheckResult) -> Iterator[str]:
    yield from result.problems
    counts = f"{result.entries} entries, {result.examples} examples, {result.incidents} incidents"
    yield f"OK: {counts}." if result.ok else f"{len(result.problems)} problem(s)."
