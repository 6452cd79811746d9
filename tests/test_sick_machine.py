"""`diag loc` is run when the machine is at its worst, and must still answer."""

import gzip
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import config_db, fill_disk, in_namespaces, mount, run_json, started, wait_until, write

import diag

LINE = "FATAL listen tcp :8080: bind: address already in use\n"
CAUSE = "host.port_in_use"


@pytest.fixture
def logs(tmp_path):
    return write(tmp_path / "logs", {"app.log": LINE})


def in_shell(script, *arguments, **settings):
    """The script runs the command as "$@"."""
    command = ["bash", "-c", script, "-", sys.executable, "-m", "diag", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **settings)


def unwritable(top):
    write(top, {"app.log": LINE, "old/a.json": "{}", "new/a.json": "{", "disk/.keep": ""})
    db, disk = config_db(top / "config.db", wal=True), top / "disk"
    mount("-t", "tmpfs", "-o", "size=64k", "none", disk)
    del os.environ["DIAG_STATE"]
    os.environ.pop("XDG_STATE_HOME", None)
    os.environ.update(dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME"), str(disk)))
    evidence = top / "app.log", "--exit-code", 1, "--db", db, "--baseline", top / "old", "--current", top / "new"
    expected = run_json("loc", *evidence, env={"XDG_CACHE_HOME": str(top), "DIAG_STATE": str(top / "state")})
    for harm in (lambda: mount("-o", "remount,ro", disk), lambda: (mount("-o", "remount,rw", disk), fill_disk(disk))):
        harm()
        answer = run_json("loc", *evidence, "--state", disk / "state")
        assert (answer["ranked_hypotheses"], answer["case"]) == (expected["ranked_hypotheses"], None)
        assert "cases.db could not be" in answer["warnings"][0]
    assert not list(disk.rglob("*.draft"))


def test_read_only_then_full_home_state_cache_and_tmpdir(tmp_path):
    in_namespaces(unwritable, tmp_path)


def cut_off(top):
    def llm_trouble():
        answer = run_json("loc", top / "odd.log", "--exit-code", 3)
        assert answer["cause"] == "unknown"
        return answer["llm"]["reason"]

    files = {"resolv.conf": "nameserver 127.0.0.53\noptions timeout:30\n", "nsswitch.conf": "hosts: dns\n"}
    files["diag/llm.yaml"] = "base_url: http://llm.test/v1\nmodel: m\ntimeout: 2\n"
    write(top, {"odd.log": "ERROR the tray is sideways\n", "app.log": LINE})
    mount("--bind", write(top / "etc", files | {"passwd": Path("/etc/passwd").read_text()}), "/etc")
    assert run_json("loc", top / "app.log", "--exit-code", 1)["cause"] == CAUSE
    assert "name resolution" in llm_trouble()
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.53", 53))
        start = time.monotonic()
        assert llm_trouble() == "no answer within 2 s"
        assert time.monotonic() - start < 20 and b"\3llm\4test" in silent.recv(512, socket.MSG_DONTWAIT)


def test_no_network_then_a_silent_name_server(tmp_path):
    in_namespaces(cut_off, tmp_path)


@pytest.mark.parametrize("limit", [5, 6, 7, 8, 20])  # with fewer, Python itself may not start
def test_few_file_descriptors(limit, tmp_path):
    files = {f"{number}.log": "INFO fine\n" for number in range(30)} | {"app.log.gz": gzip.compress(LINE.encode())}
    done = in_shell(f'ulimit -n {limit}; "$@"', "loc", write(tmp_path, files), "--exit-code", 1, "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["cause"] == CAUSE


def test_no_file_descriptor_left_is_one_line(logs):
    code = "import diag.cli, resource as r; r.setrlimit(r.RLIMIT_NOFILE, (3, 3)); diag.cli.run_and_exit()"
    done = subprocess.run([sys.executable, "-c", code, "loc", logs], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "ulimit -n" in done.stderr


@pytest.mark.parametrize("writer", ["", "exec 7<>pipe.log;"], ids=["no writer", "silent writer"])
@pytest.mark.parametrize(
    ("how", "says"), [(".", "not a regular file"), ("--service app", "not a regular file"), ("*", "did not end")]
)
def test_pipe_among_the_logs(how, says, writer, logs, config):
    os.mkfifo(logs / "pipe.log")
    write(config, {"services.d/app.yaml": f"logs: {logs}/*.log"})
    answer = json.loads(in_shell(f'{writer} "$@" {how}', "loc", "--exit-code", 1, "--json", cwd=logs).stdout)
    assert answer["cause"] == CAUSE
    assert [says in item for item in answer["not_checked"] if "pipe.log" in item] == [True]


def test_named_pipe_that_trickles_for_ever_gives_what_it_has(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with started(["bash", "-c", 'exec >"$0"; while printf %s "$1"; do sleep 0.1; done', pipe, LINE]):
        answer = run_json("loc", pipe, "--exit-code", 1)
    assert answer["cause"] == CAUSE and "did not end" in answer["not_checked"][0]


@pytest.mark.parametrize(
    "script",
    ['mkfifo p; (sleep 0.5; gzip <app.log >p) & "$@" p', '"$@" <(sleep 3; cat app.log)'],
    ids=["named", "slow"],
)
def test_pipe_that_ends_is_read_whole(script, logs):
    answer = json.loads(in_shell(script, "loc", "--exit-code", 1, "--json", cwd=logs).stdout)
    assert (answer["cause"], answer["not_checked"]) == (CAUSE, ["config store", "config changes"])


def test_link_to_a_log_that_was_rotated_away(logs, config):
    (logs / "old.log").symlink_to("gone")
    write(config, {"services.d/app.yaml": f"logs: {logs}/*.log"})
    answer = run_json("loc", "--service", "app", "--exit-code", 1)
    assert (answer["cause"], answer["not_checked"][0]) == (CAUSE, f"{logs}/old.log: no such file")


ROTATOR = """
import itertools, os, sys, time
for turn in itertools.count():
    with open("app.log", "a", buffering=1) as log:
        for _ in range(20):
            log.write(sys.argv[1])
            time.sleep(0.001)
        log.truncate(0) if turn % 2 else os.replace("app.log", "app.log.1")
"""


def test_log_being_written_renamed_and_truncated(logs, knowledge):
    write(logs, {"app.log.2": LINE})
    with started([sys.executable, "-c", ROTATOR, LINE], cwd=logs):
        wait_until((logs / "app.log.1").exists)
        causes = {diag.locate(logs, exit_code=1, record=False, knowledge=knowledge).cause for _ in range(50)}
    assert causes == {CAUSE}


@pytest.mark.parametrize("streams", ["<&-", "2>&-", "2>/dev/full", "2> >(:)", "<&- 2>&-"])
def test_lost_warning_or_error_changes_nothing_else(streams, logs):
    done = in_shell(f'"$@" {streams}', "loc", logs, "--state", logs / "app.log/state", "--json")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["cause"], len(answer["warnings"])) == (0, CAUSE, 1)
    done = in_shell(f'"$@" {streams}', "loc", logs / "none")
    assert (done.returncode, done.stdout) == (2, "")


def test_closed_streams_still_record_the_case(logs):
    assert in_shell('"$@" <&- >&- 2>&-', "loc", logs).returncode == 0
    assert run_json("loc", logs)["seen"] == 2


@pytest.mark.parametrize(
    ("script", "says"),
    [
        ('"$@" loc --exit-code 1 >/dev/full', "standard output: No space left"),
        ('"$@" --help >/dev/full', "standard output: No space left"),
        ('"$@" loc - <&-', "standard input is closed"),
    ],
)
def test_stream_that_is_needed_is_named(script, says):
    done = in_shell(script)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and says in done.stderr
