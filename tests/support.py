import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
INCIDENTS = ROOT / "fixtures" / "logs"
SOURCE = {
    "core.llm.provider": "main",
    "core.llm.sources.main.base_url": "https://llm.example.net/v1",
    "core.llm.sources.main.model": "chat-large",
    "core.llm.sources.main.adapter": "openai",
    "core.llm.sources.main.api_key": "planted-key-0123456789",
}


def run(*arguments, env=None, **settings):
    """The real command, in a process of its own."""
    settings.setdefault("stdin", None if "input" in settings else subprocess.DEVNULL)
    command = [sys.executable, "-m", "diag", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=120, **settings
    )


def run_json(*arguments, **settings):
    done = run(*arguments, "--json", **settings)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(*arguments, **settings):
    """The one line with which the command refuses."""
    done = run(*arguments, **settings)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    return done.stderr


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def config_db(path, settings=SOURCE, wal=False):
    with closing(sqlite3.connect(path)) as db:
        if wal:
            db.execute("PRAGMA journal_mode=WAL")
        db.execute("CREATE TABLE config (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
        db.executemany("INSERT INTO config VALUES (?, ?)", settings.items())
        db.commit()
    return path


def need(program):
    found = shutil.which(program)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=30, step=0.02):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(step)
    return value


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def started(command, port=None, **settings):
    """A process that is killed afterwards."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet | settings) as process:
        try:
            wait_until(lambda: port is None or listens(port), 60)
            yield process
        finally:
            process.kill()


def picture(top):
    """Each path under a folder with its mode, and its bytes, link or rows."""
    found = {}
    for path in sorted(top.rglob("*")):
        if path.name.endswith(("-wal", "-shm", "-journal")) and ".db" in path.name:
            continue
        content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        if isinstance(content, bytes) and content.startswith(b"SQLite format"):
            with closing(sqlite3.connect(path)) as db:
                content = sorted(db.iterdump())
        found[str(path.relative_to(top))] = (oct(path.lstat().st_mode), content)
    return found


def execute(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"PRAGMA foreign_keys = ON; {script}")
    return path


def in_namespaces(test, tmp_path):
    """Runs a function of a test module, given the folder, as root of new user, mount and network namespaces."""
    if subprocess.run(["unshare", "-rmn", "true"], capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("namespaces are not allowed here")
    code = f"import pathlib, sys, {test.__module__} as m; m.{test.__name__}(pathlib.Path(sys.argv[1]))"
    env = os.environ | {"PYTHONPATH": os.pathsep.join(str(ROOT / name) for name in ("tests", "benchmarks"))}
    done = subprocess.run(
        ["unshare", "-rmn", sys.executable, "-c", code, tmp_path], capture_output=True, text=True, env=env, timeout=200
    )
    assert done.returncode == 0, done.stdout + done.stderr


def mount(*arguments):
    subprocess.run(["mount", *map(str, arguments)], check=True)


def fill_disk(folder):
    with open(folder / "ballast", "wb", buffering=0) as file, suppress(OSError):
        while file.write(bytes(4096)):
            pass
