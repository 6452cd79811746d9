"""`diag kb` has commands of its own; each is one call of `KnowledgeBase`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from typing import Any

from diag.cases import OPEN, REJECTED, RESOLVED
from diag.cases.base import Case, KnowledgeBase
from diag.cli.options import add_common, add_state, profile_and_rules
from diag.cli.output import emit, table, write
from diag.errors import InputError, describe
from diag.masking import shorten
from diag.text import day_and_time

EXAMPLE = "diag kb resolve 7f3a --cause host.disk_full --fix 'Removed old backups from /srv'"
_WRITING = ("import", "fetch-model")


def configure(parser: ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, act: Callable[[KnowledgeBase, Namespace], None], *, case: bool = False) -> Any:
        inner = commands.add_parser(name, help=summary, description=summary)
        inner.set_defaults(act=act)
        if case:
            inner.add_argument("case", metavar="CASE", help="a case's id, or the start of it")
        add_state(inner)
        add_common(inner)
        return inner

    listing = command("list", "List cases, the most recently seen first.", _list)
    listing.add_argument("--status", choices=(OPEN, RESOLVED, REJECTED), help="only such cases")
    listing.add_argument("--limit", type=int, default=50, metavar="N", help="at most N (default 50)")
    command("show", "Show a case with its lines and fingerprint.", _one(KnowledgeBase.show), case=True)
    resolving = command(
        "resolve", "Say what a case's cause and fix were; it answers from then on.", _resolve, case=True
    )
    resolving.add_argument("--cause", required=True, metavar="ID", help="a shipped cause, or an id of your own")
    resolving.add_argument("--branch", metavar="B", help="by default the cause's, or call_operator for your own")
    resolving.add_argument("--fix", required=True, metavar="TEXT", help="what made it work again")
    command("reject", "Say that a case's fix failed; it stops answering.", _one(KnowledgeBase.reject), case=True)
    command("forget", "Delete a case.", _forget, case=True)
    searching = command("search", "Find the cases that hold all the words.", _search)
    searching.add_argument("words", nargs="+", metavar="WORD", help="from a log line, cause or fix")
    promoting = command("promote", "Write a resolved case as a signature.", _promote, case=True)
    promoting.add_argument("--to", metavar="DIR", help="by default your own rules.d")
    exporting = command("export", "Write the resolved cases as YAML.", _export)
    exporting.add_argument("file", nargs="?", metavar="FILE", help="by default standard output")
    importing = command("import", "Merge exported cases, or add HomeAgent's reports as unresolved.", _import)
    importing.add_argument("files", nargs="+", metavar="FILE", help="a .yaml or .json file, or a folder of them")
    command("stats", "Show who answered, and the tokens spent.", _stats)
    fetching = command("fetch-model", "Download the embedding model for similar cases.", _fetch_model)
    fetching.add_argument("model", nargs="?", metavar="MODEL", help="a name on Hugging Face, or a folder")


def run(options: Namespace) -> int:
    with KnowledgeBase(options.state, rules=profile_and_rules(options)[1], create=options.command in _WRITING) as base:
        options.act(base, options)
    return 0


def _list(base: KnowledgeBase, options: Namespace) -> None:
    _emit_cases(base.cases(status=options.status, service=options.service, limit=options.limit), options)


def _search(base: KnowledgeBase, options: Namespace) -> None:
    _emit_cases(base.search(" ".join(options.words), service=options.service), options)


def _emit_cases(cases: list[Case], options: Namespace) -> None:
    header = ["case", "status", "seen", "last", "service", "cause", "what"]
    rows = [
        [
            c.id,
            c.status,
            c.count,
            day_and_time(c.last_seen),
            c.service,
            c.cause,
            shorten(max(c.lines or [c.summary], key=len), "", 90),
        ]
        for c in cases
    ]
    emit(
        {"cases": [case.to_dict() for case in cases]},
        options.json,
        lambda _: table([header, *rows]) if rows else ["No cases."],
    )


def _one(call: Callable[[KnowledgeBase, str], Case]) -> Callable[[KnowledgeBase, Namespace], None]:
    return lambda base, options: emit(call(base, options.case), options.json, _render_case)


def _resolve(base: KnowledgeBase, options: Namespace) -> None:
    emit(
        base.resolve(options.case, cause=options.cause, fix=options.fix, branch=options.branch),
        options.json,
        _render_case,
    )


def _render_case(case: Case) -> Iterator[str]:
    yield f"Case {case.id}, {case.status}: {case.cause} ({case.branch})" + (
        f", service {case.service}" if case.service else ""
    )
    if case.count:
        yield f"Seen {case.count} time(s), from {day_and_time(case.first_seen)} to {day_and_time(case.last_seen)}."
    if case.fix:
        yield f"Fix: {case.fix}"
        yield f"It worked {case.worked} time(s), failed {case.failed} and was recalled {case.recalled}."
    if case.llm:
        yield f"The LLM said {case.llm['cause']}: {case.llm['reason']}"
    if case.thin:
        yield "Its evidence is too thin to identify a failure, so it never answers."
    yield from ["", *(f"  {line}" for line in (*case.lines, *case.frames)), "", "Fingerprint"]
    yield from (f"  {line}" for line in case.fingerprint.split("\n") if line)


def _forget(base: KnowledgeBase, options: Namespace) -> None:
    emit({"forgotten": base.forget(options.case).id}, options.json, lambda done: [f"Forgot case {done['forgotten']}."])


def _promote(base: KnowledgeBase, options: Namespace) -> None:
    emit({"file": base.promote(options.case, options.to)}, options.json, lambda done: [f"Wrote {done['file']}"])


def _export(base: KnowledgeBase, options: Namespace) -> None:
    text = base.export(options.service)
    if options.file:
        try:
            with open(options.file, "w", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise InputError(f"{options.file}: {describe(error)}; name a file that you may write") from None
        emit({"file": options.file}, options.json, lambda _: [f"Wrote {options.file}"])
    elif options.json:
        import yaml

        emit(yaml.load(text, yaml.CSafeLoader), True, list)
    else:
        write(text, "utf-8")  # YAML escapes control characters itself, and is always UTF-8


def _import(base: KnowledgeBase, options: Namespace) -> None:
    emit(
        base.import_cases(options.files),
        options.json,
        lambda counts: table([[k.replace("_", " "), n] for k, n in counts.items()]),
    )


def _stats(base: KnowledgeBase, options: Namespace) -> None:
    def render(stats: dict[str, Any]) -> Iterator[str]:
        yield "Cases: " + ", ".join(f"{count} {status}" for status, count in stats["cases"].items())
        yield f"Diagnoses: {stats['diagnoses']}"
        yield from table(
            [[source, count, f"{stats['shares'][source]:.0%}"] for source, count in stats["answers"].items()], "  "
        )
        yield f"Tokens spent: {stats['tokens']}"

    emit(base.stats(), options.json, render)


def _fetch_model(base: KnowledgeBase, options: Namespace) -> None:
    done = {"embedded": base.fetch_model(options.model)}
    emit(done, options.json, lambda _: [f"The model is saved, and {done['embedded']} case(s) are embedded."])
