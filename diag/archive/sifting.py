"""Reads one file into stories. The same function runs in a forked process and on a cluster's worker."""

import re
from collections.abc import Callable
from typing import IO, NamedTuple
from zlib import crc32

from diag.archive.excerpts import Excerpts, Shapes
from diag.archive.kinds import Kind, Kinds
from diag.archive.path_patterns import owner_of
from diag.archive.stories import SAME_MOMENT, Log, Sifted
from diag.archive.telling import Reading, Teller
from diag.archive.times import Days, Times
from diag.archive.voices import EVERYONE, Voice, Voices
from diag.archive.windows import Indexer, Window, windows
from diag.errors import describe
from diag.knowledge.model import Knowledge
from diag.logs.lines import LineParser
from diag.logs.records import line_start
from diag.logs.sources import LogFile, as_member, open_log
from diag.logs.unpacking import Member, Skip, Unpacker, is_packed

MOST_WRITERS = 20_000  # of one log
_OPENING = 4 << 10


class Request(NamedTuple):
    since: float
    until: float
    path_pattern: re.Pattern[str] | None
    service: str  # for logs that name none


class Task(NamedTuple):
    """Several workers can share one archive: each reads through it, and opens only its own members."""

    file: LogFile
    location: str  # an absolute path or a URL
    share: int = 0
    shares: int = 1


