"""Runs a real guard over a real worker, and a small service to be that worker."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from support import wait_until

import diag

QUICK = {"good_after": "400ms", "backoff": "20ms", "max_backoff": "200ms", "stop_timeout": "2s", "start_timeout": "3s"}
# The first line is the surer one, and blames whichever file now has that port. The second blames app.conf.
TWO_SUSPECTS = (
    "ERROR listen tcp :7002: bind: address already in use\n"
    "FATAL invalid configuration in etc/app.conf: bad value for colour"
)
# It reads a config of `key value` lines, runs the test's own code, and then idles.
SERVICE = """
import os, signal, sys, time
settings = dict(line.split(None, 1) for line in open("etc/app.conf").read().splitlines())
if not settings["workers"].isdigit():
    sys.exit(f"FATAL invalid configuration in etc/app.conf: bad value {{settings['workers']!r}} for workers")
{}
print("server is ready", flush=True)
while True:
    time.sleep(1)
"""


def service(code=""):
    return python(SERVICE.format(code))


def python(code):
    return [sys.executable, "-S", "-u", "-c", code]


def patched(code):
    """A launcher that runs the code in the guard first."""
    return [sys.executable, "-c", f"import os, sys, time, diag.cli\n{code}\ndiag.cli.main(sys.argv[1:])"]


def is_alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


class Guard:
    def __init__(self, top, process):
        self.top, self.process = top, process

    def status(self):
        with suppress(diag.InputError):
            return diag.guard_status(config=self.top / "guard.yaml")

    def until(self, condition):
        """Waits for a status that meets it."""

        def met():
            assert self.process.poll() is None, self.output()
            status = self.status()
            return status if status and status.pid == self.process.pid and condition(status) else None

        try:
            return wait_until(met)
        except AssertionError as error:
            raise AssertionError(f"{self.status()}\n{self.output()}") from error

    def healthy(self, run=1):
        return self.until(lambda status: status.state == "healthy" and status.runs >= run)

    def crash(self):
        """Ends the worker with no fault of its own, so that the next one meets what has changed."""
        os.kill(self.status().worker, signal.SIGTERM)

    def events(self, kind="incident"):
        lines = (self.top / "hook.jsonl").read_text().split("\n")[:-1] if (self.top / "hook.jsonl").exists() else []
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    def incident(self, **wanted):
        def found():
            return next((one for one in self.events() if wanted.items() <= one.items()), None)

        self.until(lambda _: found())
        return found()

    def repairs(self):
        return [one for one in self.events() if one["action"] == "repair"]

    def output(self):
        return (self.top / "guard.out").read_text(errors="replace")[-6000:]


def configure(top, command, **settings):
    hook = {"hook_command": f"cat >> {top}/hook.jsonl", "watch": ["etc"], "command": list(map(str, command))}
    (top / "guard.yaml").write_text(json.dumps(QUICK | hook | settings, default=str))
    (top / "guard.yaml").chmod(0o600)
    return [sys.executable, "-m", "diag", "guard", "--config", str(top / "guard.yaml")]


@contextmanager
def guarded(top, command, *, popen=None, launcher=None, **settings):
    arguments = configure(top, command, **settings)
    with (
        open(top / "guard.out", "ab") as output,
        subprocess.Popen(
            [*launcher, *arguments[3:]] if launcher else arguments,
            **{"cwd": top, "stdout": output, "stderr": output} | (popen or {}),
        ) as process,
    ):
        try:
            yield Guard(top, process)
        finally:
            process.terminate()
            try:
                process.wait(20)
            finally:
                process.kill()
