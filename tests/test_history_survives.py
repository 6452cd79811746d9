"""Random work, SIGKILL at every step and a full disk."""

import os
import shutil
import signal
import sys
import tempfile
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule
from support import execute, fill_disk, in_namespaces, mount, picture, run, write

import diag

NAMES = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/a"])
SCHEMA = """CREATE TABLE t (id INTEGER PRIMARY KEY, v UNIQUE);
CREATE TABLE kid (name TEXT PRIMARY KEY, t REFERENCES t ON DELETE CASCADE);
INSERT INTO t VALUES (1, 1), (2, 'x'); INSERT INTO kid VALUES ('k', 1)"""
STATEMENTS = [
    "REPLACE INTO t VALUES (:n, :v)",
    "UPDATE OR REPLACE t SET v = :v WHERE id = :n",
    "DELETE FROM t WHERE id = :n",
    "REPLACE INTO kid SELECT 'k' || :n, id FROM t WHERE id = :n",
]


def remove(path):
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.top = Path(tempfile.mkdtemp()).resolve()
        self.tree = write(self.top / "tree", {"a": "first"})
        self.db = execute(self.tree / "x.db", SCHEMA)
        self.history = diag.History(self.top / "state")
        self.snapshots, self.groups = {}, []

    def teardown(self):
        self.history.store.close()
        shutil.rmtree(self.top)

    def cleared(self, name):
        path = self.tree / name
        for folder in reversed(path.parents[: name.count("/")]):
            if folder.is_symlink() or not folder.is_dir():
                remove(folder)
                folder.mkdir()
        remove(path)
        return path

    @rule(name=NAMES, content=st.binary(max_size=8), mode=st.sampled_from([0o600, 0o644, 0o755]), link=st.booleans())
    def edit_by_hand(self, name, content, mode, link):
        path = self.cleared(name)
        if link:
            path.symlink_to(self.tree / "b" if content else "nowhere")
        else:
            path.write_bytes(content)
            path.chmod(mode)

    @rule(wal=st.booleans(), n=st.integers(1, 3))
    def edit_rows_by_hand(self, wal, n):
        execute(self.db, f"PRAGMA journal_mode = {'WAL' if wal else 'DELETE'}; REPLACE INTO t VALUES ({n}, 'hand')")

    @rule(data=st.data())
    def logged_changes(self, data):
        before = picture(self.tree)
        with self.history.group("test") as group:
            for _ in range(data.draw(st.integers(1, 4))):
                path = self.tree / data.draw(NAMES)
                if data.draw(st.booleans()):
                    values = {
                        "n": data.draw(st.integers(1, 3)),
                        "v": data.draw(st.sampled_from([1, 1.0, "x", b"x", None])),
                    }
                    group.sql(self.db, data.draw(st.sampled_from(STATEMENTS)), values)
                elif os.path.lexists(path) and (path.is_symlink() or path.is_dir() or data.draw(st.booleans())):
                    group.delete(path)
                elif all(not os.path.lexists(f) or (f.is_dir() and not f.is_symlink()) for f in path.parents):
                    group.write(path, data.draw(st.binary(max_size=8)))
        self.groups.append((group.id, before, picture(self.tree)))

    @rule(good=st.booleans())
    def snapshot(self, good):
        self.snapshots[self.history.snapshot(self.tree, good=good).id] = picture(self.tree)

    @precondition(lambda self: self.snapshots)
    @rule(which=st.integers(0, 9))
    def restore(self, which):
        name, before = list(self.snapshots)[which % len(self.snapshots)], picture(self.tree)
        self.groups.append((self.history.restore(name, yes=True).group, before, self.snapshots[name]))
        assert picture(self.tree) == self.snapshots[name]

    @precondition(lambda self: self.groups)
    @rule()
    def undo(self):
        (group, before, after), now = self.groups.pop(), picture(self.tree)
        result = self.history.undo(group, yes=True)
        if now == after:
            assert result.ok and picture(self.tree) == before
        elif result.outcome == "conflict":
            assert picture(self.tree) == now
        else:
            untouched = {name for name in now if before.get(name) == after.get(name) and name != "x.db"}
            assert result.ok and all(picture(self.tree).get(name) == now[name] for name in untouched if now[name][1])

    @rule()
    def gc(self):
        for name in self.history.gc(keep_all=0, keep_daily=0, keep_monthly=0).snapshots:
            del self.snapshots[name]


