"""Runs SQL and keeps each changed row's image before and after: inserts, updates, deletes, cascades and triggers' work.

Temporary triggers log a row when it is first touched. The images go into a small database of their own, the trail.
"""

import re
import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from diag.history.databases import quoted

_ROWID_NAMES = ("rowid", "_rowid_", "oid")
_CHANGES_ROWS = re.compile(r"(?:\s|--[^\n]*|/\*.*?\*/)*+(?:insert|update|delete|replace|with)\b", re.I | re.S)


class Table(NamedTuple):
    """In the trail it is `t<number>`: `was`, `now`, `old_rowid`, the key `k0`..., before `b0`..., after `a0`..."""

    number: int
    name: str
    columns: list[str]
    key: list[tuple[str, str]]  # each column with its collation; the rowid where there is no primary key to rely on
    rowid: str | None  # its name, where it is not the key
    inserted: int = 0
    updated: int = 0
    deleted: int = 0

    @property
    def sql(self) -> str:
        return f"main.{quoted(self.name)}"

    def fields(self, letter: str) -> list[str]:
        return [f"{letter}{index}" for index in range(len(self.key if letter == "k" else self.columns))]

    def joined(self) -> str:
        """The condition that row `m` of the table is the one that row `l` is about."""
        return " AND ".join(
            f"m.{quoted(name)} = l.k{i} COLLATE {quoted(how)}" for i, (name, how) in enumerate(self.key)
        )

    def present(self) -> str:
        return f"(m.{quoted(self.key[0][0])} IS NOT NULL)"

    def holds(self, letter: str) -> str:
        """The condition that `m` is exactly the image `b` or `a`, or is absent as that is."""
        pairs = zip(map(quoted, self.columns), self.fields(letter), strict=True)
        equal = [
            f"(+m.{column} IS l.{field} COLLATE BINARY AND typeof(m.{column}) = typeof(l.{field}))"
            for column, field in pairs
        ]
        return f"({self.present()} = l.{'was' if letter == 'b' else 'now'} AND {_all(equal)})"


def _all(conditions: list[str]) -> str:
    """As a balanced tree, since SQLite limits an expression's depth."""
    half = len(conditions) // 2
    return f"({_all(conditions[:half])} AND {_all(conditions[half:])})" if half else conditions[0]


def changes_rows(statement: str) -> bool:
    return _CHANGES_ROWS.match(statement) is not None


def run_logged(db: sqlite3.Connection, statement: str, execute: Callable[[], object]) -> tuple[list[Table], bytes]:
    """It leaves the transaction open, for the caller to commit once the trail is safe."""
    db.executescript(
        "PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = ON; ATTACH ':memory:' AS trail; BEGIN IMMEDIATE"
    )
    schema = db.execute("SELECT name, sql, type = 'table' AND rootpage > 0 FROM main.sqlite_master").fetchall()
    replaces = "replace" in (statement + "".join(sql or "" for _, sql, _ in schema)).lower()
    names = [name for name, _, is_table in schema if is_table and not name.startswith("sqlite_")]
    shadows = shadow_tables(db)
    written = _written_by(db, statement) if shadows else set()
    tables, copied = [], []
    for number, name in enumerate(names):
        if name.lower() not in shadows:
            tables.append(_watch(db, number, name, replaces))
        elif written & {name.lower(), shadows[name.lower()]}:
            # A trigger there makes some versions of SQLite flush the index from within its flush, without end.
            copied.append(table := _describe(db, number, name)[0])
            db.execute(f"{_image(_make_log(db, table), table, 'm')} FROM {table.sql} m")
    execute()
    db.execute("SAVEPOINT flushed")  # makes a full-text index write what it still holds
    for table in copied:
        db.execute(f"{_new_key(f'diag_log_{table.number}', table, 'm')} FROM {table.sql} m")
    changed = [found for table in (*tables, *copied) if (found := _collect(db, table))]
    return changed, db.serialize(name="trail") if changed else b""


