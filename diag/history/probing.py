"""The probes of a diagnosis whose baseline is a snapshot."""

import os
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from diag.facts import Findings
from diag.history.comparing import Contrast, moved
from diag.history.images import DATABASE, NOTHING, settled
from diag.history.snapshots import Snapshots
from diag.history.store import HistoryStore
from diag.knowledge.model import Knowledge
from diag.masking import Masker
from diag.places import require_folder
from diag.probes.store import probe_store


def probe_snapshot(
    given: Mapping[str, Any], service: str, db: str | None, knowledge: Knowledge, mask: Masker, findings: Findings
) -> str | None:
    """Compares with the given snapshot, or with the last good one, and returns its id. `db` is already probed."""
    name, current, state = map(given.get, ("snapshot", "current", "state"))
    with closing(HistoryStore(state, create=False)) as store:
        snapshots = Snapshots(store)
        saved = snapshots.named(name, service) if name else snapshots.last_good(service)
        if saved is None:
            return None
        if current is not None:
            saved = moved(saved, os.path.realpath(require_folder(current, "--current")))
        contrast = Contrast(snapshots, knowledge, mask, findings)
        present = contrast.present(saved)
        for path, image in saved.images.items():
            now = present.get(path, NOTHING)
            # A file that is the same as when it was good needs no check, but its sources still explain errors.
            is_wanted = image.kind == DATABASE and (now.digest != image.digest or contrast.is_store(path, image))
            if (
                is_wanted
                and path != (db and settled(db))
                and os.path.isdir(os.path.dirname(path))
                and not os.path.isdir(path)
            ):
                probe_store(path, knowledge, mask, findings)
        contrast.delta(saved.images, present)
        return saved.id
