"""A case's first facts, kept so that `diag explain CASE` can reason over them again."""

import json

from diag.engine.rules import mentions
from diag.evidence import Gathered
from diag.facts import Fact, Fields, Origin

LONGEST_TEXT = 2000


def dump_facts(gathered: Gathered) -> str:
    facts, mask = gathered.findings.facts, gathered.mask
    keys = [str(fact.fields["key"]) for fact in facts if fact.kind == "setting_changed"]
    origins = {fact.origin: None for fact in facts if fact.origin}
    numbers = {origin: number for number, origin in enumerate(origins)}

    def safe(text: str) -> str:
        # Line by line, since the same lines recur and the masker remembers them.
        return "\n".join(map(mask, text[: LONGEST_TEXT * 2].split("\n")[:30]))[:LONGEST_TEXT]

    def fields_of(fact: Fact) -> Fields:
        if fact.kind == "log":  # whole logs are not kept, only which changed keys they mention
            return {"text": safe(" ".join(key for key in keys if mentions(fact.fields["text"], key)))}
        return {name: safe(value) if isinstance(value, str) else value for name, value in fact.fields.items()}

    places = [[o.source, mask.excerpt(o.text, o.focus), o.file, o.line, o.time, o.stream, o.position] for o in origins]
    return json.dumps([places, [[f.kind, fields_of(f), numbers[f.origin] if f.origin else None] for f in facts]])


def load_facts(text: str) -> list[Fact]:
    places, facts = json.loads(text)
    origins = [Origin(*place[:4], time=place[4], stream=place[5], position=place[6]) for place in places]
    return [Fact(kind, fields, None if number is None else origins[number]) for kind, fields, number in facts]