TestRandomWork = Machine.TestCase
TestRandomWork.settings = settings(
    max_examples=int(os.environ.get("EXAMPLES", 30)),
    stateful_step_count=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
WRITES = {"execute", "executemany", "executescript", "__exit__", "backup", "write", "flush", "fsync", "rename"}
WRITES |= {"unlink", "rmdir", "mkdir", "symlink", "chmod", "chown"}


def killed_at(step, work):
    """Whether `work` was still going at its nth call that writes. It gets SIGKILL just after that call."""
    if (child := os.fork()) == 0:
        calls = count(1)

        def watch(frame, event, called):
            if event == "c_return" and called.__name__ in WRITES and next(calls) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.setprofile(watch)
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("work", ["snapshot", "restore", "group", "undo", "gc"])
def test_sigkill_at_every_write(work, tmp_path, knowledge):
    tree, state = tmp_path / "tree", tmp_path / "state"

    def opened():
        return diag.History(state, knowledge=knowledge)

    def change(history):
        with history.group("test") as group:
            group.write(tree / "a", "logged " * 3000)
            group.sql(tree / "x.db", "DELETE FROM t WHERE id = 1")
            group.write(tree / "a", "again")
            group.delete(tree / "new")
        return group.id

    def act():
        with opened() as history:
            {
                "snapshot": lambda: history.snapshot(tree),
                "restore": lambda: history.restore(saved, yes=True),
                "group": lambda: change(history),
                "undo": lambda: history.undo(changed, yes=True),
                "gc": lambda: history.gc(keep_all=0, keep_daily=0, keep_monthly=0),
            }[work]()

    for step in count(1):
        remove(tree)
        remove(state)
        execute(write(tree, {"a": "good " * 3000, "d/b": "b"}) / "x.db", f"PRAGMA journal_mode = WAL; {SCHEMA}")
        good = picture(tree)
        if work != "snapshot":
            with opened() as history:
                saved = history.snapshot(tree, good=True).id
                remove(tree / "d")
                execute(write(tree, {"a": "bad", "new/c": "c"}) / "x.db", "INSERT INTO t VALUES (3, 3)")
                history.snapshot(tree)
        before = picture(tree)
        if work == "undo":
            with opened() as history:
                changed = change(history)
        if not killed_at(step, act):
            break
        assert (tree / "a").read_text() in ("good " * 3000, "bad", "logged " * 3000, "again")
        with opened() as history:
            assert history.store.rows("PRAGMA integrity_check") == [{"integrity_check": "ok"}]
            assert all(history.undo(group.id, yes=True).ok for group in history.groups())
            assert picture(tree) == before, step
            history.restore(history.snapshot(tree).id if work == "snapshot" else saved, yes=True)
            assert picture(tree) == good
    assert step > 8


def on_a_full_disk(top):
    small = write(top / "small", {})
    mount("-t", "tmpfs", "-o", "size=2m", "none", small)
    for tree, state in ((small / "tree", top / "state"), (top / "tree", small / "state")):
        saved = run("snapshot", write(tree, {"a": "good", "b": "good " * 20_000}), "--state", state).stdout.split()[1][
            :-1
        ]
        before = picture(write(tree, {"a": "bad", "b": os.urandom(40_000)}))
        fill_disk(small)
        for room in (0, 8192, 70_000):
            os.truncate(small / "ballast", os.path.getsize(small / "ballast") - room)
            done = run("restore", saved, "--yes", "--state", state)
            if done.returncode:
                assert done.stderr.count("\n") == 1 and picture(tree) == before, done.stderr
            assert room or done.returncode
            assert saved in run("history", "--state", state).stdout
        (small / "ballast").unlink()
        assert run("restore", saved, "--yes", "--state", state).returncode == 0 and (tree / "a").read_text() == "good"


def test_a_full_disk_leaves_the_files_whole_and_the_store_usable(tmp_path):
    in_namespaces(on_a_full_disk, tmp_path)
