"""A config database: its integrity, and each LLM source in it. Its layout is a `store` entry in YAML."""

import os
import sqlite3
from collections.abc import Mapping
from typing import Any, NamedTuple

from diag.errors import InputError, describe
from diag.facts import Findings, Origin
from diag.knowledge import load_knowledge
from diag.knowledge.model import Entry, Knowledge
from diag.masking import Masker
from diag.places import Paths, StrPath
from diag.probes.sqlite_copy import InUse, is_being_written, private_view
from diag.report import plain

LARGEST = 1 << 30
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Item(NamedTuple):
    key: str
    ok: bool
    problem: str | None
    value: str | None


class Source(NamedTuple):
    name: str
    ok: bool
    selected: bool
    items: list[Item]


class DbCheck(NamedTuple):
    path: str
    status: str  # ok, missing, corrupt, source_invalid, locked or unreadable
    problem: str | None
    sources: list[Source]

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))


class Inspection(NamedTuple):
    check: DbCheck
    store: Entry | None = None
    settings: Mapping[str, str] | None = None  # unmasked


def check_db(path: StrPath, *, rules: Paths = (), knowledge: Knowledge | None = None) -> DbCheck:
    """Checks a SQLite file without changing it or its folder."""
    knowledge = knowledge or load_knowledge(rules)
    return inspect(os.fspath(path), knowledge, Masker(knowledge)).check


def inspect(path: str, knowledge: Knowledge, mask: Masker) -> Inspection:
    def verdict(status: str, problem: str) -> Inspection:
        return Inspection(DbCheck(path, status, mask(problem), []))

    # A database that is gone from its folder is a finding; a folder that is not there is a typing error.
    if not os.path.isdir(os.path.dirname(path) or ".") and not _forbidden(path):
        raise InputError(f"{path}: its folder does not exist; check the database path")
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{path}: not a regular file; name the database file itself")
    try:
        size = os.stat(path).st_size
        if size > LARGEST:
            return verdict("unreadable", f"larger than {LARGEST >> 30} GB, too large for a config store")
        if not os.access(path, os.R_OK):
            return verdict("unreadable", "permission denied")
        with private_view(path) as connection:
            inspection = examine(connection, path, size, knowledge, mask)
    except FileNotFoundError:
        return verdict("missing", "the file does not exist")
    except InUse:
        return verdict("locked", "another process is writing to it")
    except OSError as error:
        return verdict("unreadable", describe(error))
    except sqlite3.Error as error:
        damaged = isinstance(error, sqlite3.IntegrityError) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE
        return verdict("corrupt" if damaged else "unreadable", str(error))
    if inspection.check.status == "missing" and is_being_written(path):
        return verdict("locked", "another process is writing to it")
    return inspection


def examine(connection: sqlite3.Connection, path: str, size: int, knowledge: Knowledge, mask: Masker) -> Inspection:
    """Raises `sqlite3.DatabaseError` if it is damaged."""
    problems = [str(row[0]) for row in connection.execute("PRAGMA integrity_check(3)")]
    if problems != ["ok"]:
        raise sqlite3.IntegrityError(" ".join(problems[0].split()))
    store, rows = read_store(connection, knowledge, whole=False)
    anything = f'SELECT 1 FROM "{store["table"]}"' if store else "SELECT 1 FROM sqlite_master WHERE type = 'table'"
    if not connection.execute(anything).fetchone():
        return Inspection(DbCheck(path, "missing", "it holds no settings" if size else "the file is empty", []))
    sources = _sources(store, rows, knowledge, mask) if store else []
    bad = [item for source in sources for item in source.items if not item.ok]
    problem = f"{bad[0].key} {bad[0].problem}" if bad else None
    return Inspection(DbCheck(path, "source_invalid" if bad else "ok", problem, sources), store, rows)


def _forbidden(path: str) -> bool:
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def read_store(
    connection: sqlite3.Connection, knowledge: Knowledge, *, whole: bool = True
) -> tuple[Entry | None, dict[str, str]]:
    """Unless `whole`, only the rows that its entry speaks of."""
    for store in knowledge.entries["store"]:
        columns = {name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [store["table"]])}
        if {"key", "value"} <= columns:
            starts = ["" if whole else store.get("settings", ""), store["sources"], store.get("selected_by", "\n")]
            sql = f'SELECT CAST(key AS TEXT), CAST(value AS TEXT) FROM "{store["table"]}"'
            rows = connection.execute(f"{sql} WHERE 1 IN (instr(key, ?), instr(key, ?), instr(key, ?))", starts)
            return store, {key or "": value or "" for key, value in rows}
    return None, {}


def _sources(store: Entry, rows: Mapping[str, str], knowledge: Knowledge, mask: Masker) -> list[Source]:
    shown = {key: mask.setting(key, value) for key, value in rows.items() if key.startswith(store.get("settings", ""))}
    prefix, absent = store["sources"], {"", *(word.lower() for word in store.get("absent", ()))}
    names = {key[len(prefix) :].rpartition(".")[0] for key in rows if key.startswith(prefix)} - {""}
    sources = []
    for name in sorted(names):
        items = []
        for field, shape in store["required"].items():
            key = f"{prefix}{name}.{field}"
            value, problem = rows.get(key, "").strip(), None
            if value.lower() in absent:
                problem = "is blank" if key in rows else "is missing"
            elif not knowledge.pattern(shape, store["place"]).search(value):
                problem = "is malformed"
            items.append(Item(key, problem is None, problem, shown.get(key)))
        selected = rows.get(store.get("selected_by", "")) == name
        sources.append(Source(name, all(item.ok for item in items), selected, items))
    return sources


def probe_store(path: str, knowledge: Knowledge, mask: Masker, findings: Findings) -> Inspection:
    inspection = inspect(path, knowledge, mask)
    check = inspection.check
    origin = Origin("db", check.problem or "", path)
    if check.status in ("missing", "corrupt"):
        findings.add(f"db_{check.status}", {"path": path, "problem": check.problem}, origin)
    elif check.status == "ok":
        findings.fine.append(path)
    elif check.status != "source_invalid":
        findings.not_checked.append(f"config store {path}: {check.problem}")
    if check.status == "locked":
        findings.add("db_locked", {"path": path}, origin)
    if inspection.store:
        usable = sum(source.ok for source in check.sources)
        counts = {"path": path, "usable": usable, "unusable": len(check.sources) - usable}
        findings.add("db_sources", counts, Origin("db", f"{usable} of {len(check.sources)} LLM sources usable", path))
    for source in check.sources:
        for item in source.items:
            if not item.ok:
                fields = {"path": path, "source": source.name, "selected": source.selected, "problem": item.problem}
                fields |= {"key": item.key, "field": item.key.rpartition(".")[2]}
                findings.add("source_invalid", fields, Origin("db", f"{item.key} {item.problem}", path))
    return inspection
