"""Looks for input on which a pattern backtracks without end, by trying it."""

import re

import regex

from diag.patterns import Pattern

_RUN = 3000
_PATIENCE_SECONDS = 1.0
_REPEATED_GROUP = re.compile(r"(?<!\\)\)(?:[*+]|\{\d*,)")
_FILLERS = ("a", "1", " ", "a ", "a.", "a/", "a=", "a:", "aa1")


def runaway_input(source: str) -> str | None:
    """A description of such input, or None. It takes a repeated group, or several open repeats."""
    if not _REPEATED_GROUP.search(source) and len(re.findall(r"[.\]wSWD][*+]", source)) < 3:
        return None
    # The text must get past the pattern's leading words to reach its repeats.
    words = re.sub(r"\\[a-zA-Z]|\(\?P?<\w+>|\(\?[:i]\)?|\[[^\]]*\]|\{[\d,]*\}", "\0", source)
    literals = [text for text in re.split(r"[\0()|*+?^$.]", words.replace("\\", "")) if text]
    compiled = Pattern(source, "").compiled
    # `regex` stops at the first failure that it has seen before, which hides the blow-up only for some input.
    for lead in dict.fromkeys(["", *literals[:1], "".join(literals[:2])]):
        for filler in dict.fromkeys([*_FILLERS, *literals[:6]]):
            for tail in dict.fromkeys(["\x01", "\x01" + "".join(literals[-1:])]):
                try:
                    compiled.search(lead + filler * (_RUN // len(filler)) + tail, timeout=_PATIENCE_SECONDS)
                except (TimeoutError, MemoryError, regex.error):
                    return f"{lead + filler * 4!r} repeated"
    return None
