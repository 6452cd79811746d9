"""Joins one writer's lines of trouble into errors, and errors of one cause into episodes."""

from collections.abc import Callable

from diag.archive.excerpts import Line
from diag.archive.kinds import Kind
from diag.archive.stories import Episode, Sighting, is_crash
from diag.engine.rank import UNKNOWN
from diag.knowledge.model import Entry

LINES_OF_AN_ERROR = 12


class Error:
    """A message with the lines of its trace that say something."""

    __slots__ = ("between", "end", "grave", "lines", "mild", "offset", "time", "topic", "weight")

    def __init__(self, offset: int, line: bytes, kind: Kind, time: float | None) -> None:
        self.offset, self.end, self.time = offset, offset + len(line), time
        self.lines: list[Line] = [(line, kind)]
        self.topic, self.weight, self.mild, self.grave = kind.topic or UNKNOWN, kind.weight, kind.mild, kind.grave

    def could_take(self, kind: Kind) -> bool:
        """In a log without times or levels, an error that is repeated is several."""
        return not kind.head and len(self.lines) < LINES_OF_AN_ERROR and all(kind is not seen for _, seen in self.lines)

    def take(self, offset: int, line: bytes, kind: Kind) -> None:
        self.end, self.grave = offset + len(line), self.grave or kind.grave
        self.lines.append((line, kind))
        if kind.weight > self.weight:
            self.topic, self.weight = kind.topic or UNKNOWN, kind.weight


class _Open:
    __slots__ = ("end", "errors", "first", "grave", "mild", "time", "weight")

    def __init__(self, first: Sighting, error: Error, weight: float) -> None:
        self.first, self.errors, self.weight = first, 1, weight
        self.time, self.end, self.mild, self.grave = error.time, error.end, error.mild, error.grave


class Episodes:
    """Of one run."""

    def __init__(
        self, settings: Entry, lines_between: Callable[[int, int], int], worked_between: Callable[[int, int], bool]
    ) -> None:
        self._settings, self._lines_between, self._worked_between = settings, lines_between, worked_between
        self._open: dict[str, _Open] = {}
        self._closed: list[Episode] = []

    def add(self, error: Error, sight: Callable[[Error], Sighting]) -> None:
        settings, episode = self._settings, self._open.get(error.topic)
        little = 1 / settings["warnings_per_error"]
        if episode:
            between = self._lines_between(episode.end, error.offset) if episode.end < error.offset else 0
            gap = None if error.time is None or episode.time is None else abs(error.time - episode.time)
            in_a_row = between <= settings["near_lines"]
            if in_a_row and (gap or 0) > settings["row_gap_s"]:
                in_a_row = not (is_crash(error.topic) or self._worked_between(episode.end, error.offset))
            if in_a_row or (gap is not None and gap <= settings["gap_s"]):
                stalled = between == 0 and (gap or 0) >= settings["stalled_s"]
                if error.mild:
                    episode.weight += 1 if stalled else little * in_a_row
                else:
                    episode.weight += 1 if in_a_row else little
                if (error.grave, not error.mild) > (episode.grave, not episode.mild):  # the gravest is the example
                    episode.first = episode.first._replace(shape=sight(error).shape)
                episode.errors += 1
                episode.time, episode.end = error.time, error.end
                episode.mild, episode.grave = episode.mild and error.mild, episode.grave or error.grave
                return
            self._close(error.topic)
        self._open[error.topic] = _Open(sight(error), error, little if error.mild else 1)

    def _close(self, topic: str) -> None:
        one = self._open.pop(topic)
        self._closed.append(Episode(one.first, one.time, one.end, one.errors, one.weight, topic, one.grave, one.mild))

    def all(self) -> list[Episode]:
        for topic in list(self._open):
            self._close(topic)
        return sorted(self._closed, key=lambda episode: episode.first.offset)
