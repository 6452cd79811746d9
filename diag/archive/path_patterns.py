"""The host and service that a log's path names, for lines that do not."""

import re

from diag.errors import InputError

_PARTS = {"{host}": r"(?P<host>[^/!]+?)", "{service}": r"(?P<service>[^/!]+?)", "**/": r"(?:.*[/!])?", "**": ".*"}
_PARTS |= {"*": "[^/!]*", "?": "[^/!]", "/": "[/!]"}


def compile_path_pattern(pattern: str) -> re.Pattern[str]:
    parts = re.findall(r"\{\w*\}|\*\*/?|.", pattern.removeprefix("./"), re.DOTALL)
    names = [part for part in parts if len(part) > 1 and part[0] == "{"]
    if not names or len(set(names)) < len(names) or not _PARTS.keys() >= set(names):
        raise InputError(
            f"--path-pattern: '{pattern}' needs {{host}} or {{service}}, each once, as in '{{host}}/*.log*'"
        )
    lead = "" if pattern.startswith("/") else "(?:.*[/!])?"
    return re.compile(lead + "".join(_PARTS.get(part) or re.escape(part) for part in parts), re.DOTALL)


def owner_of(name: str, pattern: re.Pattern[str] | None) -> tuple[str, str] | None:
    """The pattern is for the end of the outermost path that it fits, so an archive's members all have its owner."""
    layers = name.split("!")
    for depth in range(1, len(layers) + 1) if pattern else ():
        if pattern and (match := pattern.fullmatch("!".join(layers[:depth]))):
            found = match.groupdict()
            return found.get("host", ""), found.get("service", "")
    return None
