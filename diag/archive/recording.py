"""Looks an analysis's problems up in the knowledge base, and records them there."""

import os
from collections import defaultdict
from hashlib import blake2b

from diag.archive.groups import Problem
from diag.archive.incidents import Incident
from diag.archive.series import Life
from diag.cases import BY_REPAIR, REJECTED, RESOLVED
from diag.cases.fingerprint import UNSTATED
from diag.cases.store import CaseStore
from diag.knowledge.model import Knowledge
from diag.own_database import Row


def with_fixes(problems: list[Problem], store: CaseStore, knowledge: Knowledge) -> list[Problem]:
    """A case that `diag loc` recorded also knows the exit status, which an archive does not. Its lines decide."""
    wanted = {_lines_of(problem.verdict.fingerprint) for problem in problems}
    alike: dict[str, list[Row]] = defaultdict(list)
    for number, fingerprint in store.connection.execute(
        "SELECT number, fingerprint FROM cases WHERE status = ? AND NOT thin", [RESOLVED]
    ):
        if (lines := _lines_of(fingerprint)) in wanted:
            alike[lines] += store.rows("SELECT * FROM cases WHERE number = ?", number)
    return [_with_fix(problem, store, alike[_lines_of(problem.verdict.fingerprint)], knowledge) for problem in problems]


def _lines_of(fingerprint: str) -> str:
    return fingerprint.partition("\n\n")[2]


def _with_fix(problem: Problem, store: CaseStore, alike: list[Row], knowledge: Knowledge) -> Problem:
    group, failure = problem.group, problem.verdict.failure
    case = store.find(problem.verdict.fingerprint)
    group = group._replace(case=case["id"] if case else None)
    if not (case and case["status"] in (RESOLVED, REJECTED)):
        fitting = [
            row
            for row in alike
            if ("" in (row["service"], failure.service) or row["service"] == failure.service)
            and ("alive" in row["verdicts"].split("\n")) == (UNSTATED not in failure.verdicts)
        ]
        # Cases that differ only in what an archive cannot show leave the answer open.
        case = fitting[0] if len({(row["cause"], row["fix"]) for row in fitting}) == 1 else None
    if case and case["status"] == RESOLVED and not case["thin"]:
        contradicted = case["cause"] != group.cause and group.confidence >= knowledge.ranking["sure"]
        if not (contradicted and case["resolved_by"] == BY_REPAIR):
            summary = group.summary if case["cause"] == group.cause else f"A known failure: {case['cause']}"
            group = group._replace(cause=case["cause"], branch=case["branch"], summary=summary, source="kb")
            group = group._replace(confidence=knowledge.ranking["kb"], fix=case["fix"], case=case["id"])
    return problem._replace(group=group)


def record(problems: list[Problem], lives: list[Life], store: CaseStore) -> None:
    """Each incident is counted once, however often and in whatever archive it is read."""
    with store.writing():
        for group, verdict, incidents in problems:
            if not incidents:
                continue
            conclusion = {"cause": verdict.cause, "branch": verdict.branch, "summary": group.summary}
            case = store.find(verdict.fingerprint) or store.insert(verdict.failure, **conclusion)
            store.connection.execute("INSERT OR IGNORE INTO facts VALUES (?, ?)", (case["number"], verdict.facts))
            rows = [(case["number"], _identity(incident, lives[incident.life])) for incident in incidents]
            added = store.connection.executemany("INSERT OR IGNORE INTO archived VALUES (?, ?)", rows).rowcount
            times = [time for one in incidents for time in (one.time, one.until)] + [
                case["first_seen"],
                case["last_seen"],
            ]
            known = [time for time in times if time is not None]
            seen = {"first_seen": min(known, default=None), "last_seen": max(known, default=None)}
            store.update(case, count=case["count"] + added, **seen)


def _identity(incident: Incident, life: Life) -> bytes:
    where = (os.path.basename(life.series), incident.run) if incident.time is None else incident.time
    return blake2b(repr((life.host, where, incident.witness)).encode(), digest_size=10).digest()
