"""Resolved cases as reviewable YAML, so that a fleet can share its fixes through git."""

import json
import os
from collections import Counter
from datetime import datetime
from typing import Any

import yaml

from diag.cases import BY_IMPORT, RESOLVED
from diag.cases.base import KnowledgeBase
from diag.cases.fingerprint import Failure
from diag.cases.store import failure_in
from diag.engine.rank import UNKNOWN
from diag.errors import InputError, KnowledgeError, describe
from diag.knowledge.reader import Reader
from diag.knowledge.shapes import EXPORT
from diag.places import Paths, path_list

FORMAT = 1
OUTCOMES = ("added", "updated", "unchanged", "kept_own", "rejected_here")


def export_cases(base: KnowledgeBase, service: str | None) -> str:
    rows = base.store.rows(
        "SELECT * FROM cases WHERE status = 'resolved' AND service = coalesce(?, service) ORDER BY id", service
    )
    cases = [
        {"case": row["id"]}
        | {key: row[key] for key in ("cause", "branch", "fix", "worked")}
        | failure_in(row)._asdict()
        for row in rows
    ]
    return yaml.dump(
        {"format": FORMAT, "cases": cases}, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, width=10**6
    )


def import_cases(base: KnowledgeBase, paths: Paths) -> dict[str, int]:
    files = [file for path in path_list(paths) for file in _files(path)]
    exported = [case for path in files if not path.lower().endswith(".json") for case in _read_export(base, path)]
    reports = [_read_report(path) for path in files if path.lower().endswith(".json")]
    outcomes = Counter(dict.fromkeys(OUTCOMES, 0))
    with base.store.writing():
        # Of two files that resolve one failure, the better proven fix wins, in whatever order they come.
        best = {}
        for failure, case in sorted(exported, key=lambda pair: (pair[1]["worked"], pair[1]["fix"])):
            fingerprint = base.store.fingerprinter.of(failure)[0]
            if base.store.rows(
                "SELECT 1 FROM rejections WHERE (id = ? OR fingerprint = ?) AND fix = ?",
                case["case"],
                fingerprint,
                case["fix"],
            ):
                outcomes["rejected_here"] += 1
            else:
                best[fingerprint] = failure, case
        outcomes.update(_merge(base, fingerprint, *pair) for fingerprint, pair in best.items())
        outcomes.update(_add_report(base, report) for report in reports)
    return dict(outcomes)


def _files(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    names = (name for name in sorted(os.listdir(path)) if name.lower().endswith((".yaml", ".yml", ".json")))
    return [os.path.join(path, name) for name in names if name[0] != "."]  # editors and macOS leave hidden twins


def _content(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise InputError(f"{path}: {describe(error)}; check the path") from None


def _read_export(base: KnowledgeBase, path: str) -> list[tuple[Failure, dict[str, Any]]]:
    problems: list[str] = []
    document = Reader(path, problems, limit=128 << 20, skip_nulls=True).read(_content(path), EXPORT)
    if problems:
        raise KnowledgeError(problems)
    if document is None:
        raise InputError(f"{path}: empty, as after a failed export; export it again, or remove it")
    if document["format"] != FORMAT:
        raise InputError(f"{path}: format {document['format']} is from a newer diag; upgrade this one")
    cases = []
    for entry in document["cases"]:
        try:
            branch = base.branch_for(entry["cause"], entry.get("branch"))
        except InputError as error:
            raise InputError(f"{path}:{entry['cause'].line}: {str(error).partition(': ')[2]}") from None
        if not entry.get("fix", "").strip():
            raise InputError(f"{path}:{entry['cause'].line}: this case's fix is empty; say what made it work again")
        parts = (
            [base.mask(" ".join(text.split("\n"))) for text in entry.get(name, ())] for name in Failure._fields[1:]
        )
        case = {
            "case": entry.get("case", ""),
            "cause": entry["cause"],
            "branch": branch,
            "worked": entry.get("worked", 1),
        }
        cases.append((Failure(entry.get("service", ""), *parts), case | {"fix": base.mask(entry["fix"].strip())}))
    return cases


def _merge(base: KnowledgeBase, fingerprint: str, failure: Failure, case: dict[str, Any]) -> str:
    row = base.store.find(fingerprint)
    answer = {key: case[key] for key in ("cause", "branch", "fix")}
    settled = answer | {"status": RESOLVED, "resolved_by": BY_IMPORT, "worked": case["worked"]}
    if row is None:
        base.store.insert(failure, **settled)
        return "added"
    if row["status"] == RESOLVED and all(row[key] == value for key, value in answer.items()):
        if case["worked"] <= row["worked"]:
            return "unchanged"
        base.store.update(row, worked=case["worked"])
    elif row["status"] == RESOLVED and row["resolved_by"] != BY_IMPORT:
        return "kept_own"
    else:
        base.store.update(row, **settled, failed=0)
    return "updated"


def _read_report(path: str) -> tuple[str, list[str], str, float]:
    try:
        report = json.loads(_content(path))
        evidence = [" ".join(str(line).split()) for line in report.get("evidence") or ()]
        advice = str(report.get("final_recommendation") or report.get("recommendation") or "")
        return str(report["cause"]), evidence, advice, datetime.fromisoformat(report["ts"]).timestamp()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: not a diagnosis report ({describe(error)}); leave it out") from None


def _add_report(base: KnowledgeBase, report: tuple[str, list[str], str, float]) -> str:
    """Unresolved, and under a verdict that no diagnosis gives, so it can be searched but never answers."""
    cause, evidence, advice, time = report
    failure = Failure("", [f"reported as {cause} at {time:.0f}"], list(map(base.mask, evidence)), [])
    if base.store.find(base.store.fingerprinter.of(failure)[0]):
        return "unchanged"
    branch, summary = base.knowledge.default_branches[UNKNOWN], base.mask(f"{cause}: {advice}")
    base.store.insert(failure, cause=UNKNOWN, branch=branch, summary=summary, count=1, first_seen=time, last_seen=time)
    return "added"
