"""What is at a path, as a value."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from diag.errors import InputError
from diag.places import StrPath

ABSENT, FILE, DATABASE, LINK, FOLDER = "absent", "file", "database", "link", "folder"
LEFT_OUT = "left out"


class Image(NamedTuple):
    """It is stored as a JSON list, so fields may only be added at the end."""

    kind: str
    mode: int = 0  # for a link, this and the next two are of what it read as
    size: int = 0
    digest: str | None = None
    uid: int = 0
    gid: int = 0
    link: str | None = None  # or why it is left out
    content_uid: int = 0  # of what a link read as
    content_gid: int = 0

    def as_file(self) -> "Image":
        """A plain file in place of a link."""
        return Image(FILE, self.mode, self.size, self.digest, self.content_uid, self.content_gid)

    def outline(self) -> tuple[object, ...]:
        """All but the content. Without root nothing can be given away, so owners then do not count."""
        owner = (self.uid, self.gid) if os.geteuid() == 0 else ()
        return (self.kind, self.link, *owner) if self.kind == LINK else (self.kind, self.mode, *owner)


NOTHING = Image(ABSENT)
Images = dict[str, Image]


class Change(NamedTuple):
    path: str
    before: Image
    after: Image

    def action(self) -> str:
        before, after = self.before, self.after
        if ABSENT in (before.kind, after.kind):
            return "remove" if after.kind == ABSENT else "create"
        if before.kind != after.kind or before.link != after.link:
            return "replace"
        return "rewrite" if before.digest != after.digest and after.kind != LINK else "set mode or owner of"


def settled(path: StrPath) -> str:
    """Absolute, with its folder resolved, but not itself."""
    name = os.fspath(path)
    if not name or "\0" in name:
        raise InputError(f"{name!r} is not a path; name a file or folder")
    folder, last = os.path.split(
        os.path.join(os.getcwd(), name).rstrip("/") if name[0] != "/" else name.rstrip("/") or "/"
    )
    return os.path.realpath(name) if last in ("", ".", "..") else os.path.join(os.path.realpath(folder), last)


def is_within(path: str, top: str) -> bool:
    return path == top or path.startswith(top.rstrip("/") + "/")


@contextmanager
def folder_of(path: str) -> Iterator[tuple[int, str]]:
    """A descriptor of a path's folder, reached without following any link, and the path's last part."""
    *parts, name = path.lstrip("/").split("/")
    descriptor = os.open("/", os.O_PATH)
    try:
        for part in parts:
            try:
                inner = os.open(part, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
            except NotADirectoryError:
                raise NotADirectoryError(errno.ENOTDIR, f"'{part}' is a link or a file now, not a folder") from None
            os.close(descriptor)
            descriptor = inner
        yield descriptor, name or "."
    finally:
        os.close(descriptor)
