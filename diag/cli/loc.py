from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from diag.cli.options import add_evidence, evidence_options
from diag.cli.output import day_and_time, emit, not_checked, table
from diag.diagnosis import locate
from diag.engine.rank import UNKNOWN
from diag.masking import shorten
from diag.report import Diagnosis, Evidence

EXAMPLE = "diag loc /var/log/myapp --exit-code 1 --baseline /var/backups/etc --current /etc"
_WIDTH = 150


def configure(parser: ArgumentParser) -> None:
    add_evidence(parser)
    parser.add_argument("--state", metavar="DIR", help="the state folder")
    parser.add_argument("--no-record", action="store_true", help="store nothing")


def run(options: Namespace) -> int:
    emit(locate(options.logs, **evidence_options(options)), options.json, render)
    return 0


def render(diagnosis: Diagnosis) -> Iterator[str]:
    yield diagnosis.summary
    yield headline(diagnosis)
    if diagnosis.evidence:
        yield ""
        yield "Most suspicious" if diagnosis.cause == UNKNOWN else "Evidence"
        yield from table([_row(evidence) for evidence in diagnosis.evidence], "  ")
    for other in diagnosis.ranked_hypotheses[1:3]:
        yield f"Less likely: {other.cause}, {other.confidence} ({other.notes[0] if other.notes else other.summary})."
    if diagnosis.fine:
        yield f"Fine: {', '.join(diagnosis.fine[:6])}."
    yield from not_checked(diagnosis.not_checked)
    yield ""
    yield f"Do ({diagnosis.branch})"
    yield from (f"  {number}. {step}" for number, step in enumerate(diagnosis.steps, 1))
    yield "Nothing was changed. Proof: diag explain, with the same arguments."


def headline(diagnosis: Diagnosis) -> str:
    sentences = [
        diagnosis.cause if diagnosis.cause == UNKNOWN else f"{diagnosis.cause}, confidence {diagnosis.confidence}"
    ]
    sentences += [diagnosis.state] if diagnosis.state else []
    sentences += [f"Failing since {day_and_time(diagnosis.since)}"] if diagnosis.since else []
    if loop := diagnosis.crash_loop:
        sentences.append(f"Crash loop: {loop.count} runs" + (f", every {loop.period_s:g} s" if loop.period_s else ""))
    return ". ".join(sentences) + "."


def place(evidence: Evidence) -> str:
    return (evidence.file or "") + (f":{evidence.line}" if evidence.line else "")


def _row(evidence: Evidence) -> list[str]:
    labels = {"delta": "config", "db": "database"}
    when = labels.get(evidence.source) or day_and_time(evidence.time)[11:] or ("" if evidence.file else "status")
    where = place(evidence) if evidence.source in labels else place(evidence).rpartition("/")[2]
    return [when, where, shorten(evidence.text, evidence.text[-_WIDTH // 2 :], _WIDTH)]
