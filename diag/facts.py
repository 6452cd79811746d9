"""What probes hand to the engine."""

from __future__ import annotations

from collections.abc import Mapping

Value = str | int | float
Fields = dict[str, Value]

# Lines of different files that are closer than this may have been written in either order.
CLOCK_RESOLUTION = 1.0


def as_value(raw: object) -> Value:
    """One spelling for each value, so that a port read from a log equals a port written in a rule."""
    if isinstance(raw, bool):
        return "true" if raw else "false"
    if isinstance(raw, int | float):
        return raw
    text = str(raw)
    digits = text.removeprefix("-")
    if digits.isascii() and digits.isdigit() and len(digits) < 19 and (digits == "0" or digits[0] != "0"):
        return int(text)
    return text


class Origin:
    """Where a fact was seen. Facts that restate one observation share the same object."""

    __slots__ = ("file", "focus", "line", "position", "source", "stream", "text", "time")

    def __init__(
        self,
        source: str,
        text: str,
        file: str | None = None,
        line: int | None = None,
        *,
        time: float | None = None,
        stream: int | None = None,
        position: int = 0,
        focus: str = "",
    ) -> None:
        self.source = source  # the signature or probe that saw it
        self.text = text
        self.file = file
        self.line = line
        self.time = time
        self.stream = stream  # a log and its rotations, within which `position` gives the order
        self.position = position
        self.focus = focus  # the part of `text` to keep when it is shortened

    def follows(self, other: Origin) -> bool:
        if self.stream is not None and self.stream == other.stream:
            return self.position > other.position
        return self.time is not None and other.time is not None and self.time - other.time >= CLOCK_RESOLUTION

    def recency(self) -> tuple[float, int]:
        """A sort key. Lines without a time come last: they are what a dying process leaves on stderr."""
        return (float("inf") if self.time is None else self.time, self.position)


class Fact:
    __slots__ = ("fields", "kind", "origin")

    def __init__(self, kind: str, fields: Fields, origin: Origin | None = None) -> None:
        self.kind = kind
        self.fields = fields
        self.origin = origin

    def __repr__(self) -> str:
        return f"Fact({self.kind!r}, {self.fields!r})"


def fact(kind: str, fields: Mapping[str, object], origin: Origin | None = None) -> Fact:
    """A fact from raw values, leaving out those that are None."""
    return Fact(kind, {name: as_value(raw) for name, raw in fields.items() if raw is not None}, origin)


class Findings:
    """What the probes learnt. Not checked, fine and a fact are three different outcomes."""

    def __init__(self) -> None:
        self.facts: list[Fact] = []
        self.fine: list[str] = []
        self.not_checked: list[str] = []

    def add(self, kind: str, fields: Mapping[str, object], origin: Origin | None = None) -> None:
        self.facts.append(fact(kind, fields, origin))
