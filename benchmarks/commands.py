"""Every command on a small, a large and a ten times larger input; on the large one also its Python call, its MCP tool
and its peer. Usage: python benchmarks/commands.py [FOLDER [NAME ...]]
"""

import asyncio
import os
import shutil
import statistics
import time
from typing import Any, NamedTuple

import inputs
from common import BARE, DIAG, GIT, in_folder, once, ripgrep
from mcp import Client, StdioServerParameters

import diag

ROUNDS = 3


class Job(NamedTuple):
    arguments: list
    call: Any = None
    peer: list | None = None
    tool: tuple | None = None
    before: Any = None  # what sets the stage for each round


def opened(kind, state, method, *arguments, **options):
    def call():
        with kind(state) as store:
            getattr(store, method)(*arguments, **options)

    return call


def of_logs(top, size):
    folder = inputs.log(top, size)
    rg, given = [*ripgrep(top), folder], {"logs": str(folder), "exit_code": 1}
    yield (
        "loc",
        Job(["loc", folder, "--exit-code=1"], lambda: diag.locate(**given), BARE, ("diag_loc", {"triage": given})),
    )
    yield "explain", Job(["explain", folder, "--exit-code=1"], lambda: diag.explain(**given))
    yield (
        "triage",
        Job(
            ["triage", "--exit-code=139"], lambda: diag.triage(exit_code=139), BARE, ("diag_triage", {"exit_code": 139})
        ),
    )
    yield (
        "log-scan",
        Job(["log-scan", folder], lambda: diag.log_scan(folder), rg, ("diag_log_scan", {"log_dir": str(folder)})),
    )
    yield "analyze", Job(["analyze", folder], lambda: diag.analyze(folder), rg)
    yield (
        "guard, passing output",
        Job(["guard", "--", "sh", "-c", f"head -c -{len(inputs.LAST_WORDS)} {folder}/app.log"]),
    )
    yield "guard --status", Job(["guard", "--status"], diag.guard_status)


def of_databases(top, rows):
    db = inputs.database(top, rows) / "config.db"
    yield (
        "db",
        Job(
            ["db", db],
            lambda: diag.check_db(db),
            ["sqlite3", db, "PRAGMA integrity_check"],
            ("diag_db", {"db_path": str(db)}),
        ),
    )


def of_trees(top, files):
    folder = inputs.trees(top, files)
    old, new, state, fresh = (folder / name for name in ("old", "new", "state", "fresh"))
    group, log = (folder / "group").read_text(), inputs.log(top, 20_000)

    def history(*arguments, **options):
        return opened(diag.History, state, *arguments, **options)

    def clear():
        for made in (fresh, old / ".git"):
            shutil.rmtree(made, ignore_errors=True)

    clear()
    tool = "diag_delta", {"baseline_dir": str(old), "current_dir": str(new)}
    yield "delta", Job(["delta", old, new], lambda: diag.delta(old, new), ["diff", "-rq", old, new], tool)
    git = ["sh", "-c", f"cd {old} && {GIT}"]
    yield (
        "snapshot",
        Job(["snapshot", old, "--state", fresh], opened(diag.History, fresh, "snapshot", old), git, before=clear),
    )
    yield (
        "loc, with a snapshot",
        Job(["loc", log, "--exit-code=1", "--state", state], lambda: diag.locate(log, exit_code=1, state=state)),
    )
    yield "history", Job(["history", group, "--state", state], history("show", group))
    yield "restore, the plan", Job(["restore", "good", "--state", state], history("restore", "good"))
    yield "undo, the plan", Job(["undo", group, "--state", state], history("undo", group))
    yield "gc", Job(["gc", "--state", state], history("gc"))
    yield (
        "recover, the plan",
        Job(["recover", log, "--exit-code=1", "--state", state], lambda: diag.recover(log, exit_code=1, state=state)),
    )


