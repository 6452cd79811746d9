"""Compensates a group's operations, the latest first."""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from diag.errors import InputError, describe
from diag.history.calls import from_data, in_words, perform
from diag.history.camera import DRAFT_PREFIX, look_and_read
from diag.history.databases import SIDE_FILES
from diag.history.images import ABSENT, DATABASE, FILE, FOLDER, LEFT_OUT, Change, Image
from diag.history.log import (
    CALL,
    FAILED,
    INCOMPLETE,
    IRREVERSIBLE,
    PENDING,
    SQL,
    UNDOING,
    UNDONE,
    Operation,
    OperationLog,
)
from diag.history.restoring import is_same
from diag.history.row_undo import Trail, Unforceable, revert_rows
from diag.history.snapshots import Snapshots, outermost
from diag.history.store import is_busy
from diag.history.writing import is_mounted, put, remove_draft
from diag.own_database import Row
from diag.report import plain

RETRY_PAUSES = (0.5, 2.0)  # seconds before the second and third try
PLANNED, CONFLICT = "planned", "conflict"


class Undo(NamedTuple):
    group: str
    outcome: str  # planned, conflict, undone, or incomplete if there is a checklist
    steps: list[str]
    conflicts: list[str]
    checklist: list[str]  # what is left for a person
    displaced: str | None = None  # after `force`, the snapshot of what was in conflict

    @property
    def ok(self) -> bool:
        return self.outcome == UNDONE or (self.outcome == PLANNED and not self.conflicts)

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))


class _Conflict(Exception):
    pass


