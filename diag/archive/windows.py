"""The part of a log that is in memory."""

from collections.abc import Iterator

from diag.logs.blocks import member_blocks
from diag.logs.unpacking import Member, Skip

BEHIND = 64 << 10
LONGEST_UNBROKEN = 128 << 20
_COUNTED_STEP = 32 << 10


class Window:
    """Offsets are the log's own, and `data` holds those from `base` to `end`. Those before `start` were seen before."""

    def __init__(self, data: bytes, base: int, start: int, first_line: int) -> None:
        self.data, self.base, self.start, self.end = data, base, start, base + len(data)
        self._numbers = [first_line]

    def line_number(self, offset: int) -> int:
        """Counting is a third of the cost of scanning, so it goes no further than it is asked to."""
        step, rest = divmod(offset - self.base, _COUNTED_STEP)
        for at in range(len(self._numbers) - 1, step):
            self._numbers.append(
                self._numbers[at] + self.data.count(b"\n", at * _COUNTED_STEP, (at + 1) * _COUNTED_STEP)
            )
        return self._numbers[step] + self.data.count(b"\n", step * _COUNTED_STEP, step * _COUNTED_STEP + rest)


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
