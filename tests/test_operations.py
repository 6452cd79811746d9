import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support import execute, picture, refusal, run, run_json, write

import diag
from diag import Command, Http

SHOP = """
CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT UNIQUE COLLATE NOCASE, edits DEFAULT 0, upper AS (upper(name)));
CREATE TABLE orders (code TEXT PRIMARY KEY, user REFERENCES users ON DELETE CASCADE ON UPDATE CASCADE, total);
CREATE TABLE "odd ""tags" (a, b, note, PRIMARY KEY (a, b)) WITHOUT ROWID;
CREATE TABLE audit (what);
CREATE TABLE mail (address);
CREATE UNIQUE INDEX one_address ON mail (lower(address));
CREATE TRIGGER counted AFTER UPDATE OF name ON users BEGIN UPDATE users SET edits = edits + 1 WHERE id = NEW.id; END;
CREATE TRIGGER greeted AFTER INSERT ON users BEGIN UPDATE users SET edits = 9 WHERE id = NEW.id; END;
CREATE TRIGGER audited AFTER DELETE ON orders BEGIN INSERT INTO audit VALUES (OLD.code); END;
INSERT INTO users (name) VALUES ('ann'), ('bob');
INSERT INTO orders VALUES ('a1', 1, 1), ('a2', 1, x'00ff'), ('b1', 2, NULL);
INSERT INTO "odd ""tags" VALUES (1, 2, 'x');
INSERT INTO mail VALUES ('A@example.net');
"""


@pytest.fixture
def shop(tmp_path):
    return execute(tmp_path / "shop.db", SHOP)


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            served.calls.append(f"{self.command} {self.path}")
            self.send_response(served.statuses.pop(0) if served.statuses else 200)
            self.end_headers()
            self.wfile.write(b'{"id": 7}')

        do_POST = do_DELETE = answer

    monkeypatch.setattr("diag.history.undoing.RETRY_PAUSES", (0, 0))
    monkeypatch.setenv("no_proxy", "*")
    served = HTTPServer(("127.0.0.1", 0), Handler)
    served.calls, served.statuses, served.url = [], [], f"http://127.0.0.1:{served.server_port}"
    threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
    yield served
    served.shutdown()


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO users (name) VALUES ('cy')",
        "UPDATE users SET name = upper(name)",
        "UPDATE users SET id = id + 10",
        "DELETE FROM users WHERE name = 'ann'",
        "DELETE FROM orders",
        "REPLACE INTO users (name) VALUES ('ANN')",
        "REPLACE INTO orders VALUES ('a1', 2, 5)",
        "UPDATE OR REPLACE orders SET code = 'b1' WHERE code = 'a1'",
        "INSERT INTO orders VALUES ('a1', 1, 2) ON CONFLICT DO UPDATE SET total = 1.0",
        "REPLACE INTO mail VALUES ('a@example.net')",
        '/* all */ WITH n AS (SELECT 5) UPDATE "odd ""tags" SET b = (SELECT * FROM n) RETURNING a',
    ],
)
def test_sql_does_what_it_would_alone_and_is_undone_exactly(statement, shop, history, tmp_path):
    before, twin = picture(tmp_path), write(tmp_path.parent / f"{tmp_path.name}-twin", {"shop.db": shop.read_bytes()})
    execute(twin / "shop.db", statement)
    with history.group("test") as group:
        assert group.sql(shop, statement) > 0
    assert picture(tmp_path) == picture(twin) != before
    assert history.can_undo(group.id) and history.undo(group.id, yes=True).ok
    assert picture(tmp_path) == before and not history.can_undo(group.id)


def test_the_trail_has_cascades_and_triggers(shop, history):
    with history.group("close account", actor="agent") as group:
        group.sql(shop, "DELETE FROM users WHERE id = ?", [2])
    assert list(history.row_changes(group.id)) == [
        ("users", {"id": 2, "name": "bob", "edits": 9}, None),
        ("orders", {"code": "b1", "user": 2, "total": None}, None),
        ("audit", None, {"what": "b1"}),
    ]


