"""The one place where secrets are removed. What counts as a secret is in signatures/secrets.yaml."""

from __future__ import annotations

from typing import TYPE_CHECKING

from diag.patterns import Match, SlowPattern

if TYPE_CHECKING:
    from diag.knowledge.model import Knowledge

MASK = "***"
# Shorter values are too likely to be ordinary words to be replaced wherever they occur.
SHORTEST_REMEMBERED = 8


class Masker:
    """Masks secrets by their shape, and also by value once it has seen them in a config."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._shapes = knowledge.formats["secret"]
        self._keys = knowledge.formats["secret keys"]
        self._remembered: list[str] = []
        self._done: dict[str, str] = {}

    def __call__(self, text: str) -> str:
        if text not in self._done:
            masked = text
            for secret in self._remembered:
                masked = masked.replace(secret, MASK)
            try:
                self._done[text] = self._shapes.sub(_blank, masked)
            except SlowPattern:
                self._done[text] = MASK
        return self._done[text]

    def is_secret_key(self, key: str) -> bool:
        return self._keys.search(key) is not None

    def setting(self, key: str, value: str) -> str:
        """A config value as it may be shown."""
        if not value or not self.is_secret_key(key):
            return self(value)
        secret = value.strip("\"';")
        if len(secret) >= SHORTEST_REMEMBERED and not secret.isalpha() and secret[0] not in "/$":
            self._remembered = sorted({*self._remembered, secret}, key=len, reverse=True)
            self._done.clear()
        return MASK

    def excerpt(self, text: str, focus: str = "", width: int = 300) -> str:
        """Masked first and shortened after, so that a cut never leaves half a secret unrecognised."""
        return shorten(" ".join(self(text).split()), " ".join(focus.split()), width)


def shorten(text: str, focus: str, width: int) -> str:
    """At most `width` characters: the start of `text`, and `focus` even if it comes later."""
    if len(text) <= width:
        return text
    start = max(text.find(focus), 0)
    end = min(start + len(focus) + width // 10, len(text))
    if end <= width - 3:
        return text[: width - 3] + "..."
    head = text[: width // 4] + " ... "
    room = width - len(head) - 3
    begin = min(start, end - room)
    return head + text[begin : begin + room] + ("..." if begin + room < len(text) else "")


def _blank(match: Match) -> str:
    if not match.groupdict().get("secret"):
        return MASK
    start, end = match.span("secret")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]
