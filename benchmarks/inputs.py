"""Seeded inputs for the benchmarks. Each is made once in its folder."""

import gzip
import random
import shutil
import sqlite3
import tarfile
import time
from contextlib import closing
from functools import wraps

from common import ROUTINE, WORDS, varied_log

import diag
from diag.cases.fingerprint import Failure

LAST_WORDS = b"2026-08-04 23:59:59,000 FATAL invalid configuration in 0.conf: bad value for workers\n"


def kept(make):
    @wraps(make)
    def cached(top, size):
        path = top / f"{make.__name__}-{size}"
        if not (done := path.with_suffix(".done")).exists():
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir(parents=True)
            make(path, size)
            done.touch()
        return path

    return cached


def write_log(file, size, seed):
    """Past 100 MB it repeats itself."""
    chunks = list(varied_log(min(size, 10**8), seed))
    for _ in range(max(size // 10**8, 1)):
        file.writelines(chunks if size > 10**6 else [chunks[0][: chunks[0].rfind(b"\n", 0, size) + 1]])


def write_failed_run(path, size):
    with open(path / "app.log", "wb") as file:
        write_log(file, size, size)
        file.write(LAST_WORDS)


@kept
def log(path, size):
    write_failed_run(path, size)


@kept
def storm(path, lines):
    """Each line matches, and nearly each is different, in words as well as in numbers."""
    rng = random.Random(lines)
    with open(path / "app.log", "w") as file:
        for n in range(lines):
            user, clock = (
                "".join(rng.choices("ghijklmnopqrstuvwxyz", k=7)),
                f"{n // 360000 % 24:02}:{n // 6000 % 60:02}:{n // 100 % 60:02}",
            )
            file.write(
                f"2026-08-04 {clock} ERROR [{rng.choice(WORDS)}] request {rng.getrandbits(48):x} of {user}: dial tcp 10.0.{n % 250}.7:5432: connect: connection refused\n"
            )


@kept
def one_line(path, size):
    with open(path / "app.log", "wb") as file:
        file.writelines(chunk.replace(b"\n", b" ") for chunk in varied_log(size, 3))
        file.write(b"\n" + LAST_WORDS)


@kept
def many_logs(path, files):
    lines = b"".join(varied_log(files * 2000, 4)).splitlines(keepends=True)
    for n in range(files):
        (path / str(n // 200)).mkdir(exist_ok=True)
        (path / f"{n // 200}/job{n}.log").write_bytes(b"".join(lines[n * 15 : n * 15 + 15]))
    (path / "app.log").write_bytes(LAST_WORDS)


@kept
def years_of_archives(path, years):
    """Beside a small live log: a rotation for each day, and an archive for each week."""
    with gzip.open(day := path / "app.log.1.gz", "wb", 4) as file:
        write_log(file, 2 * 10**6, 5)
    with tarfile.open(week := path / "week.tar.gz", "w:gz") as archive:
        archive.add(day, "app_2020-01-01_00-00-00.log.gz")
    for n in range(years * 365):
        shutil.copy(day, path / time.strftime("app.log-%Y%m%d.gz", time.gmtime(1.6e9 + n * 86400)))
        if n % 7 == 0:
            shutil.copy(week, path / f"week_{2020 + n // 364}-W{n // 7 % 52 + 1:02}.tar.gz")
    write_failed_run(path, 20_000)


@kept
def signatures(path, count):
    rng = random.Random(count)
    with open(path / "own.yaml", "w") as file:
        for n in range(count):
            one, two = ("".join(rng.choices("abcdefghiklmnoprstuvw", k=rng.randrange(4, 9))) for _ in range(2))
            file.write(
                f"- fact: own_{n}\n  cause: host.limit\n  match: '\\b{one} (?:pool|queue) (?P<pool>\\S+) is {two}\\b'\n  examples: ['ERROR {one} pool a1 is {two}']\n"
            )


@kept
def database(path, rows):
    with closing(sqlite3.connect(path / "config.db")) as db, db:
        db.execute("CREATE TABLE config (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
        db.executemany(
            "INSERT INTO config VALUES (?, ?)",
            ((f"plugin.{WORDS[n % 11]}.item{n}", str(n * 7919)) for n in range(rows)),
        )


def config_tree(top, files):
    rng = random.Random(files)
    for number in range(files):
        path = top / f"app{number // 100}" / f"{number}.conf"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            "".join(f"{rng.choice(WORDS)}_{n} = {rng.getrandbits(40)}\n" for n in range(rng.randrange(5, 120)))
        )
    return top


@kept
def trees(path, files):
    """Two trees that differ in one file of a hundred, a good snapshot of the old one, and a logged edit of those files."""
    shutil.copytree(config_tree(path / "old", files), path / "new")
    with diag.History(path / "state") as history:
        history.snapshot(path / "new", good=True)
        with history.group("edit") as group:
            for file in sorted((path / "new").glob("*/*.conf"))[::100]:
                group.write(file, file.read_text() + "workers = many\n")
    (path / "group").write_text(group.id)


def fill_cases(state, count):
    """Every case is resolved and shares words with many others, which is the most work for a search."""
    rng, words = random.Random(1), [word for word in ROUTINE.split() if word.isalpha()]
    with diag.KnowledgeBase(state) as base, base.store.writing():
        for _ in range(count):
            failure = Failure(rng.choice(WORDS), ["exit 1"], [" ".join(rng.choices(words, k=9)) for _ in range(3)], [])
            answer = {"cause": "host.limit", "branch": "call_operator", "fix": "restart it", "status": "resolved"}
            base.store.insert(failure, count=1, last_seen=time.time(), resolved_by="person", worked=1, **answer)


@kept
def cases(path, count):
    fill_cases(path, count)
    with diag.KnowledgeBase(path) as base:
        (path / "export.yaml").write_text(base.export())
