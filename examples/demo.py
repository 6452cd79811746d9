"""A small service breaks its own config twice, and `diag guard` heals it. All of it happens in a temporary folder."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import diag

SERVICE = """
import json, signal, sys, time
path = sys.argv[1]
config = json.load(open(path))
if not isinstance(config["max_orders"], int):
    sys.exit(f"FATAL invalid configuration in {path}: max_orders must be an integer")
print("shop: server is ready with", config, flush=True)

def tune(*_):
    print("shop: tuning myself, and changing my greeting too", flush=True)
    tuned = config | {"max_orders": "lots", "greeting": config["greeting"] + "!"}
    open(path, "w").write(json.dumps(tuned, indent=2))
    sys.exit(42)

signal.signal(signal.SIGUSR1, tune)
while True:
    time.sleep(1)
"""


def healthy_in_run(run, state):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        time.sleep(0.1)
        try:
            status = diag.guard_status(state=state)
        except diag.InputError:  # the guard is still starting
            continue
        if status.state == "healthy" and status.runs >= run:
            return status
    sys.exit("the service did not become healthy")


with tempfile.TemporaryDirectory() as folder:
    config, state = Path(folder, "shop.json"), Path(folder, "state")
    config.write_text(json.dumps({"max_orders": 8, "greeting": "hello"}, indent=2))
    command = [sys.executable, "-m", "diag", "guard", "--state", state, "--watch", config, "--good-after", "1s"]
    with subprocess.Popen([*command, "--", sys.executable, "-c", SERVICE, config]) as guard:
        try:
            status = healthy_in_run(1, state)
            for _ in range(2):
                print(flush=True)
                os.kill(status.worker, signal.SIGUSR1)
                status = healthy_in_run(status.runs + 2, state)
        finally:
            guard.terminate()
    print(f"\nHealed twice, by {' and then by '.join(one['source'] for one in status.incidents)}.")
    print("The config is now", json.loads(config.read_text()))
