"""`diag recover`, beside a supervisor that is not ours."""

import json
import os
import random
import sqlite3
import subprocess
from contextlib import closing

import pytest
from guarding import TWO_SUSPECTS
from support import SOURCE, config_db, execute, free_port, listens, need, picture, run, run_json, write

import diag
from diag.guard.narrowing import narrowed
from diag.probes.settings import format_of, read_settings

GOOD, BAD = "workers 4\ncolour red\n", "workers many\ncolour blue\n"
COMPLAINT = "FATAL invalid configuration in app.conf: bad value for workers"


@pytest.fixture
def shop(tmp_path, config):
    """A service whose start writes to its log, and which is up if its config lets it."""
    start = f"""cd {tmp_path}; rm -f up; echo restart >> calls
        if [ -e cursed ] || grep -q many etc/app.conf; then echo '{COMPLAINT}' >> app.log
        elif [ -e full ]; then echo 'FATAL write: no space left on device' >> app.log; else touch up; fi"""

    def profile(**settings):
        own = {"logs": str(tmp_path / "app.log"), "watch": str(tmp_path / "etc"), "restart_command": start}
        own |= {"health_command": f"test -e {tmp_path}/up", "good_after": "200ms", "start_timeout": 0}
        write(
            config, {"services.d/shop.yaml": json.dumps({k: v for k, v in (own | settings).items() if v is not None})}
        )

    profile()
    write(tmp_path, {"etc/app.conf": GOOD, "up": ""})
    config_db(tmp_path / "etc/config.db", wal=True)
    run_json("snapshot", "--service", "shop", "--good")
    write(tmp_path, {"etc/app.conf": BAD, "app.log": COMPLAINT + "\n"})
    (tmp_path / "up").unlink()
    return profile


def recover(*arguments, **settings):
    done = run("recover", *arguments, "--json", **settings)
    result = json.loads(done.stdout or "null")
    assert result and done.returncode == (result["outcome"] not in ("repaired", "restarted", "healthy")), done.stderr
    return result


FAILED = ("--service", "shop", "--exit-code", 1)


def test_plan_then_repair_by_case(tmp_path, shop):
    shown = run("loc", *FAILED).stdout
    case = shown.partition("diag recover ")[2].split()[0]
    plan = recover(case[:5])
    assert (plan["outcome"], plan["group"], (tmp_path / "etc/app.conf").read_text()) == ("planned", None, BAD)
    assert [(one["key"], one["old"], one["new"]) for edit in plan["edits"] for one in edit["settings"]] == [
        ("workers", "4", "many")
    ]
    assert "workers: 4 -> many" in run("recover", case).stdout and not (tmp_path / "calls").exists()
    done = recover(case, "--yes")
    assert (done["outcome"], (tmp_path / "etc/app.conf").read_text()) == ("repaired", "workers 4\ncolour blue\n")
    run_json("undo", done["group"], "--yes")
    assert (tmp_path / "etc/app.conf").read_text() == BAD and run_json("loc", *FAILED)["source"] == "kb"


def test_stops_if_a_target_changed_since_the_diagnosis(tmp_path, shop):
    case = run_json("loc", *FAILED)["case"]
    write(tmp_path, {"etc/app.conf": "workers 8\ncolour blue\n"})
    assert recover(case, "--yes")["outcome"] == "stale"
    assert "workers 8" in (tmp_path / "etc/app.conf").read_text() and not (tmp_path / "calls").exists()


def test_leaves_alone_what_someone_has_mended(tmp_path, shop):
    write(tmp_path, {"etc/app.conf": "workers 8\n", "up": ""})
    assert (
        recover(*FAILED, "--yes")["outcome"] == "healthy" and (tmp_path / "etc/app.conf").read_text() == "workers 8\n"
    )


@pytest.mark.parametrize(
    ("obstacle", "outcome", "status", "workers"),
    [("cursed", "undone", "rejected", "many"), ("full", "other_fault", "open", "4")],
)
def test_still_failing(tmp_path, shop, obstacle, outcome, status, workers):
    write(tmp_path, {obstacle: ""})
    result = recover(*FAILED, "--yes")
    assert (result["outcome"], run_json("kb", "show", result["case"])["status"]) == (outcome, status)
    assert (tmp_path / "etc/app.conf").read_text() == f"workers {workers}\ncolour blue\n"


def test_without_a_check_nothing_is_confirmed(shop):
    shop(health_command=None)
    result = recover(*FAILED, "--yes")
    assert (result["outcome"], run_json("kb", "show", result["case"])["status"]) == ("unverified", "open")


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ("panic: runtime error: index out of range", "restarted"),
        ("FATAL api error 503: overloaded", "waiting"),
        ("FATAL no space left on device", "needs_operator"),
        ("FATAL widget is upside down", "needs_operator"),
    ],
)
def test_other_branches_touch_no_config_and_confirm_nothing(tmp_path, shop, line, outcome):
    write(tmp_path, {"etc/app.conf": "workers 8\n", "app.log": line + "\n"})
    result = recover(*FAILED, "--yes")
    assert (result["outcome"], result["group"], run_json("kb", "show", result["case"])["status"]) == (
        outcome,
        None,
        "open",
    )
    assert (tmp_path / "calls").exists() == (outcome == "restarted")


