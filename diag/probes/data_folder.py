"""A service's data folder: where its logs and database are, and the baselines that it keeps by itself.

Such a baseline is rewritten at every start, so a difference from it is evidence and equality is not.
"""

from __future__ import annotations

import json
import os
from typing import Any

from diag.errors import InputError, describe
from diag.facts import Findings
from diag.knowledge.model import Entry, Knowledge
from diag.places import StrPath, require_folder
from diag.probes.delta import Comparison
from diag.probes.settings import Setting
from diag.probes.store import Inspection
from diag.probes.trees import Node, read_tree

_PARTS = ("logs", "db", "db_snapshot", "baseline")


class DataFolder:
    def __init__(self, path: StrPath, knowledge: Knowledge) -> None:
        self.top = require_folder(path, "--data")
        layouts = knowledge.entries["layout"]
        layout = next((entry for entry in layouts if any(self._existing(entry, part) for part in _PARTS)), None)
        if layout is None:
            expected = ", ".join(entry[part] for entry in layouts[:1] for part in _PARTS[:2] if part in entry)
            raise InputError(f"{self.top}: not a data folder (no {expected}); check the path given as --data")
        self.layout = layout
        self.logs = self._existing(layout, "logs")
        self.db = os.path.join(self.top, layout["db"]) if "db" in layout else None

    def _existing(self, layout: Entry, part: str) -> str | None:
        path = os.path.join(self.top, layout.get(part, ""))
        return path if part in layout and os.path.lexists(path) else None

    def _read(self, part: str, findings: Findings) -> dict[str, Any]:
        if part not in self.layout:
            return {}
        path = os.path.join(self.top, self.layout[part])
        try:
            with open(path, encoding="utf-8-sig") as file:
                content = json.load(file)
        except (OSError, ValueError, RecursionError) as error:
            findings.not_checked.append(f"{path}: {describe(error)}")
            return {}
        if not content or not isinstance(content, dict):
            findings.not_checked.append(f"{path}: it holds no settings")
            return {}
        return content

    def compare_files(self, root: StrPath | None, comparison: Comparison, findings: Findings) -> None:
        """Against the files under `root`, or against this machine's, which are then named by absolute path."""
        saved, old = self._read("baseline", findings), {}
        for name, keys in self.layout.get("baseline_files", {}).items():
            text: Any = saved
            for key in keys:
                text = text.get(key) if isinstance(text, dict) else None
            if text and isinstance(text, str):
                content = text.encode(errors="replace")
                old[name] = Node("file", None, len(content), None, content)
        new = read_tree("/" if root is None else require_folder(root, "--current"), findings.not_checked.append, old)
        lead = "/" if root is None else ""
        old, new = ({lead + name: node for name, node in tree.items()} for tree in (old, new))
        comparison.of_trees(old, new, trust_equality=False)

    def compare_store(self, inspection: Inspection, comparison: Comparison, findings: Findings) -> None:
        saved = self._read("db_snapshot", findings)
        if not saved or inspection.store is None or inspection.settings is None:
            return
        prefix = inspection.store.get("settings", "")
        before, after = (
            [Setting(key, str(value), None) for key, value in settings.items() if key.startswith(prefix)]
            for settings in (saved, inspection.settings)
        )
        old = "\n".join(setting.value for setting in before)
        if not comparison.of_settings(inspection.check.path, inspection.store, before, after, old, ""):
            findings.not_checked.append(f"{self.layout['db_snapshot']}: equal, but it is rewritten at every start")
