"""Sentences from YAML with `{field}` gaps."""

import re
from collections.abc import Iterable, Mapping

from diag.facts import Value

GAP = re.compile(r"\{([a-z_][\w.]*)\}")


def fill(alternatives: Iterable[str], fields: Mapping[str, Value]) -> str | None:
    """The first alternative whose fields are all known. Between backticks is a command, so values are quoted there."""
    for template in alternatives:
        if all(name in fields for name in GAP.findall(template)):
            parts = template.split("`")
            return "`".join(_fill_part(part, fields, command=index % 2 == 1) for index, part in enumerate(parts))
    return None


def _fill_part(part: str, fields: Mapping[str, Value], *, command: bool) -> str:
    if command and "{" in part:
        from shlex import quote

        # A backtick would end the command where a reader expects it, and a leading dash would be an option.
        return GAP.sub(lambda gap: quote(str(fields[gap[1]]).replace("`", "").lstrip("-")), part)
    return GAP.sub(lambda gap: str(fields[gap[1]]).replace("`", "'"), part)