def test_damaged_store_is_swapped_only_with_the_service_stopped(tmp_path, shop):
    db, good = tmp_path / "etc/config.db", picture(tmp_path / "etc")["config.db"]
    write(tmp_path, {"etc/app.conf": GOOD, "app.log": "", "etc/config.db": "x" * 5000, "etc/config.db-wal": "y" * 99})
    with open(db, "rb") as file, subprocess.Popen(["sleep", "99"], stdin=file) as holder:
        file.close()
        result = recover(*FAILED, "--yes")
        assert (result["outcome"], db.read_text()) == ("failed", "x" * 5000) and "has it open" in result["notes"][0]
        shop(stop_command=f"kill {holder.pid}; sleep 0.1")
        assert recover(*FAILED, "--yes")["outcome"] == "repaired"
    assert picture(tmp_path / "etc")["config.db"] == good


def test_source_that_was_added_half_takes_all_llm_keys_back(tmp_path, shop):
    write(tmp_path, {"etc/app.conf": GOOD, "app.log": ""})
    rows = "('core.llm.provider', 'new'), ('core.llm.sources.new.base_url', 'ftp://x'), ('core.theme', 'dark')"
    db = execute(tmp_path / "etc/config.db", f"REPLACE INTO config VALUES {rows}")
    case = run_json("loc", *FAILED)["case"]
    execute(db, "INSERT INTO config VALUES ('core.later', 'kept')")
    assert recover(case, "--yes")["outcome"] == "repaired"
    with closing(sqlite3.connect(db)) as connection:
        assert dict(connection.execute("SELECT * FROM config")) == SOURCE | {"core.theme": "dark", "core.later": "kept"}


def test_unit_is_driven_through_systemctl(tmp_path, shop):
    shop(unit="shop.service", restart_command=None, health_command=None)
    recorder = f'#!/bin/sh\n[ $1 = show ] || echo "$@" >> {tmp_path}/calls\n[ $1 != is-active ] || grep -q restart {tmp_path}/calls'
    for program in write(tmp_path / "bin", {"systemctl": recorder, "journalctl": "#!/bin/sh\n"}).iterdir():
        program.chmod(0o700)
    assert recover(*FAILED, "--yes", env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})["outcome"] == "repaired"
    assert (tmp_path / "calls").read_text().split("\n")[:4] == [
        f"{verb} -- shop.service" for verb in ("is-active", "reset-failed", "restart", "is-active")
    ]


def test_redis_from_python(tmp_path):
    port, conf = free_port(), tmp_path / "redis.conf"
    good = f"bind 127.0.0.1\nport {port}\ndaemonize yes\npidfile {tmp_path}/pid\ndir {tmp_path}\n"
    conf.write_text(good)
    with diag.History() as history:
        history.snapshot(conf, good=True)
    conf.write_text(good + "maxmemory-policy sometimes\n")
    start, client = [need("redis-server"), str(conf)], ["redis-cli", "-p", str(port)]
    write(tmp_path, {"stderr.log": subprocess.run(start, capture_output=True).stderr})
    try:
        result = diag.recover(
            tmp_path / "stderr.log",
            exit_code=1,
            yes=True,
            restart_command=start,
            health_command=[*client, "ping"],
            good_after=0.2,
        )
        assert (result.outcome, conf.read_text(), listens(port)) == ("repaired", good, True)
    finally:
        subprocess.run([*client, "shutdown", "nosave"], capture_output=True)


WRITERS = {
    "a.conf": lambda d: "".join(f"{k} {v};\r\n" for k, v in d.items()),
    "a.ini": lambda d: "[main]\n" + "".join(f"# about it\n{k} = {v}\n" for k, v in d.items()),
    "a.yaml": lambda d: "main:\n" + "".join(f"  {k}: {v}\n" for k, v in d.items()),
    "a.toml": lambda d: "[main]\n" + "".join(f"{k} = {v}\n" for k, v in d.items()),
    "a.json": lambda d: json.dumps({"main": d}),
    "b.json": lambda d: json.dumps({"main": d}, indent=4),
}


