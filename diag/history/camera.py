"""Takes images of files and trees. Nothing is skipped in silence: what cannot be kept is an image that says why."""

import os
import sqlite3
import stat
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase

from diag.errors import describe
from diag.history.databases import MAGIC, SIDE_FILES, committed_content, open_inodes
from diag.history.images import DATABASE, FILE, FOLDER, LEFT_OUT, LINK, NOTHING, Image, Images, folder_of
from diag.history.store import LARGEST_FILE, digest_of
from diag.probes.sqlite_copy import InUse

DEEPEST = 200
ATTEMPTS = 3
DRAFT_PREFIX = ".diag-draft-"
EXCLUDED = "excluded"
_TICK_NS = 12_000_000  # file times advance in steps of at most 10 ms, or in whole seconds on old file systems
_COARSE_TICK_NS = 2_000_000_000
_READING = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY
Stamp = list[int]


class Camera:
    """`keep` stores content and gives its digest. A file whose stamp is the `known` one is not read."""

    def __init__(
        self,
        keep: Callable[[bytes], str] = digest_of,
        known: Mapping[str, tuple[Stamp | None, Image]] | None = None,
        exclude: Iterable[str] = (),
    ) -> None:
        self._keep, self._known, self._exclude = keep, known or {}, list(exclude)
        # Closing any descriptor of a file drops the locks that this process's own connections hold on it.
        self._open_here = open_inodes()
        self.stamps: dict[str, Stamp] = {}

    def look(self, path: str) -> Image:
        return self.tree(path, 0).get(path, NOTHING)

    def tree(self, root: str, depth: int = DEEPEST) -> Images:
        """A folder comes before what is in it."""
        images: Images = {}
        try:
            with folder_of(root) as (folder, name):
                self._visit(folder, name, root, depth, images)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            images[root] = _left_out(describe(error))
        return images

    def _visit(self, folder: int, name: str, path: str, depth: int, images: Images) -> None:
        try:
            status = os.stat(name, dir_fd=folder, follow_symlinks=False)
            if stat.S_ISREG(status.st_mode):
                images[path] = self._file(folder, name, path, status)
            elif stat.S_ISLNK(status.st_mode):
                images[path] = self._link(folder, name, path, status)
            elif stat.S_ISDIR(status.st_mode):
                images[path] = Image(FOLDER, stat.S_IMODE(status.st_mode), 0, None, status.st_uid, status.st_gid)
                if depth:
                    self._children(folder, name, path, depth - 1, images)
            else:
                images[path] = _left_out("not a file, folder or link")
        except FileNotFoundError:
            images.pop(path, None)
        except InUse:
            images[path] = _left_out("the database stayed locked")
        except OSError as error:
            images[path] = _left_out(describe(error))

    def _children(self, parent: int, name: str, path: str, depth: int, images: Images) -> None:
        if not depth:
            raise OSError(f"nested more than {DEEPEST} deep")
        folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        try:
            lead = path.rstrip("/") + "/"
            for child in sorted(os.listdir(folder)):
                inner = lead + child
                if self._exclude and is_excluded(inner, self._exclude):
                    images[inner] = _left_out(EXCLUDED)
                elif not child.startswith(DRAFT_PREFIX) and not is_side_file(inner, images):
                    self._visit(folder, child, inner, depth, images)
        finally:
            os.close(folder)

    def _link(self, folder: int, name: str, path: str, status: os.stat_result) -> Image:
        link = Image(LINK, uid=status.st_uid, gid=status.st_gid, link=os.readlink(name, dir_fd=folder))
        with suppress(OSError, InUse):
            target = os.stat(name, dir_fd=folder)
            # Another user's link must not show that user a file which only we may read.
            if status.st_uid not in (0, os.geteuid(), target.st_uid) and not target.st_mode & stat.S_IROTH:
                return link
            # What is in /proc claims to be empty, and some of it never ends.
            if stat.S_ISREG(target.st_mode) and (
                target.st_size or target.st_dev == status.st_dev or target.st_blksize > 1024
            ):
                known = self._known.get(path)
                if known and known[0] == _stamp(target) and known[1].link == link.link:
                    self.stamps[path] = known[0]
                    return known[1]._replace(uid=link.uid, gid=link.gid)
                real = os.path.realpath(path)
                with folder_of(real) as (real_folder, real_name):
                    read = self._file(real_folder, real_name, real, target)
                if stamp := self.stamps.get(real):
                    self.stamps[path] = stamp
                return link._replace(
                    mode=read.mode, size=read.size, digest=read.digest, content_uid=read.uid, content_gid=read.gid
                )
        return link

    def _file(self, folder: int, name: str, path: str, status: os.stat_result) -> Image:
        if (known := self._known.get(path)) and known[0]:
            stamp = _stamp(status) + (_side_stamps(folder, name) if known[1].kind == DATABASE else [])
            if stamp == known[0] and known[1].kind != LINK:
                self.stamps[path] = stamp
                return known[1]
        if status.st_size > LARGEST_FILE:
            return _left_out(f"larger than {LARGEST_FILE >> 20} MB")
        content = None
        if (status.st_dev, status.st_ino) in self._open_here and status.st_size:
            content = _as_database(path)
        if content is None:
            content, status, stamp_or_none = _read(folder, name, status)
            if content.startswith(MAGIC) and ((sides := _side_stamps(folder, name)) or not stamp_or_none):
                still = all(map(_wait_until_past, sides[3::4]))
                committed = _as_database(path)
                if committed is None:  # damaged, so it and its side files are kept as they lie
                    return self._image(FILE, content, status)
                content = committed
                stamp_or_none = stamp_or_none + sides if stamp_or_none and still else None
            if stamp_or_none:
                self.stamps[path] = stamp_or_none
        return self._image(DATABASE if content.startswith(MAGIC) else FILE, content, status)

    def _image(self, kind: str, content: bytes, status: os.stat_result) -> Image:
        if len(content) > LARGEST_FILE:
            return _left_out(f"larger than {LARGEST_FILE >> 20} MB")
        return Image(
            kind, stat.S_IMODE(status.st_mode), len(content), self._keep(content), status.st_uid, status.st_gid
        )