class Sifter:
    def __init__(self, knowledge: Knowledge, request: Request) -> None:
        self._request = request
        self._settings = knowledge.entries["archive"][0]
        self._kinds = Kinds(knowledge)
        self._shapes = Shapes(self._kinds)
        self._parser = LineParser(knowledge)
        self._days = Days(self._parser)

    def sift(self, tasks: list[Task], progress: Callable[[int], None] = lambda done: None) -> Sifted:
        """`progress` is told how many bytes of the files have been read."""
        excerpts = Excerpts(self._shapes, self._request.since, self._request.until)
        sifted, done = Sifted([], excerpts.kept, []), 0
        for task in tasks:
            sifted.logs.extend(self._logs(task, excerpts, sifted.skipped.append, done, progress))
            done += task.file.size // task.shares
            progress(done)
        sifted.skipped.extend(self._kinds.matcher.too_slow.values())
        return sifted

    def _logs(
        self, task: Task, excerpts: Excerpts, skip: Skip, done: int, progress: Callable[[int], None]
    ) -> list[Log]:
        share, logs = _Share(task), []
        unpacker = Unpacker(skip, share.wants)

        def tick() -> None:
            progress(done + (stream.tell() // task.shares if task.file.size else 0))

        try:
            with _open(task.location) as stream:
                for member in unpacker.members(as_member(task.file, stream, skip), task.file.size):
                    if share.has(member.name) and (log := self._read(member, excerpts, skip, tick)):
                        logs.append(log)
        except OSError as error:
            skip(f"{task.file.path}: {describe(error)}")
        return [] if unpacker.refused else logs

    def _read(self, member: Member, excerpts: Excerpts, skip: Skip, tick: Callable[[], None]) -> Log | None:
        owner = owner_of(member.name, self._request.path_pattern) or ("", "")
        owner = owner[0], owner[1] or self._request.service
        times, cast, window, opening = Times(self._days, member.modified), None, None, b""
        for following in windows(member, skip):
            if cast and window:
                cast.leave(window)
            window = following
            if cast is None:
                opening = window.data[:_OPENING]
                voices = Voices(opening, self._parser, self._settings)
                cast = _Cast(Reading(member.name, self._kinds, voices, times, excerpts, self._settings), owner)
            for begin, line, kind in self._kinds.notable(window.data, window.start - window.base):
                cast.take(window, begin, line, kind)
            tick()
        if not (cast and window and opening):
            return None
        if cast.crowded:
            skip(f"{member.name}: services and hosts after the first {MOST_WRITERS:,} were read as one")
        lines = opening.split(b"\n", 20)
        first = next(filter(None, map(times.of, lines[:20])), None)
        stories = [teller.story(window) for teller in cast.tellers()]
        last = times.near(window.data, line_start(window.data, len(window.data)), 20)
        return Log(member.name, window.end, crc32(lines[0]), first, last, member.modified, owner, stories)


class _Cast:
    """The writers of one log."""

    def __init__(self, reading: Reading, owner: tuple[str, str]) -> None:
        self._reading, self._owner = reading, owner
        self._tellers: dict[tuple[str, str], Teller] = {}
        self._aliases: dict[tuple[str, str], Teller] = {}
        self._last_troubled: dict[str, Teller] = {}  # on each host
        self._indexer = Indexer()
        self.crowded = False

    def _teller(self, voice: Voice) -> Teller:
        if voice[:2] not in self._tellers and len(self._tellers) >= MOST_WRITERS:
            voice, self.crowded = EVERYONE, True
        if voice[:2] not in self._tellers:
            host, service = voice.host or self._owner[0], voice.service or self._owner[1]
            self._tellers[voice[:2]] = Teller(self._reading, voice, host, service)
        return self._tellers[voice[:2]]

    def take(self, window: Window, begin: int, line: bytes, kind: Kind) -> None:
        voice = self._reading.voices.of(window.data, begin, line, kind)
        teller = (kind.about and voice.service and self._subject(window, begin, line, kind, voice)) or self._teller(
            voice
        )
        teller.take(window, window.base + begin, line, kind, reported=teller.voice[:2] != voice[:2])
        if kind.topic:
            self._last_troubled[voice.host] = teller

    def _subject(self, window: Window, begin: int, line: bytes, kind: Kind, reporter: Voice) -> Teller | None:
        reading = self._reading
        name = reading.kinds.subject(reading.kinds.reader.record_of(b"", line).text)
        if name is None:
            return None
        voice = reading.voices.called(name, reporter)
        if voice[:2] in self._aliases:
            return self._aliases[voice[:2]]
        troubled, time = self._last_troubled.get(voice.host), reading.times.of(line)
        if not troubled or troubled.voice[:2] in (reporter[:2], voice[:2]) or time is None:
            return self._teller(voice)
        if abs(time - (troubled.error_time or 0)) > SAME_MOMENT or self._teller(voice).take_over(troubled, window):
            return self._teller(voice)
        # A unit's lines may carry its program's name. It is then the one that was in trouble as the unit ended.
        if self._teller(voice).is_blank and not reading.voices.last_lines(voice, window, 0, window.base + begin, 1):
            return self._aliases.setdefault(voice[:2], troubled)
        return self._teller(voice)

    def leave(self, window: Window) -> None:
        self._indexer.index(window, {one.voice.needles[0] for one in self._tellers.values() if one.is_followed})
        for teller in self._tellers.values():
            teller.leave(window)

    def tellers(self) -> list[Teller]:
        return list(self._tellers.values()) or [self._teller(EVERYONE)]


class _Share:
    """Deals an archive's members out by size. Every share sees the same ones in the same order, so all deal alike."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._loads = [0] * task.shares
        self._own = "\0"

    def wants(self, name: str, size: int) -> bool:
        task = self._task
        if task.shares == 1 or name.startswith(self._own + "!"):
            return True
        if is_packed(name) and size * task.shares * 4 > task.file.size:
            return True  # too large for one: all go in, and deal its members
        share = self._loads.index(min(self._loads))
        self._loads[share] += size + 1024
        self._own = name if share == task.share else "\0"
        return share == task.share

    def has(self, name: str) -> bool:
        """A log that all went into, such as one large gzip file, is the first share's."""
        return f"{name}!".startswith(self._own + "!") or self._task.share == 0


def _open(location: str) -> IO[bytes]:
    if "://" not in location:
        return open_log(location)
    from diag.archive.cluster import open_url

    return open_url(location)
