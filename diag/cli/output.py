"""Everything that a command prints goes through here, so that log text never acts on a terminal."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TextIO

from diag.errors import InputError, describe
from diag.text import printable

FAILED = 1


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        complain(f"warning: {warning}")


def complain(text: str) -> None:
    """A standard error that is closed or full must cost neither the answer nor the exit status."""
    if sys.stderr is None:
        return  # print would fall back on standard output
    try:
        print(f"diag: {printable(text)}", file=sys.stderr, flush=True)
    except OSError:
        abandon(sys.stderr)


def abandon(stream: TextIO) -> None:
    """Or Python would fail again when it flushes the stream at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def emit(result: Any, as_json: bool, render: Callable[[Any], Iterable[str]]) -> None:
    text = (
        json.dumps(result if isinstance(result, dict) else result.to_dict(), indent=2)
        if as_json
        else "\n".join(map(printable, render(result)))
    )
    write(text + "\n", getattr(sys.stdout, "encoding", None) or "ascii")


def write(text: str, encoding: str) -> None:
    if sys.stdout is None:
        return
    try:
        sys.stdout.buffer.write(text.encode(encoding, "backslashreplace"))
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        abandon(sys.stdout)
        raise InputError(f"standard output: {describe(error)}; send it somewhere writable") from None


def table(rows: Sequence[Sequence[object]], indent: str = "") -> list[str]:
    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    padded = ([cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width] for row in cells)
    return [(indent + "  ".join(row)).rstrip() for row in padded]


def not_checked(items: Sequence[str]) -> list[str]:
    brief = [item for item in items if ":" not in item]
    long = [f"Not checked: {item}" for item in items if ":" in item]
    more = [f"Not checked: {len(long) - 4} more (see --json)"] if len(long) > 5 else []
    return ([f"Not checked: {', '.join(brief)}."] if brief else []) + (long[:4] if more else long) + more
