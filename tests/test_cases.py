import json
import os
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from support import INCIDENTS, ROOT, refusal, run, run_json, write

import diag
from diag.incidents import arguments, read_case

FAMILIES = sorted((ROOT / "fixtures/recurrence").iterdir())
ODD = "2026-08-04 13:18:50 FATAL widget 7 is upside down in tray b12\n"
AGAIN = "2027-01-01 01:02:03 FATAL widget 912 is upside down in tray c7\n"


@pytest.fixture
def state():
    return Path(os.environ["DIAG_STATE"])


@pytest.fixture
def base(knowledge):
    with diag.KnowledgeBase(knowledge=knowledge) as opened:
        yield opened


def incident(folder, **options):
    logs, given = arguments(str(folder), read_case(str(folder)))
    return diag.locate(logs, **given | options)


def resolve_every_first(base):
    firsts = {family: incident(family / "first").case for family in FAMILIES}
    for family, case in firsts.items():
        base.resolve(case, cause=f"own.{family.name}", fix="done")
    return firsts


def reworded_found(firsts):
    reworded = [family for family in FAMILIES if (family / "reworded").exists()]
    found = [firsts[family] in [case.case for case in incident(family / "reworded").similar] for family in reworded]
    return sum(found) / len(found)


def test_every_repeat_is_recalled_and_no_look_alike(base):
    firsts = resolve_every_first(base)
    for family in FAMILIES:
        again = incident(family / "again")
        assert (again.source, again.cause, again.branch) == ("kb", f"own.{family.name}", "call_operator")
        assert (again.case, again.seen) == (firsts[family], 2)
        assert incident(family / "lookalike").source == "rules"
    assert reworded_found(firsts) >= 0.8


def test_semantic_suggestions_with_the_real_model(base, locate, monkeypatch):
    if not os.environ.get("CI"):
        pytest.importorskip("sentence_transformers")
    firsts = resolve_every_first(base)
    case = base.resolve(
        locate("ERROR the vehicle has no petrol left\n", exit_code=1).case, cause="own.fuel", fix="refuel"
    )
    reworded = "FATAL car ran dry, needs gasoline\n"
    assert locate(reworded, exit_code=1).similar == []
    assert base.fetch_model() == len(FAMILIES) + 1
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("a diagnosis used the network"))
    answer = locate(reworded, exit_code=1)
    assert (answer.cause, answer.similar[0].case, answer.warnings) == ("unknown", case.id, [])
    assert reworded_found(firsts) >= 0.8


def test_life_of_a_case(tmp_path, state):
    write(tmp_path, {"a.log": ODD, "b.log": AGAIN})
    first, again = (["loc", tmp_path / name, "--exit-code", 3] for name in ("a.log", "b.log"))
    case = run_json(*first)["case"]
    assert (state.stat().st_mode & 0o777, run_json(*again)["source"]) == (0o700, "rules")
    run_json("kb", "resolve", case[:5], "--cause", "own.widget", "--fix", "把部件转过来 and restart")
    assert "That fix worked 1 time(s)" in run(*again).stdout
    assert run_json(*again, "--no-record")["case"] is None
    assert run_json(*again, "--service", "other")["source"] == run_json(*again, "--exit-code", 4)["source"] == "rules"
    for words in (["UPSIDE", "tray"], ["部件"], ["转过来"], ["own.widget"]):
        assert case in [found["id"] for found in run_json("kb", "search", *words)["cases"]]
    assert run_json("kb", "search", 'no-such "10.0.0.5:5432"')["cases"] == []
    assert [found["service"] for found in run_json("kb", "search", "tray", "--service", "other")["cases"]] == ["other"]
    assert run_json("kb", "show", case)["count"] == 3
    assert run_json("kb", "stats")["answers"] == {"kb": 1, "rules": 0, "llm": 0, "unknown": 4}
    assert run_json("kb", "reject", case)["failed"] == 1
    assert run_json(*again)["cause"] == "unknown"
    assert case in run("kb", "list", "--status", "rejected").stdout
    run_json("kb", "forget", case)
    assert "no case" in refusal("kb", "show", case)


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--cause", "unknown"], "not a cause"),
        (["--cause", "a", "--branch", "x"], "unknown branch"),
        (["--cause", "a"], "no case"),
    ],
)
def test_bad_resolve(flags, says, state):
    assert says in refusal("kb", "resolve", "abcd", "--fix", "x", *flags)
    assert not state.exists()


@pytest.mark.parametrize(
    "log", ["INFO working\n", "Killed\n", "ERROR old thing went wrong\n" + "INFO job 7 handled\n" * 9]
)
def test_thin_evidence_never_recalls(log, base, locate):
    assert base.resolve(locate(log, signal="KILL").case, cause="process.oom", fix="more memory").thin
    assert locate(log, signal="KILL").source == "rules"


