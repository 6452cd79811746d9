"""What a line means for the story of a run. Lines that differ only in numbers and ids are judged once."""

import re
from itertools import accumulate
from typing import NamedTuple

import hyperscan

from diag.cases.fingerprint import without_incidentals
from diag.engine.rank import UNKNOWN
from diag.errors import KnowledgeError
from diag.knowledge.cache import cached
from diag.knowledge.model import Entry, Knowledge
from diag.knowledge.prefilter import Prefilter, serialised
from diag.logs.matching import Hit, Matcher
from diag.logs.memory import Memory
from diag.logs.records import Record, RecordReader
from diag.logs.runs import is_trouble
from diag.logs.spotting import Candidates, lines_with_hits
from diag.logs.streams import numbered_label
from diag.patterns import SlowPattern
from diag.probes.failed_run import is_complaint

MARKS = ("exited", "started", "ready")
_AT_THE_END = ("stop_requested", "stopped", "complaint")


class Kind(NamedTuple):
    mark: str | None  # one of MARKS
    wording: str  # of a mark
    topic: str | None  # for trouble, the cause that it names, or UNKNOWN
    weight: int  # of that cause
    mild: bool
    retrying: bool
    grave: bool
    head: bool  # it begins a record
    stamped: bool  # it has a time, so it did not go past the logger
    wrapped: bool  # a prefix names its writer
    about: bool  # it names another service, as a supervisor's and the kernel's lines do
    suspect: bool  # among a run's last lines, it calls for a diagnosis
    asks_to_stop: bool
    stopped: bool
    codes: bool  # it holds a number that is part of a fingerprint
    patterns: tuple[int, ...]


