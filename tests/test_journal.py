"""`--unit`, on journal files that systemd's own tools write and read."""

import subprocess

import pytest
from support import need, refusal, run_json

from diag.logs.journal import read_unit

EXITED, FAILED = "98e322203f7a4ed290d09fe03c09fe15", "d9b373ed55a64feb8242e02dbe79a49c"
SUCCEEDED = "7ad2d189f7e94e70a38c781354912448"
START = 1_785_849_530


def manager(run, message, **fields):
    return {"MESSAGE": message, "_PID": 1, "_UID": 0, "SYSLOG_IDENTIFIER": "systemd", "UNIT": "app.service",
            "INVOCATION_ID": f"{run:032x}", **fields}  # fmt: skip


def output(run, message, unit="app.service"):
    return {"MESSAGE": message, "_PID": 100 + run, "SYSLOG_IDENTIFIER": "app", "_SYSTEMD_UNIT": unit,
            "_SYSTEMD_INVOCATION_ID": f"{run:032x}"}  # fmt: skip


def failed(run, lines, how="exited", status=1, result="exit-code"):
    exited = f"app.service: Main process exited, code={how}, status={status}/X"
    return [
        manager(run, "Started App."),
        *lines,
        manager(run, exited, MESSAGE_ID=EXITED, EXIT_CODE=how, EXIT_STATUS=status),
        manager(run, f"app.service: Failed with result '{result}'.", MESSAGE_ID=FAILED, UNIT_RESULT=result),
    ]


@pytest.fixture
def journal(tmp_path):
    def diagnose(entries):
        need("journalctl")
        export = ""
        for second, entry in enumerate(entries, 1):
            clocks = {"__REALTIME_TIMESTAMP": (START + second) * 10**6, "__MONOTONIC_TIMESTAMP": second * 10**6}
            fields = clocks | {"_BOOT_ID": "b" * 32, "_HOSTNAME": "box"} | entry
            export += "".join(f"{key}={value}\n" for key, value in fields.items()) + "\n"
        command = [need("/lib/systemd/systemd-journal-remote"), f"--output={tmp_path}/test.journal", "-"]
        subprocess.run(command, input=export.encode(), check=True, capture_output=True)
        return run_json("loc", "--unit", "app", "--journal", tmp_path)

    return diagnose


def test_takes_the_last_run_that_ended(journal):
    answer = journal(
        [
            *failed(1, [output(1, "FATAL out of memory")]),
            *failed(
                2, [output(2, "\x1b[31mbind\x1b[0m :81: address already in use"), output(9, "disk full", "b.service")]
            ),
            manager(3, "Started App."),
            output(3, "ERROR connection refused"),
        ]
    )
    assert (answer["cause"], answer["exit_code"]) == ("host.port_in_use", 1)
    assert [other["cause"] for other in answer["ranked_hypotheses"]] == ["host.port_in_use"]


@pytest.mark.parametrize(("victim", "cause"), [(101, "process.oom"), (555, "process.killed")])
def test_kernel_lines_count_only_for_the_units_own_process(victim, cause, journal):
    kernel = {
        "MESSAGE": f"Out of memory: Killed process {victim} (app)",
        "_TRANSPORT": "kernel",
        "SYSLOG_IDENTIFIER": "kernel",
    }
    assert journal(failed(1, [output(1, "hello"), kernel], "killed", 9, "signal"))["cause"] == cause


def test_loop_of_clean_exits(journal):
    runs = [
        [manager(run, "Started App."), manager(run, "app.service: Deactivated successfully.", MESSAGE_ID=SUCCEEDED)]
        for run in range(1, 6)
    ]
    answer = journal([entry for run in runs for entry in run])
    assert (answer["cause"], answer["exit_code"], answer["crash_loop"]) == ("unknown", 0, {"count": 5, "period_s": 2})


def test_unit_without_entries_is_no_evidence(tmp_path):
    need("journalctl")
    assert "unit nope: no journal entries" in refusal("loc", "--unit", "nope", "--journal", tmp_path)


def test_failed_reload_is_not_an_end(journal):
    def reload(run):
        text = "app.service: Control process exited, code=exited, status=3/X"
        return manager(run, text, MESSAGE_ID=EXITED, EXIT_CODE="exited", EXIT_STATUS=3, COMMAND="ExecReload")

    answer = journal([*failed(1, [reload(1)], status=7), manager(2, "Started App."), reload(2)])
    assert answer["exit_code"] == 7


@pytest.mark.parametrize(("most", "uptime_ms"), [(50, 12_000), (5, None)])
def test_run_whose_start_is_out_of_reach_has_no_uptime(most, uptime_ms, journal, tmp_path, monkeypatch):
    journal(failed(1, [output(1, "hello")] * 10))
    monkeypatch.setattr("diag.logs.journal.MOST_ENTRIES", most)
    assert read_unit("app", str(tmp_path), False, print).status.uptime_ms == uptime_ms


def test_wait_before_a_restart_is_not_uptime(journal, tmp_path):
    restart = manager(1, "Scheduled restart job", MESSAGE_ID="5eb03494b6584870a536b337290809b3", N_RESTARTS=4)
    journal([*failed(1, [output(1, "hello")]), restart | {"__REALTIME_TIMESTAMP": (START + 120) * 10**6}])
    status = read_unit("app", str(tmp_path), False, print).status
    assert (status.uptime_ms, status.restarts) == (3000, 4)
