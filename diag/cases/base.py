"""Managing cases: what `diag kb` does."""

from __future__ import annotations

import json
import re
import sqlite3
import time
from types import TracebackType
from typing import Any, NamedTuple

from sqlite_utils import Database

from diag.cases import BY_PERSON, BY_REPAIR, OPEN, REJECTED, RESOLVED
from diag.cases.fingerprint import Fingerprinter
from diag.cases.store import FILE_NAME, CaseStore, failure_in
from diag.engine.rank import UNKNOWN
from diag.errors import InputError, describe
from diag.knowledge import load_knowledge
from diag.knowledge.model import DEFAULT_BRANCH, Knowledge
from diag.knowledge.shapes import NAME
from diag.logs.clock import iso
from diag.masking import Masker
from diag.own_database import Row
from diag.places import Paths, StrPath, state_folder
from diag.report import plain

SOURCES = ("kb", "rules", "llm", UNKNOWN)
_TRIGRAM = 3


class Case(NamedTuple):
    id: str
    status: str  # open, resolved or rejected
    cause: str
    branch: str
    summary: str
    fix: str
    resolved_by: str | None
    worked: int
    failed: int
    recalled: int
    count: int  # type: ignore[assignment]
    first_seen: str | None
    last_seen: str | None
    thin: bool  # too little to identify the failure, so it never answers
    service: str
    verdicts: list[str]
    lines: list[str]
    frames: list[str]
    fingerprint: str
    llm: dict[str, Any] | None

    def to_dict(self) -> dict[str, Any]:
        return {"case": self.id} | dict(plain(self))


def case_of(row: Row) -> Case:
    shown: dict[str, Any] = {name: iso(row[name]) for name in ("first_seen", "last_seen")} | failure_in(row)._asdict()
    shown |= {"thin": bool(row["thin"]), "llm": json.loads(row["llm"] or "null")}
    return Case._make((row | shown)[name] for name in Case._fields)


