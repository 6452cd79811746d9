"""The keys and values in a config file. Which file has which format is in `config` entries in YAML."""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from diag.knowledge.model import Entry, Knowledge

LONGEST_LINE = 4096
MOST_SETTINGS = 200_000  # also stops YAML aliases that multiply


class Setting(NamedTuple):
    key: str
    value: str
    line: int | None
    leaf: str | None = None  # the key as its line spells it, where that is not just the last part


class Unparsable(Exception):
    def __init__(self, problem: str, line: int | None) -> None:
        super().__init__(problem)
        self.line = line


def format_of(path: str, knowledge: Knowledge) -> Entry | None:
    """The format with the longest matching glob, so `hosts` wins over `*`."""
    fitting = [
        (len(glob), -number, entry)
        for number, entry in enumerate(knowledge.entries["config"])
        for glob in entry["files"]
        if _fits(path, glob)
    ]
    return max(fitting, key=lambda fit: fit[:2])[2] if fitting else None


def _fits(path: str, glob: str) -> bool:
    # The common globs are plain names and endings, which need no pattern compiled.
    name = "/".join(path.split("/")[-1 - glob.count("/") :])
    plain = glob.removeprefix("*")
    if not any(wildcard in plain for wildcard in "*?["):
        return name.endswith(plain) if glob.startswith("*") else name == plain
    return fnmatchcase(name, glob)


def read_settings(text: str, config: Entry, knowledge: Knowledge) -> list[Setting]:
    if "parser" in config:
        return _parsed_settings(text, config["parser"])
    return settings_by_line(text, config, knowledge)


def settings_by_line(text: str, config: Entry, knowledge: Knowledge) -> list[Setting]:
    pattern = knowledge.formats[f"config {config['id']}"]
    settings, section = [], ""
    for number, line in enumerate(text.split("\n"), 1):
        if match := pattern.match(line.strip()[:LONGEST_LINE]):
            parts = match.capturesdict()
            if parts.get("section"):
                section = parts["section"][0] + "."
            value = parts["value"][0].strip() if parts.get("value") else ""
            value = value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value
            settings += [Setting(section + key, value, number, key) for key in parts.get("key", ())]
    return settings


def _parsed_settings(text: str, parser: str) -> list[Setting]:
    try:
        return [Setting(_escaped(key), _escaped(value), None) for key, value in _flatten(_parse(text, parser))]
    except json.JSONDecodeError as error:
        raise Unparsable(error.msg, error.lineno) from None
    except ValueError as error:
        problem, _, place = str(error).partition(" (at ")
        line = place.removeprefix("line ").partition(",")[0]
        raise Unparsable(problem, int(line) if line.isdigit() else None) from None
    except RecursionError:
        raise Unparsable("nested too deeply", None) from None


def _escaped(text: str) -> str:
    """JSON can spell half a character, which could not be stored."""
    return text.encode(errors="backslashreplace").decode()


def _parse(text: str, parser: str) -> Any:
    if parser == "json":
        return json.loads(text, parse_int=str, parse_float=str)
    if parser == "toml":
        import tomllib

        return tomllib.loads(text)
    return _parse_yaml(text)


def _parse_yaml(text: str) -> Any:
    """As a node tree: a service's own tags, such as !include, are then no error, and nothing is constructed."""
    import yaml

    from diag.knowledge.reader import compose, yaml_problem

    try:
        documents = compose(text)
    except yaml.YAMLError as error:
        line, problem = yaml_problem(error)
        raise Unparsable(problem, line) from None
    return documents[0] if len(documents) == 1 else documents


def _flatten(root: Any) -> Iterator[tuple[str, str]]:
    """List items share their parent's key, so that inserting one does not make the rest look changed."""
    pending: list[tuple[str, Any, tuple[Any, ...]]] = [("", root, ())]
    for _ in range(MOST_SETTINGS):
        if not pending:
            return
        key, value, above = pending.pop()
        if (node := getattr(value, "id", None)) is not None:
            if value in above:
                continue  # an alias inside its own anchor
            above, value = (*above, value), value.value
            if node == "mapping":
                value = {name.value if name.id == "scalar" else "?": item for name, item in value}
        if isinstance(value, dict) and value:
            pending += [(f"{key}.{name}" if key else name, item, above) for name, item in reversed(value.items())]
        elif isinstance(value, list) and value:
            pending += [(key, item, above) for item in reversed(value)]
        elif key:
            yield key, json.dumps(value) if value is None or isinstance(value, bool) else str(value)
