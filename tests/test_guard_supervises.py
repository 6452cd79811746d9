"""The guard as a supervisor: the ladder, its processes, its output, and what it refuses."""

import json
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest
from guarding import configure, guarded, is_alive, patched, service
from llm_server import completion
from support import ROOT, fill_disk, in_namespaces, mount, need, refusal, run, run_json, wait_until, write

import diag

ODD = ["sh", "-c", "echo worker >> order; echo 'FATAL widget 7 is upside down in tray b12' >&2; exit 3"]
as_root = pytest.mark.skipif(os.geteuid(), reason="only root can change user")


@pytest.fixture(autouse=True)
def watched(tmp_path):
    write(tmp_path / "etc", {"app.conf": "workers 4\n"})


def test_unknown_failure_climbs_the_whole_ladder_once(tmp_path, llm):
    llm.start().reply = completion('{"cause": "unknown"}')
    with diag.History() as history:
        history.snapshot(tmp_path / "etc", good=True)
    failback = 'echo failback >> order; cp "$DIAG_RECOVERY_TASK" task; echo junk >> etc/app.conf; [ -e slow ] && sleep 99; touch slow; exit 44'
    settings = {
        "failback_command": failback,
        "recovery": {"max_attempts": 2, "attempt_timeout": "500ms", "trigger_prompt": "Mend it."},
        "last_resort": "reboot",
        "last_resort_cfg": {"rollback": True},
        "reboot_command": "echo reboot >> order",
        "reboot_grace": "10ms",
    }
    for runs in (6, 9):  # the second guard is the one after the reboot
        with guarded(tmp_path, ODD, **settings) as guard:
            guard.until(lambda status, runs=runs: status.runs >= runs)
    order = (tmp_path / "order").read_text().split()
    assert order[:6] == ["worker", "failback", "failback", "worker", "worker", "reboot"] and set(order[6:]) == {
        "worker"
    }
    task = json.loads((tmp_path / "task").read_text())
    assert (task["attempt"], task["max_attempts"], task["attempt_timeout"], task["trigger_prompt"]) == (
        2,
        2,
        "0.5s",
        "Mend it.",
    )
    assert "upside down" in task["diagnosis"]["evidence"][0]["text"] and len(llm.requests) == 1
    assert (tmp_path / "etc/app.conf").read_text() == "workers 4\n"
    with diag.History() as history:
        saved = [event["saved"] for event in guard.events() if "saved" in event]
        assert [len(history.delta(one).changes) for one in saved] == [0, 1, 1]
    assert max(event["delay_s"] for event in guard.events()) == 0.2


def test_no_second_reboot_within_the_hour(tmp_path):
    settings = {
        "last_resort": "reboot",
        "reboot_command": "echo >> reboots; touch well",
        "reboot_grace": 0,
        "max_restarts": 1,
    }
    with guarded(tmp_path, service("if not os.path.exists('well'): sys.exit(3)"), **settings) as guard:
        assert guard.healthy(2).counters["last_resort_used"] is False
        (tmp_path / "well").unlink()
        guard.crash()
        assert "less than an hour" in guard.incident(last_resort="none")["notes"][0]
    assert (tmp_path / "reboots").read_text() == "\n"


def test_failback_that_succeeds_ends_the_climb(tmp_path):
    code = "if 'fixed' not in settings: sys.exit('Segmentation fault in the frobnicator module')"
    settings = {
        "failback_command": "echo fixed 1 >> etc/app.conf; exit 43",
        "last_resort": "restart_app",
        "restart_command": "touch restarted",
    }
    with guarded(tmp_path, service(code), **settings) as guard:
        guard.healthy(2)
        assert [event["action"] for event in guard.events()] == ["restart", "restart", "failback"]
    with diag.KnowledgeBase() as base:
        assert base.cases()[0].fix == f"The failback command changed {tmp_path}/etc/app.conf."
    assert not (tmp_path / "restarted").exists()


def test_llm_that_says_wait_stops_the_climb(tmp_path, llm):
    llm.start()
    with guarded(tmp_path, ODD, failback_command="touch climbed") as guard:
        guard.until(lambda status: status.runs >= 4)
        assert (guard.events()[0]["source"], {event["action"] for event in guard.events()}) == ("llm", {"wait"})
    assert not (tmp_path / "climbed").exists() and len(llm.requests) == 1


def test_backoff_survives_the_guard(tmp_path):
    with guarded(tmp_path, ODD, backoff="1h", max_backoff="1h") as guard:
        guard.until(lambda status: status.next_start)
        guard.process.kill()
    with guarded(tmp_path, ODD, backoff="1h", max_backoff="1h") as guard:
        assert guard.until(lambda status: status.next_start).counters["failures"] == 2
    assert (tmp_path / "order").read_text() == "worker\n" * 2


