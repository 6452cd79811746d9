"""One line: what wraps it, when it was written, how serious it is and what it says."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from diag.knowledge.model import Knowledge
from diag.logs import REMEMBERED_LINES
from diag.logs.clock import Clock
from diag.text import storable

MOST_WRAPPERS = 6
_LEVEL_REACH = 120
_LOGFMT_START = re.compile(r"[\w.@-]+=")
# A pair is tried only where a run of spaces or letters begins; trying each place in it is quadratic.
_LOGFMT_PAIR = r'(?:(?<!\s)\s++)?(?<![\w.@-])([\w.@-]++)=("(?:[^"\\]|\\.)*"|\S*)'
_PROSE = re.compile(r"[a-z]:? [a-z]")
_SERIOUS = ("warning", "error", "fatal")


class Line:
    __slots__ = ("clock", "head", "host", "level", "pid", "source", "stamped", "text", "time")

    def __init__(self, text: str) -> None:
        self.text = text  # without wrappers and leading time; a structured record's may span lines
        self.head = False  # it has a time or level of its own, so it begins a record
        self.stamped = False  # its own text has a time, whatever its wrappers have
        self.time: float | None = None
        self.clock = ""
        self.level = "plain"
        self.source = ""
        self.host = ""
        self.pid = ""


class LineParser:
    def __init__(self, knowledge: Knowledge) -> None:
        self._clock = Clock(knowledge)
        self._prefix = knowledge.formats["prefix"]
        markers = knowledge.formats["levels"]
        self._level_marker = lru_cache(REMEMBERED_LINES)(lambda text: (m := markers.match(text)) and m.groupdict())
        self._levels = {
            str(name).lower(): level
            for entry in reversed(knowledge.entries["levels"])
            for level, names in entry.get("names", {}).items()
            for name in names
        }
        self._roles = {
            key: role
            for entry in reversed(knowledge.entries["structure"])
            for role, keys in entry.items()
            if isinstance(keys, list)
            for key in keys
        }

    def parse(self, raw: str) -> Line:
        line = Line(raw.rstrip())
        for _ in range(MOST_WRAPPERS):
            if (fields := self._fields(line.text)) is not None:
                if not self._unwrap(line, fields):
                    self._read_structured(line, fields)
                    return line
            elif (prefix := self._prefix.match(line.text)) and prefix.end():
                self._note(line, prefix.groupdict())
                line.text = line.text[prefix.end() :]
            else:
                break
        if (line.text and not line.text.startswith(("  ", "\t"))) or line.text.lstrip()[:1].isdigit():
            self._read_plain(line)
        return line

    def time_of(self, raw: str) -> tuple[float | None, str]:
        """And its clock. A line that opens with its time needs no further parsing."""
        stamp = self._clock.find(raw) if raw[:1].isdigit() else None
        if stamp and stamp.start == 0:
            return stamp.time, stamp.clock
        line = self.parse(raw)
        return line.time, line.clock

    def writer_of(self, raw: str) -> tuple[str, str]:
        """The host and program that a line's outermost prefix names."""
        while (prefix := self._prefix.match(raw)) and prefix.end():
            if source := prefix.groupdict().get("source"):
                return prefix.groupdict().get("host") or "", source
            raw = raw[prefix.end() :]
        return "", ""

    def unwrapped(self, text: str) -> str:
        """A line from inside a structured field, without the margin that a trace may give it."""
        prefix = self._prefix.match(text)
        return text[prefix.end() if prefix else 0 :].rstrip()

    def _note(self, line: Line, parts: dict[str, Any]) -> None:
        """The outermost time and host hold, as every line has them; the innermost source and pid are the truest."""
        if parts.get("time") and line.time is None and (stamp := self._clock.find(parts["time"])):
            line.time, line.clock = stamp.time, stamp.clock
        line.host = line.host or parts.get("host") or ""
        line.source = parts.get("source") or line.source
        line.pid = parts.get("pid") or line.pid

    def _read_plain(self, line: Line) -> None:
        # A date that follows running text is part of the message.
        if (stamp := self._clock.find(line.text)) and not _PROSE.search(line.text, 0, stamp.start):
            line.head = line.stamped = True
            if line.time is None:
                line.time, line.clock = stamp.time, stamp.clock
            if not line.text[: stamp.start].strip("[ "):
                line.text = line.text[stamp.end :].lstrip("]:,|").lstrip()
        if parts := self._level_marker(line.text[:_LEVEL_REACH]):
            line.level = self._levels.get((parts.get("level") or "").lower(), "plain")
            line.pid = parts.get("pid") or line.pid
            line.head = True

    def _fields(self, text: str) -> dict[str, Any] | None:
        if text[:2] in ('{"', "{ ") and text[-1] == "}":
            try:
                return dict(json.loads(text, strict=False))
            except (ValueError, RecursionError):
                return None
        if not _LOGFMT_START.match(text):
            return None
        fields = {key: _unquote(value) for key, value in re.findall(_LOGFMT_PAIR, text)}
        if not any(self._roles.get(key) in ("level", "message") for key in fields):
            return None
        if loose := re.sub(_LOGFMT_PAIR, "", text).strip():
            fields[""] = loose
        return fields

    def _unwrap(self, line: Line, fields: dict[str, Any]) -> bool:
        """Replaces a collector's JSON envelope by the line inside it."""
        roles = {role: value for key, value in fields.items() if (role := self._roles.get(key))}
        if not isinstance(roles.get("envelope"), str) or "message" in roles:
            return False
        self._note(line, {role: _scalar(value) for role, value in roles.items()})
        line.text = storable(roles["envelope"]).rstrip()
        return True

    def _read_structured(self, line: Line, fields: dict[str, Any]) -> None:
        """The message and error always count. Other fields are a healthy record's data, but a serious one's details."""
        by_role: dict[str, list[tuple[str, Any]]] = {}
        for key, value in fields.items():
            by_role.setdefault(self._roles.get(key, "") if key else "message", []).append((key, value))
        first = {role: _scalar(pairs[0][1]) for role, pairs in by_role.items()}
        self._note(line, {role: first.get(role) for role in ("time", "pid")})
        stated = (self._levels.get(_scalar(value).lower()) for _, value in by_role.get("level", ()))
        line.level = next(filter(None, stated), "plain")
        line.head = line.stamped = True
        pairs = [("", value) for _, value in by_role.get("message", ())] + by_role.get("error", [])
        serious = line.level in _SERIOUS or "message" not in by_role
        pairs += by_role.get("detail", []) + (by_role.get("", []) if serious else [])
        parts = list(self._flatten(pairs))
        # Each multi-line value gets lines of its own, so that a trace inside it is read as one.
        line.text = "\n".join(
            [" ".join(f"{key}={text}" if key else text for key, text in parts if "\n" not in text)]
            + [text for _, text in parts if "\n" in text]
        ).strip()

    def _flatten(self, pairs: list[tuple[str, Any]]) -> Iterator[tuple[str, str]]:
        pending = pairs[::-1]
        while pending:
            key, value = pending.pop()
            if isinstance(value, dict):
                pending += [pair for pair in reversed(value.items()) if self._roles.get(pair[0]) != "quoted"]
            elif isinstance(value, list):
                pending += [(key, item) for item in reversed(value)]
            elif value is not None and (text := str(value).strip()):
                yield storable(key), storable(text)


def _unquote(value: str) -> str:
    if value[:1] == '"':
        try:
            return str(json.loads(value, strict=False))
        except ValueError:
            return value.strip('"')
    return value


def _scalar(value: Any) -> str:
    """A field as text; some loggers wrap a time in a one-key object."""
    return storable(str(next(iter(value.values()), "") if isinstance(value, dict) else value))
