"""What is kept of a log once it has been read. It travels between processes, and holds no text but the excerpts."""

from typing import NamedTuple

Shape = bytes  # a digest of some trouble's lines, less their incidentals
SAME_MOMENT = 2  # seconds
STOPPED, SILENT, TROUBLED = "stopped", "silent", "troubled"
FALTERING = "faltering"  # troubled, but so mildly that at the end of the newest log it is probably still running


def is_crash(cause: str) -> bool:
    return cause.startswith("process.")


class Sighting(NamedTuple):
    shape: Shape
    time: float | None
    offset: int  # in its log
    witness: int  # a checksum of the place and the line, which tells one incident from another like it


class Episode(NamedTuple):
    """Errors of one cause that came close together."""

    first: Sighting
    last_time: float | None
    last_offset: int
    errors: int
    weight: float
    topic: str  # the cause that its lines name by themselves
    grave: bool  # one such line is an incident
    mild: bool  # only warnings and retries


class Run(NamedTuple):
    """Or the part of one that is in this log."""

    start: Sighting | None  # its banner
    end: str  # STOPPED, SILENT, TROUBLED or FALTERING
    ending: Sighting | None  # its last lines, if they hold trouble
    exited: bool  # a supervisor reported its end
    episodes: list[Episode]
    brief: bool = False  # without a banner, and over within a few lines: the rest of a run that ended with the last log


class Story(NamedTuple):
    host: str
    service: str
    runs: list[Run]


class Log(NamedTuple):
    name: str
    size: int
    opening: int  # a checksum of its first line
    first_time: float | None
    last_time: float | None
    modified: float
    owner: tuple[str, str]  # the host and service that its path names
    stories: list[Story]


class Excerpt(NamedTuple):
    """Of all with one shape, the earliest is diagnosed."""

    rank: tuple[bool, float, str, int]  # outside the window asked for, time, log and offset
    service: str
    ended: bool  # it is a run's last lines, not trouble on the way
    packed: bytes
    parts: list[tuple[int, int]]  # for each stretch of it, the number of its first line and how many it has

    def line_in_log(self, number: int) -> int:
        return [line for first, count in self.parts for line in range(first, first + count)][number - 1]


class Sifted(NamedTuple):
    """One file, or one share of it."""

    logs: list[Log]
    excerpts: dict[Shape, Excerpt]
    skipped: list[str]
