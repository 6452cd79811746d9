"""The facts in the failed run's records: what each signature saw, and where it stands in the run."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from diag.facts import Fact, Findings, Origin, fact
from diag.knowledge.model import Knowledge
from diag.logs.matching import Hit
from diag.logs.records import Record, Sentence
from diag.logs.runs import Restarts, failed_run, is_trouble
from diag.logs.streams import Stream, StreamReader
from diag.logs.tails import Tail, of_text
from diag.masking import Masker
from diag.probes.triage import Status, exit_fields

SEARCHABLE = 256 << 10  # of each log, for rules that ask whether it mentions something
NEIGHBOURS = 3
MOST_COMPLAINTS = 12
VARIANTS_PER_SIGNATURE = 4
_ENDING = ("stop_requested", "stopping", "stopped", "exited")


class Placed(NamedTuple):
    """A record and what came after it."""

    record: Record
    stream: Stream
    number: int  # of the stream
    ordinal: int  # of the record
    calm: int  # ordinary records that follow before the service starts to go down
    worked: int  # records that follow, in any log, and show the service at work


def probe_logs(
    series: list[list[Tail]],
    status: Status,
    since: float | None,
    knowledge: Knowledge,
    mask: Masker,
    findings: Findings,
) -> list[Placed]:
    """Adds the facts, and returns the run's records with the latest last."""
    reader = StreamReader(knowledge)
    run = failed_run([reader.read(tails) for tails in series], status, since)
    placed = _place(run.streams)
    if status.reason:
        # A supervisor's reason is read like a log's last words.
        reason = reader.read([of_text("reason", status.reason)])
        for index, record in enumerate(reason.records):
            record.line.level, record.line.time = "error", None
            placed.append(Placed(record, reason, -1, index, 0, 0))
    _Facts(placed, reader, knowledge, mask, findings).add_all()
    if run.restarts:
        findings.facts.append(_restarts(run.restarts))
    for tails in series:
        findings.add("log", {"text": tails[-1].data[-SEARCHABLE:].decode(errors="replace")})
    findings.not_checked += run.cut_off
    findings.not_checked += reader.matcher.too_slow.values()
    return placed


def _place(streams: list[Stream]) -> list[Placed]:
    at_work = [
        [record.line.time for record in stream.records if "working" in record.roles and record.line.time is not None]
        for stream in streams
    ]
    placed = []
    for number, stream in enumerate(streams):
        # After a stamped line, a bare one is the rest of a message or of a crash report, so it is counted apart.
        calm: Counter[tuple[str, bool]] = Counter()
        worked: Counter[str] = Counter()
        elsewhere = [time for other, times in enumerate(at_work) if other != number for time in times]
        for index in reversed(range(len(stream.records))):
            record = stream.records[index]
            source, time, head = record.line.source, record.line.time, record.line.head
            later = sum(other - time >= 1 for other in elsewhere) if time is not None and record.hits else 0
            after = calm[source, True] + (0 if head else calm[source, False])
            placed.append(Placed(record, stream, number, index, after, worked[source] + later))
            if not record.roles.isdisjoint(_ENDING) or (record.line.level == "fatal" and not worked[source]):
                calm[source, True] = calm[source, False] = 0
            elif not is_trouble(record) and not is_complaint(record):
                calm[source, head or "working" in record.roles] += 1
            if not record.frames and not is_trouble(record):
                worked[source] += not record.roles.isdisjoint(("working", "ready"))
            calm[source, head] += record.unread
    return sorted(placed, key=lambda one: (one.record.line.time or float("inf"), one.number, one.ordinal))


def is_complaint(record: Record) -> bool:
    level = "info" if "working" in record.roles else record.line.level
    return level in ("error", "fatal") or (level in ("plain", "warning") and "complaint" in record.roles)