def look_and_read(path: str) -> tuple[Image, bytes | None]:
    """With the content that the image names, if any. Nothing is stored."""
    held: bytes | None = None

    def hold(content: bytes) -> str:
        nonlocal held
        held = content
        return digest_of(content)

    image = Camera(hold).look(path)
    return image, held


def _left_out(why: str) -> Image:
    return Image(LEFT_OUT, link=why)


def is_excluded(path: str, globs: list[str]) -> bool:
    name = path.rpartition("/")[2]
    return any(fnmatchcase(path if "/" in glob else name, glob) for glob in globs)


def is_side_file(path: str, images: Images) -> bool:
    return path.endswith(SIDE_FILES) and images.get(path.rpartition("-")[0], NOTHING).kind == DATABASE


def _as_database(path: str) -> bytes | None:
    try:
        return committed_content(path)
    except sqlite3.DatabaseError:
        return None


def _stamp(status: os.stat_result) -> Stamp:
    """An edit can keep the size and put the mtime back, but not the ctime."""
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _side_stamps(folder: int, name: str) -> Stamp:
    stamps = []
    for suffix in ("-wal", "-journal"):
        with suppress(FileNotFoundError):
            stamps += _stamp(os.stat(name + suffix, dir_fd=folder, follow_symlinks=False))
    return stamps


def _wait_until_past(changed_ns: int) -> bool:
    """Whether a later edit is sure to get another ctime. For that, a fresh file has to wait out the clock's tick."""
    age = time.time_ns() - changed_ns
    if changed_ns % 1_000_000_000 == 0 or age < -_TICK_NS:
        return age > _COARSE_TICK_NS
    if age < _TICK_NS:
        time.sleep((_TICK_NS - age) / 1e9)
    return True


def _read(folder: int, name: str, status: os.stat_result) -> tuple[bytes, os.stat_result, Stamp | None]:
    """With no stamp if the file would not keep still."""
    for _ in range(ATTEMPTS):
        still, before = _wait_until_past(status.st_ctime_ns), _stamp(status)
        descriptor = os.open(name, _READING | os.O_NOFOLLOW, dir_fd=folder)
        try:
            content = os.read(descriptor, min(status.st_size, LARGEST_FILE) + 1)
            status = os.fstat(descriptor)
        finally:
            os.close(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError("it was replaced while it was read")
        if _stamp(status) == before and len(content) == status.st_size:
            return content, status, before if still else None
    return content, status, None
