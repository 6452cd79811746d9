"""Puts the stories of single logs together: copies count once, and a run goes on across rotations."""

import os
import re
from collections import defaultdict
from typing import NamedTuple

from diag.archive.stories import FALTERING, SILENT, Episode, Log, Run
from diag.knowledge.model import Entry
from diag.logs.tails import series_of

_NAMED_BY_START = re.compile(r"\d{4}-?\d\d-?\d\d[T_.-]?\d\d[:.-]?\d\d[^/!]*$")


class Life(NamedTuple):
    """One service on one host, as one series of logs tells it."""

    host: str
    service: str
    series: str
    runs: list[Run]


def without_copies(logs: list[Log]) -> tuple[list[Log], list[str]]:
    """The logs to count, and the names of those that are the start or the whole of another."""
    alike: dict[object, list[Log]] = defaultdict(list)
    for log in sorted(logs, key=lambda log: (-log.size, log.name)):
        # Without times, two runs can leave the same lines, so there a copy also has the same name.
        alike[log.opening, log.owner, log.first_time is None and _base_name(log.name)].append(log)
    kept, copies = [], []
    for found in alike.values():
        originals: list[tuple[Log, set[int]]] = []
        for log in found:
            own = _witnesses(log) if len(found) > 1 else set()
            if any(own <= theirs and _could_begin(log, other) for other, theirs in originals[:64]):
                copies.append(log.name)
            else:
                originals.append((log, own))
        kept += [log for log, _ in originals]
    return kept, sorted(copies)


def _base_name(name: str) -> str:
    return os.path.basename(name.rpartition("!")[2]).removesuffix(".gz")


def _could_begin(log: Log, longer: Log) -> bool:
    if log.size == longer.size:
        return log.last_time == longer.last_time
    return log.last_time is not None and log.last_time <= (longer.last_time or 0)


def _witnesses(log: Log) -> set[int]:
    found = set()
    for run in (run for story in log.stories for run in story.runs):
        found |= {episode.first.witness for episode in run.episodes}
        found |= {run.start.witness} if run.start else set()
        # Where a copy stops, an episode looks like an ending.
        if run.ending and not any(episode.last_offset >= run.ending.offset for episode in run.episodes):
            found.add(run.ending.witness)
    return found


def lives(logs: list[Log], settings: Entry) -> list[Life]:
    by_series: dict[tuple[str, tuple[str, str]], list[Log]] = defaultdict(list)
    ages = {}
    for log in logs:
        name, ages[log.name] = series_of(log.name)
        by_series[name, log.owner].append(log)
    found = []
    for (name, _), series in sorted(by_series.items()):
        dated = all(log.first_time is not None for log in series)
        series.sort(key=lambda log: (log.first_time if dated else 0, ages[log.name], log.modified, log.name))
        parts: dict[tuple[str, str], list[tuple[int, list[Run]]]] = defaultdict(list)
        for number, log in enumerate(series):
            for story in log.stories:
                parts[story.host, story.service].append((number, story.runs))
        found += [Life(*writer, name, _joined(told, series, settings)) for writer, told in sorted(parts.items())]
    return found


def _joined(parts: list[tuple[int, list[Run]]], series: list[Log], settings: Entry) -> list[Run]:
    has_banners = any(run.start for _, runs in parts for run in runs)
    joined: list[Run] = []
    previous = 0
    for number, runs in parts:
        if joined and runs and runs[0].start is None and not joined[-1].exited:
            ended, began = series[previous].last_time, series[previous + 1].first_time
            # Without banners, each file may be a run of its own, unless it takes up where the last left off.
            gap = settings["gap_s" if _NAMED_BY_START.search(series[number].name) else "row_gap_s"]
            if has_banners or (ended is not None and began is not None and abs(began - ended) <= gap):
                brief = runs[0].brief and (len(runs) > 1 or runs[0].exited) and number == previous + 1
                joined[-1], runs = _continued(joined[-1], runs[0], brief, settings), runs[1:]
        joined += runs
        previous = number
    # In a shared log it may have gone on without a line worth noting.
    went_on = any(story.service for log in series[previous + 1 : previous + 2] for story in log.stories)
    if joined and not joined[-1].exited and (joined[-1].end == FALTERING or (went_on and joined[-1].ending)):
        joined[-1] = joined[-1]._replace(end=SILENT, ending=None)
    return joined


def _continued(run: Run, rest: Run, brief: bool, settings: Entry) -> Run:
    """If the rest is `brief`, the run's last lines may lie on either side of the cut."""
    episodes, later = run.episodes, list(rest.episodes)
    for index in reversed(range(max(len(episodes) - 8, 0), len(episodes))):
        same = next((one for one in later[:8] if one.topic == episodes[index].topic), None)
        ended, began = episodes[index].last_time, same.first.time if same else None
        if same and ended is not None and began is not None and abs(began - ended) <= settings["gap_s"]:
            episodes[index] = _merged(episodes[index], same)
            later.remove(same)
    episodes += later
    last = run if brief and run.ending and not (rest.ending and rest.episodes) else rest
    return Run(run.start, last.end, last.ending, rest.exited, episodes)


def _merged(first: Episode, second: Episode) -> Episode:
    return first._replace(
        last_time=second.last_time,
        errors=first.errors + second.errors,
        weight=first.weight + second.weight,
        grave=first.grave or second.grave,
        mild=first.mild and second.mild,
    )
