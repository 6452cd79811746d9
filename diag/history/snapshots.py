"""Saves trees, and reads them back."""

import json
import os
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from glob import escape, has_magic
from typing import Any, NamedTuple

from diag.errors import InputError
from diag.history import LAST_GOOD
from diag.history.camera import EXCLUDED, Camera, Stamp, is_excluded, is_side_file
from diag.history.images import FOLDER, LEFT_OUT, NOTHING, Image, Images, is_within, settled
from diag.history.store import HistoryStore, digest_of, new_id
from diag.logs.clock import iso
from diag.own_database import Row
from diag.report import plain


class Snapshot(NamedTuple):
    id: str
    time: str | None
    service: str
    good: bool
    note: str
    paths: list[str]
    files: int
    bytes: int
    left_out: list[str]  # each with the reason; only for one that was just taken, or asked for by id

    def to_dict(self) -> dict[str, Any]:
        return {"snapshot": self.id} | dict(plain(self))


class Saved(NamedTuple):
    """What one or more snapshots hold."""

    id: str
    roots: list[str]
    exclude: list[str]
    images: Images
    scopes: Mapping[str, list[str]] | None = None  # of several: their roots, which may nest, each with its `exclude`

    def only(self, paths: list[str]) -> "Saved":
        """The part that lies under these paths. One that it passed over is no part of it."""
        roots = [path for path in paths if self.covers(path) and not self.passed_over(path)]
        roots += [root for root in self.tops() if any(is_within(root, path) for path in paths)]
        part = self._replace(roots=outermost(roots))
        return part._replace(images={path: image for path, image in self.images.items() if part.covers(path)})

    def covers(self, path: str) -> bool:
        return any(is_within(path, root) for root in self.roots)

    def tops(self) -> list[str]:
        """Its roots, and then those of other snapshots that lie inside them."""
        return self.roots + [root for root in self.scopes or () if root not in self.roots and self.covers(root)]

    def scope(self, path: str) -> tuple[str, list[str]]:
        """The nearest root above a path, and the globs that hold there."""
        root = max((root for root in self.scopes or self.roots if is_within(path, root)), key=len, default=path)
        return root, (self.scopes or {}).get(root, self.exclude)

    def passed_over(self, path: str) -> bool:
        """Whether it never looked at a path that it covers, so that not having it says nothing."""
        root, globs = self.scope(path)
        if path not in self.images and is_side_file(path, self.images):
            return True
        while path != root:
            if is_excluded(path, globs) or self.images.get(path := os.path.dirname(path), NOTHING).kind == LEFT_OUT:
                return True
        return False


def outermost(paths: Iterable[str]) -> list[str]:
    roots: list[str] = []
    for path in sorted(set(paths), key=lambda path: path.split("/")):
        roots += [] if roots and is_within(path, roots[-1]) else [path]
    return roots


def roots_of(paths: Iterable[str]) -> list[str]:
    """Whoever names a link to a folder means that folder too."""
    named = [settled(path) for path in paths]
    if globs := [path for path in named if has_magic(path) and not os.path.lexists(path)]:
        raise InputError(f"{globs[0]}: 'watch' takes no globs; name the folder, and narrow it with 'exclude'")
    return outermost([*named, *(os.path.realpath(path) for path in named if os.path.isdir(path))])


def left_out(images: Images) -> list[str]:
    return [
        f"{path}: {image.link}" for path, image in images.items() if image.kind == LEFT_OUT and image.link != EXCLUDED
    ]


