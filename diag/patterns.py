"""Regular expressions from YAML: compiled ahead of time or on first use, and never allowed to run for long."""

from __future__ import annotations

import marshal
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from typing import TYPE_CHECKING, Any

from diag.errors import KnowledgeError

if TYPE_CHECKING:
    import regex

    Match = regex.Match[str]
else:
    Match = Any

TIMEOUT_SECONDS = 0.5
ANYTHING = "^"  # stands in for a pattern that an entry leaves out
_ENGINE = "regex._regex"


class SlowPattern(KnowledgeError):
    """A pattern hit its timeout. Readers of logs skip it and say so."""


class Pattern:
    __slots__ = ("_compiled", "_frozen", "_ignore_case", "place", "source")

    def __init__(self, source: str, place: str, *, ignore_case: bool = True, frozen: bytes | None = None) -> None:
        self.source = source
        self.place = place
        self._ignore_case = ignore_case
        self._frozen = frozen
        self._compiled: regex.Pattern[str] | None = None

    @property
    def compiled(self) -> regex.Pattern[str]:
        if self._compiled is None and self._frozen:
            self._compiled = _engine().compile(*marshal.loads(self._frozen))
        elif self._compiled is None:
            import regex

            # ASCII classes and case, as in Hyperscan, which must find every line that this confirms.
            self._compiled = regex.compile(self.source, regex.ASCII | (regex.IGNORECASE if self._ignore_case else 0))
        return self._compiled

    def freeze(self) -> bytes:
        """The compiled form, as `regex` would pickle it. It loads thirty times faster than the source compiles."""
        import copyreg

        arguments = copyreg.dispatch_table[type(self.compiled)](self.compiled)[1]
        return marshal.dumps(tuple(int(part) if isinstance(part, int) else part for part in arguments))

    def search(self, text: str, end: int | None = None) -> Match | None:
        try:
            return (self._compiled or self.compiled).search(text, 0, end, concurrent=False, timeout=TIMEOUT_SECONDS)
        except TimeoutError:
            raise self._too_slow() from None

    def match(self, text: str) -> Match | None:
        try:
            return (self._compiled or self.compiled).match(text, concurrent=False, timeout=TIMEOUT_SECONDS)
        except TimeoutError:
            raise self._too_slow() from None

    def find_all(self, text: str) -> list[Match]:
        try:
            return list(self.compiled.finditer(text, concurrent=False, timeout=TIMEOUT_SECONDS))
        except TimeoutError:
            raise self._too_slow() from None

    def sub(self, replacement: Callable[[Match], str], text: str) -> str:
        try:
            return (self._compiled or self.compiled).sub(replacement, text, concurrent=False, timeout=TIMEOUT_SECONDS)
        except TimeoutError:
            raise self._too_slow() from None

    def _too_slow(self) -> SlowPattern:
        return SlowPattern([f"{self.place}: a pattern took over {TIMEOUT_SECONDS} s on one line; simplify its repeats"])


@cache
def engine_spec() -> ModuleSpec:
    package = PathFinder.find_spec("regex")
    spec = PathFinder.find_spec(_ENGINE, package.submodule_search_locations) if package else None
    if spec is None:
        raise ModuleNotFoundError(f"No module named '{_ENGINE}'")
    return spec


@cache
def _engine() -> Any:
    """The C half of `regex`. Frozen patterns do not need its Python half, whose import is an eighth of a diagnosis."""
    if _ENGINE in sys.modules:
        return sys.modules[_ENGINE]
    loader = ExtensionFileLoader(_ENGINE, str(engine_spec().origin))
    module = loader.create_module(engine_spec())
    loader.exec_module(module)
    return module


def captured(match: Match) -> dict[str, str]:
    return {name: text for name, text in match.groupdict().items() if text}