@pytest.mark.parametrize("name", WRITERS)
def test_narrowing_puts_back_the_blamed_key_and_keeps_every_other_edit(name, knowledge):
    rng, form, lead = random.Random(name), format_of(name, knowledge), "" if name == "a.conf" else "main."
    for _ in range(100):
        good = {f"key{n}": rng.randrange(99) for n in range(8)}
        blamed, *others = rng.sample([f"key{n}" for n in range(10)], 3)
        now = good | dict.fromkeys((blamed, *others), 100)
        now = {key: value for key, value in now.items() if value != 100 or key not in good or rng.random() < 0.7}
        wanted = {key: value for key, value in now.items() if key != blamed} | {
            k: v for k, v in good.items() if k == blamed
        }
        result = narrowed(*(WRITERS[name](side).encode() for side in (good, now)), [lead + blamed], form, knowledge)
        assert {
            one.key.removeprefix(lead): int(one.value) for one in read_settings(result.decode(), form, knowledge)
        } == wanted


def test_misspelt_key_comes_back_with_the_key_that_it_replaced(tmp_path, shop):
    write(
        tmp_path, {"etc/app.conf": "wrokers 4\ncolour blue\n", "app.log": "FATAL app.conf: unknown directive wrokers\n"}
    )
    assert recover(*FAILED, "--yes")["steps"][0].startswith("put back 'workers', 'wrokers' in ")
    assert (tmp_path / "etc/app.conf").read_text() == "workers 4\ncolour blue\n"


def test_repair_that_nothing_could_try_stays(tmp_path, shop):
    shop(restart_command=None)
    assert (
        recover(*FAILED, "--yes")["outcome"] == "unverified" and "workers 4" in (tmp_path / "etc/app.conf").read_text()
    )


def test_old_line_in_the_log_demotes_nothing(tmp_path, shop):
    case = recover(*FAILED, "--yes")["case"]
    (tmp_path / "up").unlink()
    write(tmp_path, {"etc/app.conf": GOOD})
    assert recover("--service", "shop", "--signal", "KILL", "--yes")["outcome"] == "restarted"
    assert run_json("kb", "show", case)["status"] == "resolved"


def test_runner_up_that_works_leaves_nothing_remaining(tmp_path, shop):
    write(tmp_path, {"etc/app.conf": GOOD, "etc/net.conf": "port 7001\n", "up": ""})
    run_json("snapshot", "--service", "shop", "--good")
    write(tmp_path, {"etc/app.conf": "workers 4\ncolour blue\n", "etc/net.conf": "port 7002\n"})
    (tmp_path / "up").unlink()
    write(tmp_path, {"app.log": TWO_SUSPECTS + "\n", "errors": TWO_SUSPECTS + "\n"})
    shop(restart_command=f"cd {tmp_path}; if grep -q blue etc/app.conf; then cat errors >> app.log; else touch up; fi")
    result = recover(*FAILED, "--yes")
    assert (result["outcome"], result["remaining"]) == ("repaired", None) and "is undone" in result["notes"][1]
    assert [edit["path"] for edit in result["edits"]] == [f"{tmp_path}/etc/app.conf"]
    assert (tmp_path / "etc/net.conf").read_text() == "port 7002\n"


@pytest.mark.parametrize("evidence", [("--db", "etc/config.db"), ("--data", "etc")])
def test_store_named_by_a_relative_path(tmp_path, shop, evidence):
    good = picture(tmp_path / "etc")["config.db"]
    write(tmp_path, {"etc/app.conf": GOOD, "app.log": ""})
    execute(tmp_path / "etc/config.db", "UPDATE config SET value = '' WHERE key LIKE '%.model'")
    case = run_json("loc", *FAILED, *evidence, cwd=tmp_path)["case"]
    assert recover(*FAILED, *evidence, cwd=tmp_path)["steps"][0].startswith("put back 'core.llm.sources.main.model'")
    assert (recover(case, "--yes")["outcome"], picture(tmp_path / "etc")["config.db"]) == ("repaired", good)


@pytest.mark.parametrize("baseline", ["old", "good"])
def test_baseline_blames_and_the_snapshot_restores(tmp_path, shop, baseline):
    write(tmp_path, {"old/app.conf": "workers 2\ncolour red\n"})
    assert recover(*FAILED, "--baseline", baseline, "--current", "etc", "--yes", cwd=tmp_path)["outcome"] == "repaired"
    assert (tmp_path / "etc/app.conf").read_text() == "workers 4\ncolour blue\n"


def test_old_line_in_a_data_folder_does_not_refute_the_repair(tmp_path, shop):
    config_db(write(tmp_path / "data", {"log/homed.log": COMPLAINT + "\n"}) / "config.db")
    write(tmp_path, {"app.log": "", "full": ""})
    assert recover(*FAILED, "--data", tmp_path / "data", "--yes")["outcome"] == "other_fault"
    assert "workers 4" in (tmp_path / "etc/app.conf").read_text()


def test_health_url_that_does_not_parse_is_a_failed_check(tmp_path, shop):
    shop(health_url="http://[::1/health")
    assert "Invalid IPv6 URL" in " ".join(recover(*FAILED, "--yes")["notes"])
