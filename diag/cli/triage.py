from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from diag.cli.loc import headline
from diag.cli.options import add_common, add_status, profile_and_rules, status_options
from diag.cli.output import emit
from diag.diagnosis import triage
from diag.report import Diagnosis

EXAMPLE = "diag triage --exit-code 137 --uptime-ms 52000"


def configure(parser: ArgumentParser) -> None:
    add_status(parser)
    add_common(parser)


def run(options: Namespace) -> int:
    emit(triage(**status_options(options), rules=profile_and_rules(options)[1]), options.json, render)
    return 0


def render(diagnosis: Diagnosis) -> Iterator[str]:
    yield diagnosis.summary
    yield headline(diagnosis)
    yield f"Do ({diagnosis.branch})"
    yield from (f"  {number}. {step}" for number, step in enumerate(diagnosis.steps, 1))
