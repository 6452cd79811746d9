import json
import os
import shutil
import sqlite3
import sys
import threading
import time
from contextlib import closing

import pytest
from support import SOURCE, config_db, execute, in_namespaces, mount, picture, refusal, run, run_json, write

import diag
from diag.history.retention import Retention, expired

DAY = 86400


@pytest.fixture
def etc(tmp_path):
    top = write(tmp_path / "etc", {"app.json": '{"port": 80}', "conf.d/a.conf": "password = planted-0123456789\n"})
    (top / "app.json").chmod(0o640)
    return top


def test_restore_shows_a_masked_plan_then_acts_and_is_undone(etc, config):
    (etc / "link").symlink_to("app.json")
    (etc / "empty").mkdir(0o750)
    good, snapshot = picture(etc), run_json("snapshot", etc)["snapshot"]
    write(etc, {"conf.d/a.conf": "password = other-9876543210\n", "new/b.conf": "x"})
    (etc / "app.json").unlink()
    (etc / "app.json").mkdir()
    (etc / "empty").rmdir()
    broken, plan = picture(etc), run("restore", snapshot).stdout
    assert (
        f"remove {etc}/new/b.conf" in plan
        and "password changed" in plan
        and "98765" not in plan
        and picture(etc) == broken
    )
    group = run_json("restore", snapshot[:6], "--yes")["group"]
    assert picture(etc) == good
    assert run_json("undo", group)["outcome"] == "planned" and picture(etc) == good
    for _ in range(2):
        assert run_json("undo", group, "--yes")["outcome"] == "undone" and picture(etc) == broken
    listing = run_json("history")
    assert [listing["snapshots"][0]["id"], listing["groups"][0]["status"]] == [snapshot, "undone"]
    state = config.parent / "state"
    assert {path.stat().st_mode & 0o077 for path in [state, *state.rglob("*")]} == {0}


def test_restoring_some_paths_spares_the_rest(etc, history, tmp_path):
    snapshot = history.snapshot(etc).id
    write(etc, {"app.json": "{", "conf.d/a.conf": "edited", "new.conf": ""})
    history.restore(snapshot, [etc / "app.json", etc / "new.conf"], yes=True)
    assert [(path.name, path.read_text()) for path in sorted(etc.rglob("*.*n*")) if path.is_file()] == [
        ("app.json", '{"port": 80}'),
        ("a.conf", "edited"),
    ]
    assert "is not in snapshot" in refusal("restore", snapshot, write(tmp_path, {"other": ""}) / "other")
    assert "no snapshot" in refusal("restore", "s000")


def test_nothing_is_written_through_a_link(etc, history, tmp_path):
    outside = write(tmp_path / "outside", {"a.conf": "theirs", "resolv.conf": "nameserver 10.0.0.1\n"})
    (etc / "resolv.conf").symlink_to(outside / "resolv.conf")
    good, snapshot = picture(etc), history.snapshot(etc).id
    (etc / "conf.d").rename(tmp_path / "moved")
    (etc / "conf.d").symlink_to(outside)
    (etc / "app.json").unlink()
    (etc / "app.json").symlink_to(outside / "a.conf")
    theirs = picture(write(outside, {"resolv.conf": "nameserver 192.0.2.9\n"}))
    assert history.delta(snapshot).changes[-1].settings[0].old == "10.0.0.1"
    assert "--replace-links" in history.restore(snapshot, yes=True).left_alone[0] and picture(etc) == good
    group = history.restore(snapshot, yes=True, replace_links=True).group
    assert (etc / "resolv.conf").read_text() == "nameserver 10.0.0.1\n" and picture(outside) == theirs
    assert history.undo(group, yes=True).ok and picture(etc) == good
    inner = history.snapshot(etc / "conf.d/a.conf").id
    (etc / "conf.d").rename(tmp_path / "moved-again")
    (etc / "conf.d").symlink_to(outside)
    assert "through a link" in refusal("restore", inner, "--yes") and picture(outside) == theirs


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_owners_come_back(etc, history):
    os.chown(etc / "app.json", 1234, 2345)
    (etc / "app.json").chmod(0o2750)
    snapshot = history.snapshot(etc).id
    os.chown(etc / "app.json", 0, 0)
    history.restore(snapshot, yes=True)
    status = (etc / "app.json").stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o7777) == (1234, 2345, 0o2750)


