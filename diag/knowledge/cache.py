"""Keeps what was built from YAML, by content. A cache that is missing, damaged or unwritable only costs time."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import sha256

from diag.places import cache_folder

FILES_KEPT = 32
_CHECKSUM = 32


def cached(inputs: Iterable[bytes], build: Callable[[], bytes]) -> bytes:
    key = sha256()
    for part in inputs:
        key.update(b"%d:" % len(part) + part)
    path = os.path.join(cache_folder(), key.hexdigest()[:32] + ".cache")
    with suppress(OSError), open(path, "rb") as file:
        status = os.fstat(file.fileno())
        # What another user could have written must not steer a diagnosis that runs as root.
        if status.st_uid == os.geteuid() and not status.st_mode & 0o022:
            checksum, content = file.read(_CHECKSUM), file.read()
            if sha256(content).digest() == checksum:
                return content
    content = build()
    with suppress(OSError):
        _store(path, sha256(content).digest() + content)
    return content


def _store(path: str, content: bytes) -> None:
    import tempfile

    folder = os.path.dirname(path)
    os.makedirs(folder, 0o700, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(".draft", dir=folder)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
    with os.scandir(folder) as listing:
        ours = [entry for entry in listing if entry.name.endswith((".cache", ".draft"))]
    for entry in sorted(ours, key=lambda entry: entry.stat().st_mtime)[:-FILES_KEPT]:
        os.unlink(entry.path)


def builder_identity() -> list[bytes]:
    """What else decides a build's result: this code, the libraries and the processor."""
    import hyperscan
    import regex

    from diag import __version__

    parts = [sys.version, __version__, vars(hyperscan)["__version__"], regex.__version__, os.uname().machine]
    with os.scandir(os.path.dirname(__file__)) as modules:
        parts += sorted(f"{m.name} {m.stat().st_size} {m.stat().st_mtime_ns}" for m in modules if m.is_file())
    with suppress(OSError), open("/proc/cpuinfo") as processors:
        parts.append(next((line for line in processors if line.startswith(("flags", "Features"))), ""))
    return [part.encode() for part in parts]
