"""Timing whole processes side by side, and generated logs to time them on."""

import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIAG = str(Path(sys.executable).with_name("diag"))
BARE = [sys.executable, "-c", "pass"]


def once(command, env=None):
    """Wall seconds and peak resident megabytes of one run."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, env=os.environ | (env or {}))
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command[:3]} exited {process.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def side_by_side(commands, rounds, env=None):
    """The median seconds and highest memory of each named command. They take turns, after one run to warm up."""
    runs = {name: [] for name in commands}
    for _ in range(rounds + 1):
        for name, command in commands.items():
            runs[name].append(once(command, env))
    return {
        name: (statistics.median(t for t, _ in found[1:]), max(m for _, m in found)) for name, found in runs.items()
    }


ROUTINE = """request {n} done in {ms} ms|user {n} opened session {id}|cache hit for key {word}:{n}|query took {ms} ms rows={n}
connection from 10.0.{ms}.4 accepted|batch {n} of {word} queued|worker {ms} finished job {id}|reloading config file {word}.conf
index {word} updated, {n} documents|upload {id} stored in bucket {word}|token refreshed for account {n}|memory in use: {n} KB
status of server {word}-{ms} is ready|stream {id} closed by peer|retry budget {ms}, timeout 30s|sent report {id} to the {word} team
checkpoint complete, {ms} buffers written|0 errors in table {word}|certificate for {word}.example.net valid for {ms} days"""
WORDS = ["orders", "users", "billing", "search", "media", "gateway", "mailer", "metrics", "auth", "catalog", "ledger"]
FAULTS = [
    "dial tcp 10.0.{n}.7:5432: connect: connection refused",
    "write /srv/data/{n}.wal: no space left on device",
    "api error 429: rate limit reached for request {n}",
    "lookup api{n}.example.net on 10.0.0.1:53: no such host",
    "job {n} failed\nTraceback (most recent call last):\n  File \"app.py\", line {n}, in run\n    go()\nKeyError: 'id'",
]
FORMATS = [
    "{date} {clock},{ms:03} {level} [{word}] {text}",
    '{{"time":"{date}T{clock}.{ms:03}Z","level":"{level}","msg":"{text}","id":{n},"took_ms":{ms}}}',
    'ts={date}T{clock}.{ms:03}Z level={level} caller={word}.go:{ms} msg="{text}"',
    "Aug  4 {clock} host{ms} {word}[{n}]: {text}",
    '10.1.{ms}.9 - - [04/Aug/2026:{clock} +0000] "GET /{word}/{n}?page={ms} HTTP/1.1" 200 {n} "-" "Mozilla/5.0"',
]


def varied_log(size, seed, fault_share=0.001):
    """Chunks of log, `size` bytes in all, in five formats. One line in a thousand is a fault."""
    rng = random.Random(seed)
    texts = ROUTINE.replace("\n", "|").split("|")
    second = 0
    while size > 0:
        shape, lines = rng.choice(FORMATS), []
        second += 1
        clock = f"{second // 3600 % 24:02}:{second // 60 % 60:02}:{second % 60:02}"
        for _ in range(2000):
            n = rng.getrandbits(20)
            fields = {"n": n, "ms": n % 251, "word": WORDS[n % len(WORDS)]}
            level, text = "INFO", rng.choice(texts).format(id=f"{rng.getrandbits(48):x}", **fields)
            if rng.random() < fault_share:
                level, text = "ERROR", rng.choice(FAULTS).format(n=n % 250)
                text = text.replace('"', '\\"').replace("\n", "\\n") if '"{text}"' in shape else text
            lines.append(shape.format(date="2026-08-04", clock=clock, level=level, text=text, **fields))
        chunk = ("\n".join(lines) + "\n").encode()
        size -= len(chunk)
        yield chunk