def test_what_cannot_be_saved_is_named_and_never_displaced(etc, history):
    os.mkfifo(etc / "pipe")
    with open(etc / "huge", "wb") as file:
        file.truncate(257 << 20)
    write(etc, {"run.log": "1", os.fsdecode(b"odd\xff\n"): "x"})
    snapshot = history.snapshot(etc, exclude=["*.log"])
    assert snapshot.left_out == [f"{etc}/huge: larger than 256 MB", f"{etc}/pipe: not a file, folder or link"]
    (etc / "later").mkdir()
    (etc / "huge").rename(etc / "later/huge")
    write(etc, {"run.log": "2", os.fsdecode(b"odd\xff\n"): "y"})
    assert len(run_json("restore", snapshot.id, "--yes")["steps"]) == 1
    assert (etc / "later/huge").exists() and (etc / "run.log").read_text() == "2"


def test_a_repeat_reads_nothing_yet_sees_an_edit_that_kept_size_and_mtime(etc, history):
    config_db(etc / "config.db", wal=True)
    (etc / "link").symlink_to("app.json")
    first, opened = history.snapshot(etc).id, []
    listening = True
    sys.addaudithook(
        lambda event, given: listening and event in ("open", "sqlite3.connect") and opened.append(str(given[0]))
    )
    history.snapshot(etc)
    listening = False
    assert not {os.path.basename(name) for name in opened} & {"app.json", "a.conf", "config.db", "link"} and opened
    for port in range(81, 99):
        before = (etc / "app.json").stat()
        (etc / "app.json").write_text(f'{{"port": {port}}}')
        os.utime(etc / "app.json", ns=(before.st_atime_ns, before.st_mtime_ns))
        assert history.delta(first, history.snapshot(etc).id).changes[0].settings[0].new == str(port)
    assert history.store.rows("SELECT count(*) n FROM blobs WHERE CAST(content AS TEXT) LIKE 'password%'") == [{"n": 1}]


def test_a_database_is_captured_whole_beside_a_writer_and_restored_under_a_reader(tmp_path):
    path = execute(tmp_path / "a.db", "PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (0), (0)")
    stop = threading.Event()

    def transfer():
        with closing(sqlite3.connect(path)) as db:
            while not stop.is_set():
                db.executescript(
                    "BEGIN; UPDATE t SET n = n + 1 WHERE rowid = 1; UPDATE t SET n = n - 1 WHERE rowid = 2; COMMIT"
                )

    with closing(sqlite3.connect(path)) as reader:
        reader.execute("SELECT * FROM t").fetchall()
        (writer := threading.Thread(target=transfer)).start()
        snapshots = [run_json("snapshot", tmp_path) for _ in range(3)]
        stop.set()
        writer.join()
        for snapshot in snapshots:
            run_json("restore", snapshot["id"], "--yes")
            total, most = reader.execute("SELECT sum(n), max(n) FROM t").fetchone()
            assert (snapshot["files"], total) == (1, 0) and most > 0


