"""Checks that entries make sense together: patterns compile, and every name refers to something."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import regex

from diag.engine.chain import DERIVATION_KEYS
from diag.engine.rules import CLAUSE_KEYS, parse_rule
from diag.engine.strata import NegationCycle, stratify
from diag.knowledge.catalogue import active, patterns_of, place_of
from diag.knowledge.model import Entries, Entry
from diag.knowledge.reader import suggestion
from diag.patterns import Pattern
from diag.probes import LOG_FIELDS, PROBE_FACTS, SETTING_FIELDS
from diag.templates import GAP

LONGEST_PATTERN = 4000
_GROUP = re.compile(r"\(\?P?<(\w+)>")


def validate(entries: Entries, problems: list[str], *, trust_shipped: bool) -> None:
    """With `trust_shipped`, shipped patterns are not compiled: the test suite has done that."""
    for kind, found in entries.items():
        for entry in found:
            if not (trust_shipped and entry["shipped"]):
                problems.extend(_bad_patterns(kind, entry))
    names = _Names(entries, problems)
    for entry in entries["fact"]:
        names.check_signature(entry)
    for entry in entries["cause"]:
        names.require(entry, "branch", [entry["branch"]] if "branch" in entry else [], names.branches)
        names.check_templates(entry, [entry.get("says"), entry.get("advice")], names.every_field)
    for entry in entries["setting"]:
        names.require(entry, "format", entry.get("format", ()), {config["id"] for config in entries["config"]})
        names.check_templates(entry, entry["says"], names.facts[entry["setting"]])
    for entry in entries["rule"]:
        names.check_rule(entry)
    try:
        stratify(map(parse_rule, active(entries)["rule"]))
    except NegationCycle as cycle:
        problems.append(f"{cycle.rule.place}: {cycle}")


def _bad_patterns(kind: str, entry: Entry) -> Iterator[str]:
    for source in patterns_of(kind, entry):
        if len(source) > LONGEST_PATTERN:
            yield f"{place_of(entry, source)}: a pattern is longer than {LONGEST_PATTERN:,} characters; split it"
            continue
        try:
            compiled = Pattern(source, entry["place"]).compiled
        except (regex.error, ValueError, OverflowError, RecursionError) as error:
            yield f"{place_of(entry, source)}: bad pattern '{source}': {error}; correct it"
            continue
        if kind == "fact" and compiled.search(""):
            yield f"{place_of(entry, source)}: pattern '{source}' matches every line; require some text"
        if kind == "fact" and (taken := set(compiled.groupindex).intersection(LOG_FIELDS)):
            yield f"{place_of(entry, source)}: every log fact has a field '{min(taken)}'; rename the group"


def _groups(sources: Iterable[str]) -> set[str]:
    return {name for source in sources for name in _GROUP.findall(source)}


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class _Names:
    def __init__(self, entries: Entries, problems: list[str]) -> None:
        self.problems = problems
        self.causes = {entry["id"] for entry in entries["cause"]}
        self.branches = {entry["id"] for entry in entries["branch"]}
        self.extractors = {entry["id"]: _groups(entry["match"]) for entry in entries["field"]}
        self.facts = {kind: set(fields) for kind, fields in PROBE_FACTS.items()}
        for entry in entries["fact"]:
            self.facts.setdefault(entry["fact"], set()).update(self._signature_fields(entry))
            if "cause" in entry:
                self.facts["symptom"].update(self._signature_fields(entry))
        for entry in entries["setting"]:
            groups = _groups(entry.get(key, "") for key in ("key", "value"))
            self.facts.setdefault(entry["setting"], set()).update(SETTING_FIELDS, groups)
        self._add_derived([entry for entry in entries["rule"] if "fact" in entry["then"]])
        self.every_field = {"targets"}.union(*self.facts.values())

    def _signature_fields(self, entry: Entry) -> set[str]:
        extracted = (self.extractors.get(name, ()) for name in entry.get("extract", ()))
        fields = _groups(entry["match"]).union(LOG_FIELDS, entry.get("set", ()), *extracted)
        return fields | {"signal"} if "code" in fields else fields

    def _add_derived(self, rules: list[Entry]) -> None:
        growing = True
        while growing:
            growing = False
            for entry in rules:
                then = entry["then"]
                fields = set(then).difference(DERIVATION_KEYS) | self._fields(entry["when"].get(then.get("like")))
                if then["fact"] not in self.facts or not fields <= self.facts[then["fact"]]:
                    self.facts.setdefault(then["fact"], set()).update(fields)
                    growing = True

    def _fields(self, clause: Entry | None) -> set[str]:
        if clause is None:
            return set()
        fields = set[str]().union(*(self.facts.get(kind, ()) for kind in clause["fact"]))
        return fields | {"count"} if "at_least" in clause else fields

    def require(self, entry: Entry, what: str, names: Iterable[str], known: Collection[str], at: object = None) -> None:
        for name in names:
            if name not in known:
                self.problems.append(
                    f"{place_of(entry, at or name)}: unknown {what} '{name}'; {suggestion(name, known)}"
                )

    def check_templates(self, entry: Entry, templates: Any, fields: Collection[str]) -> None:
        for template in _strings(templates):
            self.require(entry, "field", GAP.findall(template), fields, at=template)

    def check_signature(self, entry: Entry) -> None:
        self.require(entry, "cause", [entry["cause"]] if "cause" in entry else [], self.causes)
        self.require(entry, "field extractor", entry.get("extract", ()), self.extractors)
        self.check_templates(entry, [entry.get("says"), entry.get("advice")], self._signature_fields(entry))
        if entry["fact"] in PROBE_FACTS:
            self.problems.append(f"{entry['place']}: the probes make '{entry['fact']}'; choose another fact name")

    def check_rule(self, entry: Entry) -> None:
        bound: dict[str, set[str]] = {}
        for name, clause in entry["when"].items():
            self._check_clause(entry, clause, bound)
            bound[name] = self._fields(clause)
        for clause in entry.get("unless", ()):
            self._check_clause(entry, clause, bound)
        then = entry["then"]
        self.require(entry, "clause", _strings([then.get(key) for key in ("like", "adjust", "explains")]), bound)
        self._check_references(entry, [then[key] for key in then if key not in ("because", "advice")], bound)
        if "fact" not in then:
            literal = [then["cause"]] if not then.get("cause", "$").startswith("$") else []
            self.require(entry, "cause", literal, self.causes)
            self.require(entry, "branch", _strings(then.get("branch")), self.branches)
        fields = {f"{name}.{field}" for name, found in bound.items() for field in found}.union(*bound.values())
        self.check_templates(entry, [then.get("because"), then.get("advice")], fields | {"targets"})

    def _check_clause(self, entry: Entry, clause: Entry, bound: dict[str, set[str]]) -> None:
        self.require(entry, "fact", clause["fact"], self.facts)
        if all(kind in self.facts for kind in clause["fact"]):
            self.require(entry, "field", (key for key in clause if key not in CLAUSE_KEYS), self._fields(clause))
        self.require(entry, "earlier clause", _strings([clause.get("after"), clause.get("before")]), bound)
        if "within" in clause and not {"after", "before", "at_least"}.intersection(clause):
            where = place_of(entry, clause["fact"][0])
            self.problems.append(f"{where}: 'within' needs 'after', 'before' or 'at_least'; add one")
        self._check_references(entry, clause, bound)
        if isinstance(causes := clause.get("cause"), str | list):
            self.require(entry, "cause", (name for name in _strings(causes) if name[:1] != "$"), self.causes)

    def _check_references(self, entry: Entry, values: Any, bound: dict[str, set[str]]) -> None:
        for text in _strings(values):
            if text.startswith("$"):
                name, _, field = text[1:].partition(".")
                self.require(entry, "earlier clause", [name], bound, at=text)
                if bound.get(name):
                    self.require(entry, "field", [field], bound[name], at=text)
