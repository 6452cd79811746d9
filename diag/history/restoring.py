"""Works out the changes that take paths back to a snapshot."""

import os
from collections.abc import Callable
from typing import NamedTuple

from diag.errors import InputError
from diag.history.camera import EXCLUDED, Camera
from diag.history.databases import SIDE_FILES, same_rows
from diag.history.images import ABSENT, DATABASE, FOLDER, LEFT_OUT, LINK, NOTHING, Change, Image, Images, is_within
from diag.history.snapshots import Saved

Content = Callable[[str, Image], bytes]


class Plan(NamedTuple):
    changes: list[Change]  # in the order in which they are to be made
    left_alone: list[str]  # each with the reason


def is_same(path: str, one: Image, other: Image, content: Content) -> bool:
    if one.outline() != other.outline():
        return False
    if one.kind == LINK or one.digest == other.digest:
        return True
    try:
        return one.kind == DATABASE and same_rows(content(path, one), content(path, other))
    except OSError:
        return False


def plan(saved: Saved, present: Images, content: Content, *, replace_links: bool = False) -> Plan:
    wanted, present = dict(saved.images), dict(present)
    _add_missing_folders(saved, wanted, present)
    left_alone = _drop_untouchable(wanted, present)
    for path, image in list(wanted.items()):
        if image.kind == DATABASE and present.get(path, NOTHING).kind != DATABASE:
            # What lies beside a damaged database is part of it, even where only the database was named.
            sides = {path + suffix: Camera().look(path + suffix) for suffix in SIDE_FILES}
            present |= {side: found for side, found in sides.items() if found.kind not in (ABSENT, LEFT_OUT)}
        elif image.kind == LINK and image.digest and not _will_read_as_saved(path, image, saved):
            if replace_links:
                wanted[path] = image.as_file()
            else:
                why = "it leads outside the saved paths, to something that has changed"
                left_alone.append(f"{path}: {why}; --replace-links puts a file with the saved content there")
    removals, others, closings = [], [], []
    for path in sorted(wanted.keys() | present.keys(), key=lambda path: path.split("/")):
        now, then = present.get(path, NOTHING), wanted.get(path, NOTHING)
        if is_same(path, now, then, content):
            continue
        if now.kind != ABSENT and (then.kind == ABSENT or (now.kind == FOLDER) != (then.kind == FOLDER)):
            removals.append(Change(path, now, NOTHING))
            now = NOTHING
        # A folder that may not be written is filled first.
        opened = then._replace(mode=then.mode | 0o700) if then.kind == FOLDER and now.kind == ABSENT else then
        others += [Change(path, now, opened)] if then.kind != ABSENT else []
        closings += [Change(path, opened, then)] if opened != then else []
    return Plan(removals[::-1] + others + closings[::-1], left_alone)


def _add_missing_folders(saved: Saved, wanted: Images, present: Images) -> None:
    for root in saved.tops():
        folder = os.path.dirname(root)
        if root in saved.roots and os.path.realpath(folder) != folder:
            raise InputError(f"{root}: a link leads there now, and nothing is written through a link; remove the link")
        while root in wanted and not os.path.lexists(folder):
            wanted.setdefault(folder, Image(FOLDER, 0o755, uid=os.geteuid(), gid=os.getegid()))
            folder = os.path.dirname(folder)
        # An earlier snapshot of a wider tree may not know the folders that lead to this root.
        while root in wanted and folder not in wanted and saved.covers(folder) and folder != "/":
            wanted |= {folder: present[folder]} if folder in present else {}
            folder = os.path.dirname(folder)


def _drop_untouchable(wanted: Images, present: Images) -> list[str]:
    """What was not saved cannot be put back, and what cannot be saved must not be displaced. Nor may its folders go."""
    untouchable = {
        path: image.link for images in (wanted, present) for path, image in images.items() if image.kind == LEFT_OUT
    }
    held = set()
    for path in untouchable.keys() & present.keys():
        while (path := os.path.dirname(path)) in present and wanted.get(path, NOTHING).kind != FOLDER:
            held.add(path)
    tops = tuple(f"{path}/" for path in untouchable)
    for images in (wanted, present) if untouchable else ():
        for path in [path for path in images if path in held or f"{path}/".startswith(tops)]:
            del images[path]
    return [f"{path}: {why}" for path, why in sorted(untouchable.items()) if why != EXCLUDED]


def _will_read_as_saved(path: str, link: Image, saved: Saved) -> bool:
    target = os.path.join(os.path.dirname(path), link.link or "")
    if any(
        is_within(place, root) for place in (os.path.normpath(target), os.path.realpath(target)) for root in saved.roots
    ):
        return True
    return Camera().look(os.path.realpath(target)).digest == link.digest