def test_recovered_service_is_not_given_the_fix(base):
    base.resolve(incident(INCIDENTS / "unseen-3/seaweedfs-master-gone").case, cause="upstream.down", fix="start it")
    recovered = incident(INCIDENTS / "unseen-3/seaweedfs-master-back-again")
    assert (recovered.cause, recovered.source) == ("none", "rules")


def test_a_wrong_all_clear_can_be_corrected(base):
    folder = INCIDENTS / "unseen-5/go-sigterm-error-line"
    base.resolve(incident(folder).case, cause="own.flapping", fix="pin it")
    assert incident(folder).cause == "own.flapping"


def test_recalled_restore_needs_todays_targets(base, locate):
    base.resolve(locate(ODD, exit_code=3).case, cause="config.invalid", fix="put it back")
    assert locate(AGAIN, exit_code=3)[:4] == ("config.invalid", "call_operator", 95, "kb")
    broken = INCIDENTS / "daemons/nginx-missing-semicolon"
    base.resolve(incident(broken).case, cause="config.invalid", fix="put it back")
    answer = incident(broken)
    assert (answer.source, answer.branch, answer.targets) == (
        "kb",
        "restore_config",
        [("etc/nginx/nginx.conf", ["keepalive_timeout"])],
    )


@pytest.mark.parametrize(
    ("automatic", "source", "causes"), [(False, "kb", ["own.a", "own.b"]), (True, "rules", ["own.b", "own.a"])]
)
def test_edited_rule_counts_beside_a_case(automatic, source, causes, base, locate, tmp_path):
    case = base.resolve(locate(ODD, exit_code=3).case, cause="own.a", fix="x", automatic=automatic)
    rules = write(
        tmp_path / "rules", {"b.yaml": "- cause: own.b\n- {fact: b, cause: own.b, match: upside, fatal: true}"}
    )
    answer = locate(AGAIN, exit_code=3, knowledge=diag.load_knowledge(rules))
    assert (answer.case, answer.source, [other.cause for other in answer.ranked_hypotheses]) == (
        case.id,
        source,
        causes,
    )


@pytest.mark.parametrize("record", [False, True])
def test_case_survives_a_change_of_the_masks(record, base, locate, tmp_path):
    case = base.resolve(locate(ODD, exit_code=3).case, cause="own.a", fix="x")
    rules = write(tmp_path / "rules", {"f.yaml": "- {fingerprint: own, match: 'tray|shelf'}"})
    answer = locate(AGAIN.replace("tray", "shelf"), exit_code=3, knowledge=diag.load_knowledge(rules), record=record)
    assert answer.recall.case == locate(AGAIN, exit_code=3).case == case.id


def test_export_and_import(base, locate, tmp_path):
    first = locate(ODD, exit_code=3).case
    base.resolve(first, cause="own.a", fix="no: 0755 'quoted'\nand a second line")
    locate("FATAL this one stays unresolved\n", exit_code=3)
    shared, other = tmp_path / "fleet.yaml", tmp_path / "other"
    shared.write_text(run("kb", "export").stdout)

    def merged():
        return [name for name, count in run_json("kb", "import", shared, "--state", other).items() if count]

    assert [case["case"] for case in yaml.safe_load(shared.read_text())["cases"]] == [first]
    assert (merged(), merged()) == (["added"], ["unchanged"])
    assert run("kb", "export", "--state", other).stdout == shared.read_text()
    assert locate(AGAIN, exit_code=3, state=other).recall.resolved_by == "import"
    for command in ("reject", "forget"):
        run_json("kb", command, first, "--state", other)
        assert (merged(), locate(AGAIN, exit_code=3, state=other).source) == (["rejected_here"], "rules")
    run_json("kb", "resolve", first, "--cause", "own.mine", "--fix", "mine", "--state", other)
    shared.write_text(shared.read_text().replace("0755", "0700"))
    assert merged() == ["kept_own"]
    shared.write_text(shared.read_text().replace("call_operator", "rm_rf"))
    assert "fleet.yaml:4: unknown branch" in refusal("kb", "import", shared)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_promoted_signature_answers_without_the_case(family, base, tmp_path):
    case = base.resolve(
        incident(family / "first").case, cause="own.cause", fix="run {it} again", branch="rebuild_worker"
    )
    base.promote(case.id, tmp_path / "rules")
    answer = incident(family / "again", rules=tmp_path / "rules", state=tmp_path / "elsewhere")
    assert (answer.source, answer.cause, answer.branch) == ("rules", "own.cause", "rebuild_worker")


