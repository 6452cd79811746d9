"""Timing whole processes side by side, and generated logs to time them on."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import regex

import diag

ROOT = Path(__file__).resolve().parent.parent
DIAG = str(Path(sys.executable).with_name("diag"))
BARE = [sys.executable, "-c", "pass"]
GIT = "git init -q . && git add -A && git -c user.name=x -c user.email=x@example.net -c gc.auto=0 commit -qm x"
LOOK_AROUND = regex.compile(r"\(\?<?[=!](?P<inner>(?:\\.|\[(?:\\.|[^\]])*\]|[^()]|\((?&inner)\))*)\)")


def ripgrep(folder):
    """The command, less its paths. ASCII mode, as in diag, is also ripgrep's fastest."""
    sources = [source for _, source in diag.load_knowledge().events.patterns]
    plain = [regex.sub(r"\(\?P<\w+>", "(?:", LOOK_AROUND.sub("", source)) for source in sources]
    (folder / "patterns").write_text("".join(f"{source}\n" for source in plain))
    return ["rg", "--count", "--ignore-case", "--no-unicode", "--dfa-size-limit=1G", "-f", folder / "patterns"]


def in_folder(main):
    """Calls it with the folder that the first argument names, or a temporary one, which is also diag's home."""
    with tempfile.TemporaryDirectory() as scratch:
        top, *rest = sys.argv[1:] or [scratch]
        top = Path(top).resolve()
        top.mkdir(parents=True, exist_ok=True)
        os.environ.update(DIAG_STATE=f"{scratch}/state", XDG_CACHE_HOME=f"{top}/cache", XDG_CONFIG_HOME=f"{top}/config")
        main(top, *rest)


def once(command, env=None, ok=(0,)):
    """Wall seconds of one run."""
    start = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=os.environ | (env or {})
    )
    if done.returncode not in ok:
        sys.exit(f"{command[:3]} exited {done.returncode}: {done.stderr.decode()}")
    return time.perf_counter() - start


def peak_memory(command):
    """Resident megabytes of its largest process. A child starts with its parent's peak, so a small one starts it."""
    code = "import os, sys; print(os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss)"
    return (
        int(subprocess.run([sys.executable, "-Sc", code, *map(str, command)], capture_output=True).stdout.split()[-1])
        / 1024
    )


def side_by_side(commands, rounds):
    """The median seconds and the memory of each named command. They take turns, after one run to warm up."""
    for command in commands.values():
        once(command)
    times = zip(*([once(command) for command in commands.values()] for _ in range(rounds)), strict=True)
    return {
        name: (statistics.median(found), peak_memory(commands[name]))
        for name, found in zip(commands, times, strict=True)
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