def of_cases(top, count):
    state, fresh = inputs.cases(top, count), top / "fresh"
    with diag.KnowledgeBase(state) as base:
        case = base.cases(limit=1)[0].id

    def job(words, method, *arguments, at=state, before=None, tool=None, **options):
        return Job(
            ["kb", *words, "--state", at],
            opened(diag.KnowledgeBase, at, method, *arguments, **options),
            None,
            tool,
            before,
        )

    def clear():
        shutil.rmtree(fresh, ignore_errors=True)

    def copy():
        clear()
        shutil.copytree(state, fresh, ignore=shutil.ignore_patterns("*.yaml"))

    yield "kb list", job(["list"], "cases")
    yield "kb show", job(["show", case], "show", case)
    yield (
        "kb search",
        job(
            ["search", "session", "bucket"],
            "search",
            "session bucket",
            tool=("diag_case_search", {"query": "session bucket"}),
        ),
    )
    yield "kb stats", job(["stats"], "stats")
    yield (
        "kb resolve",
        job(["resolve", case, "--cause=host.limit", "--fix=wait"], "resolve", case, cause="host.limit", fix="wait"),
    )
    yield "kb reject", job(["reject", case], "reject", case, at=fresh, before=copy)
    yield "kb forget", job(["forget", case], "forget", case, at=fresh, before=copy)
    yield "kb promote", job(["promote", case, "--to", fresh], "promote", case, fresh, before=clear)
    yield "kb export", job(["export"], "export")
    yield (
        "kb import",
        job(["import", state / "export.yaml"], "import_cases", state / "export.yaml", at=fresh, before=clear),
    )


def of_rules(top, count):
    folder = inputs.signatures(top, count)
    yield "check", Job(["check", folder], lambda: diag.check(folder))


# Each family of inputs, with its unit and its small and large size.
FAMILIES = [
    (of_logs, "bytes", 20_000, 50 * 10**6),
    (of_databases, "rows", 10, 100_000),
    (of_trees, "files", 10, 2000),
    (of_cases, "cases", 10, 2000),
    (of_rules, "signatures", 2, 200),
]


def timed(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def medians(job, ways):
    """They take turns, after one round to warm up."""
    rounds = [[(job.before and job.before()) or timed(way) for way in ways] for _ in range(ROUNDS + 1)]
    return list(map(statistics.median, zip(*rounds[1:], strict=True)))


async def through_mcp(top, state, name, arguments):
    server = StdioServerParameters(command=DIAG, args=["mcp", str(top), "--state", str(state)], env=dict(os.environ))
    async with Client(server) as client:
        times = []
        for _ in range(ROUNDS + 1):
            start = time.perf_counter()
            assert not (await client.call_tool(name, arguments)).is_error
            times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def row(top, name, small, large, larger):
    def command(job):
        return lambda: once([DIAG, *job.arguments], ok=(0, 1) if job.arguments[0] == "recover" else (0,))

    peer = large.peer and (lambda: once(large.peer, ok=(0, 1)))
    ours, *others = medians(large, [way for way in (command(large), large.call, peer) if way])
    call, theirs = (others.pop(0) if way else None for way in (large.call, peer))
    state = large.arguments[-1] if "--state" in large.arguments else top / "state"
    tool = large.tool and asyncio.run(through_mcp(top, state, *large.tool))
    (least,), (most,) = (medians(job, [command(job)]) for job in (small, larger))
    cells = [f"{seconds * 1000:,.0f}" if seconds else "" for seconds in (least, ours, most, call, tool, theirs)]
    against = (
        f"{os.path.basename(large.peer[0]).replace('sh', 'git')} {cells.pop()}: {theirs / ours:.2f}"
        if theirs
        else cells.pop()
    )
    return f"| `{name}` | {' | '.join(cells)} | {against} |"


def main(top, *names):
    print("| ms | small | large | 10 times large | Python | MCP | peer: times as fast |\n|---|---|---|---|---|---|---|")
    for family, unit, small, large in FAMILIES:
        print(f"| {small:,} and {large:,} {unit} | | | | | | |")
        for (name, least), (_, job), (_, most) in zip(
            *(family(top, size) for size in (small, large, large * 10)), strict=True
        ):
            if not names or name in names:
                print(row(top, name, least, job, most), flush=True)


if __name__ == "__main__":
    in_folder(main)
