import json
import os
import threading
from http.server import ThreadingHTTPServer

import pytest
from llm_server import Handler, completion
from support import write

import diag


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    os.environ.update(XDG_CACHE_HOME=str(home / "cache"), XDG_CONFIG_HOME=str(home / "config"))
    for name in [name for name in os.environ if name.endswith(("SERVICE_RESULT", "EXIT_CODE", "EXIT_STATUS"))]:
        del os.environ[name]


@pytest.fixture(autouse=True)
def config(tmp_path_factory, monkeypatch):
    """The user's config folder, new for each test, as is the state folder."""
    home = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    monkeypatch.setenv("DIAG_STATE", str(home / "state"))
    return home / "diag"


@pytest.fixture(scope="session")
def knowledge(shared_cache):
    return diag.load_knowledge()


@pytest.fixture
def locate(tmp_path, knowledge):
    """Diagnoses log text, or several logs by name."""
    calls = iter(range(10**6))

    def call(log="", **options):
        folder = write(tmp_path / f"logs-{next(calls)}", log if isinstance(log, dict) else {"app.log": log})
        return diag.locate(folder, **{"knowledge": knowledge} | options)

    return call


@pytest.fixture
def history(knowledge):
    with diag.History(knowledge=knowledge) as opened:
        yield opened


@pytest.fixture
def llm(config, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.status, server.drips = [], 200, 0
    server.reply = completion('Hm {"a": 1}.\n```json\n{"cause": "host.limit", "reason": "the tray is full"}\n```')

    def start(base_url="http://127.0.0.1", **more):
        settings = {
            "base_url": f"{base_url}:{server.server_port}/v1",
            "model": "m",
            "api_key": "${LLM_KEY}",
            "timeout": 5,
        }
        write(config, {"llm.yaml": json.dumps(settings | more)})
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server

    server.start = start
    monkeypatch.setenv("LLM_KEY", "rescue-key-123456")
    for name in ("http_proxy", "https_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, "http://127.0.0.1:9")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    yield server
    server.shutdown()
    server.server_close()
