"""A snapshot against what is there now, as the facts and changes that the delta probe gives for two folders."""

import sqlite3
from functools import partial

from diag.errors import InputError
from diag.facts import Findings
from diag.history.databases import in_memory, same_rows
from diag.history.images import DATABASE, FOLDER, LEFT_OUT, LINK, NOTHING, Image, Images, is_within
from diag.history.snapshots import Saved, Snapshots, left_out
from diag.history.store import digest_of
from diag.knowledge.model import Entry, Knowledge
from diag.masking import Masker
from diag.probes.delta import Comparison, Delta, FileChange
from diag.probes.settings import Setting
from diag.probes.store import read_store
from diag.probes.trees import Node, Tree

_NODE_KINDS = {FOLDER: "folder", LINK: "link", LEFT_OUT: "unreadable"}
MOST_HELD = 64 << 20  # of changed content


class Contrast:
    def __init__(self, snapshots: Snapshots, knowledge: Knowledge, mask: Masker, findings: Findings) -> None:
        self._snapshots, self._store, self._knowledge, self._findings = snapshots, snapshots.store, knowledge, findings
        self._comparison = Comparison(knowledge, mask, findings)
        self._fresh: dict[str | None, bytes] = {}  # content that was just read, and is in no snapshot

    def present(self, saved: Saved) -> Images:
        room, stored = MOST_HELD, {image.digest for image in saved.images.values()}

        def hold(content: bytes) -> str:
            nonlocal room
            digest = digest_of(content)
            if digest not in stored and len(content) <= room:
                self._fresh[digest], room = content, room - len(content)
            return digest

        return self._snapshots.present(saved, hold)

    def holding(self, image: Image, content: bytes) -> Image:
        """The image with other content, which can then be compared like any."""
        self._fresh[digest := digest_of(content)] = content
        return image._replace(size=len(content), digest=digest)

    def content(self, path: str, image: Image) -> bytes:
        if image.digest is None:
            return b""
        if image.digest in self._fresh:
            return self._fresh[image.digest]
        if self._store.rows("SELECT 1 FROM blobs WHERE digest = ?", image.digest):
            return self._store.content(image.digest, path)
        raise OSError(0, "too much has changed to read it all", path)

    def delta(self, old: Images, new: Images) -> Delta:
        self._findings.add("trees_compared", {})
        self._findings.not_checked += left_out(old | new)
        old, new, of_stores, unchanged = dict(old), dict(new), [], 0
        for path, image in list(new.items()):
            was = old.get(path, NOTHING)
            if image.kind == was.kind == DATABASE and image.digest != was.digest:
                change, same = self._of_databases(path, was, image)
                if change or same:
                    of_stores += [change] if change else []
                    new[path] = was._replace(mode=image.mode, uid=image.uid, gid=image.gid)
                    unchanged -= change is not None
        delta = self._comparison.of_trees(self._tree(old), self._tree(new))
        return Delta(
            sorted(delta.changes + of_stores, key=lambda one: one.path), delta.unchanged + unchanged, delta.not_checked
        )

    def _of_databases(self, path: str, was: Image, now: Image) -> tuple[FileChange | None, bool]:
        """A config store's changed settings, and otherwise whether the rows are the same."""
        try:
            contents = self.content(path, was), self.content(path, now)
            (layout, before), (_, after) = (self.settings(content) for content in contents)
        except (OSError, sqlite3.DatabaseError):
            return None, False
        if layout and before != after:
            old, new = ([Setting(key, value, None) for key, value in rows.items()] for rows in (before, after))
            changes = self._comparison.of_settings(path, layout, old, new, "\n".join(before.values()), "")
            return FileChange(path, "modified", None, None, changes), False
        return None, same_rows(*contents)

    def is_store(self, path: str, image: Image) -> bool:
        try:
            return self.settings(self.content(path, image))[0] is not None
        except (OSError, sqlite3.DatabaseError):
            return False

    def settings(self, content: bytes) -> tuple[Entry | None, dict[str, str]]:
        with in_memory(content) as connection:
            return read_store(connection, self._knowledge)

    def _tree(self, images: Images) -> Tree:
        return {
            path: Node(
                _NODE_KINDS.get(image.kind, "file"),
                None if image.kind in (LINK, LEFT_OUT) else image.mode,
                image.size,
                image.link if image.kind == LINK else None,
                partial(self.content, path, image),
                image.digest or "",
            )
            for path, image in images.items()
        }


def moved(saved: Saved, folder: str) -> Saved:
    """For comparing with a folder: the part that is under it, or else the snapshot's one root as if it were there."""
    if saved.covers(folder) or len(saved.roots) > 1 or is_within(saved.roots[0], folder):
        if not (part := saved.only([folder])).roots:
            held = ", ".join(saved.roots[:3])
            raise InputError(f"{folder}: snapshot {saved.id} has nothing there; name a folder that it saved, in {held}")
        return part
    images = {folder + path.removeprefix(saved.roots[0]): image for path, image in saved.images.items()}
    scopes = {folder + root.removeprefix(saved.roots[0]): saved.scope(root)[1] for root in saved.tops()}
    return saved._replace(roots=[folder], images=images, scopes=scopes)
