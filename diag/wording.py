"""Puts a ranking into words. The sentences come from YAML, and everything passes the masker on its way out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from diag.engine.chain import Firing, Reasoning
from diag.engine.rank import HEALTHY, UNKNOWN, Ranked
from diag.evidence import Gathered
from diag.facts import Fact, Fields, Origin
from diag.knowledge.model import Entry
from diag.logs.clock import iso
from diag.report import CrashLoop, Diagnosis, Evidence, Hypothesis, Target
from diag.templates import fill

MOST_EVIDENCE = 6
MOST_HYPOTHESES = 5
LONGEST_FIELD = 160


class Writer:
    def __init__(self, gathered: Gathered, reasoning: Reasoning, ranked: list[Ranked]) -> None:
        self._ranked = ranked
        self._gathered = gathered
        self._knowledge = gathered.knowledge
        self._mask = gathered.mask
        self._reasoning = reasoning
        self._signatures = gathered.knowledge.by_id("fact")

    def summary_of(self, cause: str) -> str:
        return self.sentence(self._knowledge.causes.get(cause, {}).get("says", ()), {}) or f"A known failure: {cause}"

    def advice_of(self, cause: str) -> list[str]:
        return self._steps(
            [self._knowledge.branches[self._knowledge.default_branches[cause]], self._knowledge.causes[cause]], {}
        )

    def implicated(self, branch: str) -> list[Target]:
        """The files that today's evidence blames for a failure which this branch repairs."""
        blaming = self.blaming(self._knowledge.ranking["floor"])
        return next((targets for entry, targets in blaming if entry.branch == branch), [])

    def blaming(self, least: int) -> list[tuple[Ranked, list[Target]]]:
        """The hypotheses of at least this confidence that have targets."""
        return [(one, targets) for one in self._ranked if one.confidence >= least and (targets := self._targets(one))]

    def premises(self, firing: Firing) -> Iterator[Fact]:
        """Every fact that a firing rests on, nearest first."""
        pending, visited = [firing], set()
        while pending:
            for fact in pending.pop(0).bindings.values():
                if fact not in visited:
                    visited.add(fact)
                    yield fact
                    if fact in self._reasoning.proofs:
                        pending.append(self._reasoning.proofs[fact])

    def diagnosis(self) -> Diagnosis:
        ranked = self._ranked
        written = [self._hypothesis(entry) for entry in ranked[:MOST_HYPOTHESES]]
        sure = bool(ranked) and ranked[0].confidence >= self._knowledge.ranking["floor"]
        if not sure:
            written = [self._unknown(), *(pair for pair in written if pair[0].cause != UNKNOWN)]
        top, steps = written[0]
        outcome, loop = self._first("outcome"), self._first("crash_loop")
        findings = self._gathered.findings
        targets = self._targets(ranked[0]) if sure else []
        blamed = {target.path for target in targets}
        return Diagnosis(
            cause=top.cause,
            branch=top.branch,
            confidence=top.confidence,
            source="rules",
            summary=top.summary,
            final_recommendation=top.recommendation,
            steps=steps,
            state=self._because(next(iter(self._reasoning.memory.of("outcome")), None)),
            since=iso(self._since(ranked[0])) if sure else None,
            exit_code=outcome.get("code"),
            signal=outcome.get("signal"),
            crash_loop=CrashLoop(loop["count"], loop.get("period")) if loop else None,
            evidence=top.evidence,
            ranked_hypotheses=[hypothesis for hypothesis, _ in written],
            targets=targets,
            fine=[name for name in findings.fine if name not in blamed],
            not_checked=[self._mask(text) for text in dict.fromkeys(findings.not_checked)],
            snapshot=self._gathered.snapshot,
        )

    def _first(self, kind: str) -> dict[str, Any]:
        return next((fact.fields for fact in self._reasoning.memory.of(kind)), {})

    def _because(self, derived: Fact | None) -> str | None:
        firing = self._reasoning.proofs.get(derived) if derived else None
        return self.sentence(firing.rule.then.get("because", ()), firing.fields()) if firing else None

    def sentence(self, alternatives: Iterable[str], fields: Fields) -> str | None:
        alternatives = list(alternatives)
        needed = {name: value for name, value in fields.items() if any(f"{{{name}}}" in text for text in alternatives)}
        safe: Fields = {
            name: self._mask.excerpt(value, width=LONGEST_FIELD) if isinstance(value, str) else value
            for name, value in needed.items()
        }
        return fill(alternatives, safe)

    def _hypothesis(self, ranked: Ranked) -> tuple[Hypothesis, list[str]]:
        claim = ranked.claims[0]
        fields = claim.firing.fields()
        if targets := self._targets(ranked):
            fields["targets"] = ", ".join(target.path for target in targets)
        seen_by = (self._signatures.get(origin.source, {}) for origin in claim.origins())
        signature = next((entry for entry in seen_by if entry.get("cause") == ranked.cause), {})
        cause, then = self._knowledge.causes[ranked.cause], claim.firing.rule.then
        summary = self.sentence([*then.get("because", ()), *signature.get("says", ()), *cause.get("says", ())], fields)
        steps = self._steps([self._knowledge.branches[ranked.branch], then, signature], fields)
        # A signature's own advice replaces its cause's general advice.
        steps += self._steps([cause], fields) if not self._steps([then, signature], fields) else []
        notes = [f"a symptom of {ranked.symptom_of}"] if ranked.symptom_of else []
        notes += [
            self.sentence(firing.rule.then.get("because", ()), firing.fields()) or firing.rule.id
            for firing in sorted(claim.adjustments, key=lambda firing: firing.rule.then["by"])
        ]
        seen = [pair for agreeing in ranked.claims for pair in self._observations(agreeing.firing)]
        if ranked.cause != HEALTHY:
            seen += self._derived("last_good")[-1:]
        evidence = self._evidence(seen)
        hypothesis = Hypothesis(
            ranked.cause, ranked.branch, ranked.confidence, summary or ranked.cause, " ".join(steps), evidence, notes
        )
        return hypothesis, steps

    def _unknown(self) -> tuple[Hypothesis, list[str]]:
        """The suspicious lines and the hints on where to look are facts that rules derived."""
        memory, cause = self._reasoning.memory, self._knowledge.causes[UNKNOWN]
        branch = self._knowledge.default_branches[UNKNOWN]
        seen = self._derived("suspect")
        steps = list(dict.fromkeys(filter(None, map(self._because, memory.of("hint")))))[:3]
        steps += self._steps([cause, self._knowledge.branches[branch]], {})
        summary = self.summary_of(UNKNOWN)
        return Hypothesis(UNKNOWN, branch, 0, summary, " ".join(steps), self._evidence(seen), []), steps

    def _derived(self, kind: str) -> list[tuple[str, Origin]]:
        facts = sorted(self._reasoning.memory.of(kind), key=lambda fact: fact.fields.get("rank", 0))
        proofs = self._reasoning.proofs
        return [(proofs[fact].rule.id, fact.origin) for fact in facts if fact.origin and fact in proofs]

    def _steps(self, entries: list[Any], fields: Fields) -> list[str]:
        steps = (step for entry in entries for step in entry.get("advice", ()))
        said = (self.sentence([step] if isinstance(step, str) else step, fields) for step in steps)
        return list(dict.fromkeys(filter(None, said)))

    def _targets(self, ranked: Ranked) -> list[Target]:
        branch: Entry = self._knowledge.branches[ranked.branch]
        targets = ranked.targets() if branch.get("restores") else {}
        return [Target(path, sorted(keys) if keys else None) for path, keys in sorted(targets.items())]

    def _observations(self, firing: Firing) -> Iterator[tuple[str, Origin]]:
        """What the probes saw that a firing rests on, each with the rule that concluded from it."""
        return ((firing.rule.id, fact.origin) for fact in self.premises(firing) if fact.origin)

    def _evidence(self, seen: list[tuple[str, Origin]]) -> list[Evidence]:
        """The first few distinct lines, then put in the order in which things happened."""
        distinct: dict[object, tuple[str, Origin]] = {}
        for rule, origin in seen:
            distinct.setdefault((origin.text, origin.stream is None and origin.file), (rule, origin))
        chosen = list(distinct.values())[:MOST_EVIDENCE]
        chosen.sort(key=lambda pair: (pair[1].file is None, pair[1].stream is not None, pair[1].recency()))
        return [self.evidence(rule, origin) for rule, origin in chosen]

    def evidence(self, rule: str, origin: Origin) -> Evidence:
        text = self._mask.excerpt(origin.text, origin.focus)
        return Evidence(rule, origin.source, origin.file, origin.line, iso(origin.time), text)

    def _since(self, ranked: Ranked) -> float | None:
        """The earliest line of the same kind after which nothing more went well than after the last."""
        fault = next((f for f in ranked.claims[0].firing.bindings.values() if "family" in f.fields), None)
        if fault is None:
            return None
        alike = self._reasoning.memory.of(str(fault.fields["name"]))
        times = (fact.origin.time for fact in alike if fact.origin and fact.fields["worked"] == fault.fields["worked"])
        return min((time for time in times if time is not None), default=None)
