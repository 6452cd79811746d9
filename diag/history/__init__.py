"""Snapshots, and a log of operations that can be undone. One SQLite file holds both.

The order of all work follows from these invariants:

1. Content, and the snapshot or intent that names it, are stored in one transaction. `gc` is one too, so it never sees
   one without the other.
2. An operation's intent, with the state before and after, is durable before anything changes.
3. A file changes by one rename and rows by one commit. So after a crash each is as before or as after, and a look
   tells which. Undo relies on that, not on a status having been written.
4. Paths are stored with their folders resolved, and are opened one part at a time without following links.
"""

import os

from diag.places import StrPath

STORE_FILE = "history/history.db"
LAST_GOOD = "good"  # stands for a service's last good snapshot


def names_snapshot(given: StrPath) -> bool:
    """Where a folder may stand too. One that exists wins."""
    name = os.fspath(given)
    is_id = 1 < len(name) <= 11 and name[0] == "s" and not name[1:].strip("0123456789abcdef")
    return (is_id or name == LAST_GOOD) and not os.path.isdir(name)
