import os

import pytest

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
        from support import write

        folder = write(tmp_path / f"logs-{next(calls)}", log if isinstance(log, dict) else {"app.log": log})
        return diag.locate(folder, **{"knowledge": knowledge} | options)

    return call


@pytest.fixture
def history(knowledge):
    with diag.History(knowledge=knowledge) as opened:
        yield opened
