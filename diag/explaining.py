"""Why a diagnosis came out as it did, and why another cause did not."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple, Unpack

from diag.cases import RESOLVED
from diag.diagnosis import Reasoned, reason
from diag.engine.chain import Firing, extend
from diag.engine.rank import Claim
from diag.engine.rules import Bindings, Clause, Reference, Rule, Test, resolve
from diag.errors import InputError
from diag.evidence import Gathered, Options, gather
from diag.facts import Fact, Findings
from diag.patterns import Pattern
from diag.places import Paths, path_list, state_folder
from diag.probes.triage import Status
from diag.report import Diagnosis, Evidence, plain

MOST_RULES_SHOWN = 6
_BULKY = ("text", "context", "frames", "record", "stream", "any_level", "vague", "family", "leaf")


class Step(NamedTuple):
    """A line of a proof, with what it rests on."""

    text: str
    rule: str | None = None
    place: str | None = None  # of the rule or signature in YAML
    evidence: Evidence | None = None
    because: tuple[Step, ...] = ()


class Explanation(NamedTuple):
    diagnosis: Diagnosis
    proof: list[Step]
    why_not: list[Step]

    def to_dict(self) -> dict[str, Any]:
        return self.diagnosis.to_dict() | {"proof": plain(self.proof), "why_not": plain(self.why_not)}


def explain(logs: Paths = (), *, why_not: str | None = None, **options: Unpack[Options]) -> Explanation:
    """The rules' proof of each cause down to log lines; with `why_not`, what kept that cause from winning.

    In place of logs it takes a case's id, and then reasons over what was first seen of that case, with today's rules.
    """
    paths = path_list(logs)
    state = options["state"] = state_folder(options.get("state"))
    if len(paths) != 1 or not re.fullmatch(r"[0-9a-f]{4,10}", paths[0]) or os.path.exists(paths[0]):
        return explain_reasoned(reason(gather(paths, options)), why_not)
    from diag.cases.base import KnowledgeBase
    from diag.cases.stored_facts import load_facts

    with KnowledgeBase(state, rules=options.get("rules", ()), knowledge=options.get("knowledge"), create=False) as base:
        case = base.row(paths[0])
        stored = base.store.rows("SELECT facts FROM facts WHERE number = ?", case["number"])
    if not stored:
        raise InputError(f"case {case['id']} was imported and has not been seen here; see diag kb show {case['id']}")
    findings = Findings()
    findings.facts = load_facts(stored[0]["facts"])
    explanation = explain_reasoned(reason(Gathered(base.knowledge, base.mask, Status(), findings, [])), why_not)
    if case["status"] == RESOLVED:
        explanation.proof.insert(
            0, Step(f"case {case['id']} is resolved as {case['cause']} ({case['resolved_by']}): {case['fix']}")
        )
    return explanation._replace(diagnosis=explanation.diagnosis._replace(case=case["id"], seen=case["count"]))


def explain_reasoned(reasoned: Reasoned, why_not: str | None) -> Explanation:
    causes = reasoned.gathered.knowledge.causes
    if why_not is not None and why_not not in causes:
        from diag.knowledge.reader import suggestion

        raise InputError(f"--why-not: unknown cause '{why_not}'; {suggestion(why_not, causes)}")
    diagnosis, prover = reasoned.diagnosis(), _Prover(reasoned)
    proof = [prover.claim(ranked.claims[0], ranked.confidence) for ranked in reasoned.ranked[:3]]
    return Explanation(diagnosis, proof, prover.why_not(why_not, diagnosis) if why_not else [])


class _Prover:
    def __init__(self, reasoned: Reasoned) -> None:
        self._reasoned = reasoned
        self._knowledge = reasoned.gathered.knowledge
        self._mask = reasoned.gathered.mask
        self._memory = reasoned.reasoning.memory
        self._writer = reasoned.writer()
        self._signatures = self._knowledge.by_id("fact")
        self._rules = [rule for stratum in self._knowledge.strata for rule in stratum]

    def claim(self, claim: Claim, confidence: int) -> Step:
        rule = claim.firing.rule
        adjustments = tuple(
            Step(f"{firing.rule.then['by']:+d}: {self._said(firing)}", firing.rule.id, firing.rule.place)
            for firing in claim.adjustments
        )
        text = f"{claim.cause} ({claim.branch}), confidence {confidence}"
        return Step(text, rule.id, rule.place, because=self._premises(claim.firing) + adjustments)

    def _said(self, firing: Firing) -> str:
        return self._writer.sentence(firing.rule.then.get("because", ()), firing.fields()) or firing.rule.id

    def _premises(self, firing: Firing) -> tuple[Step, ...]:
        absent = tuple(Step(f"no {self._clause(clause, firing.bindings)}") for clause in firing.rule.unless)
        return tuple(self._fact(fact, firing.rule) for fact in firing.bindings.values()) + absent

    def _fact(self, fact: Fact, user: Rule) -> Step:
        shown = ", ".join(f"{key}={self._shown(value)}" for key, value in fact.fields.items() if key not in _BULKY)
        text = f"{fact.kind}({shown})" if shown else fact.kind
        if firing := self._reasoned.reasoning.proofs.get(fact):
            brief = fact.kind if "like" in firing.rule.then and len(firing.rule.then) < 4 else text
            return Step(brief, firing.rule.id, firing.rule.place, because=self._premises(firing))
        if fact.origin is None:
            return Step(text)
        signature = self._signatures.get(fact.origin.source, {})
        return Step(text, signature.get("id"), signature.get("place"), self._writer.evidence(user.id, fact.origin))

    def _shown(self, value: object) -> str:
        if isinstance(value, frozenset):
            return "one of " + "|".join(sorted(map(str, value)))
        if isinstance(value, float):
            return f"{value:.1f}"
        return self._mask.excerpt(value.source if isinstance(value, Pattern) else str(value), width=60)

    def _test(self, test: Test, bindings: Bindings) -> str:
        operand = resolve(test.operand, bindings)
        if type(test.operand) is Reference and (operand is None or test.operand.field in _BULKY):
            operand = test.operand
        return f"{test.field} {test.comparison} {self._shown(operand)}"

    def _clause(self, clause: Clause, bindings: Bindings) -> str:
        conditions = [self._test(test, bindings) for test in clause.tests]
        conditions += [f"{key} {value}" for key in clause._fields[3:] if (value := getattr(clause, key)) is not None]
        return " or ".join(clause.kinds) + (f" with {', '.join(conditions)}" if conditions else "")

    def why_not(self, cause: str, diagnosis: Diagnosis) -> list[Step]:
        ranked = next((entry for entry in self._reasoned.ranked if entry.cause == cause), None)
        if cause == diagnosis.cause:
            return [Step(f"{cause} is the answer")]
        if ranked:
            floor = self._knowledge.ranking["floor"]
            why = f"below {diagnosis.cause} at {diagnosis.confidence}"
            why = f"an answer needs {floor}" if diagnosis.confidence < floor else why
            why += f"; it is a symptom of {ranked.symptom_of}" if ranked.symptom_of else ""
            proof = self.claim(ranked.claims[0], ranked.confidence)
            return [Step(f"{cause} reached {ranked.confidence}, {why}", because=(proof,))]
        steps = [self._unweighed(fact) for fact in self._memory.of("symptom") if fact.fields["cause"] == cause]
        if not steps:
            names = ", ".join(name for name, entry in self._signatures.items() if entry.get("cause") == cause)
            where = "outside quoted text, known noise and earlier runs"
            steps = [Step(f"no line matches a signature of {cause} {where} (tried: {names})")] if names else []
        failures = [self._first_failure(rule) for rule in self._rules if rule.then.get("cause") == cause]
        failures.sort(key=lambda failure: -failure[0])
        return steps + [step for _, step in failures[:MOST_RULES_SHOWN]] or [Step(f"no rule concludes {cause}")]

    def _unweighed(self, symptom: Fact) -> Step:
        """A line that matched but led to no ranked cause: what the rules made of it."""
        about = [
            Step(self._said(firing), firing.rule.id, firing.rule.place)
            for firing in self._reasoned.reasoning.firings
            if "because" in firing.rule.then
            and (name := firing.rule.then.get("like") or firing.rule.then.get("adjust"))
            and firing.bindings[name].origin is symptom.origin
        ]
        assert symptom.origin is not None
        evidence = self._writer.evidence("", symptom.origin)
        return Step(
            f"{symptom.fields['name']} matched but does not count", None, None, evidence, tuple(dict.fromkeys(about))
        )

    def _first_failure(self, rule: Rule) -> tuple[int, Step]:
        """How many clauses held, and the first that did not."""
        partial: list[Bindings] = [{}]
        for held, clause in enumerate(rule.when):
            extended = extend(partial, clause, self._memory)
            if not extended:
                text = f"'{clause.name}' finds no {self._clause(clause, partial[0])}"
                return held, Step(text, rule.id, rule.place, because=self._near_misses(clause, partial[0]))
            partial = extended
        for clause in rule.unless:
            if blocking := self._memory.matching(clause, partial[0]):
                text = f"blocked by {self._clause(clause, partial[0])}"
                return len(rule.when), Step(text, rule.id, rule.place, because=(self._fact(blocking[0], rule),))
        return len(rule.when), Step("it fired, but its confidence came to nothing", rule.id, rule.place)

    def _near_misses(self, clause: Clause, bindings: Bindings) -> tuple[Step, ...]:
        steps = []
        for fact in [fact for kind in clause.kinds for fact in self._memory.of(kind)][:2]:
            failed = next((test for test in clause.tests if not test.passes(fact, bindings)), None)
            if failed:
                found = self._shown(fact.fields.get(failed.field, "not set"))
                steps.append(Step(f"a {fact.kind} fails '{self._test(failed, bindings)}': it is {found}"))
            else:
                steps.append(Step(f"a {fact.kind} fits, but not in order or number"))
        return tuple(dict.fromkeys(steps))