class Kinds:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._settings = knowledge.entries["archive"][0]
        self.reader = RecordReader(knowledge)
        self.matcher = Matcher(knowledge)
        context, serious = knowledge.context.patterns, self._settings["serious"]
        anywhere = knowledge.events.patterns + [pair for pair in context if _is_sought_anywhere(pair[0])]
        closing = [pair for pair in context if pair[0].get("role") in _AT_THE_END or pair[0].get("vague")]
        signatures = [*(entry for entry, _ in anywhere), *[{}] * len(serious), *(entry for entry, _ in closing)]
        self._first_closing = len(anywhere) + len(serious)
        self._despite_level = {
            number
            for number, entry in enumerate(signatures)
            if entry.get("any_level") or entry.get("fatal") or entry.get("role", "complaint") != "complaint"
        }
        sources, texts = [source for _, source in anywhere], map(re.escape, self._settings["serious_texts"])
        rough = knowledge.rough(sources, list(texts))
        self._candidates = Candidates(self._prefilter(sources, serious, []), lambda: rough)
        self._closing = self._prefilter(sources, serious, [source for _, source in closing])
        self._memory = Memory(knowledge, self._judge)

    def _prefilter(self, anywhere: list[str], serious: list[str], closing: list[str]) -> Prefilter:
        def build() -> bytes:
            from diag.knowledge.loosening import loosen

            return serialised([*map(loosen, anywhere), *map(str.encode, serious), *map(loosen, closing)])

        try:
            return Prefilter(cached(("archive", anywhere, serious, closing), build))
        except hyperscan.error as error:
            place = self._settings["place"]
            raise KnowledgeError([f"{place}: Hyperscan cannot use a 'serious' pattern: {error}; simplify it"]) from None

    def notable(self, data: bytes, start: int) -> list[tuple[int, bytes, Kind]]:
        """The marks and the trouble in a block."""
        judged = self._memory.judged(data, self._candidates.find(data, start, bulk=True))
        return [line for line in judged if line[2].mark or line[2].topic]

    def closing(self, last_lines: bytes) -> list[tuple[int, bytes, Kind]]:
        return self._memory.judged(last_lines, lines_with_hits(last_lines, 0, self._closing.scan(last_lines)))

    def _judge(self, above: bytes, raw: bytes, patterns: list[int]) -> Kind | None:
        record = self.reader.record_of(above, raw)
        if record.line.level in ("info", "debug") and self._despite_level.isdisjoint(patterns):
            return None
        self.matcher.annotate(record)
        level, roles = record.line.level, record.roles
        # Of known noise, only what names a cause is kept: trouble that the service is known to survive.
        causes = [hit for hit in record.hits if "cause" in hit.signature and not hit.signature.get("vague")]
        survived = "noise" in roles and bool(causes)
        troubled = survived or (is_trouble(record) and bool(record.sentences))
        best = max(causes, key=self._weight, default=None)
        mark = next((role for role in MARKS if role in roles and (role == "exited" or not troubled)), None)
        marked_by = next((hit for hit in record.hits if mark and hit.signature.get("role") == mark), None)
        vague = level not in ("info", "debug") and any("cause" in hit.signature for hit in record.hits)
        suspect = mark == "exited" or (not survived and (troubled or vague or is_complaint(record)))
        if not (mark or troubled or suspect or roles.intersection(_AT_THE_END[:2])):
            return None
        about, label = bool(self.subject(record.text)), numbered_label(record)
        echo = label is not None and all(hit.match.start() > len(label) for hit in record.hits)
        # Mere words in an ordinary line are no incident by themselves.
        reported = about or level in ("warning", "error")
        retrying = self._says(self._settings["retry"], record)
        return Kind(
            mark=mark,
            wording=f"{marked_by.signature['id']} {marked_by.match[0][:12].lower()}" if marked_by else "",
            topic=(best.signature["cause"] if best else UNKNOWN) if troubled else None,
            weight=self._weight(best) if best else 0,
            mild=not survived and (echo or level == "warning" or retrying),
            retrying=retrying,
            grave=level == "fatal" or (reported and any(hit.signature.get("any_level") for hit in causes)),
            head=record.line.head and (record.stated_level != "plain" or record.line.stamped),
            stamped=record.line.time is not None,
            wrapped=bool(record.line.source),
            about=about,
            suspect=suspect,
            asks_to_stop="stop_requested" in roles,
            stopped="stopped" in roles,
            codes=bool(self.codes(raw)),
            patterns=tuple(sorted({number for number in patterns if number < self._first_closing})),
        )

    def _weight(self, hit: Hit) -> int:
        return int(hit.signature.get("weight", self._knowledge.ranking["default"]))

    def _says(self, sources: list[str], record: Record) -> bool:
        return any(self._knowledge.pattern(source, self._settings["place"]).search(record.text) for source in sources)

    def shows_work(self, lines: bytes) -> bool:
        for record in self.reader.read(lines, accumulate(map(len, lines.splitlines(True)[:-1]), initial=0)):
            self.matcher.annotate(record)
            if "working" in record.roles:
                return True
        return False

    def ends_in_a_quote(self, raw: bytes) -> bool:
        line = self.reader.record_of(b"", raw).line
        return line.text[-1:] not in "\"'" and self.matcher.unquoted(line.text, line.level).endswith(" ")

    def subject(self, text: str) -> str | None:
        found = self._knowledge.formats["field subject"].search(text)
        return found["subject"] if found else None

    def template(self, text: bytes) -> str:
        """As a fingerprint would have it."""
        try:
            return without_incidentals(self._knowledge, text.decode(errors="replace"))
        except SlowPattern:
            return repr(text)

    def codes(self, line: bytes) -> list[str]:
        try:
            found = self._knowledge.formats["fingerprint codes"].find_all(line[:2000].decode(errors="replace"))
        except SlowPattern:
            return []
        return [match["keep"] for match in found if any(map(str.isdigit, match["keep"]))]


def _is_sought_anywhere(signature: Entry) -> bool:
    return signature.get("role") in MARKS or (signature.get("role") == "noise" and "cause" in signature)