def test_a_damaged_database_is_replaced_together_with_its_wal(tmp_path, history):
    path = config_db(tmp_path / "config.db", wal=True)
    good, snapshot = path.read_bytes(), history.snapshot(path).id
    write(tmp_path, {"config.db": "garbage", "config.db-wal": "stale"})
    group = history.restore(snapshot, yes=True).group
    assert path.read_bytes() == good and not (tmp_path / "config.db-wal").exists()
    assert history.undo(group, yes=True).ok and (tmp_path / "config.db-wal").read_text() == "stale"


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda etc: write(etc, {"app.json": "{"}), "app.json: does not parse"),
        (lambda etc: write(etc, {"new.yaml": "a: [1"}), "new.yaml: does not parse"),
        (lambda etc: write(etc, {"config.db": "garbage"}), "not a SQLite database"),
        (lambda etc: os.truncate(etc / "config.db", 5000), "config.db: "),
        (lambda etc: execute(etc / "config.db", "DELETE FROM config WHERE key LIKE '%.model'"), "model is missing"),
        (lambda etc: (etc.parent / "well").unlink(), "health check failed: exit 1"),
    ],
)
def test_good_refuses_and_keeps_the_earlier_one(spoil, says, etc, config):
    config_db(etc / "config.db")
    write(etc.parent, {"well": ""})
    write(config, {"services.d/shop.yaml": f"watch: {etc}\nhealth_command: [test, -e, {etc.parent}/well]"})
    first = run_json("snapshot", "--service", "shop", "--good")["snapshot"]
    spoil(etc)
    done = run("snapshot", "--service", "shop", "--good", "--json")
    assert done.returncode == 1 and says in json.loads(done.stdout)["problems"][0]
    assert [one["id"] for one in run_json("history")["snapshots"]] == [first]


def test_loc_and_delta_compare_with_the_last_good_snapshots_of_the_service(etc, tmp_path):
    hosts = (
        write(tmp_path, {"hosts": "10.0.0.5 db.lan\n", "a.log": "Error: app.json: Expecting value: line 1 column 2\n"})
        / "hosts"
    )
    db = config_db(tmp_path / "config.db")
    for paths in ([etc], [hosts, db]):
        snapshot = run_json("snapshot", *paths, "--good", "--service", "shop")["snapshot"]
    write(etc, {"app.json": "{"})
    run_json("snapshot", etc, "--service", "shop")
    answer = run_json("loc", tmp_path / "a.log", "--exit-code", 1, "--service", "shop")
    assert (answer["targets"], answer["snapshot"]) == ([{"path": f"{etc}/app.json"}], snapshot)
    assert "config changes" in run_json("loc", tmp_path / "a.log", "--service", "other")["not_checked"]
    execute(db, "UPDATE config SET value = '' WHERE key LIKE '%.base_url' OR key LIKE '%.api_key'")
    delta = run("delta", snapshot, "--json").stdout
    assert json.loads(delta)["modified"] == [str(db)] and SOURCE["core.llm.sources.main.api_key"] not in delta
    assert run_json("delta", "good", etc, "--service", "shop")["modified"] == [f"{etc}/app.json"]
    assert run_json("loc", "--alive", "--service", "shop")["cause"] == "config.source_invalid"


def test_damaged_content_is_never_restored_and_is_saved_afresh(etc, config):
    snapshot = run_json("snapshot", etc)["snapshot"]
    execute(
        config.parent / "state/history/history.db",
        "UPDATE blobs SET content = 'evil' WHERE CAST(content AS TEXT) LIKE '{\"port%'",
    )
    write(etc, {"app.json": "{}", "conf.d/a.conf": ""})
    before = picture(etc)
    assert "damaged" in refusal("restore", snapshot, "--yes") and picture(etc) == before
    run_json("snapshot", write(etc, {"app.json": '{"port": 80}'}))
    run_json("restore", snapshot, "--yes")


def test_retention_thins_by_day_and_month_and_keeps_the_last_good():
    now = time.mktime((2027, 1, 2, 12, 0, 0, 0, 0, -1))
    ages = [hours / 24 for hours in range(7 * 365 * 24, -1, -8)]
    rows = [
        {"number": n, "time": now - age * DAY, "service": "", "roots": "", "good": n == 0} for n, age in enumerate(ages)
    ]
    gone = {row["number"] for row in expired(rows, Retention(), now)}
    kept = [age for number, age in enumerate(ages) if number not in gone]
    assert kept[0] == ages[0] and kept[1] <= 1826
    assert [sum(low < age <= high for age in kept) for low, high in ((-1, 7), (7, 92), (92, 1826))] == [22, 86, 58]


