"""Diagnoses an excerpt with the code that `diag loc` uses."""

from typing import NamedTuple

from isal import isal_zlib

from diag.archive.stories import Excerpt
from diag.cases.fingerprint import Failure, Fingerprinter, failure_of, last_words
from diag.cases.stored_facts import dump_facts
from diag.diagnosis import reason
from diag.engine.rank import HEALTHY, UNKNOWN
from diag.evidence import Gathered, Options, gather
from diag.knowledge.model import Entry, Knowledge
from diag.logs.clock import iso
from diag.logs.tails import Tail
from diag.masking import shorten
from diag.report import Diagnosis, Evidence
from diag.wording import Writer

_FAILING = "failing"  # as a supervisor's reason: whatever work follows, this trouble is the question


class Verdict(NamedTuple):
    cause: str
    branch: str
    confidence: int
    summary: str
    steps: list[str]
    evidence: list[Evidence]  # the line that says most comes first
    failed: bool  # for a run's last lines, whether they show that it failed
    failure: Failure
    fingerprint: str
    facts: str | None  # for the knowledge base


class Judge:
    def __init__(self, knowledge: Knowledge, keep_facts: bool) -> None:
        self._knowledge, self._keep_facts = knowledge, keep_facts
        self._fingerprinter = Fingerprinter(knowledge)
        self._signatures = knowledge.by_id("fact")

    def verdict(self, excerpt: Excerpt) -> Verdict:
        log = excerpt.rank[2]
        options: Options = {"knowledge": self._knowledge, "name": excerpt.service or None}
        options |= {} if excerpt.ended else {"alive": True, "reason": _FAILING}
        gathered = gather((), options, [Tail(log, isal_zlib.decompress(excerpt.packed), 1, True, 0)], archived=True)
        reasoned = reason(gathered)
        writer = reasoned.writer()
        diagnosis = writer.diagnosis()
        failed = diagnosis.cause not in (HEALTHY, UNKNOWN) or bool(reasoned.reasoning.memory.of("ended_badly"))
        if diagnosis.cause in (HEALTHY, UNKNOWN) and not excerpt.ended:
            diagnosis = self._survived(gathered, writer) or diagnosis
        if diagnosis.cause == HEALTHY:
            diagnosis = self._as(UNKNOWN, diagnosis._replace(confidence=0, evidence=[]), writer)
        failure = failure_of(gathered)
        failure = failure if failure.lines else failure._replace(lines=last_words(gathered)[-1:])
        evidence = self._evidence(diagnosis, gathered, failure)
        placed = [one._replace(line=excerpt.line_in_log(one.line or 1)) for one in evidence]
        return Verdict(
            *(diagnosis.cause, diagnosis.branch, diagnosis.confidence, diagnosis.summary, diagnosis.steps),
            *(placed, failed, failure, self._fingerprinter.of(failure)[0]),
            dump_facts(gathered) if self._keep_facts else None,
        )

    def _as(self, cause: str, diagnosis: Diagnosis, writer: Writer) -> Diagnosis:
        branch = self._knowledge.default_branches[cause]
        return diagnosis._replace(
            cause=cause, branch=branch, summary=writer.summary_of(cause), steps=writer.advice_of(cause)
        )

    def _survived(self, gathered: Gathered, writer: Writer) -> Diagnosis | None:
        """Noise that names a cause is trouble which the rules never see, since it never ends a run."""
        for one in gathered.records:
            for signature, *_ in one.record.hits:
                if signature.get("role") == "noise" and "cause" in signature:
                    named = self._as(signature["cause"], writer.diagnosis(), writer)
                    confidence = signature.get("weight", self._knowledge.ranking["default"])
                    summary = writer.sentence(signature.get("says", ()), {}) or named.summary
                    return named._replace(confidence=confidence, summary=summary, evidence=[])
        return None

    def _evidence(self, diagnosis: Diagnosis, gathered: Gathered, failure: Failure) -> list[Evidence]:
        lines = [one for one in diagnosis.evidence if one.file and one.line]
        if lines:
            return sorted(lines, key=lambda one: _relevance(self._signatures.get(one.source, {}), diagnosis.cause))
        own = [one for one in gathered.records if one.number >= 0 and one.record.sentences]
        chosen = [one for one in own if gathered.mask(one.record.sentences[0].text)[:40] == failure.lines[0][:40]]
        for one in chosen[-1:] or own[-1:]:
            file, line = one.stream.place(one.record, one.record.offset)
            text = shorten(gathered.mask.excerpt(one.record.sentences[0].text), "", 300)
            lines.append(Evidence("", "logs", file, line, iso(one.record.line.time), text))
        return lines


def _relevance(signature: Entry, cause: str) -> tuple[bool, bool, bool]:
    return signature.get("cause") != cause, "role" in signature, bool(signature.get("vague"))
