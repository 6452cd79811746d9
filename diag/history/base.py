"""What `diag snapshot`, `history`, `restore`, `undo` and `gc` do, and the operation log for Python callers."""

from __future__ import annotations

import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from types import TracebackType
from typing import TYPE_CHECKING, Any, NamedTuple

from diag.errors import InputError, NotGood, OperationError, describe
from diag.history import STORE_FILE, names_snapshot
from diag.history.images import is_within, settled
from diag.history.log import DONE, OPEN, Listener, OperationLog
from diag.history.snapshots import Saved, Snapshot, Snapshots, roots_of, summary
from diag.history.store import DamagedContent, HistoryStore, advice, new_id
from diag.places import Paths, StrPath, path_list, require_folder, state_folder
from diag.profile import load_profile, profile_paths, watched_paths
from diag.report import plain
from diag.text import storable

if TYPE_CHECKING:
    from diag.history.comparing import Contrast
    from diag.history.groups import Group
    from diag.history.listing import GroupRecord
    from diag.history.retention import Collected
    from diag.history.trail import RowChange
    from diag.history.undoing import Undo
    from diag.knowledge.model import Knowledge
    from diag.masking import Masker
    from diag.own_database import Row
    from diag.probes.delta import Delta, FileChange
    from diag.processes import Argv


class Restore(NamedTuple):
    snapshot: str
    group: str | None  # None for a plan
    steps: list[str]
    edits: list[FileChange]  # what changed since the snapshot, and would be reverted; masked
    left_alone: list[str]

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))


