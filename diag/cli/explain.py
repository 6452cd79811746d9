from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterator

from diag.cli import loc
from diag.cli.options import add_evidence, add_state, evidence_options
from diag.cli.output import emit
from diag.explaining import Explanation, Step, explain

EXAMPLE = "diag explain /var/log/myapp --exit-code 1 --why-not process.oom\n  diag explain 7f3a"


def configure(parser: ArgumentParser) -> None:
    add_evidence(parser)
    add_state(parser)
    parser.add_argument("--no-record", action="store_true", help=SUPPRESS)  # so that any loc command can be explained
    parser.add_argument("--why-not", metavar="CAUSE", help="show what kept this cause from being the answer")


def run(options: Namespace) -> int:
    emit(
        explain(options.logs, why_not=options.why_not, state=options.state, **evidence_options(options)),
        options.json,
        render,
    )
    return 0


def render(explanation: Explanation) -> Iterator[str]:
    yield explanation.diagnosis.summary
    yield loc.headline(explanation.diagnosis)
    for step in explanation.why_not or explanation.proof:
        yield ""
        yield from _tree(step, "")
    if not explanation.why_not and not explanation.proof:
        yield "No rule concluded anything. Try --why-not CAUSE."


def _tree(step: Step, indent: str) -> Iterator[str]:
    yield indent + step.text + (f"  [{step.rule}, {step.place}]" if step.rule else "")
    if step.evidence:
        yield f"{indent}  > {loc.place(step.evidence)}  {step.evidence.text}".replace(">   ", "> ", 1)
    for premise in step.because:
        yield from _tree(premise, indent + "  ")
