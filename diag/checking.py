"""Tests a rule author's work: the YAML, the examples inside it and the incidents beside it."""

import os
from typing import Any, NamedTuple

from diag.errors import DiagError, KnowledgeError
from diag.incidents import find_incidents, replay
from diag.knowledge import find_layers
from diag.knowledge.building import build, read_entries
from diag.knowledge.catalogue import patterns_of, place_of
from diag.knowledge.model import Knowledge
from diag.knowledge.stress import runaway_input
from diag.masking import Masker
from diag.places import Paths, config_folders, path_list
from diag.profile import read_profile
from diag.report import plain
from diag.trials import Trials


class CheckResult(NamedTuple):
    ok: bool
    problems: list[str]  # each starts with `file:line:` or an incident's folder
    entries: int = 0
    examples: int = 0
    incidents: int = 0

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))


def check(folders: Paths = ()) -> CheckResult:
    """Checks everything that `diag loc --rules FOLDER` would load, the service profiles, and the folders' incidents."""
    given = path_list(folders)
    problems = _profile_problems()
    try:
        entries = read_entries(find_layers(given), trust_shipped=False)
        knowledge = Knowledge(build(entries))
    except KnowledgeError as error:
        return CheckResult(False, problems + error.problems)
    trials, examples = Trials(knowledge), 0
    for kind, found in entries.items():
        for entry in found:
            slow = [(source, text) for source in patterns_of(kind, entry) if (text := runaway_input(source))]
            problems += [
                f"{place_of(entry, source)}: pattern '{source}' backtracks catastrophically on {text}; "
                "do not repeat a group that can match the same text in two ways"
                for source, text in slow
            ]
            problems += [] if slow else trials.run(kind, entry)
            examples += len(entry.get("examples", ())) + len(entry.get("counterexamples", ()))
    own = [os.path.join(folder, "rules.d") for folder in config_folders()]
    incidents = [incident for folder in own + given for incident in find_incidents(folder)]
    for incident in incidents:
        try:
            if wrong := replay(incident, knowledge):
                problems.append(f"{incident}: {wrong}; see diag explain")
        except DiagError as error:
            problems.append(str(error))
    mask = Masker(knowledge)
    return CheckResult(
        not problems, list(map(mask, problems)), sum(map(len, entries.values())), examples, len(incidents)
    )


def _profile_problems() -> list[str]:
    problems: list[str] = []
    for folder in (os.path.join(config, "services.d") for config in config_folders()):
        for name in sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else ():
            try:
                if name.endswith((".yaml", ".yml")):
                    read_profile(os.path.join(folder, name))
            except DiagError as error:
                problems += getattr(error, "problems", [str(error)])
    return problems
