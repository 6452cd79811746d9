"""Turns a remedy into changes that take its targets, and nothing else, back to the last good snapshot."""

import os
import sqlite3
from collections import Counter
from typing import NamedTuple

from diag.blame import Remedy
from diag.errors import InputError
from diag.guard.narrowing import narrowed
from diag.guard.service import Service
from diag.history import restoring
from diag.history.base import History
from diag.history.databases import in_memory, quoted
from diag.history.groups import Group
from diag.history.images import ABSENT, DATABASE, FILE, LINK, NOTHING, Change, Images
from diag.history.snapshots import Saved
from diag.knowledge.model import Entry
from diag.probes.delta import FileChange
from diag.probes.settings import Unparsable, format_of, read_settings
from diag.probes.store import examine

ENVIRONMENT_FORMAT = "environment"
MOST_KEYS_NAMED = 5


class Rows(NamedTuple):
    """Settings of a config store to put back."""

    path: str
    table: str
    now: dict[str, str]
    wanted: dict[str, str]  # lacks the keys that are to go

    def statements(self) -> list[tuple[str, list[tuple[str, ...]]]]:
        table, now, wanted = quoted(self.table), self.now, self.wanted
        found: list[tuple[str, list[tuple[str, ...]]]] = [
            (f"DELETE FROM {table} WHERE key = ?", [(key,) for key in now if key not in wanted]),
            (f"UPDATE {table} SET value = ? WHERE key = ?", [(wanted[key], key) for key in now if key in wanted]),
            (f"INSERT INTO {table} (key, value) VALUES (?, ?)", [one for one in wanted.items() if one[0] not in now]),
        ]
        return [(sql, values) for sql, values in found if values]


class Plan(NamedTuple):
    remedy: Remedy
    snapshot: str
    steps: list[str]
    edits: list[FileChange]  # all that would be reverted; masked
    changes: list[Change]
    contents: list[bytes]  # that are in no snapshot
    rows: list[Rows]
    partial: bool  # other edits of these files stay
    variables: dict[str, str]  # of the environment, with the restored file that sets them

    @property
    def needs_stop(self) -> bool:
        """A database cannot be swapped under a process that has it open."""
        return any(DATABASE in (change.before.kind, change.after.kind) for change in self.changes)

    @property
    def needs_restart(self) -> bool:
        return self.needs_stop or bool(self.variables)

    def carry_out(self, group: Group) -> None:
        group.apply(self.changes, self.contents)
        for rows in self.rows:
            for statement, values in rows.statements():
                group.sql(rows.path, statement, values, many=True)