def _restarts(restarts: Restarts) -> Fact:
    gaps = sorted(b - a for a, b in pairwise(restarts.times) if a is not None and b is not None)
    period = round(gaps[len(gaps) // 2], 1) if gaps else None
    text = f"{len(restarts.times)} runs in a row" + (f", {period:g} s apart" if period is not None else "")
    fields = {"count": len(restarts.times), "period": period, "by": restarts.seen_by}
    return fact("restarts_seen", fields, Origin("logs", text))


class _Facts:
    def __init__(
        self, placed: list[Placed], reader: StreamReader, knowledge: Knowledge, mask: Masker, findings: Findings
    ) -> None:
        self._placed = placed
        self._matcher = reader.matcher
        self._default_weight = knowledge.ranking["default"]
        self._mask = mask
        self._findings = findings
        self._end = max((one.record.line.time or 0 for one in placed), default=0)
        self._repeats = Counter((one.number, hit.signature["id"]) for one in placed for hit in one.record.hits)
        self._variants: dict[str, set[object]] = {}

    def add_all(self) -> None:
        complaints = 0
        for one in reversed(self._placed):
            record = one.record
            hits = [hit for hit in record.hits if hit.signature.get("role") not in ("noise", "complaint")]
            for hit in hits:
                self._add_hit(one, hit)
            if is_complaint(record) and record.sentences and complaints < MOST_COMPLAINTS and one.number >= 0:
                complaints += 1
                # A trace's own error is its innermost; one that opens with a header has it on a later line.
                root = max(record.sentences, key=lambda sentence: sentence.depth)
                said = next((hit.sentence for hit in reversed(hits) if hit.sentence.depth == root.depth), root)
                self._findings.add("complaint", self._common(one, said, True), self._origin(one, said, "logs", ""))

    def _add_hit(self, one: Placed, hit: Hit) -> None:
        signature = hit.signature
        own: dict[str, object] = dict(self._matcher.fields(hit, one.record, self._mask))
        if "code" in own or "signal" in own:
            own |= exit_fields(own.pop("code", None), own.pop("signal", None))  # type: ignore[arg-type]
        origin = self._origin(one, hit.sentence, signature["id"], hit.match[0])
        fields = self._common(one, hit.sentence, "role" not in signature) | own
        self._findings.add(signature["fact"], fields, origin)
        if "cause" not in signature:
            return
        # Only the latest of each kind is weighed: repeats add nothing to the ranking.
        variants = self._variants.setdefault(signature["id"], set())
        variant = (one.record.line.level, one.record.line.source, one.number, *own.items())
        if variant not in variants and len(variants) < VARIANTS_PER_SIGNATURE:
            variants.add(variant)
            symptom = {
                "name": signature["fact"],
                "cause": signature["cause"],
                "family": signature["cause"].partition(".")[0],
                "weight": signature.get("weight", self._default_weight),
                "repeats": self._repeats[one.number, signature["id"]],
                "vague": signature.get("vague", False),
                "any_level": signature.get("any_level", False),
            }
            self._findings.add("symptom", fields | symptom, origin)

    def _common(self, one: Placed, sentence: Sentence, with_context: bool) -> dict[str, object]:
        record, line = one.record, one.record.line
        fields: dict[str, object] = {
            "level": line.level,
            "text": record.text,
            "record": f"{one.number}:{one.ordinal}",
            "stream": one.number,
            "source": line.source or None,
            "pid": line.pid or None,
            "calm": one.calm,
            "worked": one.worked,
            "age": None if line.time is None else self._end - line.time,
            "depth": sentence.depth,
        }
        if with_context:
            near = one.stream.records[max(one.ordinal - NEIGHBOURS, 0) : one.ordinal + NEIGHBOURS + 1]
            related = [
                r for r in near if r is record or is_complaint(r) or (not r.line.head and r.position > record.position)
            ]
            fields["context"] = "\n".join(other.text for other in related)
            fields["frames"] = "\n".join(record.frames) or None
        return fields

    def _origin(self, one: Placed, sentence: Sentence, source: str, focus: str) -> Origin:
        if one.number < 0:
            return Origin(source, f"reason: {sentence.text}", focus=focus)
        record = one.record
        file, line = one.stream.place(record, sentence.offset)
        position = record.position + sentence.offset - record.offset
        return Origin(
            source, sentence.text, file, line, time=record.line.time, stream=one.number, position=position, focus=focus
        )
