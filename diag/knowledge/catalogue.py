"""Merges the YAML folders into one set of entries: a later folder replaces or silences an earlier one's by id."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from diag.knowledge import Layer
from diag.knowledge.model import Entries, Entry
from diag.knowledge.reader import Reader, suggestion
from diag.knowledge.shapes import ENTRIES, RULE_FILE, Shape


def read_layers(layers: list[Layer], problems: list[str]) -> Entries:
    """Entries by kind, the latest layer's first. Each gains `id`, `file`, `place` and `shipped`."""
    merged: dict[tuple[str, str], Entry] = {}
    for number, layer in enumerate(layers):
        own: dict[tuple[str, str], Entry] = {}
        for path, content in layer:
            for entry in Reader(path, problems).read(content, RULE_FILE) or ():
                kind = next(kind for kind in ENTRIES if kind in entry)
                stem = os.path.splitext(os.path.basename(path))[0]
                entry.setdefault("id", f"{stem}.{entry[kind]}" if kind == "fact" else entry[kind])
                entry.update(file=path, place=f"{path}:{entry[kind].line}", shipped=number == 0)
                if first := own.get((kind, entry["id"])):
                    hint = "give one of them an 'id' of its own" if kind == "fact" else "rename one"
                    problems.append(
                        f"{entry['place']}: duplicate id '{entry['id']}', first at {first['place']}; {hint}"
                    )
                own[kind, entry["id"]] = entry
        for (kind, name), entry in own.items():
            if kind == "silence":
                _silence(name, entry["place"], merged, problems)
        earlier = {key: entry for key, entry in merged.items() if key not in own}
        merged = {key: entry for key, entry in own.items() if key[0] != "silence"} | earlier
    entries: Entries = {kind: [] for kind in ENTRIES}
    for (kind, _), entry in merged.items():
        entries[kind].append(entry)
    return entries


def _silence(name: str, place: str, merged: dict[tuple[str, str], Entry], problems: list[str]) -> None:
    keys = [key for key in merged if key[1] == name and key[0] not in ("cause", "branch", "ranking", "archive")]
    if not keys:
        problems.append(f"{place}: nothing to silence has the id '{name}'; {suggestion(name, (i for _, i in merged))}")
    for key in keys:
        # It stays known, so that rules which read its fact still load.
        merged[key] = merged[key] | {"silenced": True}


def active(entries: Entries) -> Entries:
    return {kind: [entry for entry in found if not entry.get("silenced")] for kind, found in entries.items()}


def patterns_of(kind: str, entry: Entry) -> Iterator[str]:
    """Every regular expression in an entry."""
    return _patterns(entry, ENTRIES[kind])


def _patterns(value: Any, shape: Shape | bool) -> Iterator[str]:
    if not isinstance(shape, dict):
        return
    if "anyOf" in shape:
        for alternative in shape["anyOf"]:
            yield from _patterns(value, alternative)
    elif isinstance(value, str) and shape.get("format") == "regex":
        yield value
    elif isinstance(value, list) and "items" in shape:
        for item in value:
            yield from _patterns(item, shape["items"])
    elif isinstance(value, dict) and "properties" in shape:
        for key, item in value.items():
            yield from _patterns(item, shape["properties"].get(key, shape["additionalProperties"]))


def place_of(entry: Entry, part: object) -> str:
    """`file:line` of one value within an entry."""
    return f"{entry['file']}:{part.line}" if hasattr(part, "line") else str(entry["place"])
