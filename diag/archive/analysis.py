"""`diag analyze`: from files to the report."""

import sqlite3
from contextlib import closing

from diag.archive.dispatch import Progress, find_logs, sift_here, sift_there
from diag.archive.excerpts import merge_excerpts
from diag.archive.groups import Grouper, Problem, Span, timeline
from diag.archive.incidents import Finder
from diag.archive.path_patterns import compile_path_pattern, owner_of
from diag.archive.recording import record as record_problems
from diag.archive.recording import with_fixes
from diag.archive.report import Analysis
from diag.archive.series import Life, lives, without_copies
from diag.archive.sifting import Request
from diag.archive.stories import SILENT, Sifted
from diag.archive.verdicts import Judge
from diag.cases.fingerprint import Fingerprinter
from diag.cases.store import FILE_NAME, CaseStore
from diag.errors import InputError, describe
from diag.knowledge import find_layers, knowledge_of
from diag.knowledge.model import Knowledge
from diag.logs.clock import When, iso, parse_window
from diag.masking import Masker
from diag.parallel import on_all_cores
from diag.places import Paths, StrPath, path_list, state_folder
from diag.profile import load_profile, profile_logs

DIAGNOSES_WORTH_FORKING = 24
NOT_IN_ARCHIVES = ["exit status", "config changes", "stderr that was not logged"]


def analyze(
    logs: Paths = (),
    *,
    since: When = None,
    until: When = None,
    path_pattern: str | None = None,
    service: str | None = None,
    rules: Paths = (),
    state: StrPath | None = None,
    record: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """The problems in files, folders, archives and URLs. `progress` is told the bytes read and the bytes in all."""
    profile, skipped = load_profile(service), list[str]()
    start, end = parse_window(since, until)
    pattern = compile_path_pattern(path_pattern) if path_pattern is not None else None
    layers = find_layers([*profile.get("rules", ()), *path_list(rules)])
    knowledge, request = knowledge_of(layers), Request(start, end, pattern, service or "")
    files = find_logs(path_list(logs) or profile_logs(profile, knowledge), skipped.append)
    if scheduler is None:
        results = sift_here(files, knowledge, request, progress)
    else:
        results = sift_there(scheduler, files, layers, request, progress)
    read = Sifted([], {}, skipped)
    for result in results:
        read.logs.extend(result.logs)
        read.skipped.extend(result.skipped)
        merge_excerpts(read.excerpts, result.excerpts)
    if not read.logs and (skipped or not files):
        reason = min(skipped, default="no files there")
        raise InputError(f"no log could be read ({reason}); name a log file, folder or archive")
    if pattern and read.logs and not any(owner_of(log.name, pattern) for log in read.logs):
        example = min(log.name for log in read.logs)
        raise InputError(f"--path-pattern: '{path_pattern}' fits no log, such as {example}; make it fit the path's end")
    return _report(read, knowledge, request, state, record)


def _report(read: Sifted, knowledge: Knowledge, request: Request, state: StrPath | None, record: bool) -> Analysis:
    settings, mask, warnings = knowledge.entries["archive"][0], Masker(knowledge), list[str]()
    logs, copies = without_copies(read.logs)
    told = lives(logs, settings)
    finders = [Finder(number, life, settings, knowledge.ranking["sure"]) for number, life in enumerate(told)]
    shapes = sorted(set[bytes]().union(*(finder.shapes() for finder in finders)))
    judge, excerpts = Judge(knowledge, record).verdict, [read.excerpts[shape] for shape in shapes]
    judged = on_all_cores(judge, excerpts) if len(shapes) > DIAGNOSES_WORTH_FORKING else map(judge, excerpts)
    verdicts = dict(zip(shapes, judged, strict=True))
    times = [time for log in logs for time in (log.first_time, log.last_time) if time is not None]
    span = Span(request.since, request.until, min(times, default=None), max(times, default=None))
    incidents = (incident for finder in finders for incident in finder.incidents(verdicts))
    problems = Grouper(told, verdicts, read.excerpts, span, settings).problems(incidents)
    problems = _with_cases(problems, told, knowledge, state, record, warnings)
    return Analysis(
        groups=[problem.group for problem in problems],
        incidents=sum(problem.group.count for problem in problems),
        runs=sum(len(life.runs) for life in told),
        silent_ends=sum(run.end == SILENT and bool(run.start) for life in told for run in life.runs[:-1]),
        logs=len(logs),
        bytes=sum(log.size for log in logs),
        first=iso(span.first),
        last=iso(span.last),
        since=iso(span.since),
        until=iso(span.until),
        timeline=timeline(problems, span),
        duplicates=copies,
        not_checked=[*NOT_IN_ARCHIVES, *map(mask, sorted(set(read.skipped)))],
        warnings=warnings,
    )


def _with_cases(
    problems: list[Problem],
    told: list[Life],
    knowledge: Knowledge,
    state: StrPath | None,
    record: bool,
    warnings: list[str],
) -> list[Problem]:
    """Trouble with the state folder costs a warning, never the analysis."""
    try:
        with closing(CaseStore(state, Fingerprinter(knowledge), create=record)) as store:
            if record:
                record_problems(problems, told, store)
            return with_fixes(problems, store, knowledge)
    except (sqlite3.Error, OSError) as error:
        verb = "written" if record else "read"
        warnings.append(
            f"{state_folder(state)}/{FILE_NAME} could not be {verb}: {describe(error)}; it was left as it is"
        )
        return problems
