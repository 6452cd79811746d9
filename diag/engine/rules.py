"""Rules as the engine holds them, and what each test in a clause means."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from diag.facts import Fact, Value, as_value
from diag.patterns import Pattern

Bindings = dict[str, Fact]
CLAUSE_KEYS = ("fact", "after", "before", "within", "at_least")


class Reference(NamedTuple):
    """`$name.field`: a field of the fact that an earlier clause bound."""

    name: str
    field: str

    def __str__(self) -> str:
        return f"${self.name}.{self.field}"


Operand = Value | Reference | frozenset[Value] | Pattern


def parse_operand(raw: Any) -> Operand:
    if isinstance(raw, list):
        return frozenset(map(as_value, raw))
    if isinstance(raw, str) and raw.startswith("$"):
        name, _, field = raw[1:].partition(".")
        return Reference(name, field)
    return as_value(raw)


def resolve(operand: Operand, bindings: Bindings) -> Any:
    return bindings[operand.name].fields.get(operand.field) if type(operand) is Reference else operand


def mentions(text: Value, word: Value) -> bool:
    """Whether `word` stands whole in `text`: `app.conf` is in `/etc/app.conf:3` but not in `my-app.conf.bak`."""
    haystack, needle = str(text).lower(), str(word).lower()
    start = haystack.find(needle) if needle else -1
    while start >= 0:
        end = start + len(needle)
        open_before = needle[0] == "/" or not _extends(haystack[max(start - 2, 0) : start][::-1])
        if open_before and not _extends(haystack[end : end + 2]):
            return True
        start = haystack.find(needle, start + 1)
    return False


def _extends(outward: str) -> bool:
    """Whether the two characters beside a word, nearest first, make it part of a longer one."""
    return outward[:1].isalnum() or outward[:1] == "_" or (outward[:1] in (".", "-") and outward[1:].isalnum())


def _is(value: Value, wanted: Any) -> bool:
    return value in wanted if type(wanted) is frozenset else bool(value == wanted)


def _numeric(compare: Callable[[Any, Any], bool]) -> Callable[[Value, Any], bool]:
    return lambda value, limit: not isinstance(value, str) and not isinstance(limit, str) and compare(value, limit)


COMPARISONS: dict[str, Callable[[Value, Any], bool]] = {
    "is": _is,
    "differs": lambda value, other: not _is(value, other),
    "min": _numeric(operator.ge),
    "max": _numeric(operator.le),
    "above": _numeric(operator.gt),
    "below": _numeric(operator.lt),
    "matches": lambda value, pattern: pattern.search(str(value)) is not None,
    "mentions": mentions,
    "mentioned_in": lambda value, text: mentions(text, value),
}


class Test(NamedTuple):
    field: str
    comparison: str
    operand: Operand

    def passes(self, fact: Fact, bindings: Bindings) -> bool:
        value, operand = fact.fields.get(self.field), resolve(self.operand, bindings)
        if self.comparison == "present":
            return bool((value is not None) == (operand == "true"))
        if value is None or operand is None:
            return self.comparison == "not"
        return COMPARISONS["differs" if self.comparison == "not" else self.comparison](value, operand)


class Clause(NamedTuple):
    name: str
    kinds: tuple[str, ...]
    tests: tuple[Test, ...]
    after: str | None
    before: str | None
    within: float | None
    at_least: int | None

    def accepts(self, fact: Fact, bindings: Bindings) -> bool:
        for test in self.tests:
            if not test.passes(fact, bindings):
                return False
        return self.in_order(fact, bindings)

    def in_order(self, fact: Fact, bindings: Bindings) -> bool:
        return (self.after is None or self._ordered(bindings[self.after], fact)) and (
            self.before is None or self._ordered(fact, bindings[self.before])
        )

    def _ordered(self, first: Fact, second: Fact) -> bool:
        earlier, later = first.origin, second.origin
        if earlier is None or later is None or not later.follows(earlier):
            return False
        if self.within is None or earlier.time is None or later.time is None:
            return True
        return later.time - earlier.time <= self.within


class Rule(NamedTuple):
    id: str
    when: tuple[Clause, ...]
    unless: tuple[Clause, ...]
    then: Mapping[str, Any]
    place: str

    @property
    def derives(self) -> str | None:
        return self.then.get("fact")


def parse_rule(entry: Mapping[str, Any], pattern: Callable[[str, str], Pattern] = Pattern) -> Rule:
    """From a validated YAML entry."""
    place = entry.get("place", "")

    def parse(name: str, clause: Mapping[str, Any]) -> Clause:
        return _clause(name, clause, lambda source: pattern(source, place))

    return Rule(
        entry["rule"],
        tuple(parse(name, clause) for name, clause in entry["when"].items()),
        tuple(parse("", clause) for clause in entry.get("unless", ())),
        entry["then"],
        place,
    )


def _clause(name: str, entry: Mapping[str, Any], pattern: Callable[[str], Pattern]) -> Clause:
    tests = tuple(
        Test(field, comparison, pattern(raw) if comparison == "matches" else parse_operand(raw))
        for field, wanted in entry.items()
        if field not in CLAUSE_KEYS
        for comparison, raw in (wanted.items() if isinstance(wanted, dict) else [("is", wanted)])
    )
    kinds = (entry["fact"],) if isinstance(entry["fact"], str) else tuple(entry["fact"])
    return Clause(name, kinds, tests, *(entry.get(key) for key in CLAUSE_KEYS[1:]))
