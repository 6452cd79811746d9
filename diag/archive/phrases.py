"""The words that the terminal and the page share."""

from diag.archive.report import Analysis, Group

_KINDS = {
    "failed": "at the end of a run",
    "outage": "within a run",
    "recurring": "within a run",
    "restarts": "no error",
}
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


def duration(seconds: float) -> str:
    unit, size = next(((unit, size) for unit, size in _UNITS if seconds >= size), ("s", 1))
    return f"{round(seconds / size, 1):g} {unit}"


def circumstances(group: Group) -> list[str]:
    said = [_KINDS[group.kind]]
    if loop := group.crash_loop:
        said.append(
            f"crash loop of {loop.count} runs" + (f", every {duration(loop.period_s)}" if loop.period_s else "")
        )
    elif group.period_s:
        said.append(f"every {duration(group.period_s)}")
    return said + ([f"for up to {duration(group.longest_s)}"] if group.longest_s else [])


def whereabouts(group: Group) -> str:
    more = f" and {len(group.hosts) - 4} more" if len(group.hosts) > 5 else ""
    hosts = ", ".join(group.hosts[:4] if more else group.hosts) + more
    return " on ".join(filter(None, (group.service, hosts)))


def scope(analysis: Analysis) -> str:
    period = f", {analysis.first[:10]} to {analysis.last[:10]}" if analysis.first and analysis.last else ""
    return f"{analysis.runs:,} run(s) in {analysis.logs:,} log(s), {analysis.bytes / 1e6:,.1f} MB{period}"


def caveats(analysis: Analysis) -> list[str]:
    brief = [item for item in analysis.not_checked if ":" not in item]
    said = [f"Archives cannot show: {', '.join(brief)}."]
    if analysis.silent_ends:
        said.append(f"{analysis.silent_ends:,} run(s) ended with neither an error nor a stop message, as after a kill.")
    if analysis.duplicates:
        said.append(
            f"{len(analysis.duplicates):,} log(s) repeat another and count once, such as {analysis.duplicates[0]}."
        )
    return said
