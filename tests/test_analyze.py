import gc
import gzip
import json
import os
import pty
import random
import subprocess
import sys
import time
from collections import Counter

import pytest
from common import varied_log
from planted import ENDINGS, FORMATS, Writer, plant, tar_gz
from support import INCIDENTS, refusal, run, run_json, write

import diag
from diag.archive.windows import Window
from diag.incidents import find_incidents, read_case

PATTERN = "{host}/{service}/*"
DISK_FULL, UNKNOWN = ENDINGS[0], ENDINGS[-1]


def counts(analysis):
    return sum((Counter({group.cause: group.count}) for group in analysis.groups), Counter())


def log_of(*fates, service="shop", host="web1", lines=60):
    writer = Writer(service, host, 1)
    return "".join(line for fate in fates for line in writer.run(lines, fate))


def stamped(*lines):
    """Each is seconds into a day, and a text."""
    return "".join(f"{time.strftime('%F %T', time.gmtime(1785801600 + at))} {text}\n" for at, text in lines)


def analyze(tmp_path, files, **options):
    return diag.analyze(write(tmp_path / "logs", files if isinstance(files, dict) else {"a.log": files}), **options)


def test_planted_faults_are_found_in_a_fleet_and_healthy_runs_give_none(tmp_path):
    planted = sum((plant(tmp_path / "fleet", host, 200, 300) for host in ("web1", "web2")), Counter())
    analysis = diag.analyze(tmp_path / "fleet", path_pattern=PATTERN)
    assert (counts(analysis), analysis.runs) == (planted, 400)
    assert {host for group in analysis.groups for host in group.hosts} == {"web1", "web2"}
    assert {group.service for group in analysis.groups} == set(FORMATS)
    assert sum(map(sum, analysis.timeline.counts.values())) == analysis.incidents
    plant(tmp_path / "well", "web3", 200, 300, healthy=True)
    assert diag.analyze(tmp_path / "well").groups == []


@pytest.mark.parametrize("service", FORMATS)
def test_the_example_is_at_the_place_that_it_names(service, tmp_path):
    text = log_of(*["healthy"] * 3, DISK_FULL, "healthy", service=service, lines=5000)
    archive = tar_gz({"week.tar.gz": tar_gz({"x.log": text.encode()})})
    (group,) = run_json("analyze", write(tmp_path, {"month.tar.gz": archive}))["groups"]
    place, _, line = group["example"]["place"].rpartition(":")
    assert place == f"{tmp_path}/month.tar.gz!week.tar.gz!x.log"
    assert "no space left" in text.split("\n")[int(line) - 1]


def test_rotating_at_any_line_changes_nothing(tmp_path):
    rng = random.Random(5)
    lines = log_of("outage", DISK_FULL, "panics", ENDINGS[1], "healthy", UNKNOWN, "healthy", lines=100).splitlines(True)
    whole = analyze(tmp_path / "whole", "".join(lines))
    marks = [number + 1 for number, line in enumerate(lines) if " INFO " not in line or "starting" in line]
    for attempt in range(25):
        cuts = [0, *sorted({rng.choice(marks), *rng.sample(range(1, len(lines)), 2)}), len(lines)]
        parts = {f"a.log.{9 - age}": "".join(lines[cuts[age] : cuts[age + 1]]) for age in range(len(cuts) - 1)}
        rotated = analyze(tmp_path / str(attempt), parts)
        assert (counts(rotated), rotated.runs) == (counts(whole), 7), cuts


def test_services_and_hosts_in_one_log_are_kept_apart(tmp_path):
    writers = [Writer("mailer", host, host) for host in ("web1", "web10", "db")]
    fates = [[DISK_FULL, "healthy"], ["healthy", "outage", DISK_FULL], ["healthy", "healthy"]]
    lines = []
    for writer, own in zip(writers, fates, strict=True):
        lines += [line for fate in own for line in writer.run(6000, fate)]
    lines += [line.replace(" mailer[", " mailer2[") for line in Writer("mailer", "web1", 9).run(6000, "panics")]
    analysis = analyze(tmp_path, "".join(sorted(lines, key=lambda line: line[:19])))
    assert sorted((g.cause, g.count, g.service, g.hosts) for g in analysis.groups) == [
        ("host.disk_full", 2, "mailer", ["web1", "web10"]),
        ("process.panic", 4, "mailer2", ["web1"]),
        ("upstream.down", 1, "mailer", ["web10"]),
    ]


def test_a_quiet_service_that_is_restarted_megabytes_later_still_died(tmp_path):
    busy = "Aug  4 14:00:00 box web[7]: request done\n" * 90_000
    died = "Aug  4 13:00:00 box spool[5]: ERROR cannot write: No space left on device\n"
    start = "Aug  4 15:00:00 box spool[9]: starting spool 1.2.3\n"
    assert counts(analyze(tmp_path / "1", died + busy + start)) == {"host.disk_full": 1}
    worked = "Aug  4 14:30:00 box spool[5]: job 7 done\n"
    assert counts(analyze(tmp_path / "2", died + busy + worked + busy + start)) == {}


