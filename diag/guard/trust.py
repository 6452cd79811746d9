"""Whoever can write a config, rule, cache or state file decides what a supervisor runs and restores."""

import grp
import os
import pwd
import stat
from collections.abc import Iterator
from contextlib import suppress

from diag.errors import InputError

MOST_LINKS = 40


def require_trusted(path: str, role: str, *, inside: bool = False) -> None:
    """With `inside`, also what a folder holds."""
    below = (os.path.join(top, name) for top, folders, files in os.walk(path) for name in folders + files)
    for checked in (path, *below) if inside else (path,):
        if problem := distrust(checked):
            raise InputError(f"{path}: another user could write this {role}, since {problem}; use chown or chmod go-w")


def distrust(path: str) -> str | None:
    """Why someone else could change what the path leads to, if they could."""
    for place, status, is_last in _way_to(path):
        if status.st_uid not in (0, os.geteuid()) and _is_mapped(status.st_uid):
            return f"{place} belongs to uid {status.st_uid}"
        shared = status.st_mode & stat.S_IWOTH or (status.st_mode & stat.S_IWGRP and not _is_private(status.st_gid))
        # In a sticky folder, such as /tmp, others can add entries but not replace ours.
        harmless = stat.S_ISLNK(status.st_mode) or (status.st_mode & stat.S_ISVTX and not is_last)
        if shared and not harmless:
            return f"{place} has mode {stat.S_IMODE(status.st_mode):04o}"
    return None


def _way_to(path: str) -> Iterator[tuple[str, os.stat_result, bool]]:
    """Each folder and link that resolving the path passes, as far as it exists."""
    here, ahead, links = "/", os.path.join(os.getcwd(), path).split("/")[::-1], 0
    with suppress(OSError):
        while ahead and links < MOST_LINKS:
            place = os.path.normpath(os.path.join(here, ahead.pop()))
            status = os.lstat(place)
            yield place, status, not any(ahead)
            if stat.S_ISLNK(status.st_mode):
                target, links = os.readlink(place), links + 1
                here = "/" if target.startswith("/") else here
                ahead += target.split("/")[::-1]
            else:
                here = place


def _is_private(gid: int) -> bool:
    """Many systems give each user a group of their own, and a umask to match."""
    try:
        group, name = grp.getgrgid(gid), pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return False
    return gid == os.getegid() and group.gr_name == name and set(group.gr_mem) <= {name}


def _is_mapped(uid: int) -> bool:
    """In a user namespace, the machine's root shows as a user that does not exist there."""
    with suppress(OSError), open("/proc/self/uid_map") as ranges:
        return any(int(first) <= uid < int(first) + int(count) for first, _, count in map(str.split, ranges))
    return True
