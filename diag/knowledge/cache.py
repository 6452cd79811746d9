"""Keeps what was built from YAML, by content. A cache that is missing, damaged or unwritable only costs time."""

import marshal
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from zlib import crc32

import hyperscan

from diag import __version__
from diag.patterns import engine_spec
from diag.places import cache_folder

FILES_KEPT = 16


def cached(inputs: Any, build: Callable[[], bytes]) -> bytes:
    """A file holds its inputs whole, so a hit is exact, and then its checksum and content."""
    key = marshal.dumps((_builder(), inputs), 2)  # later versions depend on reference counts
    path = os.path.join(cache_folder(), f"{crc32(key):08x}.cache")
    with suppress(OSError), open(path, "rb") as file:
        status = os.fstat(file.fileno())
        # What another user could have written must not steer a diagnosis that runs as root.
        if status.st_uid == os.geteuid() and not status.st_mode & 0o022 and file.read(len(key)) == key:
            checksum, content = file.read(4), file.read()
            if _checksum(content) == checksum:
                return content
    content = build()
    with suppress(OSError):
        _store(path, key + _checksum(content) + content)
    return content


def _checksum(content: bytes) -> bytes:
    return crc32(content, 1).to_bytes(4)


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


def _builder() -> list[Any]:
    """What else decides a build's result: this code, the libraries and the processor."""
    with os.scandir(os.path.dirname(__file__)) as modules:
        code = [str(engine_spec().origin), *sorted(module.path for module in modules if module.is_file())]
    parts: list[object] = [(status.st_size, status.st_mtime_ns) for status in map(os.stat, code)]
    parts += [sys.version, __version__, vars(hyperscan)["__version__"], os.uname().machine]
    with suppress(OSError), open("/proc/cpuinfo", "rb") as processors:
        parts.append(next((line for line in processors if line.startswith((b"flags", b"Features"))), b""))
    return parts
