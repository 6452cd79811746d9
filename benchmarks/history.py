"""Snapshots against git, and undoing a large update against making it: python benchmarks/history.py"""

import shutil
import sqlite3
import statistics
import tempfile
import time
from pathlib import Path

from common import DIAG, GIT, in_folder, once
from inputs import config_tree

import diag


def snapshots(top):
    tree, times = config_tree(top / "tree", 10_000), []
    for _ in range(5):
        command = [DIAG, "snapshot", tree, "--state", top / "state"]
        times.append([once(one) for one in (command, command, ["sh", "-c", f"cd {tree} && {GIT}"])])
        shutil.rmtree(tree / ".git")
        shutil.rmtree(top / "state")
    first, repeat, git = map(statistics.median, zip(*times, strict=True))
    print(
        f"10,000 files: first snapshot {first:.2f} s, git {git:.2f} s, {git / first:.1f} times as fast; a repeat {repeat:.2f} s"
    )


def undoing(top):
    with sqlite3.connect(top / "a.db") as db:
        db.execute("CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, price REAL, stock INTEGER)")
        db.executemany("INSERT INTO items VALUES (?, ?, ?, 5)", [(n, f"item {n}", n / 7) for n in range(100_000)])
    with diag.History(top / "state") as history:
        times = []
        for _ in range(5):
            start = time.perf_counter()
            with history.group("raise prices") as group:
                group.sql(top / "a.db", "UPDATE items SET price = price + 1")
            middle = time.perf_counter()
            assert history.undo(group.id, yes=True).ok
            times.append([middle - start, time.perf_counter() - middle])
    update, undo = map(statistics.median, zip(*times, strict=True))
    print(f"100,000 rows: logged update {update:.2f} s, undo {undo:.2f} s, {undo / update:.1f} times as long")


def main(top):
    with tempfile.TemporaryDirectory(dir=top) as scratch:
        snapshots(Path(scratch))
        undoing(Path(scratch))


if __name__ == "__main__":
    in_folder(main)