def test_supervisor_and_kernel_lines_go_to_the_service_that_they_are_about(tmp_path):
    log = """\
Aug  4 13:00:00 box python3[5]: OSError: [Errno 28] No space left on device
Aug  4 13:00:00 box systemd[1]: shop.service: Main process exited, code=exited, status=1/FAILURE
Aug  4 13:00:00 box systemd[1]: shop.service: Failed with result 'exit-code'.
Aug  4 13:10:00 box kernel: Out of memory: Killed process 77 (cache) total-vm:812kB
Aug  4 13:10:00 box systemd[1]: cache.service: Main process exited, code=killed, status=9/KILL
Aug  4 13:10:00 box systemd[1]: cache.service: Failed with result 'oom-kill'.
Aug  4 13:20:00 box systemd[1]: backup.service: Deactivated successfully.
Aug  4 13:30:00 box systemd[1]: feed.service: Main process exited, code=dumped, status=11/SEGV
"""
    found = sorted((group.service, group.cause, group.count) for group in analyze(tmp_path, log).groups)
    assert found == [("cache", "process.oom", 1), ("feed", "process.segfault", 1), ("python3", "host.disk_full", 1)]


def test_swallowed_panics_have_a_period_and_a_mirrored_log_counts_once(tmp_path):
    logs = INCIDENTS / "homed/homed-recovered-panics-clean-stop/logs"
    own = next(logs.glob("homed_*.log"))
    mirrored = {own.name: own.read_bytes(), "stderr.log": b"[guard] worker up pid=7 boot=normal\n" + own.read_bytes()}
    group, once = analyze(tmp_path, mirrored).groups
    assert once.count == 1
    assert (group.cause, group.count, group.kind, round(group.period_s, -2)) == ("process.panic", 4, "recurring", 7200)


def test_one_passing_error_is_nothing_but_an_outage_and_a_nightly_error_are(tmp_path):
    def work(start):
        return [(start + n, f"INFO request {n} done") for n in range(50)]

    refused, denied = "ERROR connect: connection refused", "ERROR backup: Permission denied"
    assert analyze(tmp_path / "1", stamped(*work(0), (60, refused), *work(100))).groups == []
    (outage,) = analyze(tmp_path / "2", stamped(*[(n * 30, refused) for n in range(9)], *work(300))).groups
    assert (outage.cause, outage.count, outage.kind, outage.longest_s) == ("upstream.down", 1, "outage", 240)
    nights = [line for night in range(5) for line in [(night * 86400, denied), *work(night * 86400 + 9)]]
    (nightly,) = analyze(tmp_path / "3", stamped(*nights)).groups
    assert (nightly.cause, nightly.count, nightly.period_s) == ("host.permission", 5, 86400)


def test_crash_loops_with_and_without_errors(tmp_path):
    banner, taken = "INFO starting shop 1.2.3", "ERROR bind: address already in use"
    (loop,) = analyze(tmp_path / "1", stamped(*[(n * 5, text) for n in range(12) for text in (banner, taken)])).groups
    assert (loop.cause, loop.count, loop.crash_loop) == ("host.port_in_use", 12, (12, 5))
    (silent,) = analyze(tmp_path / "2", stamped(*[(n * 5, banner) for n in range(12)])).groups
    assert (silent.cause, silent.kind, silent.crash_loop) == ("unknown", "restarts", (11, 5))
    daily = analyze(tmp_path / "3", stamped(*[(n * 86400, banner) for n in range(12)]))
    assert (daily.groups, daily.silent_ends) == ([], 11)


def test_codes_keep_like_lines_apart_and_other_numbers_do_not(tmp_path):
    ends = [f"FATAL job {job} gave errno {code}" for job, code in ((1, 71), (22, 71), (333, 74))]
    log = stamped(*[(n * 9000, text) for n, end in enumerate(ends) for text in ("INFO starting shop 1.2.3", end)])
    assert [(group.count, group.example.text[-2:]) for group in analyze(tmp_path, log).unexplained] == [
        (2, "71"),
        (1, "74"),
    ]


