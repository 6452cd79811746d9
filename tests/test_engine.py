"""The engine against clingo, on random programs with joins, comparisons, order, counts, negation and recursion."""

import random

import clingo
import pytest

from diag.engine.chain import run
from diag.engine.rules import mentions, parse_rule
from diag.engine.strata import NegationCycle, stratify
from diag.facts import Fact, Origin

BASE, DERIVED, FIELDS = ["a", "b", "c"], ["p", "q", "r", "s"], ["x", "y"]
OPERATORS = {"is": "=", "not": "!=", "differs": "!=", "min": ">=", "max": "<=", "above": ">", "below": "<"}


def random_clause(rng, name, bound):
    """A clause, and the same as an atom and its conditions. `bound` maps earlier names to whether they have a position."""
    kind = rng.choice(BASE + BASE + DERIVED)
    clause, variable = {"fact": kind}, name.upper()
    terms = [f"{kind}({variable}x,{variable}y,{variable}t)"]
    for field in FIELDS:
        if rng.random() < 0.4:
            operator = rng.choice(["is", "is", *OPERATORS])
            if bound and rng.random() < 0.7:
                other, its = rng.choice(sorted(bound)), rng.choice(FIELDS)
                operand, term = f"${other}.{its}", f"{other.upper()}{its}"
            else:
                operand = term = rng.randrange(4)
            clause[field] = {operator: operand}
            terms.append(f"{variable}{field}{OPERATORS[operator]}{term}")
    placed = sorted(other for other in bound if bound[other])
    if kind in BASE and placed and rng.random() < 0.35:
        other, side = rng.choice(placed), rng.choice(["after", "before"])
        later, earlier = (variable, other.upper()) if side == "after" else (other.upper(), variable)
        clause[side] = other
        terms.append(f"{later}t>{earlier}t")
        if rng.random() < 0.5:
            clause["within"] = rng.randrange(1, 12)
            terms.append(f"{later}t-{earlier}t<={clause['within']}")
    return clause, terms


def random_rule(rng, number):
    when, unless, body, bound = {}, [], [], {}
    for name in ["k", "l", "m"][: rng.randint(1, 3)]:
        when[name], terms = random_clause(rng, name, bound)
        body += terms
        bound[name] = when[name]["fact"] in BASE
    for name in ["u", "v"][: rng.choice([0, 0, 1, 1, 2])]:
        clause, terms = random_clause(rng, name, bound)
        counted = f"#count{{{name.upper()}x,{name.upper()}y,{name.upper()}t:{','.join(terms)}}}"
        if "within" not in clause and rng.random() < 0.4:
            clause["at_least"] = rng.randint(1, 3)
            when[name] = clause
            body.append(f"{counted}>={clause['at_least']}")
        else:
            unless.append(clause)
            body.append(f"{counted}=0")
    kind, sources = rng.choice(DERIVED), [(rng.choice(sorted(bound)), rng.choice(FIELDS)) for _ in FIELDS]
    then = {"fact": kind} | {field: f"${name}.{its}" for field, (name, its) in zip(FIELDS, sources, strict=True)}
    head = f"{kind}({','.join(name.upper() + its for name, its in sources)},none)"
    return {"rule": f"rule{number}", "when": when, "unless": unless, "then": then}, f"{head} :- {'; '.join(body)}."


def solve(program):
    control = clingo.Control(["0", "--warn=none"])
    control.add("base", [], program)
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        (atoms,) = [model.symbols(atoms=True) for model in models]
    return sorted((atom.name, *(a.number for a in atom.arguments[:2])) for atom in atoms if atom.name in DERIVED)


def test_agrees_with_clingo_whatever_the_order():
    rng = random.Random(7)
    compared = productive = refused = 0
    while compared < 600:
        rules, lines = zip(*(random_rule(rng, number) for number in range(rng.randint(1, 7))), strict=True)
        rows = [(rng.choice(BASE), rng.randrange(4), rng.randrange(4), time) for time in range(rng.randint(3, 36))]
        facts = [Fact(kind, {"x": x, "y": y}, Origin("", "", time=t, stream=0, position=t)) for kind, x, y, t in rows]
        try:
            strata = stratify(map(parse_rule, rng.sample(rules, len(rules))))
        except NegationCycle:
            refused += 1
            continue
        program = "\n".join([*lines, *(f"{kind}({x},{y},{t})." for kind, x, y, t in rows)])
        memory = run(strata, rng.sample(facts, len(facts))).memory
        ours = sorted((kind, fact.fields["x"], fact.fields["y"]) for kind in DERIVED for fact in memory.of(kind))
        assert ours == solve(program), program
        compared, productive = compared + 1, productive + bool(ours)
    assert productive > 300 and refused > 50


def derive(clause, facts):
    rule = parse_rule({"rule": "r", "when": {"it": clause}, "then": {"fact": "out", "like": "it"}})
    return [fact.fields for fact in run(stratify([rule]), facts).memory.of("out")]


@pytest.mark.parametrize(
    ("times", "counts"), [([0, 10, 20, 100], [3]), ([0, 20, 40, 60], []), ([0, 50, 51, 52, 53], [4])]
)
def test_counts_within_a_window(times, counts):
    facts = [Fact("e", {}, Origin("", "", time=time, stream=0, position=time)) for time in times]
    assert [found["count"] for found in derive({"fact": "e", "at_least": 3, "within": 30}, facts)] == counts


def test_values_of_different_types_never_compare():
    facts = [Fact("e", {"n": value}) for value in (137, "13", "abc", "true", 1)] + [Fact("e", {})]
    assert derive({"fact": "e", "n": "137"}, facts) == [{"n": 137}]
    assert derive({"fact": "e", "n": {"above": 100}}, facts) == [{"n": 137}]
    assert derive({"fact": "e", "n": True}, facts) == [{"n": "true"}]
    assert derive({"fact": "e", "n": {"present": False}}, facts) == [{}]


def test_lines_of_different_files_are_ordered_only_by_a_clear_gap():
    first = Origin("", "", time=10.0, stream=0, position=900)
    assert Origin("", "", time=11.0, stream=1).follows(first)
    assert not Origin("", "", time=10.5, stream=1, position=999).follows(first)
    assert Origin("", "", stream=0, position=901).follows(first)


@pytest.mark.parametrize(
    ("text", "word", "expected"),
    [
        ("in /etc/App.conf:3", "app.conf", True),
        ("see app.conf.", "app.conf", True),
        ("my-app.conf", "app.conf", False),
        ("app.conf.bak", "app.conf", False),
        ("10.0.0.15", "10.0.0.1", False),
        ("/srv/etc/a", "/etc/a", True),
        ("anything", "", False),
    ],
)
def test_mentions_whole_words(text, word, expected):
    assert mentions(text, word) is expected
