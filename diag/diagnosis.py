"""From evidence to a conclusion: probes, rules, ranking, words."""

from typing import NamedTuple, Unpack

from diag.cases.answering import Answerer
from diag.engine.chain import Reasoning, run
from diag.engine.rank import HEALTHY, Ranked, rank
from diag.errors import describe
from diag.evidence import Gathered, Options, gather
from diag.places import Paths, state_folder
from diag.report import Diagnosis
from diag.wording import Writer

REPEATS_REPORTED = 50


class Reasoned(NamedTuple):
    gathered: Gathered
    reasoning: Reasoning
    ranked: list[Ranked]

    def writer(self) -> Writer:
        return Writer(self.gathered, self.reasoning, self.ranked)

    def diagnosis(self) -> Diagnosis:
        """By the rules alone."""
        return self.writer().diagnosis()


def reason(gathered: Gathered) -> Reasoned:
    knowledge = gathered.knowledge
    reasoning = run(knowledge.strata, gathered.findings.facts)
    return Reasoned(gathered, reasoning, rank(reasoning.firings, knowledge.default_branches, knowledge.ranking))


class Inquiry(NamedTuple):
    """A diagnosis, with what it takes to act on it or to ask again."""

    gathered: Gathered
    writer: Writer
    answerer: Answerer
    diagnosis: Diagnosis


def inquire(
    gathered: Gathered, state: str, record: bool, *, show_prompt: bool = False, ask_llm: bool = True
) -> Inquiry:
    writer = reason(gathered).writer()
    answerer = Answerer(gathered, writer, state, record)
    diagnosis = answerer.answer(writer.diagnosis(), show_prompt=show_prompt, ask_llm=ask_llm)
    return Inquiry(gathered, writer, answerer, diagnosis)


def locate(
    logs: Paths = (),
    *,
    record: bool = True,
    show_prompt: bool = False,
    **options: Unpack[Options],
) -> Diagnosis:
    """Why the service failed and what to do. `logs` are files, folders or archives; the options are `diag loc`'s flags.

    Raises `InputError` for a bad path or value, or when there is no evidence, and `KnowledgeError` for broken YAML.
    """
    state = options["state"] = state_folder(options.get("state"))
    gathered, record = gather(logs, options), record and not show_prompt
    diagnosis = inquire(gathered, state, record, show_prompt=show_prompt).diagnosis
    data = gathered.data
    if record and data and "reports" in data.layout and diagnosis.cause != HEALTHY and _worth_a_report(diagnosis):
        from diag.cases.data_reports import write_report

        try:
            write_report(data.top, data.layout, diagnosis)
        except OSError as error:
            return diagnosis._replace(
                warnings=[*diagnosis.warnings, f"no report was written to {data.top}: {describe(error)}"]
            )
    return diagnosis


def _worth_a_report(diagnosis: Diagnosis) -> bool:
    """A crash loop must not fill the service's disk with copies of one report."""
    seen = diagnosis.seen or 1
    return seen <= REPEATS_REPORTED or seen % REPEATS_REPORTED == 0


def by_rules(logs: Paths = (), **options: Unpack[Options]) -> Diagnosis:
    """Like `locate`, but no case is read or written and no LLM is asked."""
    return reason(gather(logs, options)).diagnosis()


def triage(**options: Unpack[Options]) -> Diagnosis:
    """What the exit status, uptime and supervisor's reason say alone."""
    return by_rules((), **options)
