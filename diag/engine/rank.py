"""Turns the firings that name a cause into one ranked list. Every number comes from YAML."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from diag.engine.chain import Firing
from diag.engine.rules import parse_operand, resolve
from diag.facts import Origin

UNKNOWN = "unknown"
HEALTHY = "none"


class Claim(NamedTuple):
    """One firing's case for a cause."""

    cause: str
    branch: str
    score: int
    firing: Firing
    adjustments: list[Firing]

    def origins(self) -> list[Origin]:
        return [fact.origin for fact in self.firing.bindings.values() if fact.origin]

    def explained(self) -> list[Origin]:
        facts = (self.firing.bindings[name] for name in self.firing.rule.then.get("explains", ()))
        return [fact.origin for fact in facts if fact.origin]


class Ranked(NamedTuple):
    cause: str
    branch: str
    confidence: int
    claims: list[Claim]  # best first; all agree on the cause and the branch
    symptom_of: str | None

    def targets(self) -> dict[str, set[str] | None]:
        """Each blamed path with its blamed keys, or None where the whole file is at fault."""
        targets: dict[str, set[str] | None] = {}
        for claim in self.claims:
            path, key = (_value(claim.firing, name) for name in ("target", "key"))
            if path is not None:
                keys = targets.setdefault(str(path), set())
                targets[str(path)] = None if key is None or keys is None else keys | {str(key)}
        return targets


def rank(firings: list[Firing], default_branches: Mapping[str, str], ranking: Mapping[str, int]) -> list[Ranked]:
    """Best first. The caller answers `unknown` unless the first reaches `ranking["floor"]`."""
    claims = _claims(firings, default_branches, ranking["default"])
    explainers = [claim for claim in claims if claim.score >= ranking["floor"] and claim.explained()]
    by_cause: dict[str, list[tuple[Claim, str | None]]] = {}
    for claim in claims:
        root = next((other for other in explainers if _explains(other, claim)), None)
        if root:
            claim = claim._replace(score=min(claim.score, root.score) - ranking["symptom"])
        by_cause.setdefault(claim.cause, []).append((claim, root.cause if root else None))

    ranked = []
    for cause, found in by_cause.items():
        found.sort(key=lambda pair: _strength(pair[0]), reverse=True)
        best, symptom_of = found[0]
        agreeing = [c for c, _ in found if c.branch == best.branch and c.score >= best.score - ranking["close"]]
        if best.score > 0:
            ranked.append(Ranked(cause, best.branch, min(best.score, ranking["ceiling"]), agreeing, symptom_of))
    ranked.sort(key=lambda entry: _strength(entry.claims[0]), reverse=True)
    if len(ranked) > 1 and ranked[0].claims[0].score - ranked[1].claims[0].score < ranking["close"]:
        ranked = [entry._replace(confidence=min(entry.confidence, ranking["contested"])) for entry in ranked]
    return ranked


def _claims(firings: list[Firing], default_branches: Mapping[str, str], default_score: int) -> list[Claim]:
    adjustments: dict[Origin | None, dict[str, Firing]] = {}
    for firing in firings:
        if "adjust" in firing.rule.then and not firing.rule.derives:
            origin = firing.bindings[firing.rule.then["adjust"]].origin
            adjustments.setdefault(origin, {}).setdefault(firing.rule.id, firing)
    claims = []
    for firing in firings:
        cause, stated = _value(firing, "cause"), _value(firing, "confidence")
        if firing.rule.derives or cause not in default_branches:
            continue
        then = firing.rule.then
        # Adjustments follow a weight that was taken from a fact; a number written in the rule stands as it is.
        name = str(then.get("confidence", "")).removeprefix("$").partition(".")[0]
        weighed = firing.bindings[name].origin if name in firing.bindings else None
        applied = list(adjustments.get(weighed, {}).values()) if weighed else []
        score = (stated if isinstance(stated, int) else default_score) + then.get("bonus", 0)
        score += sum(adjustment.rule.then["by"] for adjustment in applied)
        claims.append(Claim(cause, then.get("branch", default_branches[cause]), score, firing, applied))
    return claims


def _value(firing: Firing, key: str) -> Any:
    then = firing.rule.then
    return resolve(parse_operand(then[key]), firing.bindings) if key in then else None


def _explains(root: Claim, other: Claim) -> bool:
    resting_on = set(other.origins()).difference(other.explained())
    return root.cause != other.cause and not resting_on.isdisjoint(root.explained())


def _strength(claim: Claim) -> tuple[int, tuple[float, int], str, str]:
    latest = max((origin.recency() for origin in claim.origins() if origin.stream is not None), default=(0.0, 0))
    return claim.score, latest, claim.cause, claim.firing.rule.id