def test_a_full_text_index_is_undone_too(tmp_path, history):
    path = execute(tmp_path / "a.db", "CREATE VIRTUAL TABLE notes USING fts5(text); INSERT INTO notes VALUES ('old')")
    with history.group("test") as group:
        group.sql(path, "UPDATE notes SET text = 'new'")
        group.sql(path, "INSERT INTO notes VALUES (?)", [("more",), ("new",)], many=True)
    assert history.undo(group.id, yes=True).ok
    with closing(sqlite3.connect(path)) as db:
        db.execute("INSERT INTO notes (notes) VALUES ('integrity-check')")
        assert db.execute("SELECT * FROM notes('old OR new OR more')").fetchall() == [("old",)]


@pytest.mark.parametrize(
    ("later", "says"),
    [
        ("UPDATE users SET edits = 5 WHERE id = 3", "row id=3 was changed since"),
        ("INSERT INTO orders VALUES ('c1', 3, 0)", "a later row refers"),
        ("INSERT INTO orders VALUES ('b1', 1, 0)", "row code='b1' was inserted again"),
        ("INSERT INTO users (name) VALUES ('bob')", "a later row is in the way"),
        ("ALTER TABLE audit ADD more", "other columns"),
    ],
)
def test_a_conflict_is_named_and_nothing_changes(later, says, shop, history, tmp_path):
    with history.group("test") as group:
        group.sql(shop, "INSERT INTO users (name) VALUES ('cy')")
        group.sql(shop, "DELETE FROM users WHERE id = 2")
        group.write(tmp_path / "new/a.conf", "x")
    execute(shop, later)
    before, done = picture(tmp_path), run("undo", group.id, "--yes")
    assert done.returncode == 1 and says in done.stdout and picture(tmp_path) == before
    assert not history.can_undo(group.id)


def test_files_are_undone_and_force_keeps_what_it_overwrites(history, tmp_path):
    before = picture(write(tmp_path, {"a.conf": "port 80\n", "old/b.conf": "b"}))
    with history.group("test") as group:
        group.edit(tmp_path / "a.conf", "80", "81")
        group.edit(tmp_path / "a.conf", "81", "82")
        group.delete(tmp_path / "old")
        group.write(tmp_path / "new/c.conf", b"c", mode=0o644)
    write(tmp_path, {"new/stranger": ""})
    assert history.undo(group.id).conflicts == [f"{tmp_path}/new/stranger: it was put in that folder since"]
    (tmp_path / "new/stranger").unlink()
    write(tmp_path, {"a.conf": "theirs"})
    assert history.undo(group.id, yes=True)[1::2][:2] == ("conflict", [f"{tmp_path}/a.conf: it was changed since"])
    displaced = run_json("undo", group.id, "--yes", "--force")["displaced"]
    assert picture(tmp_path) == before
    history.restore(displaced, yes=True)
    assert (tmp_path / "a.conf").read_text() == "theirs"


def test_a_group_that_raises_is_rolled_back_in_reverse_and_listeners_hear_it(history, shop, tmp_path):
    before, heard, journal = picture(tmp_path), [], tmp_path.parent / f"{tmp_path.name}.txt"
    history.subscribe(lambda operation: heard.append((operation.kind, operation.status, (tmp_path / "a").exists())))
    with pytest.raises(diag.OperationError, match="UNIQUE"), history.group("test") as group:
        group.write(tmp_path / "a", "x")
        group.call(Command("true"), undo=Command(f"cat {tmp_path}/a > {journal}"))
        group.sql(shop, "INSERT INTO users (name) VALUES ('ann')")
    assert picture(tmp_path) == before and journal.read_text() == "x"
    assert heard[:2] + heard[-2:] == [
        ("file", "pending", False),
        ("file", "done", True),
        ("call", "undone", True),
        ("file", "undone", False),
    ]
    with pytest.raises(diag.InputError, match="has ended"):
        group.write(tmp_path / "a", "x")


