"""A loaded set of signatures, rules and causes. It is passed around as a value; nothing is registered globally."""

from __future__ import annotations

import marshal
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from diag.engine.rules import Rule, parse_rule
from diag.knowledge.cache import cached
from diag.knowledge.prefilter import Prefilter, serialised
from diag.patterns import Pattern

Entry = dict[str, Any]
Entries = dict[str, list[Entry]]
DEFAULT_BRANCH = "call_operator"


def signature_groups(entries: Entries) -> tuple[list[Entry], list[Entry]]:
    """Signatures of events, and those of context, which also match healthy lines and have no place in a bulk scan."""
    return [e for e in entries["fact"] if not is_context(e)], [e for e in entries["fact"] if is_context(e)]


def is_context(signature: Entry) -> bool:
    return "role" in signature or bool(signature.get("vague"))


class SignatureSet:
    def __init__(self, signatures: list[Entry], prefilter: bytes) -> None:
        self.patterns = [(entry, source) for entry in signatures for source in entry["match"]]
        self.prefilter = Prefilter(prefilter)

    def ends_by_pattern(self, data: bytes) -> list[tuple[tuple[Entry, str], list[int]]]:
        """Each pattern that may match, with the offsets where such a match would end."""
        found: dict[int, list[int]] = {}
        for index, end in self.prefilter.scan(data):
            found.setdefault(index, []).append(end)
        return [(self.patterns[index], sorted(ends)) for index, ends in sorted(found.items())]


class Knowledge:
    def __init__(self, built: bytes) -> None:
        self.entries: Entries
        self.entries, prefilters, self._frozen, formats, self._strata = marshal.loads(built)
        self.events, self.context = map(SignatureSet, signature_groups(self.entries), prefilters)
        self.causes = self.by_id("cause")
        self.branches = self.by_id("branch")
        self.ranking = self.entries["ranking"][0]
        # Each of these joins the patterns of one kind of entry; `building` lists them.
        self.formats = {name: Pattern("", f"the '{name}' entries", frozen=frozen) for name, frozen in formats.items()}
        self._patterns: dict[str, Pattern] = {}

    def by_id(self, kind: str) -> dict[str, Entry]:
        return {entry["id"]: entry for entry in self.entries[kind]}

    @cached_property
    def default_branches(self) -> dict[str, str]:
        return {name: entry.get("branch", DEFAULT_BRANCH) for name, entry in self.causes.items()}

    @cached_property
    def strata(self) -> list[list[Rule]]:
        rules = self.by_id("rule")
        return [[parse_rule(rules[name], self.pattern) for name in stratum] for stratum in self._strata]

    @cached_property
    def counted_facts(self) -> set[str]:
        clauses = (clause for stratum in self.strata for rule in stratum for clause in (*rule.when, *rule.unless))
        return {kind for clause in clauses if clause.at_least for kind in clause.kinds}

    @cached_property
    def named_configs(self) -> dict[str, Entry]:
        """The formats of files known by their exact name, which are worth reporting even when unchanged."""
        read = [entry for entry in reversed(self.entries["config"]) if "match" in entry]
        return {name: entry for entry in read for name in entry["files"] if "*" not in name}

    @cached_property
    def rough_events(self) -> Prefilter:
        return self.rough([source for _, source in self.events.patterns])

    def rough(self, sources: list[str], more: Sequence[str] = ()) -> Prefilter:
        """Finds a superset of the lines that these patterns do, twice as fast. Only bulk scans build it."""
        anchors = [word.lower() for entry in self.entries["anchors"] for word in entry["words"]]

        def build() -> bytes:
            from diag.knowledge.loosening import rough

            return serialised(sorted({*rough(sources, anchors), *map(str.encode, more)}))

        return Prefilter(cached(("rough", sources, anchors, more), build))

    def pattern(self, source: str, place: str) -> Pattern:
        """One of an entry's patterns, ignoring case."""
        if source not in self._patterns:
            self._patterns[source] = Pattern(source, place, frozen=self._frozen.get(source))
        return self._patterns[source]
