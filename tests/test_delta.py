import os
import random

import pytest
from support import refusal, run, run_json, write

import diag


@pytest.fixture
def compare(tmp_path, knowledge):
    def compared(old, new):
        return diag.delta(write(tmp_path / "old", old), write(tmp_path / "new", new), knowledge=knowledge).changes

    return compared


def test_files_modes_and_links(tmp_path):
    same = {"same": "1", "mode": "1", "a": "1", "b": "2"}
    old = write(tmp_path / "old", same | {"gone": "1", "sub/edited": "1", "kind": "1"})
    new = write(tmp_path / "new", same | {"fresh": "1", "sub/edited": "2", "kind/inner": "1"})
    (old / "mode").chmod(0o644)
    (new / "mode").chmod(0o600)
    for tree, target in ((old, "a"), (new, "b")):
        (tree / "link").symlink_to(target)
        (tree / "loop").symlink_to(".")
        os.mkfifo(tree / "pipe")
    result = run_json("delta", old, new)
    assert [(change["path"], change["change"], change["detail"]) for change in result["changes"]] == [
        ("fresh", "created", None),
        ("gone", "deleted", None),
        ("kind", "modified", "file -> folder"),
        ("kind/inner", "created", None),
        ("link", "link", "a -> b"),
        ("mode", "mode", "0644 -> 0600"),
        ("sub/edited", "modified", None),
    ]
    assert result["deleted"] == ["gone"]
    assert "0644 -> 0600" in run("delta", old, new).stdout


@pytest.mark.parametrize(
    ("name", "old", "new", "meaning"),
    [
        ("etc/resolv.conf", "nameserver 10.0.0.1", "nameserver 10.0.0.2", "name server 10.0.0.1 became 10.0.0.2"),
        ("etc/hosts", "::1 a", "::1 a\n10.0.0.9 b.lan # x", "hosts entry: b.lan now points to 10.0.0.9"),
        ("etc/environment", "", 'export HTTP_PROXY="http://u:pw@p:1"', "proxy HTTP_PROXY is now http://u:***@p:1"),
        ("app.yaml", "db: {password: a}", "db: {password: b}", "credential db.password changed"),
    ],
)
def test_meaning(name, old, new, meaning, compare):
    (change,) = compare({name: old}, {name: new})
    assert [setting.meaning for setting in change.settings] == [meaning]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.json", '{"db":{"port":1,"host":"h"}}', '\ufeff{"db":\r\n{"host":"h",\r\n"port":2}}'),
        ("a.yaml", "db:\n  port: 1\n  x: !include y", "db:\n  x: !include y\n  port: 2"),
        ("a.toml", "[db]\nport = 1", "[db]\n# why\nport = 2"),
        ("a.ini", "[db]\nport = 1", "[db]\n; why\nport=2"),
    ],
)
def test_changed_key_and_its_line(name, old, new, compare):
    (change,) = compare({name: old}, {name: new})
    assert (change.broken, [setting[:4] for setting in change.settings]) == (None, [("db.port", "1", "2", 3)])


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("a.json", "{}", '{\n"a": }'), ("a.yml", "a: 1", "a: 1\n  b: 2"), ("a.toml", "a = 1", "a = 1\nb = no quotes\n")],
)
def test_file_that_no_longer_parses(name, old, new, compare):
    assert "(line 2)" in compare({name: old}, {name: new})[0].broken
    assert compare({name: new}, {name: new + "\n"})[0].broken is None


def test_hostile_yaml_is_bounded(compare):
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
    changes = compare({"a.yaml": "a: 1", "b.yaml": "a: 1"}, {"a.yaml": "[" * 100_000, "b.yaml": bomb})
    assert "nesting" in changes[0].broken and len(changes[1].settings) <= 200


def test_finds_exactly_the_files_that_differ(tmp_path, knowledge):
    rng = random.Random(5)
    for attempt in range(20):
        names = [f"d{rng.randrange(3)}/f{n}" for n in range(12)]
        old, new = ({n: rng.choice([b"a", b"b", b"\0\1", b""]) for n in names if rng.random() < 0.8} for _ in "ab")
        trees = (write(tmp_path / f"{side}{attempt}", files) for side, files in (("old", old), ("new", new)))
        found = {change.path for change in diag.delta(*trees, knowledge=knowledge).changes}
        assert found == {name for name in names if old.get(name) != new.get(name)}


def test_missing_tree(tmp_path):
    assert "nope: no such folder" in refusal("delta", tmp_path, tmp_path / "nope")
    assert "go together" in refusal("loc", "--baseline", tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "shown"),
    [
        ("db_password.txt", "{}\n", []),
        ("DB_PASSWORD", "{0}={0} {0}\n", [("DB_PASSWORD", "***")]),
        ("api_key.txt", "# ours\n{}\n", [("api_key", "***")]),
        ("a.xml", "<password>{0} {0}</password>", [("password", "***")]),
        ("a.xml", "<db><password>{0} {0}</password>", [("db", "<password>***</password>")]),
        ("wpa.conf", 'psk="{}"', [("psk", "***")]),
        ("hostname", "{}\n", [("Old1", None), ("New2", "")]),
    ],
)
def test_a_secret_never_becomes_a_key(name, text, shown, compare):
    (change,) = compare({name: text.format("Old1")}, {name: text.format("New2")})
    assert [(setting.key, setting.new) for setting in change.settings] == shown