def test_a_copy_counts_once_but_a_log_that_only_begins_alike_does_not(tmp_path):
    early, grown = log_of(DISK_FULL, "outage"), log_of(DISK_FULL, "outage", DISK_FULL)
    analysis = analyze(
        tmp_path / "1",
        {"a.log": grown, "week.tar.gz": tar_gz({"a.log": early.encode()}), "b.gz": gzip.compress(grown.encode())},
    )
    assert (counts(analysis), len(analysis.duplicates)) == ({"host.disk_full": 2, "upstream.down": 1}, 2)
    alike = {"x/a.log": log_of(DISK_FULL), "y/a.log": log_of(UNKNOWN)}
    assert counts(analyze(tmp_path / "2", alike)) == {"host.disk_full": 1, "unknown": 1}
    undated = dict.fromkeys(("run-1.log", "run-2.log"), "panic: boom\n")
    assert counts(analyze(tmp_path / "3", undated)) == {"process.panic": 2}


def test_window_and_trends(tmp_path):
    days = {"connection refused": range(20), "Permission denied": range(5), "no such host": [17, 18]}
    days["No space left on device"] = [3, *(15 + n / 3 for n in range(12))]
    ends = sorted((day * 86400 + len(text) * 700, text) for text, when in days.items() for day in when)
    log = stamped(*[(at, line) for at, text in ends for line in ("INFO starting shop 1.2.3", f"FATAL {text}")])
    since = 1785801600 + 15 * 86400 + time.timezone
    assert {g.cause: (g.trend, g.count, g.count_before) for g in analyze(tmp_path, log, since=since).groups} == {
        "upstream.down": ("steady", 5, 15),
        "host.permission": ("gone", 0, 5),
        "network.dns": ("new", 2, 0),
        "host.disk_full": ("more frequent", 12, 1),
    }
    assert counts(analyze(tmp_path, log, until=since)) == {
        "upstream.down": 15,
        "host.permission": 5,
        "host.disk_full": 1,
    }


def test_times_without_a_year_are_not_later_than_their_file(tmp_path):
    write(tmp_path / "logs", {"a.log": "Dec 30 13:00:00 box spool[5]: FATAL No space left on device\n"})
    os.utime(tmp_path / "logs/a.log", (1704500000, 1704500000))  # January 2024
    assert diag.analyze(tmp_path / "logs").groups[0].first_seen.startswith("2023-12-30")


def test_recording_twice_counts_once_and_a_fix_answers_in_both_commands(tmp_path):
    logs = write(tmp_path / "logs", {"a.log": log_of(UNKNOWN, "healthy", UNKNOWN)})
    assert run_json("analyze", logs)["groups"][0]["case"] is None
    (case,) = {run_json("analyze", logs, "--record")["groups"][0]["case"] for _ in range(2)}
    assert run_json("kb", "show", case)["count"] == 2
    write(logs, {"old.tar.gz": tar_gz({"a.log": log_of(UNKNOWN, "healthy", UNKNOWN, UNKNOWN).encode()})})
    (logs / "a.log").unlink()
    run_json("analyze", logs, "--record")
    assert run_json("kb", "resolve", case, "--cause", "ledger.drift", "--fix", "Run rebalance")["count"] == 3
    assert run_json("explain", case)["case"] == case
    (group,) = run_json("analyze", logs)["groups"]
    assert (group["cause"], group["fix"], group["source"]) == ("ledger.drift", "Run rebalance", "kb")
    answer = run_json("loc", logs, "--exit-code", 1)
    assert (answer["source"], answer["case"]) == ("kb", case)


def test_a_fix_from_loc_is_known_although_archives_lack_the_exit_status(tmp_path):
    logs = write(tmp_path / "logs", {"a.log": log_of(DISK_FULL)})
    run_json(
        "kb", "resolve", run_json("loc", logs, "--exit-code", 1)["case"], "--cause", "host.disk_full", "--fix", "Prune"
    )
    assert diag.analyze(logs).groups[0].fix == "Prune"


def test_incidents_get_the_cause_that_loc_gives_for_their_logs(knowledge):
    agreed = total = 0
    for folder in find_incidents(str(INCIDENTS))[::4]:
        logs, case = os.path.join(folder, "logs"), read_case(folder)
        if os.path.isdir(logs) and case["cause"] not in ("none", "unknown") and not case.get("alive"):
            cause = diag.locate(logs, record=False, knowledge=knowledge).cause
            total += cause == case["cause"]
            agreed += cause == case["cause"] and cause in counts(diag.analyze(logs))
    assert total > 80 and agreed >= 0.97 * total


def test_terminal_gets_no_control_codes_or_secrets(tmp_path):
    log = "FATAL token=sk-planted0123456789abcdefgh \x1b]0;owned\x07 \x9b2J \u202e broke\n"
    done = run("analyze", write(tmp_path / "logs", {"a\x1b[2J.log": log}), "--html", tmp_path / "r.html")
    for text in (done.stdout, (tmp_path / "r.html").read_text()):
        assert "broke" in text and "planted" not in text and not set(text) & set("\x1b\x07\x9b\u202e")
    assert "Archives cannot show: exit status, config changes, stderr" in done.stdout