class Undoer:
    def __init__(self, log: OperationLog, group: Row, mask: Callable[[str], str], *, rollback: bool = False) -> None:
        self._log, self._store, self._group, self._mask = log, log.store, group, mask
        self._all = log.operations(group)
        self._todo = [operation for operation in reversed(self._all) if operation.status not in (FAILED, UNDONE)]
        self._resumed = group["status"] in (UNDOING, INCOMPLETE)
        self._seen: dict[str | None, bytes] = {}
        self._in_conflict: set[str] = set()
        self._rollback = rollback  # it gets no second try, so it passes by a locked database and undoes the rest
        self._locked: dict[str, str] = {}

    def plan(self) -> Undo:
        """Nothing changes: files are looked at, and rows are put back in a transaction that is dropped."""
        steps, conflicts, checklist = [], [], []
        expected: dict[str, Image] = {}
        trails: dict[str, list[Trail]] = defaultdict(list)
        for operation in self._todo:
            path = operation.target
            if operation.kind == SQL:
                rows = sum(table.inserted + table.updated + table.deleted for table in operation.tables())
                steps.append(f"put back {rows:,} row(s) in {path}")
                trails[path] += [] if path in expected else [self._trail(operation)]
            elif operation.kind == CALL and operation.detail["undo"]:
                steps.append(self._mask(f"call {in_words(from_data(operation.detail['undo']))}"))
            elif operation.kind in (CALL, IRREVERSIBLE):
                checklist.append(self._by_hand(operation))
            else:
                change = operation.change()
                now = expected.get(path) or (change.after if path in trails else self._look(path))
                try:
                    if step := self._step(operation, now, expected):
                        self._content(step)
                        steps.append(f"{step.action()} {path}")
                    expected[path] = change.before if step else now
                except _Conflict as conflict:
                    conflicts += [] if path in self._in_conflict else [str(conflict)]
                    self._in_conflict.add(path)
                    expected[path] = change.before
        for path, own in trails.items():
            found = self._revert(path, own, commit=False) if own else []
            self._in_conflict |= {path} if found else set()
            conflicts += found
        done = not self._todo and self._group["status"] == UNDONE
        return Undo(self._group["id"], UNDONE if done else PLANNED, steps, conflicts, checklist)

    def run(self, *, force: bool) -> Undo:
        plan, displaced = self.plan(), None
        if plan.conflicts and not force:
            return plan._replace(outcome=CONFLICT)
        if plan.conflicts:
            note = f"displaced by undoing {self._group['id']}"
            displaced = Snapshots(self._store).take(outermost(self._in_conflict), self._group["service"], [], note).id
        self._log.settle_group(self._group, UNDOING)
        checklist = []
        for operation in self._todo:
            if problem := self._undo(operation, force):
                checklist.append(problem)
            else:
                self._log.settle([operation], UNDONE)
        self._log.settle_group(self._group, outcome := INCOMPLETE if checklist else UNDONE)
        return plan._replace(outcome=outcome, checklist=checklist, displaced=displaced)

    def _undo(self, operation: Operation, force: bool) -> str | None:
        """What is left to do by hand, if anything."""
        path = operation.target
        if operation.kind == CALL and operation.detail["undo"]:
            return self._compensate(operation)
        if operation.kind in (CALL, IRREVERSIBLE):
            return self._by_hand(operation)
        try:
            if operation.kind == SQL:
                if path in self._locked:
                    return self._locked[path]
                conflicts = revert_rows(path, [self._trail(operation)], self._mask, commit=True, force=force)
                return conflicts[0] if conflicts and not force else None
            remove_draft(path, operation.group)
            now = self._look(path)
            try:
                step = self._step(operation, now, {})
            except _Conflict:
                if not force or now.kind == LEFT_OUT:
                    raise
                step = Change(path, now, operation.change().before)
                if now.kind == FOLDER and step.after.kind == ABSENT and _strangers(path, {}):
                    return None  # what others put there stays, and so does the folder
            if step:
                put(step, self._content(step), operation.group)
        except (_Conflict, Unforceable) as conflict:
            return str(conflict)
        except (OSError, sqlite3.Error) as error:
            return f"{path}: {describe(error)}; mend that, and undo again"
        return None

    def _compensate(self, operation: Operation) -> str | None:
        call = from_data(operation.detail["undo"])
        for pause in (0, *RETRY_PAUSES):
            time.sleep(pause)
            reply = perform(call, f"{operation.group}-{operation.number}-undo", compensating=True)
            if reply.problem is None:
                return None
        return self._mask(f"{in_words(call)}: {reply.problem}; make this call by hand, or undo again")

    def _by_hand(self, operation: Operation) -> str:
        instruction = operation.detail.get("instruction", "it may have gone through; check, and reverse it by hand")
        return self._mask(f"{operation.target}: {instruction}")

    def _step(self, operation: Operation, now: Image, expected: dict[str, Image]) -> Change | None:
        """None if there is nothing to take back."""
        path, before, after = operation.change()
        if is_same(path, now, before, self._read):
            return None
        if is_same(path, now, after, self._read):
            if now.kind == FOLDER and before.kind == ABSENT and (later := _strangers(path, expected)):
                raise _Conflict(f"{later}: it was put in that folder since")
            return Change(path, now, before)
        if operation.status == PENDING or self._resumed:
            earlier = (
                other.change().before
                for other in self._all
                if other.target == path and other.number < operation.number and "before" in other.detail
            )
            if any(is_same(path, now, image, self._read) for image in earlier):
                return None
            # Only a bind mount is written in place, so only there can a crash leave a state in between.
            if now.kind == FILE and is_mounted(path) and self._is_padded(path, now, (before, after)):
                return Change(path, now, before)
        what = "deleted" if now.kind == ABSENT else "made again" if after.kind == ABSENT else "changed"
        raise _Conflict(f"{path}: it was {what} since")

    def _is_padded(self, path: str, now: Image, images: tuple[Image, Image]) -> bool:
        text = self._read(path, now).rstrip(b"\n")
        return any(image.digest and self._read(path, image).rstrip(b"\n") == text for image in images)

    def _look(self, path: str) -> Image:
        image, content = look_and_read(path)
        if content is not None:
            self._seen = {image.digest: content}
        return image

    def _read(self, path: str, image: Image) -> bytes:
        return self._seen[image.digest] if image.digest in self._seen else self._store.content(image.digest, path)

    def _content(self, step: Change) -> bytes:
        return self._store.content(step.after.digest, step.path) if step.after.kind in (FILE, DATABASE) else b""

    def _trail(self, operation: Operation) -> Trail:
        return operation.tables(), self._store.content(operation.detail["trail"], operation.target)

    def _revert(self, path: str, trails: list[Trail], *, commit: bool) -> list[str]:
        try:
            return revert_rows(path, trails, self._mask, commit=commit)
        except sqlite3.Error as error:
            if not is_busy(error):
                return [f"{path}: {error}"]
            problem = f"{path}: {error}; try again when its writer has finished"
            if not self._rollback:
                raise InputError(problem) from None
            self._locked[path] = problem
            return []


def roll_back(log: OperationLog, group: Row, mask: Callable[[str], str]) -> str | None:
    """For a group that raised, whose own exception must survive. Returns the first thing that is left, if any."""
    try:
        undo = Undoer(log, group, mask, rollback=True).run(force=False)
        left = undo.conflicts + undo.checklist
    except Exception as error:
        left = [describe(error)]
    if group["status"] not in (UNDONE, INCOMPLETE):
        log.settle_group(group, INCOMPLETE if group["status"] == UNDOING else FAILED)
    return left[0] if left else None


def _strangers(folder: str, expected: dict[str, Image]) -> str | None:
    """Something in a folder that the undo would not have removed by the time it removes the folder."""
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) and not os.path.islink(folder) else ():
        path = f"{folder}/{name}"
        owner = path.rpartition("-")[0] if name.endswith(SIDE_FILES) and path not in expected else path
        if not name.startswith(DRAFT_PREFIX) and (owner not in expected or expected[owner].kind != ABSENT):
            return path
    return None
