from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from diag.cli.options import add_common, profile_and_rules, required
from diag.cli.output import emit, table
from diag.knowledge import load_knowledge
from diag.probes.store import DbCheck, check_db

EXAMPLE = "diag db /srv/homed/config.db"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="the SQLite file")
    add_common(parser)


def run(options: Namespace) -> int:
    profile, rules = profile_and_rules(options)
    knowledge, path = load_knowledge(rules), options.file or profile.get("db")
    if not path and "data" in profile:
        from diag.probes.data_folder import DataFolder

        path = DataFolder(profile["data"], knowledge).db
    emit(check_db(required(path, "database FILE"), knowledge=knowledge), options.json, render)
    return 0


def render(check: DbCheck) -> Iterator[str]:
    yield f"{check.path}: {check.status}" + (f" ({check.problem})" if check.problem else "")
    for source in check.sources:
        yield f"source {source.name}{' (selected)' * source.selected}: {'ok' if source.ok else 'invalid'}"
        yield from table([[item.key, item.problem or "ok", item.value] for item in source.items], "  ")
