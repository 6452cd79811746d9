"""Loads the shipped YAML folders and the user's own."""

from __future__ import annotations

import os

from diag.errors import InputError, describe
from diag.knowledge.cache import cached
from diag.knowledge.model import Knowledge
from diag.places import Paths, config_folders, path_list, require_folder, shipped_root

Layer = list[tuple[str, bytes]]  # each file's name and content
SHIPPED_FOLDERS = ("signatures", "rules", "kb")
INCIDENT_MARKER = "case.json"


def load_knowledge(rules: Paths = ()) -> Knowledge:
    """The shipped YAML, then each `rules.d/`, then the folders in `rules`. An edit counts on the next call."""
    return knowledge_of(find_layers(rules))


def knowledge_of(layers: list[Layer]) -> Knowledge:
    return Knowledge(built(layers))


def built(layers: list[Layer]) -> bytes:
    def build_now() -> bytes:
        from diag.knowledge.building import build, read_entries

        return build(read_entries(layers, trust_shipped=True))

    return cached(layers, build_now)


def find_layers(rules: Paths = ()) -> list[Layer]:
    root = shipped_root()
    shipped = [file for folder in SHIPPED_FOLDERS for file in _read_folder(os.path.join(root, folder))]
    folders = [path for folder in config_folders() if os.path.isdir(path := os.path.join(folder, "rules.d"))]
    folders += [path if os.path.isfile(path) else require_folder(path, "a rules folder") for path in path_list(rules)]
    # A folder that is named twice loads once, in its last place.
    once = {os.path.realpath(folder): folder for folder in reversed(folders)}
    own = [_read_folder(folder) for folder in reversed(once.values())]
    return [[(name[len(root) + 1 :], content) for name, content in shipped], *filter(None, own)]


def _read_folder(top: str) -> Layer:
    def refuse(error: OSError) -> None:
        raise error

    paths = [top] if os.path.isfile(top) else []
    try:
        for folder, inner, names in () if paths else os.walk(top, onerror=refuse):
            # The YAML inside an incident is some service's config, not ours.
            is_incident = INCIDENT_MARKER in names
            inner[:] = [] if is_incident else sorted(name for name in inner if not name.startswith("."))
            if not is_incident:
                wanted = (name for name in names if name.lower().endswith((".yaml", ".yml")) and name[0] != ".")
                paths += [os.path.join(folder, name) for name in sorted(wanted)]
        return [(path, _read(path)) for path in paths]
    except OSError as error:
        raise InputError(f"{error.filename}: {describe(error)}; make it readable or remove it") from None


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()
