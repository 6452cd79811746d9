"""From evidence to a conclusion: probes, rules, ranking, words."""

from typing import NamedTuple, Unpack

from diag.engine.chain import Reasoning, run
from diag.engine.rank import Ranked, rank
from diag.evidence import Gathered, Options, gather
from diag.places import Paths
from diag.report import Diagnosis
from diag.wording import Writer


class Reasoned(NamedTuple):
    gathered: Gathered
    reasoning: Reasoning
    ranked: list[Ranked]

    def diagnosis(self) -> Diagnosis:
        return Writer(self.gathered, self.reasoning).diagnosis(self.ranked)


def reason(gathered: Gathered) -> Reasoned:
    knowledge = gathered.knowledge
    reasoning = run(knowledge.strata, gathered.findings.facts)
    return Reasoned(gathered, reasoning, rank(reasoning.firings, knowledge.default_branches, knowledge.ranking))


def locate(logs: Paths = (), **options: Unpack[Options]) -> Diagnosis:
    """Why the service failed and what to do. `logs` are files, folders or archives; the options are `diag loc`'s flags.

    Raises `InputError` for a bad path or value, or when there is no evidence, and `KnowledgeError` for broken YAML.
    """
    return reason(gather(logs, options)).diagnosis()


def triage(**options: Unpack[Options]) -> Diagnosis:
    """What the exit status, uptime and supervisor's reason say alone."""
    return locate((), **options)