def test_promoted_files_pass_the_check(base, locate, config):
    for log in (ODD, "FATAL 部件 7 放反了，请检查 (tray [b12])\n"):
        case = base.resolve(locate(log, exit_code=3).case, cause="own.cause", fix="turn it")
        assert Path(run_json("kb", "promote", case.id)["file"]).parent == config / "rules.d"
    assert "it exists" in refusal("kb", "promote", case.id)
    assert diag.check().problems == []


def test_explain_takes_a_case(tmp_path):
    case = incident(INCIDENTS / "runtimes/py-openai-hosts-loopback").case
    shown = run("explain", case[:6], cwd=tmp_path).stdout
    assert "hosts-edit-misroutes" in shown and "Connection refused" in shown
    assert "symptom of network.hosts" in run("explain", case, "--why-not", "upstream.down").stdout


def foreign(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE theirs (x)")


def newer(path):
    diag.locate(exit_code=1)
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 999")


def damaged(path):
    diag.locate(exit_code=1)
    content = path.read_bytes()
    path.write_bytes(content[:4096] + b"\xff" * (len(content) - 4096))


@pytest.mark.parametrize("spoil", [foreign, newer, damaged, lambda path: path.write_bytes(b"junk" * 999)])
def test_unusable_file_costs_a_warning_and_is_left_alone(spoil, state):
    path = write(state, {}) / "cases.db"
    spoil(path)
    before = path.read_bytes()
    done = run("loc", "--signal", "SEGV", "--json")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["cause"], answer["case"]) == (0, "process.segfault", None)
    assert "warning" in done.stderr and "cases.db" in refusal("kb", "list")
    assert path.read_bytes() == before


def test_locked_file_still_answers(base, locate, monkeypatch):
    base.resolve(locate(ODD, exit_code=3).case, cause="own.a", fix="x")
    monkeypatch.setattr("diag.cases.store.CaseStore.PATIENCE_SECONDS", 0.1)
    with base.store.writing():
        answer = locate(AGAIN, exit_code=3)
    assert (answer.source, answer.case) == ("kb", None) and "locked" in answer.warnings[0]


@pytest.mark.parametrize(
    "trouble", ["mount -o remount,ro $S", "cat /dev/zero >$S/fill 2>/dev/null"], ids=["read-only", "full"]
)
def test_read_only_or_full_state_still_answers(trouble, tmp_path, state, locate):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("no mount namespaces here")
    with diag.KnowledgeBase() as base:
        base.resolve(locate(ODD, exit_code=3).case, cause="own.a", fix="x")
    write(tmp_path, {"a.log": AGAIN, "small/.keep": ""})
    script = f'mount -t tmpfs -o size=1m none $S && cp "$DIAG_STATE"/cases.db $S; {trouble}; "$@" --state $S'
    command = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        script,
        "-",
        sys.executable,
        "-m",
        "diag",
        "loc",
        "a.log",
        "--exit-code=3",
        "--json",
    ]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"S": "small"}, capture_output=True, text=True)
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["source"], answer["case"]) == (0, "kb", None) and answer["warnings"]


RECORDER = """
import itertools, sys, diag
knowledge = diag.load_knowledge()
print(flush=True), input()
for n in itertools.count():
    answer = diag.locate(exit_code=1 + n % 99, name=sys.argv[1] if n % 2 else None, knowledge=knowledge)
    sys.stdout.write(f"{answer.case} {answer.seen}\\n"), sys.stdout.flush()
"""


def test_sixteen_writers_killed_at_random_lose_nothing_acknowledged(state, knowledge):
    rng = random.Random(16)
    writers = [
        subprocess.Popen([sys.executable, "-c", RECORDER, f"s{n}"], stdin=-1, stdout=-1, text=True) for n in range(16)
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    time.sleep(1)
    for writer in rng.sample(writers, 16):
        time.sleep(rng.random() / 8)
        writer.kill()
    said = [line.split() for writer in writers for line in writer.communicate()[0].splitlines()]
    acknowledged = [(case, int(seen)) for case, seen in said if case != "None"]
    with closing(sqlite3.connect(state / "cases.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        counts = dict(db.execute("SELECT id, count FROM cases"))
    assert len(acknowledged) == len(set(acknowledged)) > 50
    assert [(case, seen) for case, seen in acknowledged if counts.get(case, 0) < seen] == []


def test_import_refuses_a_case_without_a_fix(base, locate, tmp_path):
    base.resolve(locate(ODD, exit_code=3).case, cause="own.a", fix="turn it")
    write(tmp_path, {"cases.yaml": base.export().replace("turn it", "")})
    assert "cases.yaml:4: this case's fix is empty" in refusal("kb", "import", tmp_path / "cases.yaml")
