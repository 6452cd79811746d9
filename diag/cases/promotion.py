"""Turns a resolved case into a signature, which also recognises the failure in other services and surroundings."""

import os
import re
import tempfile
from typing import Any

import yaml

from diag.cases import RESOLVED
from diag.cases.base import Case
from diag.cases.choosing import PLACEHOLDER
from diag.cases.fingerprint import Fingerprinter
from diag.errors import InputError, KnowledgeError, describe
from diag.knowledge import load_knowledge
from diag.knowledge.model import Knowledge
from diag.places import StrPath, config_folders
from diag.trials import Trials

FEWEST_LETTERS = 12
MOST_TRIED = 3


def promote(case: Case, knowledge: Knowledge, folder: StrPath | None) -> str:
    if case.status != RESOLVED:
        raise InputError(f"case {case.id} is {case.status}; resolve it first")
    folder = os.fspath(folder or os.path.join(config_folders()[-1], "rules.d"))
    path = os.path.join(folder, f"case-{case.id}.yaml")
    if os.path.lexists(path):
        raise InputError(f"{path}: it exists; edit that file, or remove it first")
    beside = [folder] if os.path.isdir(folder) else []
    known = load_knowledge(beside)
    fingerprinter = Fingerprinter(knowledge)
    # The line with most words of its own says what went wrong.
    lines = sorted(case.lines, key=lambda line: _letters(fingerprinter.template(line)))[::-1]
    for line in lines[:MOST_TRIED]:
        template = fingerprinter.template(line)
        entries = _entries(case, line, _pattern(template), known)
        text = f"# From case {case.id}. Narrow or widen the pattern, then run diag check.\n"
        text += yaml.safe_dump(entries, sort_keys=False, allow_unicode=True, width=10**6)
        if _letters(template) >= FEWEST_LETTERS and _passes(text, entries, beside):
            try:
                os.makedirs(folder, exist_ok=True)
                with open(path, "x", encoding="utf-8") as file:
                    file.write(text)
            except OSError as error:
                raise InputError(f"{path}: {describe(error)}; choose another folder with --to") from None
            return path
    raise InputError(f"case {case.id} has no line distinct enough for a signature; write one as docs/teaching.md shows")


def _letters(template: str) -> int:
    return sum(letter.isalpha() * len(letter.encode()) for letter in template)


def _pattern(template: str) -> str:
    parts = (re.sub(r"([\\.^$*+?()\[\]{}|])", r"\\\1", part.strip()) for part in template.split(PLACEHOLDER))
    return ".*".join(part.replace(" ", r"\s+") for part in parts if any(map(str.isalnum, part)))


def _entries(case: Case, line: str, pattern: str, known: Knowledge) -> list[dict[str, Any]]:
    name, advice = f"case_{case.id}", re.sub(r"\{(?=[a-z_])", "{ ", case.fix)  # braces would ask for a field
    signature = {
        "fact": name,
        "cause": case.cause,
        "weight": known.ranking["kb"],
        "match": pattern,
        "reads_quotes": True,
    }
    entries: list[dict[str, Any]] = [signature | {"advice": advice, "examples": [line]}]
    if case.cause not in known.causes:
        entries.append({"cause": case.cause, "branch": case.branch, "says": case.cause})
    elif case.branch != known.default_branches[case.cause]:
        claim = {"cause": case.cause, "branch": case.branch, "confidence": "$fault.weight", "bonus": 2}
        entries.append(
            {"rule": f"case-{case.id}-branch", "when": {"fault": {"fact": "fault", "name": name}}, "then": claim}
        )
    return entries


def _passes(text: str, entries: list[dict[str, Any]], beside: list[str]) -> bool:
    with tempfile.TemporaryDirectory(prefix="diag-") as scratch:
        with open(os.path.join(scratch, "draft.yaml"), "w", encoding="utf-8") as file:
            file.write(text)
        try:
            knowledge = load_knowledge([*beside, scratch])
        except KnowledgeError:
            return False
    signature = knowledge.by_id("fact")[f"draft.{entries[0]['fact']}"]
    return not Trials(knowledge).run("fact", signature | {"examples": entries[0]["examples"]})