def test_calls_are_compensated_with_retries_and_the_rest_is_a_checklist(history, server):
    with history.group("test") as group:
        group.call(
            Http("POST", f"{server.url}/vms", {"size": 1}),
            undo=lambda reply: Http("DELETE", f"{server.url}/vms/{reply.json()['id']}"),
        )
        group.irreversible("sent the invoice", instruction="Write a credit note")
        assert "still at work" in refusal("undo", group.id)
    server.statuses += [503] * 4 + [404]
    first = history.undo(group.id, yes=True)
    assert first.checklist[0] == "sent the invoice: Write a credit note" and "HTTP 503" in first.checklist[1]
    assert history.undo(group.id, yes=True).checklist == first.checklist[:1]
    done = run("undo", group.id, "--yes")
    assert done.returncode == 1 and "[ ] sent the invoice" in done.stdout
    assert server.calls == ["POST /vms"] + ["DELETE /vms/7"] * 5


@pytest.mark.parametrize(("status", "compensated"), [(403, False), (502, True)])
def test_a_failed_call_is_compensated_only_if_it_may_have_acted(status, compensated, history, server):
    server.statuses.append(status)
    with pytest.raises(diag.OperationError, match=f"HTTP {status}"), history.group("test") as group:
        group.call(Http("POST", server.url), undo=Http("DELETE", server.url))
    assert len(server.calls) == 1 + compensated


def test_listings_hold_no_secret(history, server, tmp_path):
    db = execute(tmp_path / "a.db", "CREATE TABLE config (key PRIMARY KEY, value); CREATE TABLE users (password)")
    with history.group("rotate token=planted-1-0123456789") as group:
        group.sql(db, "INSERT INTO config VALUES ('llm.api_key', 'planted-2')")
        group.sql(db, "INSERT INTO users VALUES (?)", ["planted-3"])
        group.write(tmp_path / "key", "planted-4")
        call = Http("POST", f"{server.url}/?token=planted-5", "planted-6", {"X-Key": "planted-7"})
        group.call(call, undo=Command(["login", "--password", "planted-8"]))
    shown = json.dumps([run_json("history"), run_json("history", group.id), run_json("undo", group.id)])
    assert "planted" not in shown + run("history", group.id).stdout and "llm.api_key" in shown


def test_what_cannot_be_undone_is_refused(history, shop, tmp_path):
    before = picture(write(tmp_path, {"a": "xx"}))
    for act in (
        lambda g: g.sql(shop, "DROP TABLE audit"),
        lambda g: g.edit(tmp_path / "a", "x", "y"),
        lambda g: g.sql(tmp_path / "no.db", "DELETE FROM t"),
    ):
        with pytest.raises(diag.DiagError), history.group("test") as group:
            act(group)
    assert picture(tmp_path) == before


def test_the_state_folder_is_out_of_reach(tmp_path):
    app = write(tmp_path / "app", {"a": "1"})
    (tmp_path / "link").symlink_to(app)
    with diag.History(tmp_path / "link/state") as history:
        for act in (
            lambda g: g.delete(app),
            lambda g: g.delete(tmp_path / "link"),
            lambda g: g.delete(app / "state"),
            lambda g: g.write(app / "state/new", ""),
            lambda g: g.sql(history.store.path, "DELETE FROM groups"),
        ):
            with pytest.raises(diag.OperationError, match="the state folder"), history.group("test") as group:
                act(group)
        assert [one.count for one in history.groups()] == [0] * 5
        snapshot, mode = history.snapshot(app).id, app.stat().st_mode
        app.chmod(0o711)
        assert history.restore(snapshot, yes=True).group and app.stat().st_mode == mode


