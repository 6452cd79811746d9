import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from support import SOURCE, config_db, refusal, run_json, write

import diag
from diag.history.databases import committed_content

MODEL, URL, KEY = (f"core.llm.sources.main.{field}" for field in ("model", "base_url", "api_key"))
SPARE = {"core.llm.sources.eu.2.base_url": "https://eu.example.net", "core.llm.sources.eu.2.adapter": "openai"}
NO_PROVIDER = "2026/08/04 14:00:22 [agent] process text error: agent: no LLM provider configured\n"


def contents(folder):
    return {
        path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()
    }, folder.stat().st_mtime_ns


@contextmanager
def writer(path, script):
    """Another process that has run `script` and keeps its connection."""
    code = "import sqlite3,sys; db=sqlite3.connect(sys.argv[1],isolation_level=None); db.executescript(sys.argv[2]); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code, path, script], stdin=-1, stdout=-1) as process:
        process.stdout.readline()
        yield process
        process.kill()


@pytest.fixture
def check(knowledge):
    def checked(path):
        before = contents(path.parent)
        result = diag.check_db(path, knowledge=knowledge)
        assert contents(path.parent) == before
        return result

    return checked


@pytest.mark.parametrize("wal", [False, True])
def test_sound_database_with_an_awkward_name(wal, tmp_path, check):
    result = check(config_db(tmp_path / "a#b?c%20.db", wal=wal))
    assert (result.status, [(source.name, source.ok) for source in result.sources]) == ("ok", [("main", True)])


def test_sees_a_commit_that_is_only_in_the_wal(tmp_path, check):
    path = config_db(tmp_path / "config.db", wal=True)
    with writer(path, f"UPDATE config SET value = '<nil>' WHERE key = '{MODEL}'"):
        assert check(path).problem == f"{MODEL} is blank"
    assert check(path).problem == f"{MODEL} is blank"


def test_half_done_transaction_is_neither_seen_nor_corruption(tmp_path, check):
    path = config_db(tmp_path / "config.db")
    spill = (
        "PRAGMA cache_size=1; BEGIN EXCLUSIVE; DELETE FROM config; INSERT INTO config VALUES ('x', zeroblob(900000))"
    )
    with writer(path, spill):
        assert check(path).status == "ok"
    assert check(path).status == "ok"


def test_file_being_rewritten_without_a_journal_is_locked_not_corrupt(tmp_path, check):
    path = config_db(tmp_path / "config.db", SOURCE | {f"pad{n}": "x" * 900 for n in range(300)})
    with writer(
        path, "PRAGMA journal_mode=OFF; PRAGMA cache_size=1; BEGIN EXCLUSIVE; DELETE FROM config WHERE key > 'pad1'"
    ):
        assert check(path).status == "locked"


@pytest.mark.parametrize(
    ("damage", "status"),
    [
        (lambda data: b"", "missing"),
        (lambda data: b"not a database, ok?" * 300, "corrupt"),
        (lambda data: data[:5000], "corrupt"),
        (lambda data: data[:8192] + b"\xff" * 4096, "corrupt"),
    ],
)
def test_damage(damage, status, tmp_path, check):
    path = config_db(tmp_path / "config.db")
    path.write_bytes(damage(path.read_bytes()))
    assert check(path).status == status


def test_gone_file_is_a_finding_but_a_gone_folder_is_bad_input(tmp_path):
    assert run_json("loc", "--db", tmp_path / "config.db")["targets"] == [{"path": str(tmp_path / "config.db")}]
    assert list(tmp_path.iterdir()) == []
    assert "folder does not exist" in refusal("db", tmp_path / "typo" / "config.db")


def test_other_programs_database_is_only_checked_for_integrity(tmp_path, check):
    with closing(sqlite3.connect(tmp_path / "app.db")) as db:
        db.execute("CREATE TABLE config (name, body)")
    assert check(tmp_path / "app.db")[1:] == ("ok", None, [])


def test_required_keys_are_data(tmp_path):
    store = "- {store: homeagent, table: config, sources: core.llm.sources., required: {region: '.'}}"
    result = diag.check_db(config_db(tmp_path / "config.db"), rules=write(tmp_path / "rules", {"s.yaml": store}))
    assert result.problem == "core.llm.sources.main.region is missing"


@pytest.mark.parametrize(
    ("settings", "log", "cause", "keys"),
    [
        (SOURCE | {URL: "llm.example.net"}, "", "config.source_invalid", [URL]),
        (SOURCE | SPARE | {"core.llm.provider": "eu.2"}, "", "config.source_invalid", ["core.llm.sources.eu.2.model"]),
        (SOURCE | SPARE, "api error 429: slow down", "upstream.rate_limited", ()),
        ({"core.llm.provider": "main"}, NO_PROVIDER, "config.source_invalid", None),
        (SOURCE, "lua transform_request: adapter opnai not loaded", "config.source_invalid", None),
        (SOURCE, "[homed] warning: 配置库压缩失败: file is not a database", "unknown", ()),
    ],
)
def test_sources_in_a_diagnosis(settings, log, cause, keys, tmp_path, locate):
    path = str(config_db(tmp_path / "config.db", settings))
    answer = locate(log, db=path, alive=True, reason="health check failed")
    assert (answer.cause, answer.targets) == (cause, [] if keys == () else [(path, keys)])


