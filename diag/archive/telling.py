"""Follows one writer through one log, cutting it into runs."""

from typing import NamedTuple
from zlib import crc32

from diag.archive.episodes import Episodes, Error
from diag.archive.excerpts import Excerpts, Line
from diag.archive.kinds import Kind, Kinds
from diag.archive.stories import FALTERING, SAME_MOMENT, SILENT, STOPPED, TROUBLED, Run, Sighting, Story, is_crash
from diag.archive.times import Times
from diag.archive.voices import Stretch, Voice, Voices, count_lines, joined, opens_alike
from diag.archive.windows import BEHIND, Window
from diag.knowledge.model import Entry
from diag.logs.records import LONGEST_RECORD, line_start
from diag.logs.streams import LAST_LINES

LINES_BEFORE_AN_ERROR = 3
LINES_OF_A_TRACE = 24
WINDOWS_FOLLOWED = 64  # after its last error, a writer that stays silent for so many has had its last word
MARGIN = BEHIND // 2  # what is this near the end of a window may go on in the next


class Reading(NamedTuple):
    """What the writers of one log share."""

    name: str
    kinds: Kinds
    voices: Voices
    times: Times
    excerpts: Excerpts
    settings: Entry


class Teller:
    def __init__(self, reading: Reading, voice: Voice, host: str, service: str) -> None:
        self._reading, self.voice, self._host, self._service = reading, voice, host, service
        self._window: Window
        self._runs: list[Run] = []
        # In a shared log: own lines from earlier windows, and what others said about this writer.
        self._carried: list[Stretch] = []
        self._reports: list[Stretch] = []
        self._followed = 0
        self._error: Error | None = None  # still open to more lines
        self.last_error: Error | None = None
        self._burst: Error | None = None  # the first of the errors that came at the same moment as the last
        self._begin_run(0, after_exit=False)

    def _begin_run(self, offset: int, *, after_exit: bool) -> None:
        self._offset, self._after_exit = offset, after_exit
        self._start: Sighting | None = None
        self._marks: set[str] = set()
        self._last_mark = offset
        self._exit_end: int | None = None
        self._episodes = Episodes(self._reading.settings, self._lines_between, self._worked_between)
        self._troubled = False

    def take(self, window: Window, offset: int, line: bytes, kind: Kind, *, reported: bool) -> None:
        """`reported` is for another writer's line about this one."""
        self._window = window
        if self._exit_end is not None:
            # The next line may still say why it ended.
            gap = window.data.count(b"\n", self._exit_end - window.base, offset - window.base)
            if kind.about and kind.mark is None and gap <= 1:
                self._exit_end = offset + len(line)
                self._report(offset, line, reported)
                return
            self._end_run(self._exit_end)
        self._report(offset, line, reported)
        if kind.mark == "exited":
            self._exit_end = offset + len(line)
        elif kind.mark:
            self._mark(offset, line, kind)
        else:
            self._trouble(offset, line, kind)

    def _report(self, offset: int, line: bytes, reported: bool) -> None:
        if reported:
            self._reports = [*self._reports[-LAST_LINES:], Stretch(offset, line, self._window.line_number(offset))]

    def take_over(self, other: "Teller", window: Window) -> bool:
        """The kernel names a process, and the supervisor its unit. If no more is known of `other`, it is this one."""
        error = other._error
        if error is None or other._runs or other.last_error or [one.offset for one in other._reports] != [error.offset]:
            return False
        if self._reading.voices.last_lines(other.voice, window, 0, error.offset, 1):
            return False
        self._reports = sorted([*self._reports, *other._reports])
        other._error, other._reports = None, []
        return True

    def _mark(self, offset: int, line: bytes, kind: Kind) -> None:
        if kind.mark == "ready":
            # For a program without a banner, being ready again after trouble is the only sign of a new run.
            if self._start is None and self._troubled and (self._error or self.last_error):
                self._end_run(offset)
            self._marks.add("ready")
            return
        near = self._reading.settings["near_lines"]
        same_start = self._start and not (self._troubled or self._marks & {kind.wording, "ready"})
        if not (same_start and self._lines_between(self._last_mark, offset) <= near):
            self._end_run(offset)
            self._after_exit = False
            time = self._reading.times.near(self._window.data, offset - self._window.base, 3)
            self._start = self._sight("start", line, [], time, offset, [Stretch(offset, line)])
        self._marks.add(kind.wording)
        self._last_mark = offset

    def _trouble(self, offset: int, line: bytes, kind: Kind) -> None:
        data, begin, error = self._window.data, offset - self._window.base, self._error
        self._troubled, self._followed = self._troubled or not kind.mild, WINDOWS_FOLLOWED
        if error and error.could_take(kind) and offset - error.end < MARGIN:
            above = data[line_start(data, begin) : begin]
            if b"    " in above or b"\t" in above or self._lines_between(error.end, offset) <= 3:
                error.take(offset, line, kind)
                return
        if not kind.stamped and self._goes_on_a_quote(data, begin):
            return
        self._settle_error()
        self._error = Error(offset, line, kind, self._reading.times.near(data, begin, 1 if kind.head else 20))

    def _goes_on_a_quote(self, data: bytes, begin: int) -> bool:
        """Bare lines right below a message that ends in quoted text are the rest of that text."""
        for _ in range(LINES_BEFORE_AN_ERROR):
            begin, end = line_start(data, begin), begin
            if self._reading.times.of(data[begin:end]) is not None:
                return self._reading.kinds.ends_in_a_quote(data[begin:end])
        return False

    def _settle_error(self) -> None:
        if self._error:
            self._episodes.add(self._error, self._sight_error)
            error, earlier = self._error, self.last_error
            if not earlier or (error.time and error.time - (earlier.time or 0) > SAME_MOMENT):
                self._burst = error
            self._error, self.last_error = None, error

    @property
    def is_blank(self) -> bool:
        return not (self._runs or self._reports or self._start or self._error or self.last_error)

    @property
    def is_followed(self) -> bool:
        """In a shared log, its latest error may yet prove to be among its last lines."""
        return bool(self.voice.needles and self._followed)

    @property
    def error_time(self) -> float | None:
        error = self._error or self.last_error
        return error.time if error else None

    def _lines_between(self, begin: int, end: int) -> int:
        window, most = self._window, self._reading.settings["near_lines"] + 1
        if self.voice.needles and begin < window.start:
            return count_lines(self._lines(begin, end, most)) if self._carried or begin >= window.base else most
        return self._reading.voices.lines_between(self.voice, window, begin, end, most)

    def _worked_between(self, begin: int, end: int) -> bool:
        return self._reading.kinds.shows_work(joined(self._lines(begin, end, LAST_LINES)))

    def _lines(self, begin: int, end: int, most: int) -> list[Stretch]:
        carried = self._carried
        fresh = max(begin, carried[-1].offset + len(carried[-1].text)) if carried else begin
        own = self._reading.voices.last_lines(self.voice, self._window, fresh, end, most)
        earlier = [part for stretch in (*carried, *self._reports) if (part := stretch.between(begin, end)).text]
        return sorted({stretch.offset: stretch for stretch in earlier + own}.values())[-most:] if earlier else own

    def _sight_error(self, error: Error) -> Sighting:
        data, base = self._window.data, self._window.base
        first, end = error.lines[0][0], error.end - base
        for _ in range(LINES_OF_A_TRACE):
            line = data[end : data.find(b"\n", end, end + 2048) + 1]
            traced = line[:1] in b" \t" or (error.lines[0][1].head and not opens_alike(first, line))
            if not line or not (traced or self._is_frame(line, error)):
                break
            end += len(line)
        own = self._lines(error.offset, base + end, LONGEST_RECORD) if self.voice.needles else None
        stretches = own or [Stretch(error.offset, data[max(error.offset - base, 0) : end])]
        text = joined(stretches)
        return self._sight("error", text, error.lines, error.time, error.offset, stretches, LINES_BEFORE_AN_ERROR)

    def _is_frame(self, line: bytes, error: Error) -> bool:
        """Where the opening of a line does not tell, it is parsed, but only below a crash."""
        reader = self._reading.kinds.reader
        return is_crash(error.topic) and reader.shape_of(line) != "text"

    def _sight(
        self,
        circumstances: str,
        text: bytes,
        lines: list[Line],
        time: float | None,
        offset: int,
        stretches: list[Stretch],
        lines_before: int = 0,
    ) -> Sighting:
        excerpts = self._reading.excerpts
        shape = excerpts.shapes.of(self._service, circumstances, text, lines)
        sighting = Sighting(shape, time, offset, crc32(lines[0][0] if lines else text, offset & 0xFFFFFFFF))
        if rank := excerpts.rank(sighting, self._reading.name):
            before = self._lines(self._offset, offset, lines_before) if lines_before else []
            routine = before if not self._reading.kinds.closing(joined(before)) else []
            excerpts.keep(shape, rank, self._service, circumstances != "error", routine + stretches, self._window)
        return sighting

    def leave(self, window: Window) -> None:
        """Before the next window replaces this one."""
        self._window = window
        if self._exit_end is not None and self._exit_end < window.end - MARGIN:
            self._end_run(self._exit_end)
        if self._error and self._error.offset < window.end - MARGIN:
            self._settle_error()
        if self.is_followed and self._carried and window.places.get(self.voice.needles[0]) == []:
            self._followed -= 1
        elif self.is_followed:
            lines = self._lines(self._offset, window.end, LAST_LINES + 1)
            error = self._error or self.last_error
            among_them = error is not None and (count_lines(lines) <= LAST_LINES or lines[0].offset <= error.offset)
            self._followed = self._followed - 1 if among_them else 0
            numbered = (one if one.number else one._replace(number=window.line_number(one.offset)) for one in lines)
            self._carried = list(numbered) if among_them else []

    def story(self, window: Window) -> Story:
        self._window = window
        if self._exit_end is not None:
            self._end_run(self._exit_end)
        self._end_run(window.end)
        del self._episodes  # it refers back to us, so the window would stay in memory until the next collection
        return Story(self._host, self._service, self._runs)

    def _end_run(self, end: int) -> None:
        self._settle_error()
        episodes, exited = self._episodes.all(), self._exit_end is not None
        if self._after_exit and not (episodes or exited):
            self._begin_run(end, after_exit=True)  # only the supervisor's remarks between two runs
            return
        last = self._lines(self._offset, end, LAST_LINES)
        if last or episodes:
            how, ending = self._ending(last, end)
            brief = self._start is None and self._window.base == 0 and count_lines(last) < LAST_LINES
            self._runs.append(Run(self._start, how, ending, exited, episodes, brief))
        self._begin_run(end, after_exit=exited)
        self.last_error = None

    def _crash_report(self, last: list[Stretch], end: int, troubled: bool) -> list[Stretch] | None:
        """All from the error that set it off, if the last lines are only the end of a long report."""
        first, error, reading = self._burst, self.last_error, self._reading
        if not (last and first and error):
            return None
        reach = range(max(self._window.base, last[0].offset - BEHIND), last[0].offset)
        text = last[-1].text
        if first.offset in reach and troubled:
            time = reading.times.near(text, line_start(text, len(text)))
            if time is None or abs(time - (first.time or 0)) <= SAME_MOMENT:
                return self._lines(first.offset, end, LONGEST_RECORD)
        top = last[0].text.partition(b"\n")[0]
        if error.offset in reach and (error.grave or reading.kinds.reader.shape_of(top) != "text"):
            return self._lines(error.offset, end, LONGEST_RECORD)
        return None

    def _suspects(self, text: bytes) -> tuple[list[tuple[int, bytes, Kind]], bool, bool]:
        """Those after any request to stop, whether there was one, and whether it ended in order."""
        suspects: list[tuple[int, bytes, Kind]] = []
        asked = stopped = False
        for begin, line, kind in self._reading.kinds.closing(text):
            if kind.asks_to_stop and not kind.topic:
                suspects, asked = [], True
            elif kind.suspect:
                suspects.append((begin, line, kind))
            stopped = stopped or kind.stopped
        return suspects, asked, stopped

    def _ending(self, last: list[Stretch], end: int) -> tuple[str, Sighting | None]:
        text = joined(last)
        suspects, asked, stopped = self._suspects(text)
        if not asked and (report := self._crash_report(last, end, bool(suspects))):
            last, text = report, joined(report)
            suspects, asked, stopped = self._suspects(text)
        if not suspects:
            return STOPPED if asked or stopped else SILENT, None
        first = suspects[0][0]
        offset = _offset_in_log(last, first)
        whole_run = self._start is not None and self._start.offset >= last[0].offset
        time = self._reading.times.near(text, suspects[-1][0]) or self.error_time
        lines = [(line, kind) for _, line, kind in suspects]
        mild = len(lines) < 3 and all(
            kind.retrying or (self.voice.needles and not (kind.topic or kind.mark)) for _, kind in lines
        )
        return FALTERING if mild else TROUBLED, self._sight(
            f"end {asked} {whole_run}", text[first:], lines, time, offset, last
        )


def _offset_in_log(stretches: list[Stretch], position: int) -> int:
    for stretch in stretches:
        if position < len(stretch.text):
            break
        position -= len(stretch.text)
    return stretch.offset + position
