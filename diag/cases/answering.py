"""Puts the knowledge base around the rules' diagnosis: recall, then the LLM, then the record."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from diag.cases import BY_REPAIR, OPEN, REJECTED, RESOLVED
from diag.cases.fingerprint import UNSTATED, Fingerprinter, failure_of, last_words
from diag.cases.store import FILE_NAME, CaseStore
from diag.engine.rank import HEALTHY, UNKNOWN
from diag.errors import DiagError, describe
from diag.evidence import Gathered
from diag.history import STORE_FILE
from diag.knowledge.model import DEFAULT_BRANCH
from diag.own_database import Row
from diag.places import StrPath, state_folder
from diag.report import Diagnosis, Hypothesis, Recall
from diag.wording import Writer


class Answerer:
    """Trouble with the state folder costs a warning, never the diagnosis."""

    def __init__(self, gathered: Gathered, writer: Writer, state: StrPath | None, record: bool) -> None:
        self._gathered, self._writer, self._state, self._record = gathered, writer, state, record
        self._knowledge = gathered.knowledge
        self._fingerprinter = Fingerprinter(self._knowledge)
        self._failure = failure_of(gathered)
        self._fingerprint, self._thin = self._fingerprinter.of(self._failure)
        self._store: CaseStore | None = None
        self._warnings: list[str] = []
        self._new_llm_answer: dict[str, Any] | None = None

    def answer(self, diagnosis: Diagnosis, *, show_prompt: bool = False, ask_llm: bool = True) -> Diagnosis:
        with self._opened() as case:
            # A service that got over a fault still has its lines, and no longer needs its fix.
            recovered = diagnosis.cause == HEALTHY and not (case and case["looked_healthy"])
            if case and case["status"] == RESOLVED and not self._thin and not recovered:
                diagnosis = self._recalled(diagnosis, case)
            unsure = diagnosis.confidence < self._knowledge.ranking["sure"]
            if diagnosis.source == "rules" and (unsure or self._knowledge.causes[diagnosis.cause].get("suggest")):
                diagnosis = self._with_similar(diagnosis)
            if show_prompt:
                return diagnosis._replace(prompt=self._prompt(diagnosis), warnings=self._warnings)
            if ask_llm and diagnosis.cause == UNKNOWN and diagnosis.source == "rules":
                diagnosis = self._with_llm(diagnosis, case)
            if self._record and self._store:
                with self._or_warn("written"):
                    diagnosis = self._recorded(diagnosis, self._store)
        return diagnosis._replace(warnings=self._warnings)

    def second_opinion(self, diagnosis: Diagnosis) -> Diagnosis:
        """The LLM's, on what `answer` gave without it."""
        with self._opened() as case:
            opinion, reply = self._with_llm(diagnosis, case), self._new_llm_answer
            if opinion.llm and case and self._store and diagnosis.case:
                with self._or_warn("written"), self._store.writing():
                    self._store.tally(_counted_as(diagnosis), 0, -1)
                    self._store.tally(_counted_as(opinion), reply["tokens"] if reply else 0)
                    if reply and reply["cause"]:
                        self._store.update(case, llm=json.dumps(reply))
        return opinion

    @contextmanager
    def _opened(self) -> Iterator[Row | None]:
        case, self._store = None, None
        with self._or_warn("read"):
            self._store = CaseStore(self._state, self._fingerprinter, create=self._record)
            case = self._find(self._store)
        try:
            yield case
        finally:
            if self._store:
                self._store.close()

    def _find(self, store: CaseStore) -> Row | None:
        """A case that was resolved without an exit status, as one from an archive is, answers for any."""
        case, verdicts = store.find(self._fingerprint), self._failure.verdicts
        if case is None or case["status"] == OPEN:
            general = self._failure._replace(
                verdicts=sorted(UNSTATED if v.startswith("exit ") else v for v in verdicts)
            )
            fingerprint = self._fingerprinter.of(general)[0]
            found = store.find(fingerprint) if fingerprint != self._fingerprint else None
            if found and found["status"] == RESOLVED and not found["thin"]:
                self._failure, self._fingerprint = general, fingerprint
                return found
        return case

    @contextmanager
    def _or_warn(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            path = f"{state_folder(self._state)}/{FILE_NAME}"
            self._warnings.append(f"{path} could not be {verb}: {describe(error)}; it was left as it is")

    def _recalled(self, diagnosis: Diagnosis, case: Row) -> Diagnosis:
        recall = Recall(case["id"], case["fix"], case["worked"], case["failed"], case["resolved_by"])
        contradicted = diagnosis.cause != case["cause"] and diagnosis.confidence >= self._knowledge.ranking["sure"]
        if contradicted and case["resolved_by"] == BY_REPAIR:
            note = "an automatically resolved case, which today's rules contradict"
            other = Hypothesis(case["cause"], case["branch"], 0, case["summary"], case["fix"], [], [note])
            return diagnosis._replace(ranked_hypotheses=[*diagnosis.ranked_hypotheses, other], recall=recall)
        summary = diagnosis.summary if diagnosis.cause == case["cause"] else self._writer.summary_of(case["cause"])
        answer = self._replaced(diagnosis, "kb", case["cause"], case["branch"], summary, [case["fix"]])
        return answer._replace(recall=recall)

    def _replaced(
        self, diagnosis: Diagnosis, source: str, cause: str, branch: str, summary: str, steps: list[str]
    ) -> Diagnosis:
        """Another source's answer first, and the rules' after it."""
        targets = self._writer.implicated(branch)
        if self._knowledge.branches.get(branch, {}).get("restores") and not targets:
            branch, steps = (
                DEFAULT_BRANCH,
                [*steps, "Today's evidence implicates no file, so nothing is to be restored."],
            )
        confidence, text = self._knowledge.ranking[source], " ".join(steps)
        others = [other for other in diagnosis.ranked_hypotheses if other.cause not in (cause, UNKNOWN)]
        ranked = [Hypothesis(cause, branch, confidence, summary, text, diagnosis.evidence, []), *others]
        answer = diagnosis._replace(cause=cause, branch=branch, confidence=confidence, source=source, summary=summary)
        return answer._replace(steps=steps, final_recommendation=text, targets=targets, ranked_hypotheses=ranked)

    def _with_similar(self, diagnosis: Diagnosis) -> Diagnosis:
        if self._store is None or self._thin or diagnosis.cause == HEALTHY:
            return diagnosis
        from diag.cases.similar import similar_cases

        with self._or_warn("searched"):
            found = similar_cases(self._store, self._failure, diagnosis.cause == UNKNOWN, self._record, self._warnings)
            return diagnosis._replace(similar=found)
        return diagnosis

    def _prompt(self, diagnosis: Diagnosis) -> str:
        from diag.cases.digest import prompt

        return prompt(diagnosis, self._failure, last_words(self._gathered), self._knowledge)

    def _with_llm(self, diagnosis: Diagnosis, case: Row | None) -> Diagnosis:
        try:
            settings = self._gathered.llm()
        except DiagError as error:
            self._warnings.append(f"no LLM was asked: {error}")
            return diagnosis
        if not settings:
            return diagnosis
        # A thin fingerprint is shared by unrelated failures, so there an answer holds only after the same last words.
        about = self._fingerprinter.templates(last_words(self._gathered)) if self._thin else []
        stored = json.loads(case["llm"]) if case and case["llm"] else None
        reply = stored if stored and stored["about"] == about else None
        if reply is None:
            from diag.cases.llm import ask

            reply = ask(settings, self._prompt(diagnosis), self._knowledge, self._gathered.mask) | {"about": about}
            self._new_llm_answer = reply
        cause, reason = reply["cause"], reply["reason"]
        status = {"reason": reason, "verified": False, "reused": self._new_llm_answer is None}
        if case and case["status"] == REJECTED and cause == case["cause"]:
            cause, status["reason"] = UNKNOWN, f"its answer, {cause}, was rejected"
        if cause not in self._knowledge.causes or cause == UNKNOWN:
            return diagnosis._replace(llm=status)
        branch, steps = self._knowledge.default_branches[cause], self._writer.advice_of(cause)
        return self._replaced(diagnosis, "llm", cause, branch, self._writer.summary_of(cause), steps)._replace(
            llm=status
        )

    def _recorded(self, diagnosis: Diagnosis, store: CaseStore) -> Diagnosis:
        now, reply, blame = time.time(), self._new_llm_answer, self._blame(diagnosis)
        conclusion = {"cause": diagnosis.cause, "branch": diagnosis.branch, "summary": diagnosis.summary}
        with store.writing():
            case = store.find(self._fingerprint) or store.insert(self._failure, **conclusion)
            if not case["count"]:
                from diag.cases.stored_facts import dump_facts

                store.connection.execute(
                    "REPLACE INTO facts VALUES (?, ?)", (case["number"], dump_facts(self._gathered))
                )
            changes = {"count": case["count"] + 1, "first_seen": case["first_seen"] or now, "last_seen": now}
            changes |= {"recalled": case["recalled"] + 1} if diagnosis.source == "kb" else {}
            if case["status"] not in (RESOLVED, REJECTED):
                changes |= conclusion | {"looked_healthy": diagnosis.cause == HEALTHY}
            changes |= {"llm": json.dumps(reply)} if reply and reply["cause"] else {}  # a failed call is tried again
            store.update(case, **changes)
            store.tally(_counted_as(diagnosis), reply["tokens"] if reply else 0)
            store.connection.execute("DELETE FROM blames WHERE number = ?", [case["number"]])
            if blame:
                store.add_row("blames", number=case["number"], blame=blame)
        return diagnosis._replace(case=case["id"], seen=case["count"])

    def _blame(self, diagnosis: Diagnosis) -> str | None:
        """Without snapshots nothing can be restored, so it is not worked out."""
        if not diagnosis.targets or not os.path.exists(os.path.join(state_folder(self._state), STORE_FILE)):
            return None
        from diag.blame import blame_of

        return json.dumps(blame_of(self._gathered, self._writer, diagnosis))


def _counted_as(diagnosis: Diagnosis) -> str:
    return UNKNOWN if diagnosis.cause == UNKNOWN else diagnosis.source
