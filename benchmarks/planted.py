"""A fleet's logs with known faults planted. The tests use it too."""

import gzip
import io
import json
import random
import tarfile
import time
from collections import Counter
from pathlib import Path

from common import ROUTINE, WORDS

START = 1_767_225_600  # 2026-01-01
TRACE = 'Traceback (most recent call last):\n  File "/srv/app/main.py", line {n}, in run\n    go()\n  File "/srv/app/{word}.py", line 7, in go\n    step()\n'
# Each is a cause, a level, and how a run ends with it.
ENDINGS = [
    ("host.disk_full", "FATAL", "write /srv/data/{word}/{n}.wal: no space left on device"),
    ("host.port_in_use", "ERROR", "listen tcp :80{ms}: bind: address already in use"),
    ("host.permission", "ERROR", "cannot open /var/lib/app/{n}.lock: Permission denied"),
    ("host.limit", "ERROR", "accept tcp [::]:8080: accept4: too many open files"),
    ("network.dns", "FATAL", "lookup {word}.example.net on 10.0.0.1:53: no such host"),
    ("network.tls", "ERROR", "x509: certificate has expired or is not yet valid"),
    ("upstream.auth", "ERROR", "api error 401: Incorrect API key provided"),
    ("upstream.rate_limited", "ERROR", "api error 429: rate limit reached for request {id}"),
    ("data.corrupt", "FATAL", "open ledger: database disk image is malformed"),
    ("process.panic", "ERROR", "job {n} died\n" + TRACE + "KeyError: 'id'"),
    ("upstream.down", "ERROR", "job {n} died\n" + TRACE + "ConnectionRefusedError: [Errno 111] Connection refused"),
    ("process.oom", None, "fatal error: runtime: out of memory\n\ngoroutine 1 [running]:\nruntime.throw(0x{id})\n\t/usr/lib/go/src/runtime/panic.go:1047 +0x5d"),
    ("process.panic", None, "panic: runtime error: index out of range [{ms}] with length 3\n\ngoroutine {n} [running]:\n" + "main.step(0x{id})\n\t/src/app/main.go:41 +0x1d\n" * 40),
    ("unknown", "FATAL", "the ledger is out of balance by {n} cents"),
]  # fmt: skip
OUTAGE = "dial tcp 10.0.{ms}.7:5432: connect: connection refused"
SWALLOWED = "recovered from panic: runtime error: invalid memory address or nil pointer dereference"
HARMLESS = [
    ("WARN", "call {id} failed, retry 1/3: connection reset by peer"),
    ("INFO", "ticket {n} received: 'my pod says no space left on device'"),
    ("ERROR", "upload {id} rejected: checksum differs"),
]
FORMATS = {
    "shop": "{date} {clock},{ms:03} {level} [{logger}] {text}",
    "billing": '{{"time":"{date}T{clock}.{ms:03}Z","level":"{level}","service":"billing","hostname":"{host}","msg":{json}}}',
    "search": "ts={date}T{clock}.{ms:03}Z level={level} caller={logger}.go:{ms} msg={json}",
    "mailer": "{date}T{clock}.{ms:03}000+00:00 {host} mailer[{pid}]: {level} {text}",
}
TEXTS = ROUTINE.replace("\n", "|").split("|")