def test_gc_keeps_what_an_undo_needs_and_gives_the_space_back(etc, history):
    good = history.snapshot(etc, good=True).id
    history.snapshot(write(etc, {"big": os.urandom(3 << 20)}))
    broken = picture(write(etc, {"big": "displaced"}))
    group = history.restore(good, yes=True).group
    nothing = ["--keep-all", "0", "--keep-daily", "0s", "--keep-monthly", "0d"]
    planned = run_json("gc", "--dry-run", *nothing)
    assert planned["bytes"] > 3 << 20 and run_json("gc", *nothing) == planned | {"dry_run": False}
    assert os.path.getsize(history.store.path) < 1 << 20
    assert history.undo(group, yes=True).ok and picture(etc) == broken
    assert run_json("gc", *nothing)["groups"] == [group] and [one.id for one in history.snapshots()] == [good]


def test_gc_beside_snapshots_loses_nothing(etc):
    def collect():
        with diag.History() as own:
            while not stop.is_set():
                own.gc(keep_all=0, keep_daily=0, keep_monthly=0)
                time.sleep(0.001)

    stop = threading.Event()
    with diag.History() as history:
        (collector := threading.Thread(target=collect)).start()
        try:
            for turn in range(25):
                history.snapshot(write(etc, {"turn": str(turn)}))
                good = history.snapshot(etc, good=True).id
                history.undo(history.restore(good, write(etc, {"turn": "x"}), yes=True).group, yes=False)
                assert (etc / "turn").read_text() == str(turn)
        finally:
            stop.set()
            collector.join()


def bind_mounted(top):
    write(top, {"host/hosts": "10.0.0.5 db.lan\n", "etc/hosts": ""})
    mount("--bind", top / "host/hosts", top / "etc/hosts")
    with diag.History(top / "state") as history:
        snapshot = history.snapshot(top / "etc").id
        write(top, {"etc/hosts": "a much longer text, which is wrong\n"})
        group = history.restore(snapshot, yes=True).group
        assert (top / "host/hosts").read_text() == "10.0.0.5 db.lan\n" and os.listdir(top / "etc") == ["hosts"]
        assert history.undo(group, yes=True).ok and "longer" in (top / "host/hosts").read_text()


def test_a_bind_mount_is_rewritten_in_place(tmp_path):
    in_namespaces(bind_mounted, tmp_path)


def test_good_refuses_a_tree_that_has_vanished(etc, config, tmp_path):
    other = write(tmp_path / "other", {"a": ""})
    profiles = {"shop": [etc, other, tmp_path / "never"], "void": [tmp_path / "never"], "wild": [f"{etc}/*.json"]}
    write(config, {f"services.d/{name}.yaml": f"watch: {list(map(str, paths))}" for name, paths in profiles.items()})
    assert run_json("snapshot", "--service", "shop", "--good")["files"] == 3
    shutil.rmtree(etc)
    for service, gone in (("shop", etc), ("void", tmp_path / "never")):
        done = run("snapshot", "--service", service, "--good", "--json")
        assert (done.returncode, [text.split(":")[0] for text in json.loads(done.stdout)["problems"]]) == (
            1,
            [str(gone)],
        )
    assert "takes no globs" in refusal("snapshot", "--service", "wild")