def test_nothing_is_restored_onto_a_full_disk(tmp_path, locate):
    (tmp_path / "config.db").touch()
    answer = locate("flush config: write: no space left on device\n", db=tmp_path / "config.db", exit_code=1)
    assert (answer.cause, answer.targets) == ("host.disk_full", [])


@pytest.fixture
def home(tmp_path):
    """A HomeAgent data folder whose baselines equal the present, and the root that it is compared with."""

    def make(log, settings=SOURCE, hosts="127.0.0.1 localhost\n"):
        baseline = {"hosts": "127.0.0.1 localhost\n", "resolv_conf": "nameserver 192.0.2.1\n", "proxy_env": {}}
        files = {"log/homed_2026-08-04_13-00-00.log": log, "llm_snapshot.json": json.dumps(SOURCE)}
        data = write(tmp_path / "data", files | {"recovery/network_baseline.json": json.dumps(baseline)})
        config_db(data / "config.db", settings)
        root = write(tmp_path / "root", {"etc/hosts": hosts, "etc/resolv.conf": baseline["resolv_conf"]})
        return run_json("loc", "--data", data, "--current", root, "--alive")

    return make


def test_data_folder_difference_is_evidence(home):
    log = 'api call: Post "https://llm.example.net/v1": dial tcp 127.0.0.1:443: connect: connection refused\n'
    answer = home(log, hosts="127.0.0.1 localhost llm.example.net\n")
    assert (answer["cause"], answer["targets"]) == ("network.hosts", [{"path": "etc/hosts"}])


def test_data_folder_equality_is_not_checked(home):
    answer = home("api call: dial tcp: lookup llm.example.net on 192.0.2.1:53: no such host\n")
    assert (answer["cause"], answer["branch"], answer["targets"]) == ("network.dns", "restore_network", [])
    unchecked = " ".join(answer["not_checked"])
    assert "etc/resolv.conf" in unchecked and "llm_snapshot.json" in unchecked
    assert "etc/resolv.conf" not in answer["fine"]


def test_key_that_differs_from_the_snapshot_is_blamed_and_never_shown(home, tmp_path):
    answer = home("api error 401: bad key other-key-9876543210\n", SOURCE | {KEY: "other-key-9876543210"})
    assert answer["branch"] == "restore_config"
    assert answer["targets"] == [{"path": str(tmp_path / "data/config.db"), "keys": [KEY]}]
    assert "9876543210" not in json.dumps(answer) and "0123456789" not in json.dumps(answer)


def test_folder_that_is_no_data_folder(tmp_path):
    assert "not a data folder" in refusal("loc", "--data", tmp_path)


def test_report_is_left_in_homeagents_shape_and_can_be_imported(home, tmp_path):
    home("api error 502: bad gateway\n")
    run_json("loc", "--data", tmp_path / "data", "--alive")
    run_json("loc", "--data", tmp_path / "data", "--alive", "--no-record")
    reports = sorted((tmp_path / "data/recovery_kb").iterdir())
    report = json.loads(reports[0].read_text())
    assert len(reports) == 2 and re.fullmatch(r"diag_\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d\.json", reports[0].name)
    assert (report["tool"], report["cause"]) == ("diag_loc", "system_network")
    assert set(report["ranked_hypotheses"][0]) == {"cause", "confidence", "evidence", "recommendation"}
    assert [run_json("kb", "import", reports[0])["added"] for _ in "ab"] == [1, 0]
    assert [case["status"] for case in run_json("kb", "search", "system_network")["cases"]] == ["open"]


def test_report_folder_that_is_a_link_is_not_followed(home, tmp_path):
    (write(tmp_path / "data", {}) / "recovery_kb").symlink_to(write(tmp_path / "elsewhere", {}))
    assert "no report was written" in home("api error 502: bad gateway\n")["warnings"][0]
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_a_crash_loop_does_not_fill_the_data_folder(tmp_path, knowledge, monkeypatch):
    monkeypatch.setattr("diag.diagnosis.REPEATS_REPORTED", 3)
    write(tmp_path, {"data/log/a.log": "FATAL No space left on device\n", "etc/hosts": ""})
    for _ in range(8):
        diag.locate(data=tmp_path / "data", current=tmp_path / "etc", exit_code=1, knowledge=knowledge)
    assert len(list((tmp_path / "data/recovery_kb").iterdir())) == 4


def test_sqlite_that_cannot_serialize_is_named(tmp_path, monkeypatch):
    path = config_db(tmp_path / "config.db")
    monkeypatch.setattr(sqlite3, "Connection", object)
    with pytest.raises(OSError, match=r"needs SQLite 3\.36"):
        committed_content(str(path))
