"""Reads YAML against a shape.

It walks the parser's node tree, which still has line numbers, duplicate keys and each scalar as it was typed. So `no`,
`0755` and `22:22` stay text unless the shape asks for something else.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import yaml

from diag.durations import HINT, seconds_in
from diag.knowledge.shapes import Shape

LARGEST_FILE = 16 << 20
BYTES_PER_VALUE = 16  # so the limit also stops aliases that multiply
_NODE_TYPES: dict[type, str] = {yaml.MappingNode: "object", yaml.SequenceNode: "array"}
_WORDS = {"object": "keys and values", "array": "a list"}
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NULLS = ("", "~", "null", "Null", "NULL")
# What pasting leaves in a file. An editor hardly shows it, and the parser blames something else.
_SLIPS = {
    rb"(?:^[ -]*|\w:)\xc2\xa0": "a no-break space; type a plain space instead",
    rb"^ *\t": "a tab in the indentation; use spaces",
    rb"^ *```": "a Markdown fence; remove the ``` lines",
}


class Text(str):
    """A string that knows its line."""

    line: int


def suggestion(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    names = sorted(known)
    if close := get_close_matches(name, names, 1):
        return f"did you mean '{close[0]}'?"
    return f"use one of {', '.join(names)}" if 0 < len(names) <= 20 else "define it or correct the name"


class _Invalid(Exception):
    def __init__(self, node: yaml.Node, problem: str) -> None:
        super().__init__(problem)
        self.line: int = node.start_mark.line + 1


class Reader:
    def __init__(self, path: str, problems: list[str], limit: int = LARGEST_FILE, *, skip_nulls: bool = False) -> None:
        """With `skip_nulls`, an optional key without a value is left out. In a rule, that would drop a condition."""
        self._skip_nulls = skip_nulls
        self._content = b""
        self._limit = limit
        self._path = path
        self._problems = problems
        self._values = 0

    def read(self, content: bytes, shape: Shape) -> Any:
        """The file's value; None if it is empty or unusable. A bad entry of a top-level list is left out."""
        self._content = content
        try:
            if len(content) > self._limit:
                self._problems.append(f"{self._path}:1: larger than {self._limit >> 20} MB; split the file")
                return None
            nodes = [node for node in compose(content) if node.value]
        except yaml.reader.ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            self._report(f"not valid YAML: {error.reason}; save it as plain UTF-8 text", line)
            return None
        except yaml.YAMLError as error:
            line, problem = yaml_problem(error)
            begun = getattr(error, "context_mark", None)
            suspects = line, line - 1, begun.line + 1 if begun else line
            self._report(f"not valid YAML: {problem}; check quotes and indentation", *suspects)
            return None
        if shape["type"] == "array" and all(isinstance(node, yaml.SequenceNode) for node in nodes):
            entries = (self._checked(item, shape["items"]) for node in nodes for item in node.value)
            return [entry for entry in entries if entry is not None]
        if len(nodes) > 1:
            self._problems.append(f"{self._path}:{nodes[1].start_mark.line + 1}: a second document; keep only one")
        return self._checked(nodes[0], shape) if nodes else None

    def _checked(self, node: yaml.Node, shape: Shape) -> Any:
        try:
            return self._value(node, shape, "an entry")
        except _Invalid as invalid:
            self._report(str(invalid), invalid.line)
            return None

    def _report(self, problem: str, *lines: int) -> None:
        """At the first of the lines, unless one of them has a slip that explains it."""
        texts = self._content.split(b"\n", max(lines))
        slips = (
            f"{line}: {slip}"
            for line in lines
            for shape, slip in _SLIPS.items()
            if 0 < line <= len(texts) and re.search(shape, texts[line - 1])
        )
        self._problems.append(f"{self._path}:{next(slips, f'{lines[0]}: {problem}')}")

    def _value(self, node: yaml.Node, shape: Shape, label: str) -> Any:
        self._values += 1
        if self._values > self._limit // BYTES_PER_VALUE:
            raise _Invalid(node, "too many values; split the file or drop its aliases")
        if node.value == "" and _is_null(node):
            raise _Invalid(node, f"{label} has no value; give one, in quotes if it begins with #, or remove it")
        if "anyOf" in shape:
            value = self._value(node, _alternative(node, shape["anyOf"]), label)
            return [value] if shape.get("x-many") and not isinstance(value, list) else value
        found, wanted = _NODE_TYPES.get(type(node), "scalar"), _structure(shape)
        if found != wanted:
            hint = "; put text in single quotes" if wanted == "scalar" else ""
            hint = "; start each item with '- '" if wanted == "array" else hint
            names = [_WORDS.get(structure, "one value") for structure in (wanted, found)]
            raise _Invalid(node, f"{label} must be {names[0]}, not {names[1]}{hint}")
        if found == "scalar":
            return _scalar(node, shape, label)
        if len(node.value) < (least := shape.get("minItems", 0) + shape.get("minProperties", 0)):
            raise _Invalid(node, f"{label} needs at least {least} item(s)")
        if found == "array":
            return [self._value(item, shape["items"], label) for item in node.value]
        return self._mapping(node, shape, label)

    def _mapping(self, node: yaml.Node, shape: Shape, label: str) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = self._value(key_node, {"type": "string"}, "a key")
            if key in result:
                raise _Invalid(key_node, f"duplicate key '{key}'; keep one")
            inner = shape["properties"].get(key, shape["additionalProperties"])
            if not inner:
                raise _Invalid(key_node, f"unknown key '{key}'; {suggestion(key, shape['properties'])}")
            if key in shape["required"] or not (self._skip_nulls and _is_null(value_node)):
                result[key] = self._value(value_node, inner, f"'{key}'")
        for key in shape["required"]:
            if key not in result:
                raise _Invalid(node, f"{label} lacks '{key}'; add it")
        return result


