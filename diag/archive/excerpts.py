"""Keeps one excerpt for each shape of trouble, so that a thousand like failures cost one diagnosis."""

from hashlib import blake2b

from isal import isal_zlib

from diag.archive.kinds import Kind, Kinds
from diag.archive.stories import Excerpt, Shape, Sighting
from diag.archive.voices import Stretch
from diag.archive.windows import Window
from diag.logs.memory import IDS, MOST_REMEMBERED

LINES_AT_EACH_END = 16
LONGEST_SHAPE = 16 << 10
Line = tuple[bytes, Kind]


class Shapes:
    def __init__(self, kinds: Kinds) -> None:
        self._kinds = kinds
        self._known: dict[object, Shape] = {}

    def of(self, service: str, circumstances: str, text: bytes, lines: list[Line]) -> Shape:
        """The fingerprint's masks are slow, so they run once for all texts that differ only in unimportant numbers."""
        if text.count(b"\n") > 2 * LINES_AT_EACH_END:
            parts = text.split(b"\n")
            text = b"\n".join(parts[:LINES_AT_EACH_END] + parts[-LINES_AT_EACH_END:])
        text = text[:LONGEST_SHAPE]
        about = service, circumstances, *dict.fromkeys(kind.patterns for _, kind in lines)
        codes = [code for line, kind in lines if kind.codes for code in self._kinds.codes(line)]
        key = about, hash(text.translate(None, IDS)), *codes
        if key not in self._known:
            if len(self._known) > MOST_REMEMBERED:
                self._known.clear()
            self._known[key] = blake2b(repr((about, self._kinds.template(text))).encode(), digest_size=12).digest()
        return self._known[key]


class Excerpts:
    def __init__(self, shapes: Shapes, since: float, until: float) -> None:
        self.shapes, self._since, self._until = shapes, since, until
        self.kept: dict[Shape, Excerpt] = {}

    def rank(self, sighting: Sighting, log: str) -> tuple[bool, float, str, int] | None:
        """None if an excerpt that is kept comes first."""
        time = sighting.time
        outside = time is not None and not self._since <= time <= self._until
        rank = outside, float("inf") if time is None else time, log, sighting.offset
        held = self.kept.get(sighting.shape)
        return rank if held is None or rank < held.rank else None

    def keep(
        self,
        shape: Shape,
        rank: tuple[bool, float, str, int],
        service: str,
        ended: bool,
        stretches: list[Stretch],
        window: Window,
    ) -> None:
        texts = [text if text.endswith(b"\n") else text + b"\n" for _, text, _ in stretches]
        numbers = [number or window.line_number(offset) for offset, _, number in stretches]
        parts = [(number, text.count(b"\n")) for number, text in zip(numbers, texts, strict=True)]
        self.kept[shape] = Excerpt(rank, service, ended, isal_zlib.compress(b"".join(texts), 1), parts)


def merge_excerpts(kept: dict[Shape, Excerpt], more: dict[Shape, Excerpt]) -> None:
    kept |= {shape: one for shape, one in more.items() if shape not in kept or one.rank < kept[shape].rank}
