"""What a diagnosis blames, in a form that a later repair can act on and be judged by.

It is stored as JSON lists, so fields may only be added at the end, with a default.
"""

import os
import sqlite3
from typing import Any, NamedTuple

from diag.cases.fingerprint import Fingerprinter
from diag.engine.rank import UNKNOWN, Ranked
from diag.engine.rules import mentions
from diag.evidence import Gathered
from diag.facts import Fact
from diag.history.camera import look_and_read
from diag.history.databases import in_memory
from diag.history.images import DATABASE, settled
from diag.history.store import digest_of
from diag.knowledge.model import Knowledge
from diag.logs.sources import STDIN
from diag.probes.store import read_store
from diag.report import Diagnosis, Target
from diag.wording import Writer

MOST_LINES = 8
DAMAGED = "damaged"


class Fault(NamedTuple):
    """How one hypothesis showed."""

    cause: str
    probed: bool  # the config store's own check found it
    lines: list[str]  # without incidentals
    values: list[str]  # new settings that those lines repeat, such as an address
    unparsable: bool  # a blamed file did not parse
    fatal: bool

    def shows_in(self, gathered: Gathered, diagnosis: Diagnosis, *, as_evidence: bool = False) -> bool:
        """With `as_evidence`, only the lines that the diagnosis rests on count."""
        if self.probed:
            return diagnosis.cause == self.cause
        template, cited = Fingerprinter(gathered.knowledge).template, {one.text for one in diagnosis.evidence}
        lines = _log_lines(gathered.findings.facts)
        texts = {gathered.mask(text) for text in lines if not as_evidence or gathered.mask.excerpt(text) in cited}
        return any(template(text) in self.lines and all(mentions(text, v) for v in self.values) for text in texts)

    def gave_way_to(self, gathered: Gathered, diagnosis: Diagnosis) -> bool:
        """Whether it is gone, and the service now fails for some other reason. Silence alone does not show that."""
        spoke = any(one.number >= 0 for one in gathered.records)
        complains = any(fact.kind == "complaint" and _log_lines([fact]) for fact in gathered.findings.facts)
        got_further = (self.fatal and gathered.status.alive) or (spoke and bool(self.lines))
        other = complains or got_further or diagnosis.cause not in (UNKNOWN, self.cause)
        return (self.probed or self.unparsable or other) and not self.shows_in(gathered, diagnosis)


class Remedy(NamedTuple):
    branch: str
    fault: Fault
    keys: dict[str, list[str] | None]  # by absolute path; None where the whole file is at fault
    states: dict[str, str]  # of those paths when they were blamed
    case: str | None  # that a success resolves, with the fault's cause
    whole: bool = False  # put back more than the blamed keys

    def identity(self) -> str:
        keys = self.keys if any(self.keys.values()) and not self.whole else None
        return digest_of(repr((keys, self.states)).encode())[:16]

    @classmethod
    def loaded(cls, parts: list[Any]) -> "Remedy":
        return cls(parts[0], Fault(*parts[1]), *parts[2:])


class Blame(NamedTuple):
    remedies: list[Remedy]  # in the order in which to try them
    places: dict[str, Any]  # where the evidence was, as options of `locate`

    @classmethod
    def loaded(cls, parts: list[Any]) -> "Blame":
        return cls([Remedy.loaded(remedy) for remedy in parts[0]], parts[1])


def blame_of(gathered: Gathered, writer: Writer, diagnosis: Diagnosis) -> Blame:
    """The diagnosis's own targets, and then those of each runner-up that is sure and has others."""
    ranking, remedies, taken = gathered.knowledge.ranking, list[Remedy](), set[str]()
    blaming = sorted(writer.blaming(ranking["floor"]), key=lambda pair: pair[1] != diagnosis.targets)
    for ranked, targets in blaming:
        paths = {target.path for target in targets}
        is_first = not remedies and targets == diagnosis.targets
        if is_first or (ranked.confidence >= ranking["sure"] and not paths <= taken):
            remedy = _remedy(gathered, writer, ranked, targets, diagnosis.case)
            remedies += [remedy, remedy._replace(whole=True)] if any(remedy.keys.values()) else [remedy]
            taken |= paths
    return Blame(remedies, _absolute(gathered))


def state_of(path: str, knowledge: Knowledge) -> str:
    """It changes when a repair of this path has to be thought over. A store's other rows come and go."""
    image, content = look_and_read(path)
    if image.kind == DATABASE and content:
        try:
            with in_memory(content) as connection:
                store, rows = read_store(connection, knowledge, whole=False)
        except sqlite3.DatabaseError:
            return DAMAGED
        if store:
            own = sorted(item for item in rows.items() if item[0].startswith(store.get("settings", "")))
            return digest_of(repr(own).encode())
    return digest_of(repr(image).encode())


def _remedy(gathered: Gathered, writer: Writer, ranked: Ranked, targets: list[Target], case: str | None) -> Remedy:
    knowledge = gathered.knowledge
    premises = [fact for claim in ranked.claims for fact in writer.premises(claim.firing)]
    keys = {}
    for path, named in targets:
        # A hosts or proxy rule blames the file, but rests on single settings of it.
        used = {str(f.fields["key"]) for f in premises if f.fields.get("path") == path and "leaf" in f.fields}
        keys[_placed(path, gathered)] = named or sorted(used) or None
    texts = [gathered.mask(text) for text in dict.fromkeys(_log_lines(premises))][:MOST_LINES]
    probed = any(fact.origin and fact.origin.source == "db" for fact in premises)
    # A complaint about config is the same whatever value it quotes. A failure to reach an address is not.
    paths, values = {target.path for target in targets}, []
    if not ranked.cause.startswith("config."):
        new = (f.fields for f in gathered.findings.facts if f.kind == "value_introduced" and f.fields["path"] in paths)
        values = sorted({str(one["token"]) for one in new if texts and all(mentions(t, one["token"]) for t in texts)})
    unparsable = any(f.kind == "parse_broken" and f.fields["path"] in paths for f in gathered.findings.facts)
    lines = Fingerprinter(knowledge).templates(texts)
    fault = Fault(ranked.cause, probed, lines, values, unparsable, not gathered.status.alive)
    return Remedy(ranked.branch, fault, keys, {path: state_of(path, knowledge) for path in keys}, case)


def _log_lines(facts: list[Fact]) -> list[str]:
    """Of errors in logs. The supervisor's reason reads alike for every fault."""
    origins = (fact.origin for fact in facts if fact.kind in ("symptom", "complaint"))
    return [origin.text for origin in origins if origin and origin.stream is not None]


def _placed(target: str, gathered: Gathered) -> str:
    places = gathered.places or {}
    is_store = target in (os.fspath(places.get("db", "")), gathered.data and gathered.data.db)
    return settled(target if is_store else os.path.join(places.get("current", ""), target))


def _absolute(gathered: Gathered) -> dict[str, Any]:
    places = dict(gathered.places or {})
    logs = [os.path.abspath(log) for log in places.pop("logs", ()) if log != STDIN]
    return {key: value if key == "unit" else os.path.abspath(value) for key, value in places.items()} | {"logs": logs}