def shadow_tables(db: sqlite3.Connection) -> dict[str, str]:
    """Each with the virtual table whose data it holds, in lower case."""
    schema = db.execute("SELECT lower(name), rootpage FROM main.sqlite_master WHERE type = 'table'").fetchall()
    # Before SQLite 3.37 this list is empty, and the name alone decides.
    ordinary = {name.lower() for _, name, kind, *_ in db.execute("PRAGMA main.table_list") if kind == "table"}
    virtual = sorted(name for name, page in schema if not page)
    return {
        name: owner for owner in virtual for name, _ in schema if name.startswith(f"{owner}_") and name not in ordinary
    }


def _written_by(db: sqlite3.Connection, statement: str) -> set[str]:
    """Also through triggers and cascades. The statement is only compiled."""
    tables = set()

    def note(action: int, table: str | None, *_: object) -> int:
        if action in (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE):
            tables.add(str(table).lower())
        return sqlite3.SQLITE_OK

    db.set_authorizer(note)
    try:
        db.executemany(statement, ())
    finally:
        db.set_authorizer(None)
    return tables


def _describe(db: sqlite3.Connection, number: int, name: str) -> tuple[Table, list[list[tuple[str, str]]], bool]:
    """The table, its unique keys, and whether it also has one that is computed."""
    info = db.execute("SELECT name, pk, hidden FROM pragma_table_xinfo(?, 'main')", [name]).fetchall()
    columns = [column for column, _, hidden in info if not hidden]
    rowid = next((alias for alias in _ROWID_NAMES if alias not in {column.lower() for column, *_ in info}), None)
    uniques, key, computed = [], [(column, "BINARY") for column, pk, _ in info if pk], False
    has_rowid, indexed_key = True, False
    for index, origin in db.execute(
        "SELECT name, origin FROM pragma_index_list(?, 'main') WHERE \"unique\"", [name]
    ).fetchall():
        parts = db.execute("SELECT name, coll, key, cid FROM pragma_index_xinfo(?, 'main')", [index]).fetchall()
        unique = [(column, collation) for column, collation, is_key, _ in parts if is_key]
        if all(column in columns for column, _ in unique):
            uniques.append(unique)
        else:
            computed = True
        if origin == "pk":
            key, indexed_key, has_rowid = unique, True, any(cid == -1 for *_, cid in parts)
    nulls = " OR ".join(f"{quoted(column)} IS NULL" for column, _ in key)
    if not key or (
        indexed_key and has_rowid and db.execute(f"SELECT 1 FROM main.{quoted(name)} WHERE {nulls}").fetchone()
    ):
        if rowid is None:
            raise sqlite3.NotSupportedError(f"the rows of {name} cannot be told apart")
        key, indexed_key = [(rowid, "BINARY")], False
    table = Table(number, name, columns, key, rowid if indexed_key and has_rowid else None)
    return table, uniques if indexed_key else [*uniques, key], computed


def _make_log(db: sqlite3.Connection, table: Table) -> str:
    log = f"diag_log_{table.number}"
    declared = [f"k{index} COLLATE {quoted(collation)}" for index, (_, collation) in enumerate(table.key)]
    db.execute(f"CREATE TEMP TABLE {log} (was, {', '.join(declared)}, old_rowid, {', '.join(table.fields('b'))})")
    return log


def _image(log: str, table: Table, row: str) -> str:
    keys, values = ([f"{row}.{quoted(name)}" for name in names] for names in (dict(table.key), table.columns))
    return (
        f"INSERT INTO {log} SELECT 1, {', '.join([*keys, f'{row}.{table.rowid}' if table.rowid else 'NULL', *values])}"
    )


def _new_key(log: str, table: Table, row: str) -> str:
    keys = ", ".join(f"{row}.{quoted(name)}" for name, _ in table.key)
    return f"INSERT INTO {log} (was, {', '.join(table.fields('k'))}) SELECT 0, {keys}"


