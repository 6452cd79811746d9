"""The part of a log that is in memory."""

from bisect import bisect_right
from collections.abc import Iterator

from diag.knowledge.prefilter import Prefilter, serialised
from diag.logs.blocks import member_blocks
from diag.logs.unpacking import Member, Skip

BEHIND = 64 << 10
LONGEST_UNBROKEN = 128 << 20
WORTH_INDEXING = 8  # texts
_COUNTED_STEP = 32 << 10


class Window:
    """Offsets are the log's own, and `data` holds those from `base` to `end`. Those before `start` were seen before."""

    def __init__(self, data: bytes, base: int, start: int, first_line: int) -> None:
        self.data, self.base, self.start, self.end = data, base, start, base + len(data)
        self._numbers = [first_line]
        self.places: dict[bytes, list[int]] = {}  # where in `data` each indexed text begins

    def find_last(self, text: bytes, floor: int, end: int) -> int:
        """As `data.rfind`."""
        if text not in self.places:
            return self.data.rfind(text, floor, end)
        before = bisect_right(found := self.places[text], end - len(text))
        return found[before - 1] if before and found[before - 1] >= floor else -1

    def line_number(self, offset: int) -> int:
        """Counting is a third of the cost of scanning, so it goes no further than it is asked to."""
        step, rest = divmod(offset - self.base, _COUNTED_STEP)
        for at in range(len(self._numbers) - 1, step):
            self._numbers.append(
                self._numbers[at] + self.data.count(b"\n", at * _COUNTED_STEP, (at + 1) * _COUNTED_STEP)
            )
        return self._numbers[step] + self.data.count(b"\n", step * _COUNTED_STEP, step * _COUNTED_STEP + rest)


class Indexer:
    """Finds many writers' names in one pass, where each would otherwise search the whole window."""

    def __init__(self) -> None:
        self._texts: list[bytes] = []
        self._prefilter = Prefilter(b"")

    def index(self, window: Window, wanted: set[bytes]) -> None:
        if len(wanted.difference(self._texts)) > WORTH_INDEXING:
            self._texts = sorted(wanted)
            self._prefilter = Prefilter(
                serialised([b"".join(b"\\x%02x" % byte for byte in text) for text in self._texts])
            )
        if len(wanted) > WORTH_INDEXING:
            window.places = {text: [] for text in self._texts}
            for number, end in self._prefilter.scan(window.data):
                if window.data.endswith(text := self._texts[number], 0, end):  # the prefilter ignores case
                    window.places[text].append(end - len(text))


def windows(member: Member, skip: Skip) -> Iterator[Window]:
    window, unbroken = None, 0
    for block in member_blocks(member, overlap=BEHIND):
        unbroken = 0 if block.data.find(b"\n", block.start) >= 0 else unbroken + len(block.data) - block.start
        if unbroken > LONGEST_UNBROKEN:
            skip(f"{member.name}: a line is longer than {LONGEST_UNBROKEN >> 20} MB; read up to that line")
            return
        base = window.end - block.start if window else 0
        window = Window(block.data, base, base + block.start, window.line_number(base) if window else 1)
        yield window
