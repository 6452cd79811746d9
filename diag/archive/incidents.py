"""Decides which endings and episodes are incidents. The thresholds are in kb/archive.yaml."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from diag.archive.series import Life
from diag.archive.stories import SAME_MOMENT, SILENT, Episode, Run, Shape, Sighting, is_crash
from diag.archive.verdicts import Verdict
from diag.engine.rank import UNKNOWN
from diag.knowledge.model import Entry

FAILED, OUTAGE, RECURRING, RESTARTS = "failed", "outage", "recurring", "restarts"
STEADY = 0.1  # how far a gap may be from the period
NEAR = 8 << 10  # bytes, where there are no times


class Incident(NamedTuple):
    shape: Shape
    kind: str  # FAILED ends a run; the others do not, and RESTARTS is a loop without errors
    time: float | None
    until: float | None
    life: int
    run: int
    witness: int


class Finder:
    """Of one life. Only the `shapes` that it asks for need a verdict."""

    def __init__(self, number: int, life: Life, settings: Entry, sure: int) -> None:
        self._number, self._runs, self._settings, self._sure = number, life.runs, settings, sure
        self._counted = [list(self._counting(run)) for run in life.runs]
        self._silent_loops = list(self._silent_restarts())

    def _counting(self, run: Run) -> Iterator[tuple[Episode, str]]:
        settings, repeats = self._settings, defaultdict[object, list[float | None]](list)
        for episode in run.episodes:
            repeats[_sort(episode)] += [] if episode.mild else [episode.first.time]
        recurring = {
            sort
            for sort, times in repeats.items()
            if (len(times) >= settings["crash_repeats"] and isinstance(sort, str))
            or (len(times) >= settings["regular_repeats"] and period([times]))
        }
        for episode in run.episodes:
            if not episode.mild and _sort(episode) in recurring and episode.errors < settings["outage_errors"]:
                yield episode, RECURRING
            elif episode.grave or episode.weight >= settings["outage_errors"] - 0.01:
                yield episode, OUTAGE

    def _silent_restarts(self) -> Iterator[tuple[int, Sighting]]:
        row: list[tuple[int, Sighting]] = []
        for number, (run, following) in enumerate(pairwise([*self._runs, None])):
            began, next_began = (one.start.time if one and one.start else None for one in (run, following))
            gap = None if began is None or next_began is None else next_began - began
            if run and run.start and run.end == SILENT and gap and 0 < gap <= self._settings["silent_loop_gap_s"]:
                row.append((number, run.start))
                continue
            yield from row if len(row) + 1 >= self._settings["silent_loop_runs"] else ()
            row = []

    def shapes(self) -> set[Shape]:
        wanted = {start.shape for _, start in self._silent_loops}
        for run, counted in zip(self._runs, self._counted, strict=True):
            wanted |= {run.ending.shape} if run.ending else set()
            wanted |= {episode.first.shape for episode, _ in counted}
            for episode in (episode for episode, _ in counted if episode.topic == UNKNOWN):
                wanted |= {other.first.shape for other in self._companions(episode, run)}
        return wanted

    def _companions(self, episode: Episode, run: Run) -> list[Episode]:
        """Named trouble at the same time, such as the warnings that say why each request failed."""
        named = (other for other in run.episodes if other.topic != UNKNOWN and other.errors * 3 >= episode.errors)
        return [other for other in named if _overlap(episode, other)] if len(run.episodes) < 2000 else []

    def incidents(self, verdicts: Mapping[Shape, Verdict]) -> list[Incident]:
        found = [self._at(start, RESTARTS, number) for number, start in self._silent_loops]
        for number, (run, counted) in enumerate(zip(self._runs, self._counted, strict=True)):
            if counted or run.ending:
                found += self._of_run(number, run, counted, verdicts)
        return found

    def _at(self, sighting: Sighting, kind: str, run: int, until: float | None = None) -> Incident:
        return Incident(
            sighting.shape, kind, sighting.time, until or sighting.time, self._number, run, sighting.witness
        )

    def _of_run(
        self, number: int, run: Run, counted: list[tuple[Episode, str]], verdicts: Mapping[Shape, Verdict]
    ) -> list[Incident]:
        ending = run.ending if run.ending and verdicts[run.ending.shape].failed else None
        kept: list[tuple[Episode, str]] = []
        for episode, kind in counted:
            if verdicts[episode.first.shape].cause == UNKNOWN and episode.topic == UNKNOWN:
                shapes = [episode.first.shape, *(other.first.shape for other in self._companions(episode, run))]
                best = max(shapes, key=lambda shape: verdicts[shape].confidence)
                episode = episode._replace(first=episode.first._replace(shape=best))
            self._admit(episode, kind, kept, verdicts)
        found = []
        for episode, kind in kept:
            verdict = verdicts[episode.first.shape]
            if ending and _reaches(episode, ending):
                last = verdicts[ending.shape]
                if last.cause == UNKNOWN and UNKNOWN not in (verdict.cause, episode.topic) and kind == OUTAGE:
                    ending = ending._replace(shape=episode.first.shape)
                if kind == OUTAGE and (verdict.cause == last.cause or episode.errors < 3 or not self._stands(verdict)):
                    continue  # it is how the run ended
                if verdicts[ending.shape].cause == verdict.cause and episode.last_offset >= ending.offset:
                    continue
            found.append(self._at(episode.first, kind, number, episode.last_time))
        return found + ([self._at(ending, FAILED, number)] if ending else [])

    def _stands(self, verdict: Verdict) -> bool:
        return verdict.confidence >= self._sure

    def _admit(
        self, episode: Episode, kind: str, kept: list[tuple[Episode, str]], verdicts: Mapping[Shape, Verdict]
    ) -> None:
        """An outage shows as several kinds of line, for which the surest stands. Two sure causes are two outages."""
        new = verdicts[episode.first.shape]
        for index in reversed(range(max(len(kept) - 8, 0), len(kept))):
            other, other_kind = kept[index]
            old = verdicts[other.first.shape]
            rivals = old.cause != new.cause and self._stands(old) and self._stands(new)
            if kind == other_kind == OUTAGE and not rivals and _overlap(episode, other):
                shape = episode.first.shape if new.confidence > old.confidence else other.first.shape
                last = max(other, episode, key=lambda one: (one.last_time or 0, one.last_offset))
                first = other.first._replace(shape=shape)
                kept[index] = other._replace(first=first, last_time=last.last_time, last_offset=last.last_offset), kind
                return
        kept.append((episode, kind))


def _sort(episode: Episode) -> str | Shape:
    """Crashes count together, however they are worded."""
    return episode.topic if is_crash(episode.topic) else episode.first.shape


def _overlap(one: Episode, other: Episode) -> bool:
    if one.first.time and one.last_time and other.first.time and other.last_time:
        return max(one.first.time, other.first.time) <= min(one.last_time, other.last_time) + SAME_MOMENT
    return max(one.first.offset, other.first.offset) <= min(one.last_offset, other.last_offset) + NEAR // 8


def _reaches(episode: Episode, ending: Sighting) -> bool:
    if episode.last_time is not None and ending.time is not None and episode.last_time >= ending.time - SAME_MOMENT:
        return True
    return ending.offset <= episode.last_offset <= ending.offset + 8 * NEAR and (
        episode.last_time is None or ending.time is None or episode.last_time >= ending.time - 900
    )


def period(series: list[list[float | None]]) -> float | None:
    """The time between repeats, if most gaps within these lists are about the same."""
    times = (sorted(time for time in one if time is not None) for one in series)
    gaps = [later - earlier for one in times for earlier, later in pairwise(one)]
    usual = median(gaps) if len(gaps) > 1 else 0
    steady = sum(abs(gap - usual) <= max(usual * STEADY, 1) for gap in gaps)
    return float(usual) if usual and steady >= 0.75 * len(gaps) else None
