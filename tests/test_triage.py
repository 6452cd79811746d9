import pytest
from support import refusal, run_json

import diag


@pytest.mark.parametrize("given", ["SIGSEGV", "segv", "11", 11, 139, -11, "Segmentation fault"])
def test_signal_spellings(given, knowledge):
    answer = diag.triage(signal=given, knowledge=knowledge)
    assert (answer.signal, answer.cause) == ("SIGSEGV", "process.segfault")


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        ({"exit_code": 137}, "process.killed"),
        ({"exit_code": -9}, "process.killed"),
        ({"exit_code": 137, "reason": "OOMKilled"}, "process.oom"),
        ({"signal": "OOM"}, "process.oom"),
        ({"signal": "KILL", "reason": "heartbeat timeout"}, "process.hang"),
        ({"exit_code": 143}, "none"),
        ({"exit_code": 0}, "none"),
        ({"exit_code": 42}, "none"),
        ({"exit_code": 1}, "unknown"),
        ({"exit_code": 255}, "unknown"),
        ({"exit_code": 127}, "host.missing_dependency"),
        ({"alive": True}, "none"),
        ({"alive": True, "reason": "health check failed"}, "unknown"),
    ],
)
def test_status_alone(status, cause, knowledge):
    assert diag.triage(**status, knowledge=knowledge).cause == cause


@pytest.mark.parametrize("prefix", ["", "MONITOR_"])
@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        (("oom-kill", "killed", "KILL"), "process.oom"),
        (("watchdog", "dumped", "ABRT"), "process.hang"),
        (("core-dump", "dumped", "SEGV"), "process.segfault"),
        (("exit-code", "exited", "203"), "host.missing_dependency"),
        (("success", "killed", "TERM"), "none"),
        (("signal", "killed", "KILL"), "process.killed"),
    ],
)
def test_reads_systemd_variables(prefix, variables, cause):
    names = (prefix + name for name in ("SERVICE_RESULT", "EXIT_CODE", "EXIT_STATUS"))
    assert run_json("loc", env=dict(zip(names, variables, strict=True)))["cause"] == cause


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--signal", "SIGNOPE"], "--signal: 'SIGNOPE'"),
        (["--exit-code", "one"], "--exit-code"),
        (["--exit-code", "1", "--uptime-ms", "-5"], "--uptime-ms"),
        (["--alive", "--exit-code", "1"], "--alive"),
        ([], "no evidence"),
    ],
)
def test_bad_values(flags, says):
    assert says in refusal("triage", *flags)
