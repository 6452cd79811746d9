"""The one place where a saved state is put at a path."""

import errno
import os
import re
import stat
from contextlib import suppress

from diag.history.camera import DRAFT_PREFIX
from diag.history.databases import SIDE_FILES, copy_into, is_open_anywhere
from diag.history.images import ABSENT, DATABASE, FOLDER, LINK, Change, Image, folder_of

_UNREPLACEABLE = (errno.EBUSY, errno.EXDEV, errno.EROFS, errno.EACCES)


def put(change: Change, content: bytes, group: str) -> None:
    """Durable on return. A folder only ever replaces nothing, or is replaced by nothing."""
    path, before, after = change
    with folder_of(path) as (folder, name):
        if before.kind == DATABASE and (is_open_anywhere(path) or is_mounted(path)) and after.kind == DATABASE:
            copy_into(path, content)
            _set_by_name(folder, name, after)
            return
        # A WAL that outlives its database would be replayed into the next one.
        for suffix in SIDE_FILES if before.kind == DATABASE else ():
            _remove(folder, name + suffix)
        if after.kind == ABSENT:
            (os.rmdir if before.kind == FOLDER else os.unlink)(name, dir_fd=folder)
        elif after.kind == before.kind == FOLDER:
            _set_by_name(folder, name, after)
        else:
            try:
                _replace(folder, name, DRAFT_PREFIX + group, after, content)
            except OSError as error:
                if error.errno not in _UNREPLACEABLE or after.kind in (LINK, FOLDER) or not is_mounted(path):
                    raise
                _overwrite(folder, name, after, content)
        _sync(folder)


def remove_draft(path: str, group: str) -> None:
    with suppress(OSError), folder_of(path) as (folder, _):
        _remove(folder, DRAFT_PREFIX + group)


def is_mounted(path: str) -> bool:
    with open("/proc/self/mountinfo", "rb") as mounts:
        points = (
            re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), line.split(b" ")[4]) for line in mounts
        )
        return os.fsencode(path) in points


def _replace(folder: int, name: str, draft: str, image: Image, content: bytes) -> None:
    _remove(folder, draft)
    try:
        if image.kind == LINK:
            os.symlink(image.link or "", draft, dir_fd=folder)
            with suppress(PermissionError):
                os.chown(draft, image.uid, image.gid, dir_fd=folder, follow_symlinks=False)
        elif image.kind == FOLDER:
            os.mkdir(draft, 0o700, dir_fd=folder)
            _set_by_name(folder, draft, image)
        else:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
                file.write(content)
                file.flush()
                _copy_attributes(folder, name, file.fileno())
                _set_owner_and_mode(file.fileno(), image)
                os.fsync(file.fileno())
        os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except BaseException:
        with suppress(OSError):
            _remove(folder, draft)
        raise


def _overwrite(folder: int, name: str, image: Image, content: bytes) -> None:
    """For a bind mount, which no rename can replace. Room is taken first, and the content goes in with one write."""
    descriptor = os.open(name, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        size = os.fstat(descriptor).st_size
        # Until the file is cut, blank lines stand where the old text went on.
        padded = content.ljust(size, b"\n")
        disk = os.fstatvfs(descriptor)
        if len(padded) > -(-size // disk.f_frsize) * disk.f_frsize + disk.f_bavail * disk.f_frsize:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if os.pwrite(descriptor, padded, 0) < len(padded):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        os.ftruncate(descriptor, len(content))
        _set_owner_and_mode(descriptor, image)
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _copy_attributes(folder: int, name: str, descriptor: int) -> None:
    """A security label or access list belongs to the place, so the new file gets the old one's."""
    old = f"/proc/self/fd/{folder}/{name}"
    with suppress(OSError):
        for attribute in os.listxattr(old, follow_symlinks=False):
            with suppress(OSError):
                os.setxattr(descriptor, attribute, os.getxattr(old, attribute, follow_symlinks=False))


def _set_by_name(folder: int, name: str, image: Image) -> None:
    """A descriptor that only names the file leaves this process's locks on it alone."""
    descriptor = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
    try:
        if stat.S_ISLNK(os.fstat(descriptor).st_mode):
            raise OSError(errno.ELOOP, "it is a link now")
        _set_owner_and_mode(f"/proc/self/fd/{descriptor}", image)
    finally:
        os.close(descriptor)


def _set_owner_and_mode(file: int | str, image: Image) -> None:
    status, mode = os.stat(file), image.mode
    if (status.st_uid, status.st_gid) != (image.uid, image.gid):
        try:
            os.chown(file, image.uid, image.gid)  # first, since it clears the set-id bits
        except PermissionError:
            if os.geteuid() == 0:
                raise
            mode &= ~(stat.S_ISUID | stat.S_ISGID)
    if stat.S_IMODE(os.stat(file).st_mode) != mode:
        os.chmod(file, mode)


def _remove(folder: int, name: str) -> None:
    try:
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=folder)
    except IsADirectoryError:
        os.rmdir(name, dir_fd=folder)


def _sync(folder: int) -> None:
    with suppress(PermissionError):  # a folder that may be written but not read
        descriptor = os.open(".", os.O_RDONLY, dir_fd=folder)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