class KnowledgeBase:
    """Use it in a `with` block, which also turns trouble with the file into an `InputError`.

    A case is named by its id, or by any start of it that no other case shares.
    """

    def __init__(
        self,
        state: StrPath | None = None,
        *,
        rules: Paths = (),
        knowledge: Knowledge | None = None,
        create: bool = True,
    ) -> None:
        self.knowledge = knowledge or load_knowledge(rules)
        self.mask = Masker(self.knowledge)
        self._path = f"{state_folder(state)}/{FILE_NAME}"
        try:
            self.store = CaseStore(state, Fingerprinter(self.knowledge), create=create)
        except (sqlite3.Error, OSError) as error:
            raise self._unusable(error) from None
        self._db = Database(self.store.connection, execute_plugins=False)

    def __enter__(self) -> KnowledgeBase:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.store.close()
        if isinstance(error, sqlite3.Error):
            raise self._unusable(error) from None

    def _unusable(self, error: BaseException) -> InputError:
        return InputError(f"{self._path}: {describe(error)}; check --state, or move a damaged file aside")

    def row(self, name: str) -> Row:
        rows = self.store.rows("SELECT * FROM cases WHERE id >= ? AND id < ? LIMIT 2", name, name + "~") if name else []
        if len(rows) != 1:
            problem = "more than one case starts with" if rows else "no case"
            raise InputError(f"{self._path}: {problem} '{name}'; see diag kb list")
        return rows[0]

    def show(self, name: str) -> Case:
        return case_of(self.row(name))

    def cases(self, *, status: str | None = None, service: str | None = None, limit: int = 50) -> list[Case]:
        """The most recently seen first."""
        wanted = {name: value for name, value in (("status", status), ("service", service)) if value is not None}
        where = " AND ".join(f"{name} = :{name}" for name in wanted) or None
        rows = self._db.table("cases").rows_where(where, wanted, order_by="last_seen DESC", limit=limit)
        return [case_of(row) for row in rows]

    def search(self, text: str, *, service: str | None = None, limit: int = 20) -> list[Case]:
        """Cases whose lines, summary, cause, service or fix hold every word of `text`, in any script."""
        words = text.replace("\0", " ").split()
        if not words:
            raise InputError("nothing to search for; give a word from a log line or a fix")
        phrases = " ".join('"' + word.replace('"', '""') + '"' for word in words if len(word) >= _TRIGRAM)
        short = [word.lower() for word in words if len(word) < _TRIGRAM]
        where = ["cases_fts MATCH ?"] * bool(phrases) + ["instr(lower(words), ?)"] * len(short)
        sql = (
            f"SELECT cases.* FROM cases_fts JOIN cases ON number = cases_fts.rowid WHERE {' AND '.join(where)} "
            "AND service = coalesce(?, service) ORDER BY status != 'resolved', last_seen DESC LIMIT ?"
        )
        return [case_of(row) for row in self._db.query(sql, [*filter(None, [phrases]), *short, service, limit])]

    def branch_for(self, cause: str, branch: str | None) -> str:
        """Refuses a cause or branch that cannot be."""
        if cause == UNKNOWN or not re.fullmatch(NAME["pattern"], cause):
            raise InputError(f"--cause: '{cause}' is not a cause; use an id such as host.disk_full, or one of your own")
        if branch is not None and branch not in self.knowledge.branches:
            raise InputError(f"--branch: unknown branch '{branch}'; use one of {', '.join(self.knowledge.branches)}")
        return branch or self.knowledge.default_branches.get(cause, DEFAULT_BRANCH)

    def resolve(self, name: str, *, cause: str, fix: str, branch: str | None = None, automatic: bool = False) -> Case:
        """From now on this failure gets this answer. Resolving it again with the same fix counts another success.

        `automatic` is for a verified repair: such a case gives way to a confident rule, and never replaces a person's.
        """
        branch, fix = self.branch_for(cause, branch), self.mask(fix.strip())
        if not fix:
            raise InputError("--fix: it is empty; say what made the service work again")
        with self.store.writing():
            row = self.row(name)
            same = (row["cause"], row["fix"]) == (cause, fix)
            by_person = row["status"] == RESOLVED and row["resolved_by"] != BY_REPAIR
            counts = {"worked": row["worked"] + 1} if same else {"worked": 1, "failed": 0}
            if automatic and by_person:
                self.store.update(row, worked=row["worked"] + same)
            else:
                by = BY_REPAIR if automatic else BY_PERSON
                self.store.update(row, status=RESOLVED, resolved_by=by, cause=cause, branch=branch, fix=fix, **counts)
                self._db.execute("DELETE FROM rejections WHERE id = ? AND fix = ?", [row["id"], fix])
        return case_of(row)

    def reject(self, name: str) -> Case:
        """The fix, or the LLM's answer, failed. The case stops answering until it is resolved again."""
        with self.store.writing():
            row = self.row(name)
            if row["status"] == OPEN and not row["llm"]:
                raise InputError(f"case {row['id']} has no fix to reject; resolve it first, or forget it")
            if row["status"] != REJECTED:
                self._reject(row)
        return case_of(row)

    def disprove(self, name: str, fix: str) -> Case:
        """An automatic repair did not hold. What a person resolved stands."""
        with self.store.writing():
            row, fix = self.row(name), self.mask(fix)
            if row["status"] != RESOLVED or row["resolved_by"] == BY_REPAIR:
                self.store.update(row, **{"fix": fix} | ({} if row["fix"] == fix else {"worked": 0, "failed": 0}))
                self._reject(row)
        return case_of(row)

    def _reject(self, row: Row) -> None:
        self.store.update(row, status=REJECTED, failed=row["failed"] + 1)
        self._db.execute("DELETE FROM rejections WHERE id = ? AND fix = ?", [row["id"], row["fix"]])
        values = [row["id"], row["fingerprint"], row["fix"], time.time()]
        self._db.execute("INSERT INTO rejections VALUES (?, ?, ?, ?)", values)

    def forget(self, name: str) -> Case:
        with self.store.writing():
            row = self.row(name)
            self._db.execute("DELETE FROM cases WHERE number = ?", [row["number"]])
        return case_of(row)

    def stats(self) -> dict[str, Any]:
        tallies = {row["source"]: row for row in self._db.table("answers").rows}
        answers = {source: tallies.get(source, {}).get("count", 0) for source in SOURCES}
        total, cases = sum(answers.values()), self._db.table("cases")
        return {
            "cases": {status: cases.count_where("status = ?", [status]) for status in (OPEN, RESOLVED, REJECTED)},
            "diagnoses": total,
            "answers": answers,
            "shares": {source: round(count / total, 3) if total else 0 for source, count in answers.items()},
            "tokens": sum(row["tokens"] for row in tallies.values()),
        }

    def export(self, service: str | None = None) -> str:
        """The resolved cases as YAML, in a stable order."""
        from diag.cases.exchange import export_cases

        return export_cases(self, service)

    def import_cases(self, paths: Paths) -> dict[str, int]:
        """From exports and from a data folder's reports. Nothing is imported unless every file can be read."""
        from diag.cases.exchange import import_cases

        return import_cases(self, paths)

    def promote(self, name: str, folder: StrPath | None = None) -> str:
        """Writes a resolved case as a signature into `folder`, by default the user's rules.d. Returns the file."""
        from diag.cases.promotion import promote

        return promote(self.show(name), self.knowledge, folder)

    def fetch_model(self, model: str | None = None) -> int:
        """The only call that downloads anything. Returns how many resolved cases it embedded."""
        from diag.cases.vectors import DEFAULT_MODEL, fetch_model

        return fetch_model(self.store, model or DEFAULT_MODEL)
