"""From YAML text to what a diagnosis loads: validated entries and compiled prefilters."""

from __future__ import annotations

import json
import marshal
from concurrent.futures import ThreadPoolExecutor

from diag.engine.rules import parse_rule
from diag.engine.strata import stratify
from diag.errors import KnowledgeError
from diag.knowledge import Layer
from diag.knowledge.catalogue import active, patterns_of, place_of, read_layers
from diag.knowledge.model import Entries, Entry, signature_groups
from diag.knowledge.prefilter import Unsupported, compile_patterns
from diag.knowledge.validation import validate
from diag.logs import LEVELS, TRACE_PARTS
from diag.patterns import ANYTHING, Pattern

_USED_ALONE = ("fact", "rule", "setting", "store", "archive")


def read_entries(layers: list[Layer], *, trust_shipped: bool) -> Entries:
    problems: list[str] = []
    entries = read_layers(layers, problems)
    # An entry that did not load would be reported again by everything that names it.
    if not problems:
        validate(entries, problems, trust_shipped=trust_shipped)
    if problems:
        raise KnowledgeError(problems)
    return active(entries)


def build(entries: Entries) -> bytes:
    groups = signature_groups(entries)
    with ThreadPoolExecutor() as pool:
        compiling = pool.map(_compile, groups)  # Hyperscan leaves the GIL to the patterns below
        sources = {str(s) for kind in _USED_ALONE for entry in entries[kind] for s in patterns_of(kind, entry)}
        patterns = {source: Pattern(source, "").freeze() for source in {*sources, ANYTHING}}
        formats = {name: _join(name, sources) for name, sources in _formats(entries).items()}
        prefilters = list(compiling)
    lean = {
        kind: [{key: value for key, value in entry.items() if not key.endswith("examples")} for entry in found]
        for kind, found in entries.items()
    }
    strata = [[rule.id for rule in stratum] for stratum in stratify(map(parse_rule, entries["rule"]))]
    # JSON turns the strings that know their line into plain ones.
    lean, strata = json.loads(json.dumps([lean, strata]))
    return marshal.dumps((lean, prefilters, patterns, formats, strata))


def _formats(entries: Entries) -> dict[str, list[str]]:
    """The sets of patterns that are always tried together."""

    def under(key: str, found: list[Entry]) -> list[str]:
        return [source for entry in found for source in entry.get(key, ())]

    formats = {
        kind: under("match", entries[kind])
        for kind in ("prefix", "timestamp", "levels", "secret", "token", "fingerprint")
    }
    formats["fingerprint words"] = under("words", entries["fingerprint"])
    formats["fingerprint codes"] = [s for s in formats["fingerprint"] if "(?P<keep>" in s and r"\d" in s]
    formats["secret keys"] = under("keys", entries["secret"])
    formats["trace"] = [f"(?P<{part}>{source})" for part in TRACE_PARTS for source in under(part, entries["trace"])]
    for level in LEVELS:
        formats[f"quote {level}"] = under("match", [e for e in entries["quote"] if level in e.get("at", LEVELS)])
    return formats | {f"{kind} {e['id']}": under("match", [e]) for kind in ("field", "config") for e in entries[kind]}


def _join(name: str, sources: list[str]) -> bytes:
    """Case matters in these. `regex` lets the alternatives share group names."""
    joined = "|".join(f"(?:{source})" for source in sources) or "(?!)"
    return Pattern(joined, name, ignore_case=False).freeze()


def _compile(signatures: list[Entry]) -> bytes:
    patterns = [(entry, source) for entry in signatures for source in entry["match"]]
    try:
        return compile_patterns([source for _, source in patterns])
    except Unsupported as error:
        entry, source = patterns[error.number]
        raise KnowledgeError(
            [f"{place_of(entry, source)}: Hyperscan cannot use pattern '{source}': {error}; use plainer syntax"]
        ) from None