class Planner:
    def __init__(self, service: Service, history: History) -> None:
        self._knowledge, self._history, self._contrast = service.knowledge, history, history.contrast()
        good = history.saves.last_good(service.name)
        self._good = good.only(service.roots) if good and service.roots else good
        self.obstacle = None if good else "there is no good snapshot to restore from; take one with snapshot --good"

    def plan(self, remedy: Remedy) -> Plan | None:
        """None if there is nothing that it may change, and then `obstacle` says why."""
        if self._good is None:
            return None
        keys = {self._editable(path, self._good): named for path, named in remedy.keys.items()}
        saved = self._good.only([path for path in keys if self._good.covers(path)])
        present = self._contrast.present(saved)
        try:
            changes, left_alone = restoring.plan(saved, present, self._contrast.content, replace_links=True)
            plan = self._narrowed(remedy, saved, keys, changes)
        except (InputError, OSError) as error:
            self.obstacle = str(error)
            return None
        if not plan.steps:
            why = "it is as in the last good snapshot" if saved.roots else "it is not among the saved paths"
            self.obstacle = left_alone[0] if left_alone else f"{', '.join(keys)}: {why}"
        return plan if plan.steps else None

    def _editable(self, path: str, good: Saved) -> str:
        """Behind an unchanged link, the file that it leads to, if that is saved too."""
        was, real = good.images.get(path, NOTHING), os.path.realpath(path)
        is_same_link = was.kind == LINK and os.path.islink(path) and os.readlink(path) == was.link
        return real if is_same_link and real in good.images else path

    def _narrowed(self, remedy: Remedy, saved: Saved, keys: dict[str, list[str] | None], changes: list[Change]) -> Plan:
        plan = Plan(remedy, saved.id, [], [], [], [], [], False, {})
        now: Images = {}
        then: Images = {}
        for change in changes:
            path, before, after = change
            named, step = None if remedy.whole else keys.get(path), f"{change.action()} {path}"
            if before.kind == after.kind == DATABASE and (store := self._sound_store(change)):
                rows, content, partial = self._rows(change, store, keys.get(path) or [], remedy.whole)
                if rows.now == rows.wanted:
                    continue
                after, step = self._contrast.holding(before, content), _keys_step([*rows.now, *rows.wanted], path)
                plan = plan._replace(rows=[*plan.rows, rows], partial=plan.partial or partial)
            elif named and before.kind == after.kind == FILE and (part := self._part(change, named)):
                named, text = part
                after, step = self._contrast.holding(before, text), _keys_step(named, path)
                if after == before:
                    continue
                plan.changes.append(Change(path, before, after))
                plan = plan._replace(contents=[*plan.contents, text], partial=True)
            else:
                plan.changes.append(change)
                step = f"move aside {path}" if after.kind == ABSENT else step
            plan.steps.append(self._history.mask(step))
            now.setdefault(path, before)
            then[path] = after
        sides = ({path: image for path, image in side.items() if image.kind != ABSENT} for side in (then, now))
        edits = self._contrast.delta(*sides).changes
        variables = {one.key: edit.path for edit in edits if self._sets_variables(edit.path) for one in edit.settings}
        return plan._replace(edits=edits, variables=variables)

    def _sets_variables(self, path: str) -> bool:
        return (format_of(path, self._knowledge) or {}).get("id") == ENVIRONMENT_FORMAT

    def _part(self, change: Change, keys: list[str]) -> tuple[list[str], bytes] | None:
        """The keys to put back in a text file, and its content after that."""
        config = format_of(change.path, self._knowledge)
        if not (config and "match" in config):
            return None
        good, now = (self._contrast.content(change.path, image) for image in (change.after, change.before))
        try:
            was, is_now = (
                Counter(one.key for one in read_settings(side.decode("utf-8-sig", "replace"), config, self._knowledge))
                for side in (good, now)
            )
        except Unparsable:
            return None
        # A new key may be a lost one misspelt, and only removing it would leave, say, a server without its password.
        keys = sorted({*keys, *(was - is_now)}) if any(is_now[key] > was[key] for key in keys) else keys
        text = narrowed(good, now, keys, config, self._knowledge)
        return None if text is None else (keys, text)

    def _sound_store(self, change: Change) -> Entry | None:
        """Its layout, if it is a config store that is fit to be mended row by row."""
        try:
            with in_memory(self._contrast.content(change.path, change.before)) as db:
                return examine(db, change.path, change.before.size, self._knowledge, self._history.mask).store
        except sqlite3.DatabaseError:
            return None

    def _rows(self, change: Change, store: Entry, blamed: list[str], whole: bool) -> tuple[Rows, bytes, bool]:
        """The blamed keys if they leave every source valid, or else all its settings. And the database after that."""
        path, content = change.path, self._contrast.content(change.path, change.before)
        good, now = (
            self._contrast.settings(self._contrast.content(path, change.after))[1],
            self._contrast.settings(content)[1],
        )
        changed = [key for key in sorted(good.keys() | now.keys()) if good.get(key) != now.get(key)]
        every = [key for key in changed if key.startswith(store.get("settings", "")) or key in blamed]
        few = [key for key in every if key in blamed]

        def after(keys: list[str]) -> tuple[Rows, bytes, bool]:
            rows = Rows(path, store["table"], *({k: side[k] for k in keys if k in side} for side in (now, good)))
            with in_memory(content) as db:
                for statement, values in rows.statements():
                    db.executemany(statement, values)
                check = examine(db, path, len(content), self._knowledge, self._history.mask).check
                dangles = store.get("selected_by") in every and not any(source.selected for source in check.sources)
                return rows, db.serialize(), check.status == "ok" and not dangles

        rows, result, valid = after(few)
        if few and valid and not whole:
            return rows, result, few != every
        rows, result, _ = after(every)
        return rows, result, False


def _keys_step(keys: list[str], path: str) -> str:
    names = sorted(set(keys))
    more = f" and {len(names) - MOST_KEYS_NAMED} more" if len(names) > MOST_KEYS_NAMED else ""
    return f"put back {', '.join(map(repr, names[:MOST_KEYS_NAMED]))}{more} in {path}"
