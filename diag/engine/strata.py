"""Orders rules so that a fact is complete before any rule negates or counts it. File order never matters."""

from collections.abc import Iterable

from diag.engine.rules import Rule


class NegationCycle(ValueError):
    def __init__(self, rule: Rule, kind: str) -> None:
        super().__init__(
            f"rule {rule.id} negates or counts {kind}, which depends on this rule's own result; break the cycle"
        )
        self.rule = rule


def stratify(rules: Iterable[Rule]) -> list[list[Rule]]:
    ordered = sorted(rules, key=lambda rule: rule.id)
    needs = [(rule, _needs(rule)) for rule in ordered]
    _refuse_cycles(needs)
    level: dict[str, int] = {}

    def level_of(inputs: list[tuple[str, bool]]) -> int:
        return max((level.get(kind, 0) + complete for kind, complete in inputs), default=0)

    rising = True
    while rising:
        rising = False
        for rule, inputs in needs:
            if rule.derives and level_of(inputs) > level.get(rule.derives, 0):
                level[rule.derives] = level_of(inputs)
                rising = True
    strata: dict[int, list[Rule]] = {}
    for rule, inputs in needs:
        strata.setdefault(level_of(inputs), []).append(rule)
    return [strata[number] for number in sorted(strata)]


def _needs(rule: Rule) -> list[tuple[str, bool]]:
    """Each kind that the rule reads, and whether it must be complete first."""
    positive = [(kind, clause.at_least is not None) for clause in rule.when for kind in clause.kinds]
    return positive + [(kind, True) for clause in rule.unless for kind in clause.kinds]


def _refuse_cycles(needs: list[tuple[Rule, list[tuple[str, bool]]]]) -> None:
    feeds: dict[str, set[str]] = {}
    for rule, inputs in needs:
        if rule.derives:
            for kind, _ in inputs:
                feeds.setdefault(kind, set()).add(rule.derives)
    for rule, inputs in needs:
        complete = [kind for kind, must_be_complete in inputs if must_be_complete]
        if rule.derives and complete:
            reached, frontier = set[str](), {rule.derives}
            while frontier:
                reached |= frontier
                frontier = {kind for source in frontier for kind in feeds.get(source, ())} - reached
            for kind in complete:
                if kind in reached:
                    raise NegationCycle(rule, kind)