@pytest.mark.parametrize(
    ("plain", "narrowed", "order"),
    [("A", "B", 1), ("A", "B", -1), ("A/x.conf", "A", -1), ("A/in.conf/x.conf", "A", 1), ("A/in.conf/x.conf", "A", -1)],
)
def test_excludes_hold_only_for_their_own_good_snapshot(plain, narrowed, order, history, tmp_path):
    names = ["A/in.conf/x.conf", "A/x.conf", "B/x.conf"]
    write(tmp_path, dict.fromkeys(names, "1"))
    for path, exclude in [(plain, []), (narrowed, ["*.conf"])][::order]:
        history.snapshot(tmp_path / path, good=True, exclude=exclude)
    write(tmp_path, dict.fromkeys(names, "2"))
    seen = [name for name in names if name.startswith(plain)]
    assert [change.path for change in history.delta("good").changes] == [f"{tmp_path}/{name}" for name in seen]
    history.restore("good", yes=True)
    assert [name for name in names if (tmp_path / name).read_text() == "1"] == seen


def test_a_later_good_snapshot_keeps_the_folders_that_lead_to_it(etc, history):
    history.snapshot(etc, good=True)
    history.snapshot(write(etc, {"new/a": "1"}) / "new/a", good=True)
    assert history.restore("good").steps == []


@pytest.mark.parametrize("name", ["new/x.log", "old.log/a", "config.db-wal"])
def test_naming_what_a_snapshot_passed_over_does_not_remove_it(name, etc, history):
    config_db(etc / "config.db")
    snapshot = history.snapshot(etc, exclude=["*.log"]).id
    assert "left it out" in refusal("restore", snapshot, write(etc, {name: "1"}) / name, "--yes")
    assert (etc / name).exists()


@pytest.mark.parametrize(("glob", "files"), [("etc/conf.d", 1), ("conf.d/", 1), ("./conf.d", 1), ("tc/conf.d", 2)])
def test_a_relative_exclude_matches_an_ending(glob, files, etc, history):
    assert history.snapshot(etc, exclude=[glob]).files == files


def test_delta_refuses_a_folder_outside_the_snapshot(etc, history, tmp_path):
    snapshot = history.snapshot([etc / "app.json", etc / "conf.d"]).id
    assert "has nothing there" in refusal("delta", snapshot, write(tmp_path / "other", {"a.conf": ""}))


def test_gc_gives_each_service_its_own_retention(etc, config, history):
    write(config, {"services.d/long.yaml": "retention: {keep_all: 90d}"})
    taken = {name: [run_json("snapshot", etc, "--service", name)["id"] for _ in "12"] for name in ("long", "plain")}
    history.store.connection.execute("UPDATE snapshots SET time = ?", [time.time() - 30 * DAY])
    assert run_json("gc", "--dry-run")["snapshots"] == taken["plain"][:1]
    assert run_json("gc", "--keep-all", "1d")["snapshots"] == [taken["long"][0], taken["plain"][0]]


def test_a_profile_with_current_but_no_baseline_uses_the_good_snapshot(etc, config):
    write(config, {"services.d/shop.yaml": f"watch: {etc}\ncurrent: {etc}", "services.d/half.yaml": f"baseline: {etc}"})
    snapshot = run_json("snapshot", "--service", "shop", "--good")["id"]
    assert run_json("loc", "--service", "shop", "--exit-code", 1)["snapshot"] == snapshot
    assert "profile has 'baseline' but no 'current'" in refusal("loc", "--service", "half", "--exit-code", 1)


def test_odd_arguments_are_taken_or_refused_in_one_line(etc):
    odd = os.fsdecode(b"\xff")
    assert run_json("snapshot", etc, "--note", f"a{odd}")["note"] == "a?"
    assert len(run_json("history", "--limit", 10**23)["snapshots"]) == 1
    assert "negative" in refusal("history", "--limit", -(10**23))
    assert "add --good" in refusal("snapshot", etc, "--health-cmd", "false")
    for command in ("history", "restore", "undo"):
        assert "see diag history" in refusal(command, odd)
    for command in (["history"], ["gc"], ["snapshot", etc], ["restore", "good"], ["loc", "--exit-code", 1]):
        assert "is not a name" in refusal(*command, "--service", odd)