def _watch(db: sqlite3.Connection, number: int, name: str, replaces: bool) -> Table:
    table, uniques, computed = _describe(db, number, name)
    log, keys = _make_log(db, table), [quoted(column) for column, _ in table.key]
    image, new_key = partial(_image, log, table), _new_key(log, table, "NEW")
    # REPLACE deletes the rows that are in its way without firing a trigger. To log a row that then stays does no harm.
    in_the_way = ";".join(
        f"{image('m')} FROM {table.sql} m WHERE "
        + " AND ".join(f"m.{quoted(c)} = NEW.{quoted(c)} COLLATE {quoted(how)}" for c, how in unique)
        for unique in uniques
    )
    rekeyed = " OR ".join(f"NEW.{key} IS NOT OLD.{key}" for key in keys)
    triggers = [("BEFORE UPDATE", "", image("OLD")), ("BEFORE DELETE", "", image("OLD"))]
    triggers += [("AFTER INSERT", "", new_key), ("AFTER UPDATE", f"WHEN {rekeyed}", new_key)]
    triggers += [("BEFORE INSERT", "", in_the_way)] + [("BEFORE UPDATE", "", in_the_way)] * replaces
    for index, (moment, condition, body) in enumerate(triggers):
        db.execute(f"CREATE TEMP TRIGGER {log}_{index} {moment} ON {table.sql} {condition} BEGIN {body}; END")
    if computed and replaces:
        db.execute(f"{image('m')} FROM {table.sql} m")
    return table


def _collect(db: sqlite3.Connection, table: Table) -> Table | None:
    log, trail, keys = f"diag_log_{table.number}", f"trail.t{table.number}", ", ".join(table.fields("k"))
    if db.execute(f"SELECT 1 FROM {log}").fetchone() is None:
        return None
    if db.execute(f"SELECT 1 FROM {log} WHERE {' OR '.join(f'{k} IS NULL' for k in table.fields('k'))}").fetchone():
        raise sqlite3.NotSupportedError(f"a row of {table.name} would have NULL in its primary key")
    db.execute(
        f"CREATE TABLE {trail} (was, now, old_rowid, {keys}, {', '.join(table.fields('b') + table.fields('a'))})"
    )
    kept = [f"l.{field}" for field in ("old_rowid", *table.fields("k"), *table.fields("b"))]
    after = [f"m.{quoted(column)}" for column in table.columns]
    moved = f" OR m.{table.rowid} IS NOT l.old_rowid" if table.rowid else ""
    # Beside min(), SQLite takes the other columns from the same row: the first image of each key.
    first = f"SELECT *, min(rowid), 0 AS now FROM {log} GROUP BY {keys}"
    db.execute(
        f"INSERT INTO {trail} SELECT l.was, {table.present()}, {', '.join(kept + after)} "
        f"FROM ({first}) l LEFT JOIN {table.sql} m ON {table.joined()} WHERE NOT {table.holds('b')}{moved}"
    )
    counts = db.execute(f"SELECT total(NOT was), total(was AND now), total(NOT now) FROM {trail}").fetchone()
    inserted, updated, deleted = map(int, counts)
    return table._replace(inserted=inserted, updated=updated, deleted=deleted) if any(counts) else None


class RowChange(NamedTuple):
    table: str
    before: dict[str, Any] | None
    after: dict[str, Any] | None


def row_changes(trail: sqlite3.Connection, tables: list[Table]) -> Iterator[RowChange]:
    for table in tables:
        width = len(table.columns)
        for was, now, *values in trail.execute(
            f"SELECT was, now, {', '.join(table.fields('b') + table.fields('a'))} FROM t{table.number}"
        ):
            before, after = (dict(zip(table.columns, part, strict=True)) for part in (values[:width], values[width:]))
            yield RowChange(table.name, before if was else None, after if now else None)
