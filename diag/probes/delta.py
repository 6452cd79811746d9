"""What differs between the config that last worked and today's, and what each difference means."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from diag.engine.rules import mentions
from diag.errors import InputError, describe
from diag.facts import Findings, Origin
from diag.history import names_snapshot
from diag.knowledge import load_knowledge
from diag.knowledge.model import Entry, Knowledge
from diag.masking import Masker
from diag.patterns import ANYTHING, captured
from diag.places import Paths, StrPath, require_folder
from diag.probes.settings import Setting, Unparsable, format_of, read_settings, settings_by_line
from diag.probes.trees import LARGEST_PARSED, Node, Tree, read_tree, same_content
from diag.report import plain
from diag.templates import fill

MOST_SETTINGS_SHOWN = 200  # of one file
LARGEST_SEARCHED = 64 << 10


class SettingChange(NamedTuple):
    key: str
    old: str | None
    new: str | None
    line: int | None
    meaning: str | None


class FileChange(NamedTuple):
    path: str
    change: str  # created, deleted, modified, link or mode
    detail: str | None  # a mode, link or kind as `old -> new`
    broken: str | None  # why a file that parsed before no longer does
    settings: list[SettingChange]


class Delta(NamedTuple):
    changes: list[FileChange]
    unchanged: int
    not_checked: list[str]

    def to_dict(self) -> dict[str, Any]:
        paths = {
            kind: [change.path for change in self.changes if change.change == kind] for kind in ("created", "deleted")
        }
        paths["modified"] = [change.path for change in self.changes if change.change not in paths]
        return paths | dict(plain(self))


def delta(
    baseline: StrPath,
    current: StrPath | None = None,
    *,
    state: StrPath | None = None,
    service: str | None = None,
    rules: Paths = (),
    knowledge: Knowledge | None = None,
) -> Delta:
    """Compares two folders, or a snapshot with its paths, a folder or another snapshot. Secrets are masked."""
    if names_snapshot(baseline):
        from diag.history.base import History

        with History(state, service=service, rules=rules, knowledge=knowledge, create=False) as history:
            return history.delta(os.fspath(baseline), current)
    if current is None:
        raise InputError("no CURRENT given; name it, or a --service whose profile has it")
    knowledge = knowledge or load_knowledge(rules)
    findings = Findings()
    return Comparison(knowledge, Masker(knowledge), findings).of_folders(baseline, current)


class Comparison:
    def __init__(self, knowledge: Knowledge, mask: Masker, findings: Findings) -> None:
        self._knowledge = knowledge
        self._mask = mask
        self._findings = findings
        self._current: Tree = {}
        self._searchable: dict[str, str] | None = None

    def of_folders(self, baseline: StrPath, current: StrPath) -> Delta:
        folders = require_folder(baseline, "the baseline"), require_folder(current, "the current config")
        old, new = (read_tree(folder, self._findings.not_checked.append) for folder in folders)
        self._findings.add("trees_compared", {})
        return self.of_trees(old, new)

    def of_trees(self, old: Tree, new: Tree, *, trust_equality: bool = True) -> Delta:
        """Without `trust_equality` the baseline may be a copy of the fault, so only differences count."""
        self._current = new
        findings, changes, unchanged = self._findings, [], 0
        hidden = tuple(
            f"{path}/" if path else "" for tree in (old, new) for path in tree if tree[path].kind == "unreadable"
        )
        for path in sorted(old.keys() | new.keys()):
            if hidden and f"{path}/".startswith(hidden):
                continue
            try:
                change = self._compare(path, old.get(path), new.get(path))
            except OSError as error:
                findings.not_checked.append(f"{error.filename or path}: {describe(error)}")
                continue
            if change:
                changes.append(change)
            elif path in old and path in new and new[path].kind != "folder":
                unchanged += 1
                self._note_unchanged(path, trust_equality)
        return Delta(changes, unchanged, findings.not_checked)

    def _note_unchanged(self, path: str, trusted: bool) -> None:
        if not trusted:
            self._findings.not_checked.append(f"{path}: equals a baseline that is rewritten at every start")
        elif (config := self._knowledge.named_configs.get(os.path.basename(path))) is not None:
            self._findings.fine.append(path)
            self._findings.add("file_unchanged", _about(path, config), Origin("delta", "unchanged", path))

    def _compare(self, path: str, old: Node | None, new: Node | None) -> FileChange | None:
        kinds = {node.kind for node in (old, new) if node}
        edited = old is None or new is None or not same_content(old, new)
        detail = None
        if old is None or new is None:
            if kinds == {"folder"}:
                return None  # its files tell
            change = "created" if new else "deleted"
        elif old.mode is None and old.kind == "file" and new.kind == "link":
            change = "modified" if edited else ""  # such a baseline kept only what the path read as
        elif old.link != new.link:
            change, detail = "link", f"{old.link or old.kind} -> {new.link or new.kind}"
        elif len(kinds) > 1:
            change, detail = "modified", f"{old.kind} -> {new.kind}"
        else:
            if old.mode is not None and new.mode is not None and old.mode != new.mode:
                detail = f"{old.mode:04o} -> {new.mode:04o}"
            change = "modified" if edited else "mode" if detail else ""
        if not change:
            return None
        config = format_of(path, self._knowledge)
        texts = [_text(node) for node in (old, new)] if edited and config else [None]
        broken, parses, settings = None, None, list[SettingChange]()
        if config and texts[0] is not None and texts[1] is not None:
            broken, parses, settings = self._interpret(path, config, texts[0], texts[1], new is not None)
        origin = Origin("delta", f"{change} ({detail})" if detail else change, path)
        self._findings.add("file_changed", _about(path, config) | {"change": change, "parses": parses}, origin)
        return FileChange(path, change, detail, broken, settings)

    def _interpret(
        self, path: str, config: Entry, old: str, new: str, exists: bool
    ) -> tuple[str | None, bool | None, list[SettingChange]]:
        read: list[list[Setting] | Unparsable] = []
        for text, absent in ((old, not old), (new, not exists)):
            try:
                read.append([] if absent else read_settings(text, config, self._knowledge))
            except Unparsable as error:
                read.append(error)
        before, after = read
        broken, parses = None, not isinstance(after, Unparsable) if "parser" in config and exists else None
        if isinstance(after, Unparsable) and not isinstance(before, Unparsable):
            broken = self._mask(f"{after} (line {after.line})" if after.line else str(after))
            origin = Origin("delta", f"does not parse: {after}", path, after.line)
            self._findings.add("parse_broken", _about(path, config) | {"problem": broken}, origin)
        if isinstance(before, Unparsable) or isinstance(after, Unparsable):
            before, after = (settings_by_line(text, config, self._knowledge) for text in (old, new))
        if "*" in config["files"]:  # no format of its own
            before, after = self._lone_secret(path, old) or before, self._lone_secret(path, new) or after
        return broken, parses, self.of_settings(path, config, before, after, old, new)

    def _lone_secret(self, path: str, text: str) -> list[Setting]:
        """In a file of one line that is named like a secret, the name is the key and the whole line its value."""
        name = os.path.basename(path)
        key = next(filter(self._mask.is_secret_key, (name, os.path.splitext(name)[0])), None)
        lines = [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1) if line.strip()[:1] not in ("", "#")]
        return [Setting(key, line, number) for number, line in lines] if key and len(lines) == 1 else []

    def of_settings(
        self, path: str, config: Entry | None, before: list[Setting], after: list[Setting], old: str, new: str
    ) -> list[SettingChange]:
        """`old` and `new` are the whole texts, for finding lines and telling which words are new."""
        for setting in (*before, *after):
            self._mask.setting(setting.key, setting.value)  # learns the secrets that a log may repeat
        changes: list[SettingChange] = []
        for was, now in _pairs(before, after):
            if len(changes) == MOST_SETTINGS_SHOWN:
                self._findings.not_checked.append(f"{path}: changed settings after the first {len(changes)}")
                break
            changes.append(self._add_setting(path, config, was, now, old, new))
        return changes

    def _add_setting(
        self, path: str, config: Entry | None, was: Setting | None, now: Setting | None, old: str, new: str
    ) -> SettingChange:
        either = now or was
        assert either is not None
        key, leaf = either.key, either.leaf or either.key.rpartition(".")[2]
        values = [self._mask.setting(key, setting.value) if setting else None for setting in (was, now)]
        line = (now.line or _find_line(leaf, now.value, old, new)) if now else None
        fields = _about(path, config) | {"key": key, "leaf": leaf, "old": values[0], "new": values[1]}
        if config and config.get("look_up_keys"):
            fields["used"] = self._used_elsewhere(key, path)
        shown = (
            f"{key}: {values[0]} -> {values[1]}" if was and now else f"{'+' if now else '-'} {key} {values[bool(now)]}"
        )
        origin = Origin("delta", shown.rstrip(), path, line)
        self._findings.add("setting_changed", fields, origin)
        for token in self._knowledge.formats["token"].find_all(values[1] or ""):
            for kind, text in captured(token).items():
                if not mentions(old, text):
                    self._findings.add("value_introduced", fields | {"token": text, "type": kind}, origin)
        return SettingChange(self._mask(key), values[0], values[1], line, self._add_meanings(fields, origin))

    def _add_meanings(self, fields: dict[str, Any], origin: Origin) -> str | None:
        said = None
        for entry in self._knowledge.entries["setting"]:
            if fields["format"] not in entry.get("format", [fields["format"]]):
                continue
            key = self._knowledge.pattern(entry.get("key", ANYTHING), entry["place"]).search(fields["key"])
            if key is None:
                continue
            shape = self._knowledge.pattern(entry.get("value", ANYTHING), entry["place"])
            value = shape.search(fields["new"] or "")
            if value or shape.search(fields["old"] or ""):
                found = fields | captured(key) | (captured(value) if value else {})
                self._findings.add(entry["setting"], found, origin)
                said = said or fill(entry["says"], self._findings.facts[-1].fields)
        return said

    def _used_elsewhere(self, word: str, path: str) -> bool:
        if self._searchable is None:
            small = ((name, node) for name, node in self._current.items() if node.size <= LARGEST_SEARCHED)
            self._searchable = {name: _text(node, missing_ok=True) or "" for name, node in small}
        return any(mentions(text, word) for name, text in self._searchable.items() if name != path)


def _about(path: str, config: Entry | None) -> dict[str, Any]:
    return {"path": path, "name": os.path.basename(path), "format": config["id"] if config else None}


def _text(node: Node | None, *, missing_ok: bool = False) -> str | None:
    """None for what is not config text."""
    if node is None:
        return ""
    if node.size > LARGEST_PARSED:
        return None
    try:
        content = node.read()
    except OSError:
        if missing_ok:
            return None
        raise
    return None if b"\0" in content.rstrip(b"\0") else content.decode("utf-8-sig", "replace")


def _pairs(before: list[Setting], after: list[Setting]) -> Iterator[tuple[Setting | None, Setting | None]]:
    """The settings that only one side has, paired by key. A key may have several values, in any order."""
    by_key: dict[str, tuple[list[Setting], list[Setting]]] = {}
    for side, (settings, others) in enumerate(((before, after), (after, before))):
        unmatched = Counter(setting[:2] for setting in others)
        for setting in settings:
            if unmatched[setting[:2]]:
                unmatched[setting[:2]] -= 1
            else:
                by_key.setdefault(setting.key, ([], []))[side].append(setting)
    for gone, come in by_key.values():
        yield from zip_longest(gone, come)


def _find_line(leaf: str, value: str, old: str, new: str) -> int | None:
    known = set(old.split("\n"))
    added = [(number, line) for number, line in enumerate(new.split("\n"), 1) if line not in known]
    return next((number for word in (leaf, value) for number, line in added if word and word in line), None)