def test_progress_is_reported_and_drawn_only_on_a_terminal(tmp_path):
    plant(tmp_path, "web1", 40, 1500)
    told = []
    diag.analyze(tmp_path, progress=lambda *pair: told.append(pair))
    assert told == sorted(told) and told[-1][0] > 0
    script = "import diag.cli as c, diag.cli.analyze as a; a.QUIET_SECONDS = 0; c.run_and_exit()"
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", script, "analyze", tmp_path, "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    assert json.loads(done.stdout)["runs"] == 40 and b"Reading" in os.read(screen, 1 << 16)
    assert run("analyze", tmp_path).stderr == ""


def test_one_archive_shared_between_workers_gives_what_one_reader_does(tmp_path, monkeypatch):
    logs = {f"shop_2026-01-{day:02}.log": Writer("shop", "", day).any_run(4000) for day in range(1, 29)}
    names = sorted(logs)
    weeks = {f"week_{n}.tar.gz": tar_gz({name: logs[name] for name in names[n::4]}) for n in range(3)}
    write(
        tmp_path, {"year.tar.gz": tar_gz({"month.tar.gz": tar_gz(weeks)} | {name: logs[name] for name in names[3::4]})}
    )
    reports = []
    for workers in (1, 2, 5):
        monkeypatch.setattr("diag.archive.dispatch.cores", lambda workers=workers: workers)
        reports.append(diag.analyze(tmp_path))
    assert reports[0] == reports[1] == reports[2] and (reports[0].logs, reports[0].duplicates) == (28, [])


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([], "no LOG given"),
        (["missing"], "missing: no such file"),
        (["a.log", "--path-pattern", "*/x"], "needs {host} or {service}"),
        (["a.log", "--path-pattern", "{host}/x/*"], "fits no log"),
        (["a.log", "--since", "1d", "--until", "2d"], "swap them"),
        (["a.log", "--html", "no/r.html"], "--html"),
    ],
)
def test_bad_usage(arguments, says, tmp_path):
    assert says in refusal("analyze", *arguments, cwd=write(tmp_path, {"a.log": "hello\n"}))


KILLED = """\
Sep  1 10:00:01 w1 {own}[77]: order 1 placed
Sep  1 10:05:00 w1 kernel: Out of memory: Killed process 77 (java) total-vm:900kB
Sep  1 10:05:00 w1 systemd[1]: shop.service: A process of this unit has been killed by the OOM killer.
Sep  1 10:05:00 w1 systemd[1]: shop.service: Main process exited, code=killed, status=9/KILL
"""
WORK = [(9000 + n, f"[agent] text from cli → response ({n}ms)") for n in range(50)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (stamped(*[(n * 4000 - 50_000, "api error 401: bad key") for n in range(12)], *WORK), {"upstream.auth": 1}),
        (stamped((0, "UTC [55] FATAL:  password authentication failed for user bob"), (9, "UTC [7] LOG:  hello")), {}),
        (stamped((0, "[agent] tool fetch result: he wrote\npanic: boom"), *WORK), {}),
        (stamped(*WORK, (9100, "[agent] provider x transient failure, retry 1/3 in 2s: api error 429: slow")), {}),
        ({"a.log.1": stamped((8880, "ERROR connection refused")), "a.log": stamped(*WORK)}, {}),
        ("Sep  1 10:00:01 w1 systemd[1]: find-corrupt.service: Consumed 2.1s CPU time.\n", {}),
        (KILLED.format(own="java"), {"process.oom": 1}),
        (KILLED.format(own="shop"), {"process.oom": 1}),
    ],
    ids=[
        "quiet outage",
        "client's mistake",
        "quoted lines",
        "still retrying",
        "rotated",
        "unit name",
        "oom",
        "oom of unit",
    ],
)
def test_what_is_one_incident_and_what_is_none(files, expected, tmp_path):
    assert counts(analyze(tmp_path, files)) == expected


def test_many_writers_of_one_log_give_the_same_with_and_without_the_index(tmp_path, monkeypatch):
    (tmp_path / "all.log").write_bytes(b"".join(varied_log(12 * 10**6, 7, fault_share=0.01)))
    indexed = diag.analyze(tmp_path)
    monkeypatch.setattr("diag.archive.windows.WORTH_INDEXING", 10**9)
    assert indexed == diag.analyze(tmp_path) and len({host for group in indexed.groups for host in group.hosts}) > 8


def test_no_log_outlives_its_reading(tmp_path):
    write(tmp_path, {f"{n}.log": f"2026-08-04 10:00:0{n} FATAL out of memory\n" for n in range(5)})
    gc.collect(), gc.disable()
    try:
        assert diag.analyze(tmp_path).logs == 5 and not any(isinstance(one, Window) for one in gc.get_objects())
    finally:
        gc.enable()