@pytest.mark.parametrize(
    ("logged", "later"),
    [
        ("INSERT INTO f VALUES ('two')", "INSERT INTO f VALUES ('three')"),
        ("UPDATE posts SET views = 1", "UPDATE posts SET a = 'three'"),
    ],
)
def test_force_spares_a_full_text_index(logged, later, tmp_path, history):
    path = execute(
        tmp_path / "a.db",
        """CREATE VIRTUAL TABLE f USING fts5(a); CREATE TABLE f_own (a); CREATE TABLE posts (a, views);
        CREATE TRIGGER fed AFTER UPDATE OF a ON posts BEGIN UPDATE f SET a = NEW.a; END;
        INSERT INTO f VALUES ('one'); INSERT INTO f_own VALUES (1); INSERT INTO posts VALUES ('one', 0)""",
    )
    with history.group("test") as group:
        group.sql(path, logged)
        group.sql(path, "UPDATE f_own SET a = 2")
    execute(path, f"{later}; UPDATE f_own SET a = 3")
    undo = history.undo(group.id, yes=True, force=True)
    assert undo.outcome == "incomplete" and ["virtual table" in item for item in undo.checklist] == [True]
    with closing(sqlite3.connect(path)) as db:
        db.execute("INSERT INTO f (f) VALUES ('integrity-check')")
        assert db.execute("SELECT * FROM f('three'), f_own").fetchall() == [("three", 1)]


def test_a_rollback_passes_by_a_locked_database(shop, history, tmp_path, monkeypatch):
    monkeypatch.setattr("diag.history.databases.PATIENCE_SECONDS", 0.05)
    before = picture(tmp_path)
    with closing(sqlite3.connect(shop)) as db, pytest.raises(ValueError) as raised, history.group("test") as group:
        group.write(tmp_path / "a", "x")
        group.sql(shop, "DELETE FROM mail")
        db.execute("BEGIN IMMEDIATE")
        raise ValueError
    assert "locked" in (note := raised.value.__notes__[0]) and f"diag undo {group.id}" in note
    assert history.show(group.id).status == "incomplete" and not (tmp_path / "a").exists()
    assert history.undo(group.id, yes=True).ok and picture(tmp_path) == before


@pytest.mark.parametrize(
    "spoil",
    [lambda h, top: write(top, {"a": "theirs"}), lambda h, top: h.store.connection.execute("DELETE FROM blobs")],
)
def test_a_group_that_could_not_be_rolled_back_is_failed(spoil, history, tmp_path):
    with pytest.raises(ValueError) as raised, history.group("test") as group:
        group.write(write(tmp_path, {"a": "1"}) / "a", "2")
        spoil(history, tmp_path)
        raise ValueError
    assert group.id in raised.value.__notes__[0] and history.show(group.id).status == "failed"


def test_a_mode_is_checked_before_anything_is_logged(history, tmp_path):
    with history.group("test") as group:
        for mode in ("644", 644, -1, True, 1 << 40):
            with pytest.raises(diag.InputError, match="0o644"):
                group.write(tmp_path / "a", "x", mode=mode)
        with pytest.raises(diag.InputError, match="text or bytes"):
            group.write(tmp_path / "a", None)
        group.write(tmp_path / "a", "x", mode=0o100640)
    assert [one.after["mode"] for one in history.show(group.id).operations] == ["0640"] and history.can_undo(group.id)


def test_force_leaves_a_folder_that_others_use(history, tmp_path):
    with history.group("test") as group:
        group.write(tmp_path / "n/m/a", "1")
    write(tmp_path, {"n/m/b": "1"})
    assert history.undo(group.id, yes=True, force=True).outcome == "undone"
    assert [path.name for path in (tmp_path / "n/m").iterdir()] == ["b"]


def test_a_compensation_names_its_missing_folder(history, tmp_path, monkeypatch):
    monkeypatch.setattr("diag.history.undoing.RETRY_PAUSES", ())
    with history.group("test") as group:
        group.call(Command("true"), undo=Command(["true"], cwd=tmp_path / "gone"))
    assert f"no folder {tmp_path}/gone" in history.undo(group.id, yes=True).checklist[0]


def test_another_thread_is_told_so(history, tmp_path):
    with ThreadPoolExecutor() as pool, history.group("test") as group:
        for act in (lambda: group.write(tmp_path / "a", "x"), history.group("inner").__enter__):
            assert "only in the thread that made it" in str(pool.submit(act).exception())