def compose(content: str | bytes) -> list[yaml.Node]:
    return list(yaml.compose_all(content, yaml.CSafeLoader))


def yaml_problem(error: yaml.YAMLError) -> tuple[int, str]:
    """The line and the reason, without the quoted source that the message would include."""
    mark = getattr(error, "problem_mark", None)
    return (mark.line + 1 if mark else 1), str(getattr(error, "problem", None) or getattr(error, "reason", error))


def _is_null(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in _NULLS


def _structure(shape: Shape) -> str:
    if "anyOf" in shape:
        return _structure(shape["anyOf"][0])
    return str(shape["type"]) if shape["type"] in ("object", "array") else "scalar"


def _alternative(node: yaml.Node, alternatives: list[Shape]) -> Shape:
    found = _NODE_TYPES.get(type(node), "scalar")
    fitting = [shape for shape in alternatives if _structure(shape) == found] or alternatives[:1]
    if len(fitting) == 1:
        return fitting[0]
    if found == "scalar":
        return fitting[-1] if node.value.startswith("$") else fitting[0]
    keys = [key.value for key, _ in node.value if isinstance(key.value, str)]

    def fit(shape: Shape) -> tuple[int, bool]:
        return sum(key in shape["properties"] for key in keys), shape["required"][0] in keys

    best = max(fitting, key=fit)
    if not fit(best)[0]:
        kinds = [shape["required"][0] for shape in fitting]
        first = keys[0] if keys else ""
        raise _Invalid(node, f"unknown key '{first}'; {suggestion(first, kinds)}")
    # A missing or misspelt first key is then reported against the kind that the other keys point to.
    named = [shape for shape in fitting if shape["required"][0] in keys]
    return named[0] if named and (named[0]["additionalProperties"] or fit(named[0]) >= fit(best)) else best


def _scalar(node: Any, shape: Shape, label: str) -> Any:
    raw, wanted = node.value, shape["type"]
    if wanted == "boolean":
        if raw.lower() not in _FLAGS:
            raise _Invalid(node, f"{label} must be true or false, not '{raw}'")
        return _FLAGS[raw.lower()]
    if shape.get("format") == "go-duration":
        seconds = seconds_in(raw)
        if seconds is None or seconds < shape.get("x-least", 0):
            raise _Invalid(node, f"{label} must be a duration{' above 0' * (seconds is not None)}, not '{raw}'; {HINT}")
        return seconds
    if wanted in ("integer", "number"):
        if not re.fullmatch(r"[-+]?\d{1,18}" + (r"(\.\d+)?" if wanted == "number" else ""), raw):
            raise _Invalid(node, f"{label} must be a {'whole ' * (wanted == 'integer')}number, not '{raw}'")
        number = float(raw) if "." in raw else int(raw)
        if not shape.get("minimum", number) <= number <= shape.get("maximum", number):
            raise _Invalid(node, f"{label} must be from {shape['minimum']} to {shape.get('maximum', 'any size')}")
        return number
    if isinstance(wanted, list) and not node.style and re.fullmatch(r"-?\d+\.\d+", raw):
        return float(raw)
    if "enum" in shape and raw not in shape["enum"]:
        raise _Invalid(node, f"unknown value '{raw}' for {label}; {suggestion(raw, shape['enum'])}")
    if "pattern" in shape and not re.search(shape["pattern"], raw):
        wanted = shape.get("description", "a name; use letters, digits, '_', '-' and '.'")
        raise _Invalid(node, f"'{raw}' is not {wanted}")
    if shape.get("format") in ("regex", "shell") and not node.style and re.fullmatch("[‘“][^‘“]*[’”]", raw):
        raise _Invalid(node, f"{label} is in curly quotes; type straight ones instead")
    if shape.get("format") == "shell" and "\xa0" in raw:
        raise _Invalid(node, f"{label} has a no-break space, at which a shell does not split; type a plain space")
    if shape.get("format") == "regex":
        raw = raw.removesuffix("\n")
        if not raw or "\b" in raw:
            problem = "is empty" if not raw else r"has a \b that double quotes turned into a backspace"
            raise _Invalid(node, f"a pattern {problem}; write it in single quotes")
    text = Text(raw)
    text.line = node.start_mark.line + 1
    return text