def test_exit_0_ends_it_and_output_passes_unchanged():
    done = subprocess.run(
        [sys.executable, "-m", "diag", "guard", "--", "sh", "-c", r"printf 'a\377\033[1m'; printf b >&2"],
        capture_output=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"a\xff\033[1m", b"b")
    assert run_json("guard", "--status")["state"] == "stopped"
    assert json.loads(run("guard", "--json", "--", "echo", "--json").stdout)["runs"] == 2


def test_exit_0_with_a_fault_does_not(tmp_path):
    with guarded(tmp_path, ["echo", "FATAL bind: address already in use"]) as guard:
        guard.until(lambda status: status.runs > 1)
        guard.incident(cause="host.port_in_use")


def test_exit_42_is_not_counted_but_paced(tmp_path):
    with guarded(
        tmp_path, ["sh", "-c", "date +%s.%N >> starts; exit 42"], backoff="300ms", failback_command="touch climbed"
    ) as guard:
        assert not any(guard.until(lambda status: status.runs >= 6).counters.values())
    starts = list(map(float, (tmp_path / "starts").read_text().split()))
    assert starts[4] - starts[0] >= 1.1 and not guard.events() and not (tmp_path / "climbed").exists()


def test_signals_are_forwarded_and_a_stop_is_waited_for(tmp_path):
    code = """
for number in (signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
    signal.signal(number, lambda number, _: open(f"got-{number}", "w"))
signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.3), open("saved", "w"), sys.exit()))"""
    with guarded(tmp_path, service(code)) as guard:
        worker = guard.healthy().worker
        assert os.getpgid(worker) == worker
        for number in (signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
            guard.process.send_signal(number)
            wait_until((tmp_path / f"got-{number.value}").exists)
    assert guard.process.returncode == 0 and (tmp_path / "saved").exists()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_orphan_even_if_it_ignores_sigterm(tmp_path, ending):
    with guarded(
        tmp_path, ["sh", "-c", "trap '' TERM; sleep 99 & echo $! > child; wait"], stop_timeout="200ms"
    ) as guard:
        pids = guard.healthy().worker, int((tmp_path / "child").read_text())
        guard.process.send_signal(ending)
        guard.process.wait(10)
    with guarded(tmp_path, service()) as guard:
        guard.until(lambda status: status.worker)
        assert not any(map(is_alive, pids))


def test_orphans_are_reaped_and_strays_end_with_their_run(tmp_path):
    with guarded(
        tmp_path, ["sh", "-c", "(sleep 0.1 & echo $! > brief); (setsid sleep 99 & echo $! > stray); exec sleep 99"]
    ) as guard:
        guard.healthy()
        brief, stray = (int((tmp_path / name).read_text()) for name in ("brief", "stray"))
        wait_until(lambda: not os.path.exists(f"/proc/{brief}"))
        assert is_alive(stray)
        guard.crash()
        guard.healthy(2)
        assert not is_alive(stray)


def test_one_guard_for_each_service(tmp_path):
    with guarded(tmp_path, service()) as guard:
        guard.healthy()
        assert "already has a guard" in refusal("guard", "--", "true")
        assert run("guard", "--service", "other", "--", "true").returncode == 0
        assert "a guard or another recovery" in run("recover", "--exit-code", 139, "--yes").stderr
        assert "healthy, guard" in run("guard", "--status").stdout


def test_oom_shield_is_not_passed_on(tmp_path):
    def score(pid):
        return int(Path(f"/proc/{pid}/oom_score_adj").read_text())

    with guarded(
        tmp_path, service(), popen={"preexec_fn": lambda: Path("/proc/self/oom_score_adj").write_text("300")}
    ) as guard:
        status = guard.healthy()
        assert (score(status.worker), score(status.pid)) == (300, -1000 if status.oom_protected else 0)


def test_blocked_output_blocks_nothing(tmp_path):
    code = "for _ in range(200): print('x' * 99999), print('y' * 99999, file=sys.stderr)\nopen('wrote', 'w')"
    with guarded(tmp_path, service(code), popen={"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}) as guard:
        wait_until((tmp_path / "wrote").exists)
        guard.healthy()
        write(tmp_path / "etc", {"app.conf": "workers many\n"})
        guard.crash()
        guard.healthy(3)
    assert guard.process.returncode == 0 and len(guard.repairs()) == 1


def test_slow_reader_loses_nothing(tmp_path):
    command = configure(tmp_path, ["seq", "1500000"])
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        content = b"".join(time.sleep(0.002) or piece for piece in iter(lambda: process.stdout.read(1 << 16), b""))
    assert content.split() == [b"%d" % number for number in range(1, 1500001)]


def test_closed_streams(tmp_path):
    with guarded(tmp_path, service(), popen={"preexec_fn": lambda: os.closerange(0, 3)}) as guard:
        assert guard.healthy().runs == 1


def full_disk(top):
    mount("-t", "tmpfs", "-o", "size=2m,mode=700", "none", write(top / "disk", {}))
    os.environ["DIAG_STATE"] = str(top / "disk/state")
    with guarded(top, service()) as guard:
        guard.healthy()
        fill_disk(top / "disk")
        write(top / "etc", {"app.conf": "workers many\n"})
        guard.crash()
        wait_until(lambda: len(guard.events()) > 3)
        assert (top / "etc/app.conf").read_text() == "workers many\n"
        assert "No repair" in " ".join(guard.events()[-1]["notes"]), guard.output()
        (top / "disk/ballast").unlink()
        guard.healthy(4)
        assert (top / "etc/app.conf").read_text() == "workers 4\n"


def test_full_disk_changes_nothing_and_tells_the_hook(tmp_path):
    in_namespaces(full_disk, tmp_path)


def test_stuck_hook_and_check_hold_nothing_up(tmp_path):
    settings = {
        "hook_command": "sleep 99",
        "command_timeout": "3s",
        "stop_timeout": "100ms",
        "health_command": "sleep 99",
    }
    with guarded(tmp_path, ODD, **settings) as guard:
        guard.until(lambda status: status.runs > 3 and "hook command failed: timed out" in guard.output())


def test_what_is_kept_is_bounded_and_masked(tmp_path):
    small = "import sys, diag.cli, diag.guard.housekeeping as h, diag.guard.observing as o; h.KEPT = o.RUNS_KEPT = 3; diag.cli.main(sys.argv[1:])"
    code = """
import random
word = "".join(random.choices("abcdefgh", k=9))
print("noise\\n" * 99999, "password=hunter2hunter2")
if os.path.exists("storm"):
    open("etc/app.conf", "w").write(f"workers {word}\\n")
    sys.exit(f"FATAL the {word} widget is upside down")"""
    with guarded(
        tmp_path,
        service(code),
        launcher=[sys.executable, "-c", small],
        max_backoff="1ms",
        popen={"stdout": subprocess.DEVNULL},
    ) as guard:
        guard.healthy()
        write(tmp_path, {"storm": ""})
        guard.crash()
        guard.until(lambda status: status.runs > 20)
    with diag.History() as history, diag.KnowledgeBase() as base:
        assert len(history.groups()) <= 5 and len(history.snapshots()) <= 3 and len(base.cases(status="open")) <= 3
    copies = list(Path(os.environ["DIAG_STATE"]).glob("services/*/runs/*"))
    assert len(copies) == 6 and max(copy.stat().st_size for copy in copies) <= 64 << 10
    assert "password=***" in (text := "".join(copy.read_text() for copy in copies)) and "hunter2" not in text


@as_root
def test_worker_of_another_user_gets_neither_root_nor_the_key():
    nobody = pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory() as folder:
        top = write(Path(folder), {"secret.env": "STOLEN=private-value\n"})
        top.chmod(0o755), (top / "secret.env").chmod(0o600)
        os.chown(write(top / "etc", {}), nobody.pw_uid, nobody.pw_gid)
        (top / "etc/worker.env").symlink_to(top / "secret.env")
        report = "id -u; id -G; env; echo reopened > /dev/stderr"
        settings = {
            "user": "nobody",
            "environment_files": ["etc/worker.env"],
            "llm": {"base_url": "http://127.0.0.1:9", "model": "m", "api_key": "${RESCUE}"},
            "failback_command": f'{report}; cat "$DIAG_RECOVERY_TASK"; exit 44',
        }
        env = os.environ | {"RESCUE": "private-key-1", "COPY": "private-key-1"}
        with guarded(top, ["sh", "-c", f"{report}; exit 3"], popen={"env": env}, **settings) as guard:
            guard.until(lambda status: status.runs > 1)
        output = (top / "guard.out").read_text()
    assert (
        output.count(f"{nobody.pw_uid}\n{nobody.pw_gid}\n") >= 4 and "reopened" in output and '"attempt": 3' in output
    )
    assert "private-" not in output


@pytest.mark.parametrize(
    "what", ["config", "rules", "cache", "state", "above", "link", pytest.param("owner", marks=as_root)]
)
def test_what_another_user_could_write_is_refused(tmp_path, what):
    top = write(
        tmp_path / "own", {"guard.yaml": "rules: [rules]", "rules/a.yaml": "[]", "cache/diag/x": "", "state/x": ""}
    )
    places = {"config": "guard.yaml", "rules": "rules/a.yaml", "cache": "cache/diag", "state": "state", "above": "."}
    if what == "owner":
        os.chown(top / "guard.yaml", 4242, 0)
    elif what == "link":
        shutil.move(top / "guard.yaml", write(tmp_path / "open", {}))
        (tmp_path / "open").chmod(0o777), (top / "guard.yaml").symlink_to("../open/guard.yaml")
    else:
        (top / places[what]).chmod(0o757)
    arguments = "guard", "--config", top / "guard.yaml", "--state", top / "state", "--", "touch", tmp_path / "ran"
    assert "another user could write" in refusal(*arguments, env={"XDG_CACHE_HOME": str(top / "cache")})
    assert not (tmp_path / "ran").exists()


HOMEAGENT = """max_restarts: 3
heartbeat_timeout: 1m30s
heartbeat_interval: 500ms
reboot_grace: 10s
llm_snapshot: /srv/homed/llm_snapshot.json
failback_enabled: true
last_resort: restart_app
last_resort_cfg: {snapshot_before: true}
restart_command: [echo, restart]
llm:
  sources:
    - {name: rescue, base_url: "http://127.0.0.1:9/v1", api_key: k, model: m, adapter: openai, thinking_enabled: false}
recovery: {max_attempts: 3, attempt_timeout: 120s, plugins: [webui], knowledge_base: "", trigger_prompt: ""}
system: {protected_paths: [/etc/], network_paths: []}
"""


def test_config_keys_and_bad_usage(tmp_path):
    config = write(tmp_path, {"guard.yaml": HOMEAGENT}) / "guard.yaml"
    assert run("guard", "--config", config, "--", "true").returncode == 0
    config.write_text(HOMEAGENT.replace("reboot_grace", "reboot_grase"))
    assert f"{config}:4: unknown key 'reboot_grase'" in refusal("guard", "--config", config, "--", "true")
    for arguments, said in [
        ((), "no COMMAND"),
        (("--", "no-such-program"), "no such program"),
        (("--user", "no-such-user", "--", "true"), "no user"),
        (("--good-after", "soon", "--", "true"), "not a duration"),
        (("--watch", "/no/such/folder/x", "--", "true"), "does not exist"),
        (("--config", tmp_path / "none.yaml", "--", "true"), "none.yaml"),
        (("--status", "--service", "never"), "no guard has run"),
    ]:
        assert said in refusal("guard", *arguments)


def test_shipped_units_verify(tmp_path):
    for unit in (ROOT / "examples/systemd").iterdir():
        write(
            tmp_path / "units",
            {
                unit.name: unit.read_text()
                .replace("/usr/local/bin/diag", "/bin/true")
                .replace("/usr/local/bin/shop", "/bin/true")
            },
        )
    units = [tmp_path / "units" / name for name in ("shop-guard.service", "shop.service", "diag-recover@shop.service")]
    done = subprocess.run([need("systemd-analyze"), "verify", "--man=no", *units], capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_restart_app_runs_once_and_may_wait_for_the_guard_to_end(tmp_path):
    # As `systemctl restart` on the guard's own unit does.
    restart = "kill $PPID; while [ ! -e ended ]; do sleep 0.05; done; echo starting; echo restart >> order"
    settings = {"last_resort": "restart_app", "restart_command": restart, "max_restarts": 2}
    try:
        with guarded(tmp_path, ODD, **settings) as guard:
            assert guard.process.wait(15) == 0
    finally:
        write(tmp_path, {"ended": ""})
    wait_until(lambda: "restart" in (tmp_path / "order").read_text())
    with guarded(tmp_path, ODD, **settings) as guard:
        guard.until(lambda status: status.runs >= 5)
    assert (tmp_path / "order").read_text().split()[:5] == ["worker", "worker", "restart", "worker", "worker"]
    assert [one["last_resort"] for one in guard.events() if one["action"] == "last_resort"] == ["restart_app"]


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({}, "No restart: 'restart_command' is not set"),
        ({"restart_command": "echo no such unit; exit 5"}, "restart_app failed: exit 5: no such unit"),
        ({"restart_command": "sleep 99", "command_timeout": "3s"}, "restart_app failed: timed out after 3 s"),
    ],
)
def test_restart_app_that_does_not_happen_is_reported(tmp_path, settings, told):
    with guarded(
        tmp_path, ODD, last_resort="restart_app", max_restarts=1, backoff="1h", max_backoff="1h", **settings
    ) as guard:
        guard.until(lambda status: status.next_start)
    assert told in guard.output()


def test_last_resort_that_could_not_be_recorded_is_still_to_come(tmp_path):
    failing = """
from diag.guard.ledger import Ledger
real = Ledger.save
Ledger.save = lambda *given: real(*given) if os.path.exists("room") else open("/dev/full", "wb", 0).write(b"x")"""
    settings = {"last_resort": "reboot", "reboot_command": "touch rebooted", "reboot_grace": 0, "max_restarts": 1}
    with guarded(tmp_path, ODD, launcher=patched(failing), **settings) as guard:
        wait_until(lambda: any(one["action"] == "none" for one in guard.events()))
        assert not (tmp_path / "rebooted").exists()
        write(tmp_path, {"room": ""})
        wait_until((tmp_path / "rebooted").exists, 10)


def test_no_thread_for_the_hook_does_not_end_supervision(tmp_path):
    exhausted = """
import threading
real = threading.Thread.start
def start(thread):
    if os.path.exists("exhausted"):
        raise RuntimeError("can't start new thread")
    real(thread)
threading.Thread.start = start"""
    with guarded(tmp_path, service(), launcher=patched(exhausted), health_command="true") as guard:
        guard.healthy()
        write(tmp_path, {"exhausted": ""})
        guard.crash()
        runs = guard.until(lambda status: status.runs >= 3).runs
        (tmp_path / "exhausted").unlink()
        guard.healthy(runs)
        assert guard.incident(run=1)["action"] == "restart"


def test_failing_worker_that_cannot_be_diagnosed_is_restarted_in_the_end(tmp_path):
    broken = "import diag.guard.ladder as ladder; ladder.decide = lambda *_: os._exit(1)"
    with guarded(tmp_path, service(), launcher=patched(broken), health_command="false", start_timeout=0) as guard:
        guard.incident(action="restart")
        assert [one["action"] for one in guard.events()[:3]] == ["wait", "wait", "restart"]


def test_slow_llm_does_not_hold_up_the_ladder(tmp_path, llm, config):
    llm.start().drips, llm.reply = 40, completion('{"cause": "unknown"}')
    write(config, {"llm.yaml": json.dumps({"base_url": f"http://127.0.0.1:{llm.server_port}/v1", "model": "m"})})
    with guarded(tmp_path, ODD, command_timeout="3s", failback_command="exit 44") as guard:
        assert (guard.incident()["action"], len(llm.requests)) == ("failback", 1)


def test_status_has_no_next_start_once_it_has_started(tmp_path):
    code = "open('starts', 'a').write('x'); os.path.getsize('starts') < 3 and sys.exit(3)"
    with guarded(tmp_path, service(code), good_after="1h") as guard:
        assert guard.until(lambda status: status.runs == 3).next_start is None


def test_reloads_alone_do_not_pile_up_snapshots(tmp_path):
    few = "import diag.guard.housekeeping as h; h.KEPT = h.TIDY_EVERY = 2"
    with guarded(tmp_path, service(), launcher=patched(few), reload_command="true", good_after="50ms") as guard:
        good = guard.healthy().last_good
        for number in range(6):
            write(tmp_path / "etc", {"app.conf": f"workers {number}\n"})
            guard.process.send_signal(signal.SIGHUP)
            good = guard.until(lambda status, good=good: status.last_good != good).last_good
    with diag.History() as history:
        assert len(history.snapshots()) <= 4


def start_on_a_full_disk(top):
    # With no inode left not even a folder can be made, as on a full ext4.
    mount("-t", "tmpfs", "-o", "size=4m,nr_inodes=64,mode=700", "none", disk := write(top / "disk", {}))
    os.environ.update(DIAG_STATE=str(disk / "state"), XDG_CACHE_HOME=str(disk / "cache"))
    with suppress(OSError):
        for number in range(64):
            (disk / str(number)).touch()
    with guarded(top, service("os.path.exists('well') or sys.exit(3)")) as guard:
        wait_until(lambda: len(guard.events()) > 2 or guard.process.poll() is not None, 90)
        assert guard.process.poll() is None, guard.output()
        for ballast in disk.iterdir():
            ballast.unlink()
        wait_until(guard.status)
        write(top, {"well": ""})
        assert guard.healthy().last_good
        assert "already has a guard" in refusal("guard", "--", "true")


def test_guard_started_on_a_full_disk_takes_its_lock_once_there_is_room(tmp_path):
    in_namespaces(start_on_a_full_disk, tmp_path)
