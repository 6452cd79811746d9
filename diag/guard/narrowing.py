"""Puts back single settings of a text file, so that an unrelated edit of the same file survives."""

import json
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from difflib import SequenceMatcher
from functools import partial
from typing import Any

from diag.knowledge.model import Entry, Knowledge
from diag.probes.settings import Unparsable, read_settings, settings_by_line

MOST_LINES = 5000  # comparing is quadratic at worst
Pairs = Counter[tuple[str, str]]


def narrowed(good: bytes, now: bytes, keys: Collection[str], config: Entry, knowledge: Knowledge) -> bytes | None:
    """Today's content with the keys as they were. None if only the whole file will do."""

    def settings(text: str) -> tuple[Pairs, Pairs]:
        found = [one[:2] for one in read_settings(text.removeprefix("\ufeff"), config, knowledge)]
        return Counter(one for one in found if one[0] in keys), Counter(one for one in found if one[0] not in keys)

    old, new = (content.decode(errors="surrogateescape") for content in (good, now))
    try:
        (wanted, old_others), (_, others) = settings(old), settings(new)
    except Unparsable:
        return None
    # With no other edit there is nothing to spare, and a file that lost most of its settings was overwritten.
    lost = {key for key, _ in old_others} - {key for key, _ in others}
    if others == old_others or 2 * len(lost) > len(old_others) or max(map(len, (good, now))) > 100 * MOST_LINES:
        return None
    for attempt in (partial(_by_lines, knowledge=knowledge), _as_json):
        # JSON that can be read cannot always be written again: half a character, a huge number, deep nesting.
        with suppress(Unparsable, ValueError, RecursionError):
            if (text := attempt(old, new, keys, config)) is not None and settings(text) == (wanted, others):
                return text.encode(errors="surrogateescape")
    return None


def _by_lines(old: str, new: str, keys: Collection[str], config: Entry, knowledge: Knowledge) -> str | None:
    def lines_and_blamed(text: str) -> tuple[list[str], set[int | None]]:
        # A parser's key is a path, of which a line shows the last part.
        names = {key.rpartition(".")[2] for key in keys} if "parser" in config else ()
        found = settings_by_line(text, config, knowledge)
        blamed = {one.line for one in found if one.key in keys or one.leaf in names}
        return [f"{line}\n" for line in text.removesuffix("\n").split("\n")], blamed

    (before, were), (after, are) = lines_and_blamed(old), lines_and_blamed(new)
    if max(len(before), len(after)) > MOST_LINES:
        return None
    result: list[str] = []
    for kind, i, end_i, j, end_j in SequenceMatcher(None, before, after).get_opcodes():
        back = [before[n] for n in range(i, end_i) if n + 1 in were and kind != "equal"]
        for n in range(j, end_j):
            if n + 1 in are and kind != "equal":
                result, back = result + back, []
            else:
                result.append(after[n])
        result += back
    return "".join(result)


def _as_json(old: str, new: str, keys: Collection[str], config: Entry) -> str | None:
    """For JSON whose lines do not hold one setting each."""
    if config.get("parser") != "json":
        return None

    def merged(was: Any, now: Any, path: str) -> Any:
        if not (isinstance(was, dict) and isinstance(now, dict)):
            return was if any(f"{key}.".startswith(path) for key in keys) else now
        both = {name: merged(was.get(name, ...), now.get(name, ...), f"{path}{name}.") for name in now | was}
        return {name: value for name, value in both.items() if value is not ...}

    was, now = (json.loads(text.removeprefix("\ufeff")) for text in (old, new))
    document = merged(was, now, "")
    indent = 2 if "\n" in new.strip() else None
    # A file that spells everything in ASCII stays so.
    return json.dumps(document, indent=indent, ensure_ascii=(old + new).isascii()) + "\n" * new.endswith("\n")