class Snapshots:
    def __init__(self, store: HistoryStore) -> None:
        self.store = store

    def take(
        self,
        roots: list[str],
        service: str,
        exclude: list[str],
        note: str,
        approve: Callable[[Saved], None] | None = None,
    ) -> Snapshot:
        """It is good if there is an `approve`, which may raise to have nothing stored."""
        store, key = self.store, json.dumps(roots)
        exclude = [*map(_anchored, exclude), escape(os.path.realpath(store.state))]
        with store.writing():
            camera = Camera(store.keep, self._known(key), exclude)
            saved = Saved(new_id("s"), roots, exclude, _trees(camera, roots))
            if approve:
                approve(saved)
            kept = [image for image in saved.images.values() if image.kind not in (FOLDER, LEFT_OUT)]
            manifest = store.keep(zlib.compress(json.dumps([exclude, saved.images]).encode(), 1))
            values = {
                "id": saved.id,
                "time": time.time(),
                "service": service,
                "good": approve is not None,
                "note": note,
            }
            sizes = {"files": len(kept), "bytes": sum(image.size for image in kept)}
            number = store.add_row("snapshots", **values, roots=key, manifest=manifest, **sizes)
            stamps = json.dumps([camera.stamps.get(path) for path in saved.images])
            store.connection.execute("REPLACE INTO stamps VALUES (?, ?, ?)", (key, number, stamps))
        return summary(self.row(saved.id), saved.images)

    def _known(self, key: str) -> dict[str, tuple[Stamp | None, Image]]:
        for row in self.store.rows(
            "SELECT * FROM stamps JOIN snapshots ON number = snapshot WHERE stamps.roots = ?", key
        ):
            try:
                images = self.saved(row).images
            except InputError:
                break
            return dict(zip(images, zip(json.loads(row["stamps"]), images.values(), strict=True), strict=True))
        return {}

    def present(self, saved: Saved, keep: Callable[[bytes], str] = digest_of) -> Images:
        """What is at a snapshot's paths now. Nothing is stored."""
        known: dict[str, tuple[Stamp | None, Image]] = {}
        for (key,) in self.store.connection.execute("SELECT roots FROM stamps").fetchall():
            if any(is_within(root, other) for other in json.loads(key) for root in saved.roots):
                known |= self._known(key)
        if saved.scopes is None:
            return _trees(Camera(keep, known, saved.exclude), saved.roots)
        return _joined({root: Camera(keep, known, saved.scope(root)[1]).tree(root) for root in saved.tops()})

    def row(self, name: str) -> Row:
        row = self.store.named("snapshots", name)
        if row is None:
            raise InputError(f"{self.store.state}: no snapshot '{name}'; see diag history")
        return row

    def saved(self, row: Row) -> Saved:
        exclude, images = json.loads(zlib.decompress(self.store.content(row["manifest"], f"snapshot {row['id']}")))
        return Saved(
            row["id"], json.loads(row["roots"]), exclude, {path: Image(*parts) for path, parts in images.items()}
        )

    def named(self, name: str, service: str) -> Saved:
        saved = self.last_good(service) if name == LAST_GOOD else self.saved(self.row(name))
        if saved is None:
            whose = f"service '{service}' has" if service else "without --service there is"
            raise InputError(f"{self.store.state}: {whose} no good snapshot; take one with diag snapshot --good")
        return saved

    def last_good(self, service: str) -> Saved | None:
        """Each path as the latest good snapshot that covers it has it."""
        merged = None
        for row in self.store.rows(
            "SELECT *, max(number) FROM snapshots WHERE good AND service = ? GROUP BY roots ORDER BY number DESC",
            service,
        ):
            if merged is None:
                merged = self.saved(row)
            elif roots := [r for r in json.loads(row["roots"]) if not merged.covers(r) or merged.passed_over(r)]:
                parts = dict.fromkeys(roots, self.saved(row)) | dict.fromkeys(merged.tops(), merged)
                scopes = {root: part.scope(root)[1] for root, part in parts.items()}
                images = _joined({root: _under(root, part.images) for root, part in parts.items()})
                merged = Saved(merged.id, outermost(parts), merged.exclude, images, scopes)
        return merged

    def mark_good(self, name: str) -> str:
        """Returns the last good snapshot's id. One that only repeats the last good one is dropped."""
        with self.store.writing():
            row, run = self.row(name), self.store.connection.execute
            sql = "SELECT * FROM snapshots WHERE good AND service = ? ORDER BY number DESC LIMIT 1"
            for last in self.store.rows(sql, row["service"]):
                if (last["manifest"], last["roots"]) == (row["manifest"], row["roots"]) and not row["good"]:
                    run("UPDATE stamps SET snapshot = ? WHERE snapshot = ?", (last["number"], row["number"]))
                    run("DELETE FROM snapshots WHERE id = ?", [name])
                    return str(last["id"])
            run("UPDATE snapshots SET good = 1 WHERE id = ?", [name])
        return name

    def discard(self, name: str) -> None:
        """Unless it is good. Its content goes with the next `gc`."""
        with self.store.writing():
            self.store.connection.execute("DELETE FROM snapshots WHERE id = ? AND NOT good", [name])


def _trees(camera: Camera, roots: list[str]) -> Images:
    return {path: image for root in roots for path, image in camera.tree(root).items()}


def _under(root: str, images: Images) -> Images:
    return {path: image for path, image in images.items() if is_within(path, root)}


def _joined(trees: dict[str, Images]) -> Images:
    """An inner tree takes its place in the outer one, even within a folder that the outer one left out."""
    images: Images = {}
    outer = set(outermost(trees))
    for root in sorted(trees):
        for path, image in list(images.items()) if root not in outer else ():
            if is_within(path, root) or (image.kind == LEFT_OUT and is_within(root, path)):
                del images[path]
        images |= trees[root]
    return images


def _anchored(glob: str) -> str:
    """A relative path matches as an ending."""
    glob = os.path.normpath(glob)
    return f"*/{glob}" if "/" in glob and glob[0] not in "/*" else glob


def summary(row: Row, images: Images | None = None) -> Snapshot:
    about = row["id"], iso(row["time"]), row["service"], bool(row["good"]), row["note"], json.loads(row["roots"])
    return Snapshot(*about, row["files"], row["bytes"], left_out(images or {}))
