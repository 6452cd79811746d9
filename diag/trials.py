"""Runs the examples and counterexamples that a YAML entry carries, through the code that a diagnosis uses."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from typing import Any

from diag.diagnosis import reason
from diag.errors import DiagError
from diag.evidence import gather
from diag.facts import as_value
from diag.knowledge.catalogue import place_of
from diag.knowledge.model import Entry, Knowledge, is_context
from diag.logs import TRACE_PARTS
from diag.logs.clock import Clock, iso
from diag.logs.streams import StreamReader
from diag.logs.tails import of_text
from diag.masking import Masker
from diag.patterns import Pattern, captured
from diag.probes.triage import Status

_PATTERN_KEYS = ("match", "keys", *TRACE_PARTS)
Seen = tuple[set[str], dict[str, Any]]  # the patterns that a line reached, and the fields that it gave


class Trials:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._reader = StreamReader(knowledge)
        self._mask = Masker(knowledge)
        self._clock = Clock(knowledge)

    def run(self, kind: str, entry: Entry) -> list[str]:
        return list(self._rule(entry) if kind == "rule" else self._lines(kind, entry))

    def _lines(self, kind: str, entry: Entry) -> Iterator[str]:
        patterns = [source for key in _PATTERN_KEYS for source in entry.get(key, ())]
        unreached = set(patterns)
        for example in entry.get("examples", ()):
            expected = dict(example) if isinstance(example, dict) else {"line": example}
            line = expected.pop("line")
            reached, fields = self._see(kind, entry, patterns, line)
            unreached -= reached
            if not reached:
                yield f"{place_of(entry, line)}: example does not match {entry['id']}{self._why(entry, line)}"
            for name, value in expected.items() if reached else ():
                if name not in fields or as_value(fields[name]) != as_value(value):
                    found = f"'{fields[name]}'" if name in fields else "not captured"
                    yield f"{place_of(entry, line)}: example expects {name} '{value}', but it is {found}"
        for line in entry.get("counterexamples", ()):
            if reached := self._see(kind, entry, patterns, line)[0]:
                yield f"{place_of(entry, line)}: counterexample matches '{min(reached)}'; narrow the pattern"
        for source in patterns:
            if source in unreached:
                yield f"{place_of(entry, source)}: no example reaches pattern '{source}'; add a real line to 'examples'"

    def _see(self, kind: str, entry: Entry, patterns: list[str], line: str) -> Seen:
        if kind == "fact":
            return self._see_signature(entry, line)
        matches = {source: Pattern(source, entry["place"], ignore_case=False).search(line) for source in patterns}
        found = [match for match in matches.values() if match]
        fields: dict[str, Any] = captured(min(found, key=lambda match: match.start())) if found else {}
        if kind == "timestamp" and (stamp := self._clock.find(line)):
            fields |= {"seconds": stamp.time, "local": (iso(stamp.time) or "")[:19]}
        if kind == "secret":
            fields["masked"] = self._mask(line)
        return {source for source, match in matches.items() if match}, fields

    def _see_signature(self, entry: Entry, line: str) -> Seen:
        tail = of_text("example", line)
        signatures = self._knowledge.context if is_context(entry) else self._knowledge.events
        # In a long log a line is only read if the prefilter finds it, so an example must pass that too.
        found_in_bulk = {signatures.patterns[index][1] for index, _ in signatures.prefilter.scan(tail.data)}
        reached, fields, matcher = set(), {}, self._reader.matcher
        for record in self._reader.read([tail]).records:
            for hit in record.hits:
                if hit.signature["id"] == entry["id"]:
                    texts = [hit.match.string, *(sentence.text for sentence in record.sentences)]
                    reached |= {
                        source
                        for source in found_in_bulk.intersection(entry["match"])
                        if any(map(self._knowledge.pattern(source, entry["place"]).search, texts))
                    }
                    fields = {"level": record.line.level} | matcher.fields(hit, record, self._mask)
        return reached, fields

    def _why(self, entry: Entry, line: str) -> str:
        if "fact" not in entry or not any(
            self._knowledge.pattern(p, entry["place"]).search(line) for p in entry["match"]
        ):
            return "; correct the pattern or the line"
        records = self._reader.read([of_text("example", line)]).records
        noise = [hit.signature["id"] for r in records for hit in r.hits if hit.signature.get("role") == "noise"]
        if noise:
            return f": {noise[0]} calls it noise; silence that entry"
        read = " / ".join(self._reader.matcher.unquoted(record.text, record.line.level) for record in records)
        return f": without prefixes, frames and quoted text it reads '{read}'; match that instead"

    def _rule(self, entry: Entry) -> Iterator[str]:
        for key, should_fire in (("examples", True), ("counterexamples", False)):
            for example in entry.get(key, ()):
                place = place_of(entry, next(iter(example), None))
                try:
                    fired, answer = self._try_rule(entry["id"], example)
                except DiagError as error:
                    yield f"{place}: {error}"
                    continue
                if fired != should_fire:
                    yield f"{place}: rule {entry['id']} {'fires' if fired else 'does not fire'} on this {key[:-1]}"
                for name in ("cause", "branch"):
                    if example.get(name, answer[name]) != answer[name]:
                        yield f"{place}: expected {name} {example[name]}, got {answer[name]}"

    def _try_rule(self, rule: str, example: Entry) -> tuple[bool, dict[str, Any]]:
        options: Any = {key: example[key] for key in Status._fields if key in example}
        with tempfile.TemporaryDirectory(prefix="diag-") as scratch:
            for tree in ("baseline", "current") if "baseline" in example or "current" in example else ():
                options[tree] = os.path.join(scratch, tree)
                os.mkdir(options[tree])
                for name, text in example.get(tree, {}).items():
                    path = os.path.join(options[tree], os.path.normpath("/" + name).lstrip("/"))
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                    with open(path, "w", encoding="utf-8") as file:
                        file.write(text)
            texts = [of_text("example.log", example["log"])] if "log" in example else []
            reasoned = reason(
                gather((), options | {"knowledge": self._knowledge}, texts, archived=example.get("archived", False))
            )
        fired = any(firing.rule.id == rule for firing in reasoned.reasoning.firings)
        return fired, reasoned.diagnosis().to_dict()
