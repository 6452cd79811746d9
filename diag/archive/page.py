"""An analysis as one page. It is escaped throughout, and its own policy forbids scripts and requests."""

import os
from datetime import datetime, timedelta
from math import ceil
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from diag.archive import phrases
from diag.archive.report import Analysis, Timeline
from diag.engine.rank import UNKNOWN
from diag.text import day_and_time, printable

MOST_TICKS = 6


class Bar(NamedTuple):
    left: float  # per cent, as are width and height
    width: float
    height: float
    title: str


def render_page(analysis: Analysis) -> str:
    environment = Environment(
        loader=FileSystemLoader(os.path.dirname(__file__)),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"when": day_and_time}
    timeline = analysis.timeline
    rows = [(cause, sum(counts), max(counts), _bars(timeline, counts)) for cause, counts in timeline.counts.items()]
    explained = [group for group in analysis.groups if group.cause != UNKNOWN]
    return environment.get_template("page.html").render(
        analysis=analysis, explained=explained, rows=rows, ticks=_ticks(timeline), phrases=phrases
    )


def _label(timeline: Timeline, step: int) -> str:
    moment = datetime.fromisoformat(timeline.start or "") + timedelta(seconds=step * timeline.step_s)
    return f"{moment:%Y-%m-%d}" if timeline.step_s >= 86400 else f"{moment:%Y-%m-%d %H:%M}"


def _bars(timeline: Timeline, counts: list[int]) -> list[Bar]:
    width, most = 100 / len(counts), max(counts)
    return [
        Bar(
            round(step * width, 2),
            round(width * 0.85, 2),
            round(max(100 * count / most, 8)),
            f"{_label(timeline, step)}: {count}",
        )
        for step, count in enumerate(counts)
        if count
    ]


def _ticks(timeline: Timeline) -> list[tuple[float, str]]:
    """None so near the right edge that it would be cut."""
    steps = len(next(iter(timeline.counts.values()), ()))
    chosen = range(0, steps, ceil(steps / MOST_TICKS) or 1)
    return [(round(100 * step / steps, 2), _label(timeline, step)) for step in chosen if step < 0.86 * steps]
