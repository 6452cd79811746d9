"""What an analysis returns. Its fields are those of `diag analyze --json`, and every text in it is already masked."""

from typing import Any, NamedTuple

from diag.report import CrashLoop, Evidence, plain


class Example(NamedTuple):
    place: str  # `month.tar.gz!week.tar.gz!x.log:123`
    time: str | None
    text: str


class Group(NamedTuple):
    cause: str
    branch: str
    confidence: int
    source: str  # rules or kb
    summary: str
    kind: str  # failed, outage, recurring or restarts
    count: int  # type: ignore[assignment]
    first_seen: str | None
    last_seen: str | None
    service: str
    hosts: list[str]
    period_s: float | None
    longest_s: float | None  # of its outages
    crash_loop: CrashLoop | None  # the longest
    trend: str | None  # with `since`: new, more frequent, steady, less frequent or gone
    count_before: int | None
    example: Example
    evidence: list[Evidence]
    steps: list[str]
    case: str | None = None
    fix: str | None = None


class Timeline(NamedTuple):
    start: str | None
    step_s: int
    counts: dict[str, list[int]]  # by cause


class Analysis(NamedTuple):
    groups: list[Group]  # the most frequent first
    incidents: int
    runs: int
    silent_ends: int  # runs that were followed by another with neither an error nor a stop in between
    logs: int
    bytes: int
    first: str | None
    last: str | None
    since: str | None
    until: str | None
    timeline: Timeline
    duplicates: list[str]
    not_checked: list[str]
    warnings: list[str]

    @property
    def unexplained(self) -> list[Group]:
        return [group for group in self.groups if group.cause == "unknown"]

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(self))

    def html(self) -> str:
        """One page that needs no network and runs no script."""
        from diag.archive.page import render_page

        return render_page(self)
