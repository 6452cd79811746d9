"""Config trees as plain values, so that a folder and a saved baseline compare alike."""

import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from diag.errors import describe

LARGEST_PARSED = 8 << 20  # larger files are compared but not interpreted
_CHUNK = 1 << 20


class Node(NamedTuple):
    kind: str  # file, link, folder, special or unreadable
    mode: int | None  # None where a baseline did not keep it
    size: int
    link: str | None
    content: str | bytes | Callable[[], bytes] | None  # a file's path, or its bytes; for a link, what it reads as
    digest: str | None = None  # where a snapshot knows it

    def read(self) -> bytes:
        if callable(self.content):
            return self.content()
        if not isinstance(self.content, str):
            return self.content or b""
        descriptor = os.open(self.content, os.O_RDONLY)  # a file object costs more than reading a config does
        try:
            return os.read(descriptor, self.size + 1)
        finally:
            os.close(descriptor)


Tree = dict[str, Node]


def read_tree(top: str, skip: Callable[[str], None], only: Iterable[str] | None = None) -> Tree:
    """Links are never walked through. With `only`, just those paths are looked at."""
    tree: Tree = {}
    pending = [""] if only is None else []
    for name in only or ():
        with suppress(FileNotFoundError, NotADirectoryError):
            tree[name] = _node(top, name, skip)
    while pending:
        folder = pending.pop()
        try:
            names = os.listdir(os.path.join(top, folder))
        except OSError as error:
            skip(f"{os.path.join(top, folder)}: {describe(error)}")
            tree[folder.rstrip("/")] = Node("unreadable", None, 0, None, None)
            continue
        for name in names:
            with suppress(FileNotFoundError):
                node = tree[folder + name] = _node(top, folder + name, skip)
                pending += [f"{folder}{name}/"] if node.kind == "folder" else []
    return tree


def _node(top: str, name: str, skip: Callable[[str], None]) -> Node:
    path = f"{top.rstrip('/')}/{name}"
    try:
        status = os.lstat(path)
        mode = stat.S_IMODE(status.st_mode)
        if stat.S_ISREG(status.st_mode):
            return Node("file", mode, status.st_size, None, path)
        if not stat.S_ISLNK(status.st_mode):
            return Node("folder" if stat.S_ISDIR(status.st_mode) else "special", mode, 0, None, None)
        target = _within(top, path)
        if target is None:
            return Node("link", None, 0, os.readlink(path), None)
        return Node("link", None, os.path.getsize(target), os.readlink(path), target)
    except PermissionError as error:
        skip(f"{path}: {describe(error)}")
        return Node("unreadable", None, 0, None, None)


def _within(top: str, link: str) -> str | None:
    """The file that a link leads to, taking the tree as the root; None if it is not in the tree."""
    root = os.path.realpath(top)
    target = os.readlink(link)
    inside = root.rstrip("/") + "/"
    rooted = os.path.isabs(target) and not target.startswith(inside)
    resolved = os.path.realpath(inside + target.lstrip("/") if rooted else link)
    return resolved if resolved.startswith(inside) and os.path.isfile(resolved) else None


def same_content(old: Node, new: Node) -> bool:
    if old.digest is not None and new.digest is not None:
        return old.digest == new.digest
    if old.size != new.size:
        return False
    if old.size <= _CHUNK or not (isinstance(old.content, str) and isinstance(new.content, str)):
        return old.read() == new.read()
    with open(old.content, "rb") as first, open(new.content, "rb") as second:
        return all(chunk == second.read(_CHUNK) for chunk in iter(partial(first.read, _CHUNK), b""))
