from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from diag.cli.options import add_evidence, add_state, evidence_options
from diag.cli.output import emit, not_checked, table, warn
from diag.diagnosis import locate
from diag.engine.rank import UNKNOWN
from diag.masking import shorten
from diag.report import Diagnosis, Evidence
from diag.text import day_and_time

EXAMPLE = "diag loc /var/log/myapp --exit-code 1 --baseline /var/backups/etc --current /etc"
_WIDTH = 150


def configure(parser: ArgumentParser) -> None:
    add_evidence(parser)
    add_state(parser)
    parser.add_argument("--no-record", action="store_true", help="store nothing; resolved cases still answer")
    parser.add_argument("--show-prompt", action="store_true", help="print what an LLM would get, and send nothing")


def run(options: Namespace) -> int:
    storing = {"state": options.state, "record": not options.no_record, "show_prompt": options.show_prompt}
    diagnosis = locate(options.logs, **storing, **evidence_options(options))
    warn(diagnosis.warnings)
    emit(diagnosis, options.json, (lambda _: str(diagnosis.prompt).split("\n")) if options.show_prompt else render)
    return 0


def render(diagnosis: Diagnosis) -> Iterator[str]:
    yield diagnosis.summary
    yield headline(diagnosis)
    if diagnosis.evidence:
        yield ""
        yield "Most suspicious" if diagnosis.cause == UNKNOWN else "Evidence"
        yield from table([_row(evidence) for evidence in diagnosis.evidence], "  ")
    for other in diagnosis.ranked_hypotheses[1:3]:
        lead = (
            "The rules say" if diagnosis.source == "kb" and other is diagnosis.ranked_hypotheses[1] else "Less likely"
        )
        yield f"{lead}: {other.cause}, {other.confidence} ({other.notes[0] if other.notes else other.summary})."
    if diagnosis.llm:
        reused = ", stored earlier" if diagnosis.llm["reused"] else ""
        yield f"LLM ({f'unverified{reused}' if diagnosis.source == 'llm' else 'no answer'}): {diagnosis.llm['reason']}"
    for case in diagnosis.similar:
        yield shorten(f"Similar: case {case.case}, {case.cause}: {case.fix}", "", _WIDTH)
    if diagnosis.snapshot:
        yield f"Compared with snapshot {diagnosis.snapshot}."
    if diagnosis.fine:
        yield f"Fine: {', '.join(diagnosis.fine[:6])}."
    yield from not_checked(diagnosis.not_checked)
    yield ""
    yield f"Do ({diagnosis.branch})"
    yield from (f"  {number}. {step}" for number, step in enumerate(diagnosis.steps, 1))
    if diagnosis.case and diagnosis.snapshot and diagnosis.targets:
        yield f"To preview an undoable fix: diag recover {diagnosis.case}"
    if diagnosis.recall and diagnosis.source == "kb":
        recall = diagnosis.recall
        record = f"That fix worked {recall.worked} time(s) and failed {recall.failed}."
        yield f"{record} If it fails: diag kb reject {recall.case}"
    elif diagnosis.case and (diagnosis.cause == UNKNOWN or diagnosis.source == "llm"):
        yield f"Once it is fixed: diag kb resolve {diagnosis.case} --cause ID --fix TEXT"
    seen = f"Case {diagnosis.case}, {'first seen' if diagnosis.seen == 1 else f'seen {diagnosis.seen} times'}. "
    proof = f"diag explain {diagnosis.case}" if diagnosis.case else "diag explain, with the same arguments"
    yield f"{seen if diagnosis.case else ''}Nothing was changed. Proof: {proof}"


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
