"""The guard beside supervisord: from a worker's death to its successor's start, and what a crash loop costs.

Usage: python benchmarks/guard.py [FOLDER [CRASHES]]
"""

import os
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from common import DIAG, in_folder

# On SIGUSR1 it breaks its config and dies of that. It notes each start and death.
WORKER = """echo "start $(date +%s.%N) $$ $(cat app.conf)" >> times
trap 'echo "workers many" > app.conf; echo "FATAL invalid configuration in app.conf: bad value for workers" >&2
      echo "death $(date +%s.%N)" >> times; kill $!; exit 1' USR1
{noise}
sleep 999 & wait"""
# Each of its failures is new, and every other one needs a repair.
CRASHER = """echo >> runs; word=$(tr -dc g-z < /dev/urandom | head -c 9)
[ -e storm ] || exec sleep 999
seq 9999; [ $(($(wc -l < runs) % 2)) = 0 ] && { echo "FATAL the $word widget is upside down" >&2; exit 3; }
(echo "workers $word"; head -c 3000 /dev/urandom | base64 | sed 's/^/# /') > app.conf
echo "FATAL invalid configuration in app.conf: bad value $word for workers" >&2; exit 1"""
SUPERVISORD = "[supervisord]\nnodaemon=true\n[program:w]\ncommand=sh worker.sh\nautorestart=true\n"


def wait_for(condition):
    while not condition():
        time.sleep(0.02)


@contextmanager
def supervised(command, worker, config=""):
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder)
        files = {"app.conf": "workers 4\n", "worker.sh": worker, "supervisord.conf": SUPERVISORD, "guard.yaml": config}
        for name, text in (files | {"times": "", "runs": ""}).items():
            (top / name).write_text(text)
        with subprocess.Popen(command, cwd=top, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                yield top, process
            finally:
                process.terminate()


def guard(*flags):
    return [
        DIAG,
        "guard",
        "--config",
        "guard.yaml",
        "--state",
        "state",
        "--watch",
        "app.conf",
        "--good-after",
        "0.5s",
        *flags,
        "--",
        "sh",
        "worker.sh",
    ]


def resident(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def restart_time(command, rounds=9, noise=""):
    """The median seconds, and the supervisor's resident megabytes afterwards."""
    with supervised(command, WORKER.format(noise=noise)) as (top, process):

        def events():
            return [line.split() for line in (top / "times").read_text().splitlines()]

        for done in range(rounds):
            wait_for(lambda done=done: len(events()) > 2 * done)
            time.sleep(1.5 + done / rounds)  # supervisord looks once a second, so the moment is varied
            os.kill(int(events()[-1][2]), signal.SIGUSR1)
        wait_for(lambda: len(events()) > 2 * rounds)
        found = events()
        assert command[0] != DIAG or {start[-1] for start in found[::2]} == {"4"}, "a successor was not repaired"
        gaps = [float(start[1]) - float(death[1]) for death, start in zip(found[1::2], found[2::2], strict=True)]
        return statistics.median(gaps), resident(process.pid)


def crash_loop(crashes):
    with supervised(guard(), CRASHER, "backoff: 1ms\nmax_backoff: 1ms\n") as (top, process):
        wait_for((top / "runs").read_text)
        time.sleep(2)
        (top / "storm").touch()
        process.send_signal(signal.SIGUSR1)
        for count in (crashes // 10, crashes // 2, crashes):
            wait_for(lambda count=count: (top / "runs").stat().st_size > count)
            disk = int(subprocess.run(["du", "-sk", top / "state"], capture_output=True).stdout.split()[0])
            print(f"after {count} crashes: {resident(process.pid):.1f} MB resident, {disk / 1024:.1f} MB on disk")


def main(_, crashes=1000):
    peer, _ = restart_time([str(Path(DIAG).with_name("supervisord")), "-c", "supervisord.conf"])
    print(f"supervisord, plain restart: {peer * 1000:.0f} ms")
    chatty = "seq -f 'INFO request %g done in 12 ms for user 7' 99999"
    for name, flags, noise in (
        ("quiet", (), ""),
        ("after 4 MB of output, with a health command", ("--health-cmd", "true"), chatty),
    ):
        seconds, memory = restart_time(guard(*flags), noise=noise)
        print(
            f"diag guard, repaired, {name}: {seconds * 1000:.0f} ms, {seconds / peer:.2f} of that; idle {memory:.1f} MB"
        )
    crash_loop(int(crashes))


if __name__ == "__main__":
    in_folder(main)
