from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from diag.cli.delta import render_changes
from diag.cli.options import add_evidence, add_state, add_yes, duration, evidence_options
from diag.cli.output import FAILED, emit
from diag.guard.recovery import Recovery, recover

EXAMPLE = "diag recover 7f3a\n  diag recover --service shop --yes"
_ENDINGS = {
    "planned": "Nothing was changed. Add --yes to do it.",
    "repaired": "Repaired, and verified healthy.",
    "restarted": "Restarted, and verified healthy.",
    "healthy": "It is healthy. Nothing was changed.",
    "unverified": "It is not known to be healthy.",
    "other_fault": "That fault is repaired, but another remains.",
    "undone": "The repair did not help, and is undone.",
    "stale": "Nothing was changed.",
    "waiting": "Nothing was changed: the fault is upstream.",
    "needs_operator": "Nothing was changed: this needs a person.",
    "failed": "It is still not healthy.",
}


def configure(parser: ArgumentParser) -> None:
    add_evidence(parser)
    add_yes(parser)
    parser.add_argument("--config", metavar="FILE", help="a profile, in place of the service's own")
    parser.add_argument("--health-cmd", metavar="CMD", help="a shell command that exits 0 while the service works")
    parser.add_argument("--reload-cmd", metavar="CMD", help="a shell command that makes it read its config")
    parser.add_argument("--restart-cmd", metavar="CMD", help="a shell command that restarts it")
    parser.add_argument("--good-after", type=duration, metavar="TIME", help="how long it must stay healthy (30s)")
    add_state(parser)


def run(options: Namespace) -> int:
    evidence = evidence_options(options)
    result = recover(
        options.logs,
        yes=options.yes,
        config=options.config,
        good_after=options.good_after,
        health_command=options.health_cmd,
        reload_command=options.reload_cmd,
        restart_command=options.restart_cmd,
        state=options.state,
        **evidence,
    )
    emit(result, options.json, render)
    return 0 if result.ok else FAILED


def render(result: Recovery) -> Iterator[str]:
    yield f"{result.summary} ({result.cause}, {result.branch}, case {result.case})"
    if result.edits:
        yield from ["", f"Edits since snapshot {result.snapshot} that this reverts"]
        yield from (f"  {line}" for line in render_changes(result.edits))
    if result.steps:
        yield from ["", "Plan", *(f"  {number}. {step}" for number, step in enumerate(result.steps, 1))]
    yield from ["", *result.notes]
    if result.remaining:
        yield f"Now: {result.remaining.summary} ({result.remaining.cause}, case {result.remaining.case})"
    yield _ENDINGS[result.outcome]
    if result.group and result.outcome != "undone":
        yield f"To take it back: diag undo {result.group}"
