"""Makes changes so that they can be undone together."""

import json
import os
import sqlite3
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

from diag.errors import InputError, OperationError, describe
from diag.history import log as kinds
from diag.history.calls import Call, Reply, in_words, perform, to_data
from diag.history.camera import Camera, look_and_read
from diag.history.databases import MAGIC, connected
from diag.history.images import ABSENT, DATABASE, FILE, FOLDER, LEFT_OUT, NOTHING, Change, Image, is_within, settled
from diag.history.log import DONE, FAILED, PENDING, Operation, OperationLog
from diag.history.snapshots import left_out
from diag.history.store import LARGEST_FILE, advice, digest_of
from diag.history.trail import changes_rows, run_logged
from diag.history.writing import put
from diag.own_database import Row
from diag.places import StrPath

Parameters = Sequence[Any] | Mapping[str, Any]


class Group:
    """From `History.group`. Each method stores its intent, then acts, and raises `OperationError` if it cannot."""

    def __init__(self, log: OperationLog, row: Row, mask: Callable[[str], str]) -> None:
        self._log, self._store, self._row, self._mask = log, log.store, row, mask
        self.id: str = row["id"]

    def write(self, path: StrPath, content: str | bytes, *, mode: int | None = None) -> None:
        """As with `open`, a link is followed. Missing folders are made, and a new file is private by default."""
        real = os.path.realpath(settled(path))
        if not isinstance(content, str | bytes | bytearray):
            raise InputError(f"{real}: a {type(content).__name__} cannot be written; give text or bytes")
        if mode is not None and not _is_mode(mode):
            raise InputError(f"{real}: {mode!r} is not a file's mode; give an octal number, as in 0o644")
        data = content.encode() if isinstance(content, str) else bytes(content)
        self._write(real, lambda _: data, mode and stat.S_IMODE(mode))

    def edit(self, path: StrPath, old: str, new: str) -> None:
        """Replaces `old`, which must be there exactly once."""
        real = os.path.realpath(settled(path))

        def edited(content: bytes | None) -> bytes:
            if content is None or content.count(old.encode()) != 1:
                found = "no such file" if content is None else f"the text is there {content.count(old.encode())} times"
                raise OperationError(f"{real}: {found}; give text that is there exactly once")
            return content.replace(old.encode(), new.encode())

        self._write(real, edited, None)

    def _write(self, path: str, make: Callable[[bytes | None], bytes], mode: int | None) -> None:
        self._spare_state([path])
        before, old_content = look_and_read(path)
        if before.kind in (FOLDER, LEFT_OUT):
            raise OperationError(f"{path}: {before.link or 'it is a folder'}, so it cannot be saved first")
        content = make(old_content)
        if len(content) > LARGEST_FILE:
            raise OperationError(f"{path}: more than {LARGEST_FILE >> 20} MB cannot be logged; write it yourself")
        model = before if before.kind != ABSENT else Image(FILE, 0o600, uid=os.geteuid(), gid=os.getegid())
        after = model._replace(
            kind=DATABASE if content.startswith(MAGIC) else FILE, size=len(content), digest=digest_of(content)
        )
        changes, folder = [Change(path, before, after if mode is None else after._replace(mode=mode))], path
        while not os.path.lexists(folder := os.path.dirname(folder)):
            changes.insert(0, Change(folder, NOTHING, Image(FOLDER, 0o755, uid=os.geteuid(), gid=os.getegid())))
        self.apply(changes, [content])

    def delete(self, path: StrPath) -> None:
        """A link itself, or a folder with all that is in it."""
        self._spare_state([name := settled(path)])
        images = Camera().tree(name)
        if not images or left_out(images):
            raise OperationError(f"{(left_out(images) or [f'{name}: no such file'])[0]}, so nothing was deleted")
        self.apply([Change(inner, image, NOTHING) for inner, image in reversed(images.items())])

    def apply(self, changes: list[Change], contents: Iterable[bytes] = ()) -> None:
        """All intents go in at once, with what they displace. It stops if a path is no longer as `before` says."""
        self._spare_state(change.path for change in changes if change.after.kind != FOLDER)
        self._spare_state((change.path for change in changes if change.after.kind == FOLDER), above=False)
        store, camera, now, operations = self._store, Camera(self._store.keep), dict[str, Image](), []
        with self._intending():
            for content in contents:
                store.keep(content)
            for path, before, after in changes:
                found = now.get(path) or camera.look(path)
                # A database that is in use may go on changing; what counts is that its latest state is saved.
                if found.outline() != before.outline() or (found.kind == FILE and found.digest != before.digest):
                    raise OperationError(f"{path}: it changed just now, so nothing was done; try again")
                if after.kind in (FILE, DATABASE):
                    store.content(after.digest, path)
                now[path] = after
                operations.append(self._log.intend(self._row, kinds.FILE, path, {"before": found, "after": after}))
        self._log.tell(operations)
        for done, operation in enumerate(operations):
            change = operation.change()
            try:
                put(
                    change,
                    store.content(change.after.digest, change.path) if change.after.kind in (FILE, DATABASE) else b"",
                    self.id,
                )
            except OSError as error:
                self._log.settle(operations[:done], DONE)
                self._log.settle(operations[done + 1 :], FAILED, "not reached")
                raise OperationError(f"{change.path}: {describe(error)}") from None
        self._log.settle(operations, DONE)

    def sql(
        self,
        database: StrPath,
        statement: str,
        parameters: Parameters | Iterable[Parameters] = (),
        *,
        many: bool = False,
    ) -> int:
        """One INSERT, UPDATE or DELETE, with foreign keys on; with `many`, once for each of the `parameters`.

        Returns how many rows changed in all tables.
        """
        path, operation = os.path.realpath(settled(database)), None
        self._spare_state([path])
        if not changes_rows(statement):
            raise InputError(
                f"{path}: only INSERT, UPDATE and DELETE can be undone; snapshot the file for anything else"
            )
        try:
            with connected(path) as db:
                db.execute("PRAGMA trusted_schema = ON")  # its triggers may feed a full-text index
                run: Any = db.executemany if many else db.execute
                tables, trail = run_logged(db, statement, lambda: run(statement, parameters).fetchall())
                if not tables:
                    return 0
                if len(trail) > LARGEST_FILE:
                    raise OperationError(
                        f"{path}: the changed rows take over {LARGEST_FILE >> 20} MB; change fewer at once"
                    )
                with self._intending():
                    detail = {"statement": statement, "tables": tables, "trail": self._store.keep(trail)}
                    operation = self._log.intend(self._row, kinds.SQL, path, detail)
                self._log.tell([operation])
                db.execute("COMMIT")
        except sqlite3.Error as error:
            self._log.settle([operation] if operation else [], FAILED, str(error))
            raise OperationError(f"{path}: {error}") from error
        self._log.settle([operation], DONE)
        return sum(table.inserted + table.updated + table.deleted for table in tables)

    def call(self, do: Call, *, undo: Call | Callable[[Reply], Call]) -> Reply:
        """`undo` may be a function of the reply, for an id that only the reply has. What it returns is stored."""
        detail = {"do": to_data(do), "undo": None if callable(undo) else to_data(undo)}
        operation = self._intend(kinds.CALL, in_words(do), detail)
        reply = perform(do, f"{self.id}-{operation.number}")
        if reply.problem:
            self._log.settle([operation], PENDING if reply.may_have_acted else FAILED, self._mask(reply.problem))
            raise OperationError(self._mask(f"{in_words(do)}: {reply.problem}"))
        if callable(undo):
            operation = operation._replace(detail=detail | {"undo": to_data(undo(reply))})
            with self._intending():
                values = json.dumps(operation.detail), operation.number
                self._store.connection.execute("UPDATE operations SET detail = ? WHERE number = ?", values)
        self._log.settle([operation], DONE)
        return reply

    def irreversible(self, what: str, *, instruction: str) -> None:
        """Call it just before such a step. An undo then tells a person the `instruction`."""
        self._log.settle([self._intend(kinds.IRREVERSIBLE, what, {"instruction": instruction})], DONE)

    def _spare_state(self, paths: Iterable[str], *, above: bool = True) -> None:
        """An undo needs the state folder, and with `above` also the folders and links on the way there."""
        state, real = PurePath(self._store.state), os.path.realpath(self._store.state)
        way = {settled(part) for part in (state, *state.parents, *PurePath(real).parents)} if above else set()
        for path in paths:
            if is_within(path, real) or path in way:
                where = "is part of" if is_within(path, real) else "leads to"
                raise OperationError(f"{path}: it {where} the state folder {state}, which has the log; leave that out")

    def _intend(self, kind: str, target: str, detail: dict[str, Any]) -> Operation:
        with self._intending():
            operation = self._log.intend(self._row, kind, target, detail)
        self._log.tell([operation])
        return operation

    @contextmanager
    def _intending(self) -> Iterator[None]:
        if self._row["status"] != kinds.OPEN:
            raise InputError(f"group {self.id} has ended; make further changes in a new one")
        try:
            with self._store.writing():
                yield
        except sqlite3.Error as error:
            step = advice(error, "free space there")
            raise OperationError(f"{self._store.path}: {error}, so the change cannot be logged; {step}") from None


def _is_mode(mode: object) -> bool:
    """A whole `st_mode` will do. The sticky bit means nothing on a file, and gives away a decimal 644 or 755."""
    return type(mode) is int and 0 <= mode <= 0o177777 and (stat.S_IFMT(mode) > 0 or not mode & stat.S_ISVTX)
