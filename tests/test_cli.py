import os
import shutil
import subprocess
import sys

import pytest
from support import INCIDENTS, ROOT, refusal, run, run_json, write

HOSTS = INCIDENTS / "homed/homed-hosts-entry-wrong"
LOC = ["loc", "logs", "--alive", "--db", "config.db", "--baseline", "baseline", "--current", "current"]


def test_json_contract():
    answer = run_json(*LOC, "--no-record", cwd=HOSTS)
    assert {key: answer[key] for key in ("cause", "branch", "source", "case", "targets", "similar", "not_checked")} == {
        "cause": "network.hosts",
        "branch": "restore_network",
        "source": "rules",
        "case": None,
        "targets": [{"path": "etc/hosts"}],
        "similar": [],
        "not_checked": [],
    }
    top = answer["ranked_hypotheses"][0]
    assert (top["confidence"], top["recommendation"]) == (answer["confidence"], answer["final_recommendation"])
    assert tuple(top["evidence"][0][key] for key in ("rule", "file", "line")) == (
        "hosts-edit-misroutes",
        "etc/hosts",
        7,
    )


def test_a_person_sees_one_screen():
    lines = run(*LOC, cwd=HOSTS).stdout.splitlines()
    assert lines[0].startswith("etc/hosts sends llm.example.net to 127.0.0.1")
    assert "Do (restore_network)" in lines and len(lines) <= 24


def test_log_text_never_acts_on_the_terminal_even_in_an_ascii_locale(tmp_path):
    write(tmp_path, {"a\x1b.log": "FATAL \x1b]0;owned\x07 \u202e \x9b2J 磁盘 no space left on device\n"})
    for command in ("loc", "log-scan", "explain"):
        done = run(command, tmp_path, env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
        assert done.returncode == 0 and "host.disk_full" in done.stdout
        assert all(line.isascii() and line.isprintable() for line in done.stdout.splitlines())


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([], "no command"),
        (["lcoate"], "unknown command"),
        (["loc"], "no evidence"),
        (["loc", "--uptime-ms", "5"], "no evidence"),
        (["loc", "."], "no evidence"),
        (["loc", "nope.log", "--exit-code", "1"], "nope.log: no such file"),
        (["loc", "--exit-code", "1", "--rules", "nope"], "nope: no such folder"),
        (["loc", "--exit", "1"], "--exit"),
        (["loc", "--service", "nope"], "services.d/nope.yaml"),
        (["loc", "--service", "../x"], "not a name"),
    ],
)
def test_bad_usage(arguments, says, tmp_path):
    assert says in refusal(*arguments, cwd=tmp_path)


def test_profile_supplies_the_evidence_and_flags_override_it(config, tmp_path):
    shutil.copytree(HOSTS, config / "services.d/x")
    profile = "logs: [x/logs/*.log, /nowhere/later.log]\ndb: x/config.db\nbaseline: x/baseline\ncurrent: x/current\n"
    write(config, {"services.d/homed.yaml": profile, "services.d/bad.yaml": "db: a\nlog: b\n"})
    answer = run_json("loc", "--service", "homed", "--alive")
    assert (answer["cause"], answer["not_checked"]) == ("network.hosts", ["/nowhere/later.log: no such file"])
    assert run_json("loc", "--service", "homed", "--alive", "--current", HOSTS / "baseline")["cause"] == "upstream.down"
    assert run_json("db", "--service", "homed")["status"] == "ok"
    assert run_json("delta", "--service", "homed")["modified"] == ["etc/hosts"]
    assert run_json("log-scan", "--service", "homed")["files"] == 2
    assert "bad.yaml:2: unknown key 'log'; did you mean 'logs'?" in refusal("loc", "--service", "bad")


def test_damaged_foreign_or_unwritable_cache_only_costs_time(tmp_path):
    def cause(cache):
        return run_json("loc", "--signal", "SEGV", env={"XDG_CACHE_HOME": str(cache)})["cause"]

    assert cause(tmp_path) == "process.segfault"
    (cached,) = (tmp_path / "diag").iterdir()
    sound = cached.read_bytes()
    cached.write_bytes(sound[:-100] + bytes(100))
    assert cause(tmp_path) == "process.segfault" and cached.read_bytes()[-100:] != bytes(100)
    cached.chmod(0o666)
    assert cause(tmp_path) == "process.segfault" and cached.stat().st_mode & 0o777 == 0o600
    assert cause(cached) == "process.segfault"


def test_warm_diagnosis_imports_nothing_heavy():
    run(*LOC, cwd=HOSTS)
    report = run(*LOC, cwd=HOSTS, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("| ")[2].strip() for line in report.splitlines()}
    assert "hyperscan" in imported
    assert imported.isdisjoint(
        {"yaml", "regex", "dataclasses", "socket", "subprocess", "tarfile", "sqlite_utils", "torch", "httpx"}
    )


def test_regex_can_still_be_imported_after_frozen_patterns_ran():
    code = "import diag; diag.triage(reason='out of memory'); import regex; print(regex.sub(r'(a)', r'\\1\\1', 'a'))"
    run("triage", "--alive")
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "aa\n"


def test_failing_probe_is_named_and_the_rest_decides(monkeypatch, locate):
    monkeypatch.setattr("diag.probes.store.inspect", lambda *_: 1 / 0)
    answer = locate("FATAL out of memory\n", exit_code=1, db=HOSTS / "config.db")
    assert answer.cause == "process.oom" and answer.not_checked[0].startswith("config store: the probe failed")


def test_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "diag", *LOC], cwd=HOSTS, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_wheel_works_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--target", tmp_path / "site", wheel], check=True)
    env = {"PYTHONPATH": str(tmp_path / "site")}
    assert run_json(*LOC, cwd=HOSTS, env=env)["cause"] == "network.hosts"
    shutil.rmtree(tmp_path / "site/diag/shipped/signatures")
    assert str(tmp_path / "site") in refusal(*LOC, cwd=HOSTS, env=env)
