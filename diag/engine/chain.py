"""Runs rules over facts until nothing new follows, keeping the bindings of every firing."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from diag.engine.rules import Bindings, Clause, Reference, Rule, parse_operand, resolve
from diag.facts import Fact, Fields, Value

DERIVATION_KEYS = ("fact", "like", "because")


class Firing(NamedTuple):
    rule: Rule
    bindings: Bindings

    def fields(self) -> Fields:
        """For templates: `name.field` for every binding, and plain `field` from the first that has it."""
        plain = {key: value for fact in reversed(self.bindings.values()) for key, value in fact.fields.items()}
        return plain | {f"{name}.{k}": v for name, fact in self.bindings.items() for k, v in fact.fields.items()}


class Memory:
    """Facts by kind, with an index on each field that a join has asked for."""

    def __init__(self) -> None:
        self._facts: dict[str, list[Fact]] = {}
        self._indexes: dict[str, dict[str, dict[Value | None, list[Fact]]]] = {}

    def add(self, fact: Fact) -> None:
        self._facts.setdefault(fact.kind, []).append(fact)
        for field, index in self._indexes.get(fact.kind, {}).items():
            index.setdefault(fact.fields.get(field), []).append(fact)

    def of(self, kind: str) -> list[Fact]:
        return self._facts.get(kind, [])

    def matching(self, clause: Clause, bindings: Bindings) -> list[Fact]:
        found = [
            fact
            for kind in clause.kinds
            for fact in self._candidates(kind, clause, bindings)
            if clause.accepts(fact, bindings)
        ]
        return found if clause.at_least is None else _counted(found, clause.at_least, clause.within)

    def _candidates(self, kind: str, clause: Clause, bindings: Bindings) -> list[Fact]:
        facts = self.of(kind)
        if len(facts) > 8:
            for test in clause.tests:
                if test.comparison == "is" and type(test.operand) is Reference:
                    return self._index(kind, test.field).get(resolve(test.operand, bindings), [])
        return facts

    def _index(self, kind: str, field: str) -> dict[Value | None, list[Fact]]:
        indexes = self._indexes.setdefault(kind, {})
        if field not in indexes:
            indexes[field] = {}
            for fact in self.of(kind):
                indexes[field].setdefault(fact.fields.get(field), []).append(fact)
        return indexes[field]


def _counted(facts: list[Fact], at_least: int, window: float | None) -> list[Fact]:
    """The latest fact that completes the count, with a `count` field; nothing if no window holds enough."""
    facts = sorted(facts, key=lambda fact: fact.origin.recency() if fact.origin else (0, 0))
    timed = [(fact.origin.time, fact) for fact in facts if fact.origin and fact.origin.time is not None]
    last, count = (facts[-1], len(facts)) if facts else (None, 0)
    if window is not None and timed:
        start, count = 0, 0
        for end, (time, fact) in enumerate(timed):
            while time - timed[start][0] > window:
                start += 1
            if end - start + 1 >= at_least:
                last, count = fact, end - start + 1
    return [Fact(last.kind, last.fields | {"count": count}, last.origin)] if last and count >= at_least else []


class Reasoning(NamedTuple):
    memory: Memory
    firings: list[Firing]
    proofs: dict[Fact, Firing]  # the first firing that derived each fact


def run(strata: Sequence[Sequence[Rule]], facts: Iterable[Fact]) -> Reasoning:
    reasoning = Reasoning(Memory(), [], {})
    for fact in facts:
        reasoning.memory.add(fact)
    derived: set[object] = set()
    for stratum in strata:
        firings: dict[str, list[Firing]] = {}
        due = list(stratum)
        while due:
            grown = set()
            for rule in due:
                firings[rule.id] = [Firing(rule, bindings) for bindings in satisfy(rule, reasoning.memory)]
                for firing in firings[rule.id] if rule.derives else ():
                    fact = _derive(firing)
                    identity = (fact.kind, frozenset(fact.fields.items()), fact.origin)
                    if identity not in derived:
                        derived.add(identity)
                        reasoning.memory.add(fact)
                        reasoning.proofs[fact] = firing
                        grown.add(fact.kind)
            due = [rule for rule in stratum if any(grown.intersection(clause.kinds) for clause in rule.when)]
        for of_one_rule in firings.values():
            reasoning.firings.extend(of_one_rule)
    return reasoning


def satisfy(rule: Rule, memory: Memory) -> list[Bindings]:
    partial: list[Bindings] = [{}]
    for clause in rule.when:
        partial = extend(partial, clause, memory)
        if not partial:
            return []
    return [bound for bound in partial if not any(memory.matching(clause, bound) for clause in rule.unless)]


def extend(partial: list[Bindings], clause: Clause, memory: Memory) -> list[Bindings]:
    return [bound | {clause.name: fact} for bound in partial for fact in memory.matching(clause, bound)]


def _derive(firing: Firing) -> Fact:
    then = firing.rule.then
    model = firing.bindings[then["like"]] if "like" in then else None
    fields = dict(model.fields) if model else {}
    for field, raw in then.items():
        if field not in DERIVATION_KEYS and (value := resolve(parse_operand(raw), firing.bindings)) is not None:
            fields[field] = value
    return Fact(then["fact"], fields, model.origin if model else None)