class Writer:
    """One service on one host. `planted` counts its faults by cause."""

    def __init__(self, service, host, seed):
        self.service, self.host, self.rng = service, host, random.Random(seed)
        self.now, self.pid, self.planted = START + self.rng.randrange(3600), 100, Counter()

    def line(self, level, text):
        n = self.rng.getrandbits(20)
        fields = {"n": n, "ms": n % 90 + 10, "word": WORDS[n % len(WORDS)], "id": f"{self.rng.getrandbits(48):012x}"}
        logger = WORDS[len(text) % len(WORDS)]
        text, (date, clock) = text.format(**fields), time.strftime("%F %T", time.gmtime(self.now)).split()
        fields["logger"] = logger
        fields |= {"date": date, "clock": clock, "host": self.host, "pid": self.pid, "json": json.dumps(text)}
        if self.service == "mailer":  # syslog puts its prefix on every line
            prefix = FORMATS["mailer"].format(level="", text="", **fields)[:-1]
            return "".join(f"{prefix}{line}\n" for line in f"{level or ''} {text}".lstrip().rstrip().split("\n"))
        return (FORMATS[self.service].format(level=level, text=text, **fields) if level else text.rstrip()) + "\n"

    def work(self, count, seconds):
        lines = []
        for _ in range(count):
            self.now += seconds / count
            harmless = self.rng.random() < 0.001
            lines.append(self.line(*self.rng.choice(HARMLESS) if harmless else ("INFO", self.rng.choice(TEXTS))))
            lines += [self.line("INFO", "request {n} done in {ms} ms")] * harmless
        return lines

    def run(self, count, fate):
        """About `count` lines. The fate is `healthy`, `outage`, `panics` or one of ENDINGS."""
        self.pid, self.now = self.pid + 7, self.now + self.rng.randrange(700, 4000)
        lines = [self.line("INFO", f"starting {self.service} 2.4.1")]
        if fate == "outage":
            lines += self.work(count // 2, 7200)
            for _ in range(self.rng.randrange(4, 12)):
                lines += [self.line("ERROR", OUTAGE), *self.work(self.rng.randrange(1, 4), 15)]
            lines += self.work(count // 2, 7200)
            self.planted["upstream.down"] += 1
        elif fate == "panics":
            for _ in range(4):
                lines += [*self.work(count // 5, 7200), self.line("ERROR", SWALLOWED)]
            lines += self.work(count // 5, 3000)
            self.planted["process.panic"] += 4
        else:
            lines += self.work(count, self.rng.randrange(600, 20_000))
        if isinstance(fate, str):
            return [
                *lines,
                self.line("INFO", "received SIGTERM, shutting down"),
                self.line("INFO", "shutdown complete"),
            ]
        self.planted[fate[0]] += 1
        return [*lines, self.line(*fate[1:])]

    def any_run(self, count):
        luck = self.rng.random()
        fate = "healthy" if luck < 0.7 else "outage" if luck < 0.75 else "panics" if luck < 0.77 else None
        return "".join(self.run(count, fate or self.rng.choice(ENDINGS))).encode()


def tar_gz(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), 4)


def plant(top, host, runs, lines, *, healthy=False, flat=None):
    """One host's archives: two services keep a file for each run in nested archives, and two are rotated by size.

    `flat` also gets every log gzipped by itself. Returns the faults by cause.
    """
    planted = Counter()
    for number, service in enumerate(FORMATS):
        writer, folder = Writer(service, host, f"{host} {service}"), Path(top, host, service)
        folder.mkdir(parents=True)
        logs = {}
        for _ in range(runs // len(FORMATS)):
            name = time.strftime(f"{service}_%F_%H-%M-%S.log", time.gmtime(writer.now))
            logs[name] = "".join(writer.run(lines, "healthy")).encode() if healthy else writer.any_run(lines)
        if number < 2:
            names = list(logs)
            weeks = {
                f"week_{n}.tar.gz": tar_gz({name: logs[name] for name in names[n : n + 20]})
                for n in range(0, len(names), 20)
            }
            (folder / "month_2026-05.tar.gz").write_bytes(tar_gz(weeks))
        else:
            whole = b"".join(logs.values()).splitlines(keepends=True)
            parts = [b"".join(whole[start : start + 23 * lines]) for start in range(0, len(whole), 23 * lines)]
            logs = {f"{service}.log.{len(parts) - age}": part for age, part in enumerate(parts)}
            for name, content in logs.items():
                (folder / f"{name}.gz").write_bytes(gzip.compress(content, 4))
        for name, content in logs.items() if flat else ():
            Path(flat, f"{host}-{name}.gz").write_bytes(gzip.compress(content, 4))
        planted += writer.planted
    return planted
