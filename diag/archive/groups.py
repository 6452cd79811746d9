"""Sums incidents up by fingerprint."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from diag.archive.incidents import FAILED, OUTAGE, RESTARTS, Incident, period
from diag.archive.report import Example, Group, Timeline
from diag.archive.series import Life
from diag.archive.stories import Excerpt, Shape
from diag.archive.verdicts import Verdict
from diag.knowledge.model import Entry
from diag.logs.clock import DAY, iso
from diag.report import CrashLoop

MOST_STEPS = 120
_STEPS = (60, 600, 3600, 6 * 3600, DAY, 7 * DAY, 30 * DAY, 365 * DAY)
_SILENT_LOOP = "It restarts in a loop, and leaves no error"


class Span(NamedTuple):
    """What was asked for, and what the logs cover. An incident without a time is inside every window."""

    since: float
    until: float
    first: float | None
    last: float | None

    def holds(self, incident: Incident) -> bool:
        return incident.time is None or (
            self.since <= (incident.until or incident.time) and incident.time <= self.until
        )

    def trend(self, before: int, within: int) -> str | None:
        if self.since == float("-inf"):
            return None
        if not (before and within):
            return "new" if within else "gone"
        earlier = max(self.since - (self.first or self.since), 1)
        later = max(min(self.until, self.last or self.since) - self.since, 1)
        # At a steady rate each incident falls in the window by chance; two deviations from that are a change.
        share, total = later / (earlier + later), before + within
        excess, deviation = within - share * total, (total * share * (1 - share)) ** 0.5
        ratio = (within / later) / (before / earlier)
        if abs(excess) < 2 * deviation or 2 / 3 < ratio < 1.5 or (excess > 0 and within < 2):
            return "steady"
        return "more frequent" if excess > 0 else "less frequent"


class Problem(NamedTuple):
    group: Group
    verdict: Verdict
    incidents: list[Incident]  # within the window


class Grouper:
    def __init__(
        self,
        lives: list[Life],
        verdicts: Mapping[Shape, Verdict],
        excerpts: Mapping[Shape, Excerpt],
        span: Span,
        settings: Entry,
    ) -> None:
        self._lives, self._verdicts, self._excerpts, self._span, self._settings = (
            lives,
            verdicts,
            excerpts,
            span,
            settings,
        )

    def problems(self, incidents: Iterable[Incident]) -> list[Problem]:
        alike: dict[tuple[str, str], list[Incident]] = defaultdict(list)
        told_by: dict[object, int] = {}
        for incident in incidents:
            verdict, life = self._verdicts[incident.shape], self._lives[incident.life]
            start = life.runs[incident.run].start
            # A program that mirrors its log to stderr tells of one run twice, side by side.
            if start and start.time and incident.time:
                run = os.path.dirname(life.series), life.host, start.shape, start.time
                if told_by.setdefault((run, incident.time, verdict.fingerprint), incident.life) != incident.life:
                    continue
            if incident.time is None or incident.time <= self._span.until:
                alike[verdict.fingerprint, verdict.cause].append(incident)
        found = [self._problem(same) for _, same in sorted(alike.items())]
        return sorted(found, key=lambda one: (-one.group.count, -(one.group.count_before or 0), one.group.cause))

    def _problem(self, incidents: list[Incident]) -> Problem:
        within = [incident for incident in incidents if self._span.holds(incident)]
        shown, before = within or incidents, len(incidents) - len(within)
        shape = min({incident.shape for incident in shown}, key=lambda shape: self._excerpts[shape].rank)
        verdict, (_, moment, log, _) = self._verdicts[shape], self._excerpts[shape].rank
        said = verdict.evidence[0] if verdict.evidence else None
        place = f"{log}:{said.line if said else self._excerpts[shape].parts[0][0]}"
        by_life: dict[int, list[Incident]] = defaultdict(list)
        for incident in shown:
            by_life[incident.life].append(incident)
        kinds = [incident.kind for incident in shown]
        kind = max(sorted(set(kinds)), key=kinds.count)
        lengths = [one.until - one.time for one in shown if one.kind == OUTAGE and one.time and one.until]
        trend = self._span.trend(before, len(within))
        group = Group(
            *(verdict.cause, verdict.branch, verdict.confidence, "rules"),
            summary=_SILENT_LOOP if kind == RESTARTS else verdict.summary,
            kind=kind,
            count=len(within),
            first_seen=iso(min((one.time for one in incidents if one.time is not None), default=None)),
            last_seen=iso(max((one.until for one in incidents if one.until is not None), default=None)),
            service=verdict.failure.service,
            hosts=sorted({self._lives[life].host for life in by_life} - {""}),
            period_s=period([[one.time for one in own] for own in by_life.values()]),
            longest_s=max(lengths, default=0) or None,
            crash_loop=max(
                filter(None, map(self._longest_loop, by_life.values())),
                key=lambda loop: (loop.count, loop.period_s),
                default=None,
            ),
            trend=trend,
            count_before=before if trend else None,
            example=Example(place, iso(moment), said.text if said else ""),
            evidence=verdict.evidence,
            steps=verdict.steps,
        )
        return Problem(group, verdict, within)

    def _longest_loop(self, incidents: list[Incident]) -> CrashLoop | None:
        rows: list[list[tuple[int, float]]] = []
        for run, moment in sorted(
            (one.run, one.time) for one in incidents if one.kind in (FAILED, RESTARTS) and one.time
        ):
            if not (rows and run == rows[-1][-1][0] + 1 and moment - rows[-1][-1][1] <= self._settings["loop_gap_s"]):
                rows.append([])
            rows[-1].append((run, moment))
        longest = max(rows, key=len, default=[])
        if len(longest) < max(self._settings["loop_failures"], 2):
            return None
        return CrashLoop(len(longest), median(b[1] - a[1] for a, b in pairwise(longest)))


def timeline(problems: list[Problem], span: Span) -> Timeline:
    times = [
        (one.group.cause, max(i.time, span.since)) for one in problems for i in one.incidents if i.time is not None
    ]
    if not times:
        return Timeline(None, DAY, {})
    earliest, latest = min(moment for _, moment in times), max(moment for _, moment in times)
    start, end = (
        min(earliest, max(span.since, span.first or earliest)),
        max(latest, min(span.until, span.last or latest)),
    )
    step = next((step for step in _STEPS if (end - start) / step < MOST_STEPS), 100 * _STEPS[-1])
    start -= (start + time.localtime(max(start, 0)).tm_gmtoff) % min(step, DAY)
    counts: dict[str, list[int]] = {}
    for cause, moment in times:
        if cause not in counts:
            counts[cause] = [0] * (int((end - start) // step) + 1)
        counts[cause][int((moment - start) // step)] += 1
    return Timeline(iso(start), step, dict(sorted(counts.items(), key=lambda pair: (-sum(pair[1]), pair[0]))))
