"""Puts rows back as their trails have them."""

import re
import sqlite3
from collections.abc import Callable, Iterator

from diag.history.databases import connected, quoted
from diag.history.trail import Table, shadow_tables

MOST_NAMED = 5  # rows of one table
Trail = tuple[list[Table], bytes]
Mask = Callable[[str], str]


class Unforceable(Exception):
    """A conflict that only a person can settle."""


def revert_rows(path: str, trails: list[Trail], mask: Mask, *, commit: bool, force: bool = False) -> list[str]:
    """Undoes the trails in turn, in one transaction, and returns the conflicts. With any, only `force` commits."""
    with connected(path) as db:
        db.executescript("PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = OFF; ATTACH ':memory:' AS trail")
        for index, (tables, content) in enumerate(trails):
            db.deserialize(content, name="trail")
            for table in tables:
                db.execute(f"CREATE TEMP TABLE diag_{index}_{table.number} AS SELECT * FROM trail.t{table.number}")
        db.execute("BEGIN IMMEDIATE")
        touched = {table.name.lower() for tables, _ in trails for table in tables}
        orphans = _orphans(db, touched)
        # A trail holds what triggers and cascades did, so they must not act again.
        listed = db.execute("SELECT name, sql, tbl_name FROM main.sqlite_master WHERE type = 'trigger' ORDER BY rowid")
        triggers = [(name, sql) for name, sql, table in listed.fetchall() if table.lower() in touched]
        fragile = _of_virtual_tables(db) if force else set()
        for name, _ in triggers:
            db.execute(f"DROP TRIGGER main.{quoted(name)}")
        conflicts = []
        for index, (tables, _) in enumerate(trails):
            for table in tables:
                found = _revert(db, table, f"temp.diag_{index}_{table.number}", mask, force)
                if found and table.name.lower() in fragile:
                    why = f"to force the rows of {table.name} would damage a virtual table's index"
                    raise Unforceable(f"{path}: {why}; reverse the statement by hand")
                conflicts += found
        for _, sql in triggers:
            db.execute(sql)
        if not conflicts:
            left = sorted(name for name, count in _orphans(db, touched).items() if count > orphans[name])
            conflicts = [f"table {name}: a later row refers to one that would go" for name in left]
        db.execute("COMMIT" if commit and (force or not conflicts) else "ROLLBACK")
    return [f"{path}: {conflict}" for conflict in conflicts]


def _of_virtual_tables(db: sqlite3.Connection) -> set[str]:
    """Their shadow tables, and the tables whose triggers feed them. Such rows are only right all together."""
    shadows = shadow_tables(db)
    triggers = db.execute(
        "SELECT lower(tbl_name), lower(sql) FROM main.sqlite_master WHERE type = 'trigger'"
    ).fetchall()
    names = [rf"(?<!\w){re.escape(virtual)}(?!\w)" for virtual in set(shadows.values())]
    return {*shadows, *(table for table, sql in triggers if any(re.search(name, sql) for name in names))}


def _orphans(db: sqlite3.Connection, touched: set[str]) -> dict[str, int]:
    """For each table with a foreign key from or to these, how many rows refer to nothing."""
    keys = "SELECT m.name, k.\"table\" FROM main.sqlite_master m, pragma_foreign_key_list(m.name, 'main') k"
    children = {child for child, parent in db.execute(keys) if touched & {child.lower(), parent.lower()}}
    counting = "SELECT count(*) FROM pragma_foreign_key_check(?, 'main')"
    return {child: db.execute(counting, [child]).fetchone()[0] for child in children}


def _revert(db: sqlite3.Connection, table: Table, trail: str, mask: Mask, force: bool) -> list[str]:
    columns = db.execute("SELECT name FROM pragma_table_xinfo(?, 'main') WHERE NOT hidden", [table.name]).fetchall()
    if [name for (name,) in columns] != table.columns:
        if force:
            raise sqlite3.OperationalError(f"table {table.name} has other columns now")
        return [f"table {table.name}: it is gone, or has other columns now"]
    conflicts = list(_changed_since(db, table, trail, mask))
    if conflicts and not force:
        return conflicts
    keys = ", ".join(quoted(name) for name, _ in table.key)
    db.execute(f"DELETE FROM {table.sql} WHERE ({keys}) IN (SELECT {', '.join(table.fields('k'))} FROM {trail})")
    targets, sources = list(map(quoted, table.columns)), table.fields("b")
    if table.key[0][0] not in table.columns:
        targets, sources = [*targets, keys], [*sources, "k0"]
    if table.rowid:  # each row gets its old place, if that is still free, and the others come after
        db.execute(f"UPDATE {trail} SET old_rowid = NULL WHERE old_rowid IN (SELECT {table.rowid} FROM {table.sql})")
        targets, sources = [*targets, table.rowid], [*sources, "old_rowid"]
    try:
        db.execute(
            f"INSERT OR {'REPLACE' if force else 'ABORT'} INTO {table.sql} ({', '.join(targets)}) "
            f"SELECT {', '.join(sources)} FROM {trail} WHERE was{' ORDER BY old_rowid IS NULL' * bool(table.rowid)}"
        )
    except sqlite3.IntegrityError as error:
        if force:
            raise
        return [f"table {table.name}: a later row is in the way ({error})"]
    return conflicts


def _changed_since(db: sqlite3.Connection, table: Table, trail: str, mask: Mask) -> Iterator[str]:
    """A row that is as it was before needs no undoing, so an undo that was cut short can go on."""
    keys = ", ".join(f"l.{field}" for field in table.fields("k"))
    rows = db.execute(
        f"SELECT {table.present()}, l.now, {keys} FROM {trail} l LEFT JOIN {table.sql} m ON {table.joined()} "
        f"WHERE NOT {table.holds('a')} AND NOT {table.holds('b')} LIMIT {MOST_NAMED + 1}"
    ).fetchall()
    for present, expected, *key in rows[:MOST_NAMED]:
        named = ", ".join(f"{name}={value!r}" for (name, _), value in zip(table.key, key, strict=True))
        what = "was deleted" if not present else "was changed" if expected else "was inserted again"
        yield f"table {table.name}: row {mask(named)} {what} since"
    if len(rows) > MOST_NAMED:
        yield f"table {table.name}: more rows were changed since"