class History:
    """Use it in a `with` block, which also turns trouble with the store into an `InputError`.

    A snapshot or group is named by its id, or by any start of it that no other shares. `good` names the last good one.
    """

    def __init__(
        self,
        state: StrPath | None = None,
        *,
        service: str | None = None,
        rules: Paths = (),
        knowledge: Knowledge | None = None,
        create: bool = True,
        profile: dict[str, Any] | None = None,
        actor: str | None = None,
    ) -> None:
        if service:
            profile_paths(service)  # refuses what is not a name
        self.service, self._rules, self._knowledge = service, path_list(rules), knowledge
        self._given_profile, self._actor = profile, actor
        self._path = os.path.join(state_folder(state), STORE_FILE)
        try:
            self.store = HistoryStore(state, create=create)
        except (sqlite3.Error, OSError) as error:
            raise self._unusable(error) from None
        self._listeners: list[Listener] = []
        self.saves, self.log = Snapshots(self.store), OperationLog(self.store, self._listeners)

    def __enter__(self) -> History:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if isinstance(error, DamagedContent):
            self.store.drop(error.digest)
        self.store.close()
        if isinstance(error, sqlite3.Error) and _raised_here(trace):
            raise self._unusable(error) from None

    def _unusable(self, error: BaseException) -> InputError:
        step = advice(error, "check --state and its disk, or move a damaged file aside")
        return InputError(f"{self._path}: {describe(error)}; {step}")

    @cached_property
    def _profile(self) -> dict[str, Any]:
        return load_profile(self.service or None) if self._given_profile is None else self._given_profile

    @cached_property
    def knowledge(self) -> Knowledge:
        from diag.knowledge import load_knowledge

        return self._knowledge or load_knowledge([*self._profile.get("rules", ()), *self._rules])

    @cached_property
    def mask(self) -> Masker:
        from diag.masking import Masker

        return Masker(self.knowledge)

    def _masked(self, text: str) -> str:
        """The rules load only if there is something to mask."""
        return self.mask(text)

    def snapshot(
        self,
        paths: Paths = (),
        *,
        good: bool = False,
        exclude: Iterable[str] = (),
        health_command: Argv | None = None,
        note: str = "",
    ) -> Snapshot:
        """By default of the profile's paths. With `good`, a failed check raises `NotGood`, and nothing is stored."""
        if health_command and not good:
            raise InputError("--health-cmd: it is run only for a good snapshot; add --good")
        named = path_list(paths)
        if missing := [path for path in named if not os.path.lexists(settled(path))]:
            raise InputError(f"{missing[0]}: no such file or folder; check the path")
        roots = roots_of(named or watched_paths(self._profile))
        if not roots:
            raise InputError("no PATH given; name it, or a --service whose profile has 'watch'")
        if inside := [root for root in roots if is_within(root, os.path.realpath(self.store.state))]:
            raise InputError(f"{inside[0]}: it is in the state folder; name another path")
        if good:
            from diag.health import failed_check

            checks = self._profile | ({"health_command": health_command} if health_command else {})
            if problem := failed_check(checks, self.knowledge):
                raise NotGood([self.mask(problem)])
        exclude = [*self._profile.get("exclude", ()), *exclude]
        return self.saves.take(
            roots, self.service or "", exclude, note and self.mask(storable(note)), self.approve if good else None
        )

    def approve(self, saved: Saved) -> None:
        """Raises `NotGood` if a root is gone, a file that it holds does not parse, or a database is damaged."""
        from diag.history.soundness import problems

        db = settled(self._profile["db"]) if "db" in self._profile else None
        if found := problems(saved, self.saves.last_good(self.service or ""), db, self.store, self.knowledge):
            raise NotGood(found)

    def snapshots(self, limit: int = 50) -> list[Snapshot]:
        """The latest first."""
        return [summary(row) for row in self._latest("snapshots", limit)]

    def groups(self, limit: int = 50) -> list[GroupRecord]:
        from diag.history.listing import group_record

        return [group_record(self.log, row, self.mask, in_full=False) for row in self._latest("groups", limit)]

    def _latest(self, table: str, limit: int) -> list[Row]:
        if limit < 0:
            raise InputError(f"--limit: {limit} is negative; give a count")
        sql = f"SELECT * FROM {table} WHERE service = coalesce(?, service) ORDER BY number DESC LIMIT ?"
        return self.store.rows(sql, self.service, min(limit, sys.maxsize))

    def show(self, name: str) -> Snapshot | GroupRecord:
        from diag.history.listing import group_record

        if group := self.store.named("groups", name):
            return group_record(self.log, group, self.mask, in_full=True)
        saved = self.saves.named(name, self.service or "")
        return summary(self.saves.row(saved.id), saved.images)

    def row_changes(self, group: str) -> Iterator[RowChange]:
        """A group's whole audit trail, not masked."""
        from diag.history.databases import in_memory
        from diag.history.trail import row_changes

        for operation in self.log.operations(self.log.group(group)):
            if "trail" in operation.detail:
                with in_memory(self.store.content(operation.detail["trail"], operation.target)) as trail:
                    yield from row_changes(trail, operation.tables())

    def contrast(self) -> Contrast:
        from diag.facts import Findings
        from diag.history.comparing import Contrast

        return Contrast(self.saves, self.knowledge, self.mask, Findings())

    def delta(self, snapshot: str, current: StrPath | None = None) -> Delta:
        """Against the saved paths as they are now, against a folder, or against another snapshot."""
        from diag.history.comparing import moved

        saved, contrast = self.saves.named(snapshot, self.service or ""), self.contrast()
        if current is not None and names_snapshot(current):
            return contrast.delta(saved.images, self.saves.named(os.fspath(current), self.service or "").images)
        if current is not None:
            saved = moved(saved, os.path.realpath(require_folder(current, "the current config")))
        return contrast.delta(saved.images, contrast.present(saved))

    def restore(self, snapshot: str, paths: Paths = (), *, yes: bool = False, replace_links: bool = False) -> Restore:
        """The plan; with `yes` it is carried out as one group, and rolled back if a step fails."""
        from diag.history.restoring import plan

        saved, contrast = self.saves.named(snapshot, self.service or ""), self.contrast()
        if named := path_list(paths):
            saved = saved.only([path for name in named for path in _spellings(name, saved)])
        present = contrast.present(saved)
        changes, left_alone = plan(saved, present, contrast.content, replace_links=replace_links)
        touched = {change.path for change in changes}
        old, new = (
            {path: one for path, one in images.items() if path in touched} for images in (saved.images, present)
        )
        steps = [f"{change.action()} {change.path}" for change in changes]
        result = Restore(saved.id, None, steps, contrast.delta(old, new).changes, left_alone)
        if not yes:
            return result
        with self.group(f"restore {saved.id}") as group:
            group.apply(changes)
        return result._replace(group=group.id)

    @contextmanager
    def group(self, reason: str, *, actor: str | None = None) -> Iterator[Group]:
        """One recovery, or one message of an agent. If the block raises, what it did is undone."""
        from diag.history.groups import Group
        from diag.history.undoing import roll_back

        values = {"id": new_id("g"), "time": time.time(), "service": self.service or "", "status": OPEN}
        values |= {"actor": storable(actor or self._actor or _user()), "reason": storable(reason)}
        claim = None
        try:
            try:
                with self.store.writing():
                    row = values | {"number": self.store.add_row("groups", **values)}
                    claim = self.store.claim(row["number"])  # type: ignore[arg-type]
            except (sqlite3.Error, OSError) as error:
                step = advice(error, "free space there")
                raise OperationError(f"{self._path}: {describe(error)}, so nothing can be logged; {step}") from None
            try:
                yield Group(self.log, row, self._masked)
            except BaseException as error:
                if left := roll_back(self.log, row, self._masked):
                    error.add_note(f"Not rolled back in full: {left} (diag undo {row['id']})")
                raise
            self.log.settle_group(row, DONE)
        finally:
            if claim is not None:
                os.close(claim)

    def undo(self, group: str, *, yes: bool = False, force: bool = False) -> Undo:
        """The plan; with `yes` it is carried out. `force` overwrites conflicts, after taking a snapshot of them."""
        from diag.history.undoing import Undoer

        claim = self.store.claim(self.log.group(group)["number"])
        if claim is None:
            raise InputError(f"group {group} is still at work, or being undone; wait until it ends")
        try:
            undoer = Undoer(self.log, self.log.group(group), self._masked)
            return undoer.run(force=force) if yes else undoer.plan()
        finally:
            os.close(claim)

    def can_undo(self, group: str) -> bool:
        """Whether there is something to undo, with no conflict and no step for a person."""
        self.log.group(group)
        try:
            plan = self.undo(group)
        except InputError:
            return False
        return bool(plan.steps) and not (plan.conflicts or plan.checklist)

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """It gets each operation as it becomes pending, done, failed or undone. Returns a call that ends this."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def gc(
        self,
        *,
        dry_run: bool = False,
        keep_all: float | None = None,
        keep_daily: float | None = None,
        keep_monthly: float | None = None,
    ) -> Collected:
        """The periods are in seconds. By default they are each service's own, or 7 days, 3 months and 5 years."""
        from diag.history.retention import Retention, collect

        given = {"keep_all": keep_all, "keep_daily": keep_daily, "keep_monthly": keep_monthly}
        flags = {key: value for key, value in given.items() if value is not None}

        def periods(service: str) -> Retention:
            profile = self._profile if service == (self.service or "") else load_profile(service or None)
            return Retention(**profile.get("retention", {}) | flags)

        return collect(self.log, periods, service=self.service, dry_run=dry_run)


def _spellings(name: str, saved: Saved) -> list[str]:
    """A saved folder may be a link by now, so the path counts both as typed and as resolved."""
    typed, real = os.path.abspath(name), settled(name)
    path = typed if typed in saved.images else real
    roots = saved.only([path]).roots
    if saved.covers(path) and not roots:
        raise InputError(f"{name}: snapshot {saved.id} left it out, so it cannot be restored; use another snapshot")
    if not (path in saved.images or os.path.lexists(path)) or not roots:
        raise InputError(f"{name}: it is not in snapshot {saved.id}, which holds {', '.join(saved.roots[:3])}")
    return [path]


def _raised_here(trace: TracebackType | None) -> bool:
    """The caller's own SQLite errors are not about the store."""
    while trace and trace.tb_next:
        trace = trace.tb_next
    return trace is not None and trace.tb_frame.f_globals.get("__name__", "").startswith("diag.")


def _user() -> str:
    import pwd

    try:
        return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())
