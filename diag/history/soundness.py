"""Whether a snapshot is fit to be called good. It judges what was stored, not what is on disk by now."""

import os
import sqlite3
from collections.abc import Iterator

from diag.history.camera import EXCLUDED
from diag.history.databases import in_memory
from diag.history.images import DATABASE, FILE, LEFT_OUT, NOTHING, Image
from diag.history.snapshots import Saved
from diag.history.store import HistoryStore
from diag.knowledge.model import Knowledge
from diag.masking import Masker
from diag.probes.settings import Unparsable, format_of, read_settings
from diag.probes.store import examine
from diag.probes.trees import LARGEST_PARSED

_DATABASE_NAMES = (".sqlite", ".sqlite3")


def problems(
    saved: Saved, earlier: Saved | None, db: str | None, store: HistoryStore, knowledge: Knowledge
) -> list[str]:
    """What the `earlier` good snapshot has too is not checked again. `db` is the service's config store."""
    mask, before = Masker(knowledge), earlier.images if earlier else {}
    stores = {os.path.basename(layout["db"]) for layout in knowledge.entries["layout"] if "db" in layout}
    found = [f"{db}: the config store is missing"] if db and saved.covers(db) and db not in saved.images else []
    for root in saved.roots:
        if root not in saved.images and (root in before or not saved.images):
            found.append(f"{root}: no such file or folder; put it back, or take it out of 'watch'")
    for path, image in saved.images.items():
        was = before.get(path, NOTHING)
        if image.kind == LEFT_OUT and image.link != EXCLUDED and was.digest:
            found.append(f"{path}: it can no longer be saved ({image.link})")
        elif image.digest and image.digest != was.digest:
            is_store = path == db or os.path.basename(path) in stores
            expects_database = is_store or was.kind == DATABASE or (path.endswith(_DATABASE_NAMES) and image.size > 0)
            if image.kind == FILE and expects_database:
                found.append(f"{path}: not a SQLite database, or a damaged one")
            else:
                found += (f"{path}: {mask(text)}" for text in _faults(path, image, is_store, store, knowledge, mask))
    return found


def _faults(
    path: str, image: Image, is_store: bool, store: HistoryStore, knowledge: Knowledge, mask: Masker
) -> Iterator[str]:
    if image.kind == DATABASE:
        try:
            with in_memory(store.content(image.digest, path)) as connection:
                check = examine(connection, path, image.size, knowledge, mask).check
        except sqlite3.DatabaseError as error:
            yield str(error)
            return
        # A spare source that is skipped does not keep the service from working.
        in_use = [source for source in check.sources if source.selected] or check.sources
        if (check.status == "missing" and is_store) or (in_use and not any(source.ok for source in in_use)):
            yield str(check.problem)
    elif path.endswith(tuple(_parsed_endings(knowledge))) and image.size <= LARGEST_PARSED:
        config = format_of(path, knowledge)
        try:
            if config and "parser" in config:
                read_settings(store.content(image.digest, path).decode("utf-8-sig", "replace"), config, knowledge)
        except Unparsable as error:
            yield f"does not parse: {error}" + (f" (line {error.line})" if error.line else "")


def _parsed_endings(knowledge: Knowledge) -> Iterator[str]:
    """A quick first test, since most files have no parser."""
    for entry in knowledge.entries["config"]:
        for glob in entry["files"] if "parser" in entry else ():
            yield glob.replace("?", "*").replace("]", "*").rpartition("*")[2]
