"""Understanding logs: wrappers, traces, encodings, runs and what supervisors say."""

import json
import os
import random

import pytest

TRACE = """Traceback (most recent call last):
  File "/srv/app/main.py", line 9, in <module>
    save()  # retried on connection refused
OSError: [Errno 28] No space left on device: '/srv/app/data/x'
"""
ISO = "2026-08-04T13:18:50.123456789Z"
WRAPPERS = {
    "journald": lambda line: f"Aug 04 13:18:50 box app[7]: {line}",
    "journald-iso": lambda line: f"2026-08-04T13:18:50+0200 box app[7]: {line}",
    "journald-json": lambda line: json.dumps({"MESSAGE": line, "__REALTIME_TIMESTAMP": "1785849530000000"}),
    "docker": lambda line: json.dumps({"log": line + "\n", "stream": "stderr", "time": ISO}),
    "docker-timestamps": lambda line: f"{ISO} {line}",
    "compose": lambda line: f"app-1  | {line}",
    "cri": lambda line: f"{ISO} stderr F {line}",
    "pm2": lambda line: f"0|app      | 2026-08-04T13:18:50: {line}",
    "supervisord": lambda line: f"app stderr | {line}",
    "stacked": lambda line: f"Aug 04 13:18:50 box docker[7]: app-1  | {ISO} {line}",
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_wrapped_trace_is_read_as_the_bare_one(wrap, locate):
    answer = locate("".join(wrap(line) + "\n" for line in TRACE.splitlines()), exit_code=1)
    assert (answer.cause, answer.evidence[0].line) == ("host.disk_full", 4)
    assert answer.evidence[0].text == TRACE.splitlines()[-1]
    assert "upstream.down" not in [other.cause for other in answer.ranked_hypotheses]


CHAINS = {
    "python": 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    f()\nPermissionError: [Errno 13] Permission denied\n\n'
    'During handling of the above exception, another exception occurred:\n\nTraceback (most recent call last):\n  File "a.py", line 3, in g\nTypeError: bad\n',
    "go": "panic: open /srv/x: permission denied\n\ngoroutine 1 [running]:\nmain.outOfMemoryError(0x1)\n\t/srv/a.go:3 +0x1\n",
    "jvm": 'Exception in thread "main" java.lang.IllegalStateException: no\n\tat a.B.c(B.java:1)\nCaused by: java.nio.file.AccessDeniedException: /srv/x\n\t... 3 more\n',
    "node": "/srv/a.js:3\n  save() // ECONNREFUSED\n  ^\n\nError: EACCES: permission denied, open '/srv/x'\n    at save (/srv/a.js:3:3)\n",
    "rust": "thread 'main' panicked at src/main.rs:3:5:\ncalled `Result::unwrap()` on an `Err` value: Os { code: 13, kind: PermissionDenied, message: \"Permission denied\" }\n",
    "ruby": "/srv/a.rb:3:in `initialize': Permission denied @ rb_sysopen - /srv/x (Errno::EACCES)\n\tfrom /srv/a.rb:3:in `open'\n",
    "php": "PHP Fatal error:  Uncaught RuntimeException: fopen(/srv/x): Permission denied in /srv/a.php:7\nStack trace:\n#0 {main}\n",
    "dotnet": "Unhandled exception. System.AggregateException: failed\n ---> System.UnauthorizedAccessException: Access to the path '/srv/x' is denied.\n   at A.B()\n",
    "erlang": '=CRASH REPORT==== 4-Aug-2026::13:18:50 ===\n  crasher:\n    exception error: {badmatch,{error,eacces}}\n      in function  a:init/1 (a.erl, line 3)\n',
}  # fmt: skip


@pytest.mark.parametrize("log", CHAINS.values(), ids=CHAINS)
def test_root_of_a_trace_wins_over_the_crash_around_it(log, locate):
    assert locate(log, exit_code=1).cause == "host.permission"


LOG = "2026-08-04 13:18:49 INFO café opened\n2026-08-04 13:18:50 ERROR listen tcp :8080: bind: address already in use\n"
SAVED_AS = {
    "crlf": LOG.replace("\n", "\r\n").encode(),
    "cr": LOG.replace("\n", "\r").encode(),
    "colour": LOG.replace("ERROR", "\x1b[1;31mERROR\x1b[0m").replace("already", "\x1b[1malready\x1b[m").encode(),
    "nuls": b"\0" * 5000 + LOG.encode(),
    "latin-1": LOG.encode("latin-1"),
    "bom": LOG.encode("utf-8-sig"),
    "utf-16": LOG.encode("utf-16"),
    "no-last-newline": LOG.encode()[:-1],
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_log_as_saved_reads_like_a_clean_one(content, locate):
    answer, clean = (locate({"app.log": log}, exit_code=1) for log in (content, LOG))
    assert (answer.summary, answer.confidence) == ("Port 8080 is already in use", clean.confidence)
    assert answer.evidence[0][3:] == clean.evidence[0][3:]


def test_empty_log_is_unknown_not_healthy(locate):
    assert locate("").cause == "unknown"


def test_random_bytes_never_fail_a_probe(locate):
    rng = random.Random(3)
    pieces = [
        *"{}[]\"':= \t\n\r\\|^",
        "\n  ",
        '{"log":',
        '"level":',
        "msg=",
        "2026-13-45 99:99:99",
        "0000-00-00T00:00:00+99",
        "9" * 30,
    ]
    pieces += [
        "Aug 04 13:18:50 a b[1]: ",
        "ERROR ",
        "panic: ",
        "\ud800",
        '"\\ud800"',
        "Caused by: ",
        'File "a", line 1',
        "exited with code ",
    ]
    for _ in range(200):
        log = "".join(rng.choices(pieces, k=rng.randrange(200))).encode(errors="surrogatepass")
        assert not [text for text in locate({"a.log": log}, exit_code=1).not_checked if "probe failed" in text], log


def test_one_fatal_line_beats_a_thousand_handled_errors(locate):
    handled = "ERROR fetch: connection refused\nINFO request done\n" * 1000
    assert locate(handled + "FATAL write /srv/x: no space left on device\n", exit_code=1).cause == "host.disk_full"


def test_uptime_cuts_off_earlier_runs(locate):
    log = "2026-08-04 10:00:00 FATAL out of memory\n2026-08-04 13:00:00 INFO hello\n"
    assert locate(log, exit_code=1, uptime_ms=5000).cause == "unknown"
    assert locate(log, exit_code=1, uptime_ms=10**8).cause == "process.oom"
    assert locate(log, exit_code=1, since="2026-08-04 12:00").cause == "unknown"


def test_files_in_different_zones_are_one_run(locate):
    logs = {"error.log": "2026-08-04 08:00:01 FATAL out of memory\n", "access.log": "2026-08-04 13:30:01 INFO hello\n"}
    assert locate(logs, exit_code=1, uptime_ms=5000).cause == "process.oom"


def test_run_continues_across_a_rotation(locate):
    logs = {
        "app.log.2": "FATAL out of memory\n",
        "app.log.1": "starting app 1.2.3\nFATAL database is locked\n",
        "app.log": "",
    }
    assert locate(logs, exit_code=1).cause == "host.lock_held"


def test_undated_file_that_was_not_written_during_the_run_is_ignored(tmp_path, knowledge):
    import diag

    (tmp_path / "stderr.log").write_text(TRACE)
    (tmp_path / "app.log").write_text("2026-08-04 13:00:00 INFO hello\n")
    os.utime(tmp_path / "stderr.log", (1e9, 1e9))
    assert diag.locate(tmp_path, exit_code=1, uptime_ms=5000, knowledge=knowledge).cause == "unknown"


def test_file_times_are_not_trusted_when_a_log_is_older_than_its_own_lines(tmp_path, knowledge):
    import diag

    (tmp_path / "stderr.log").write_text(TRACE)
    (tmp_path / "app.log").write_text("2026-08-04 13:00:00 INFO hello\n")
    for path in tmp_path.iterdir():
        os.utime(path, (1e9, 1e9))
    assert diag.locate(tmp_path, exit_code=1, uptime_ms=5000, knowledge=knowledge).cause == "host.disk_full"


def test_only_the_end_of_a_huge_log_is_read_and_the_gap_is_named(tmp_path, knowledge):
    import diag

    with open(tmp_path / "app.log", "wb") as log:
        log.write(b"INFO hello\n" * 100)
        log.seek(1 << 32)
        log.write(b"\nINFO hello\nFATAL out of memory\nbye\n")
    answer = diag.locate(tmp_path, exit_code=1, knowledge=knowledge)
    assert (answer.cause, answer.evidence[0].line) == ("process.oom", -2)
    assert any("between its first 256 KB and the last 4 MB" in text for text in answer.not_checked)


@pytest.mark.parametrize(
    ("log", "cause", "signal"),
    [
        ("Aug 04 13:18:50 box systemd[1]: app.service: Main process exited, code=dumped, status=11/SEGV", "process.segfault", "SIGSEGV"),
        ("Aug 04 13:18:50 box systemd[1]: app.service: Main process exited, code=killed, status=9/KILL", "process.killed", "SIGKILL"),
        ("Aug 04 13:18:50 box systemd[1]: app.service: Deactivated successfully.", "none", None),
        ("[ 8812.301442] Out of memory: Killed process 931 (app) total-vm:128324kB", "process.oom", None),
        ("    Last State:  Terminated\n      Reason:    Error\n      Exit Code:    139", "process.segfault", "SIGSEGV"),
    ],
)  # fmt: skip
def test_status_is_read_from_the_text(log, cause, signal, locate):
    answer = locate(log)
    assert (answer.cause, answer.signal) == (cause, signal)


def test_flags_outrank_the_text(locate):
    log = "Aug 04 13:18:50 box systemd[1]: app.service: Main process exited, code=killed, status=9/KILL"
    assert locate(log, signal="SEGV").cause == "process.segfault"


@pytest.mark.parametrize(
    ("inside", "end", "cause"),
    [
        ("hello", "Deactivated successfully.", "unknown"),
        ("bind: address already in use", "Main process exited, code=exited, status=1/FAILURE", "host.port_in_use"),
    ],
)
def test_crash_loop_has_count_and_period(inside, end, cause, locate):
    log = "".join(
        f"Aug 04 13:18:{at:02} box systemd[1]: Started App.\nAug 04 13:18:{at:02} box app[{at + 9}]: {inside}\n"
        f"Aug 04 13:18:{at + 1:02} box systemd[1]: app.service: {end}\n"
        for at in range(0, 30, 5)
    )
    answer = locate(log + "Aug 04 13:18:30 box systemd[1]: Started App.\n")
    assert (answer.cause, answer.crash_loop) == (cause, (6, 5))


def test_restarts_flag_makes_a_clean_exit_a_loop(locate):
    answer = locate("hello\n", exit_code=0, uptime_ms=300, restarts=7)
    assert (answer.cause, answer.crash_loop) == ("unknown", (7, None))


def test_unknown_shows_the_suspicious_line_and_where_to_look(locate):
    answer = locate("INFO hello\nCRITICAL widget 7 is upside down\n", exit_code=3)
    assert (answer.cause, answer.branch, answer.evidence[0].line) == ("unknown", "escalate", 2)
    assert "documentation" in answer.final_recommendation


@pytest.mark.parametrize("earlier_run", [False, True])
def test_head_of_a_long_run_is_read_and_the_gap_is_named(locate, earlier_run):
    def stretch(hour, lines):
        return "".join(f"2026/08/04 {hour}:{n * 60 // lines:02}:00 [agent] tick {'.' * 999}\n" for n in range(lines))

    log = stretch(10, 2000) * earlier_run + '2026/08/04 12:00:00 [homed] skip invalid llm source "main" (model="")\n'
    log += stretch(12, 8000) + "2026/08/04 13:00:00 [agent] process text error: agent: no LLM provider configured\n"
    found = locate(log, alive=True, uptime_ms=3_600_000 if earlier_run else None)
    assert "LLM source main is incomplete" in found.summary
    assert any(" MB between " in text and "first 256 KB and the last 4 MB" in text for text in found.not_checked)


def test_fault_at_the_top_of_a_long_log_may_be_another_runs(locate):
    assert locate("FATAL bind: address already in use\n" + f"INFO {'.' * 999}\n" * 8000, exit_code=1).cause == "unknown"
