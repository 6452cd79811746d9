"""Where diag's own files live."""

import os
from collections.abc import Iterable

from diag.errors import InputError

StrPath = str | os.PathLike[str]
Paths = Iterable[StrPath] | StrPath
SYSTEM_CONFIG = "/etc/diag"
SYSTEM_STATE = "/var/lib/diag"


def path_list(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def shipped_root() -> str:
    """The folder holding signatures/, rules/ and kb/: inside the wheel, or the top of a checkout."""
    package = os.path.dirname(os.path.abspath(__file__))
    inside = os.path.join(package, "shipped")
    return inside if os.path.isdir(inside) else os.path.dirname(package)


def config_folders() -> list[str]:
    """In rising order of precedence."""
    return [SYSTEM_CONFIG, _user_folder("XDG_CONFIG_HOME", ".config")]


def cache_folder() -> str:
    return _user_folder("XDG_CACHE_HOME", ".cache")


def state_folder(given: StrPath | None) -> str:
    default = SYSTEM_STATE if os.geteuid() == 0 else _user_folder("XDG_STATE_HOME", ".local/state")
    return os.fspath(given or os.environ.get("DIAG_STATE") or default)


def make_private_folder(path: str) -> None:
    """And those above it that are missing, which `os.makedirs` would leave open to all."""
    if path and not os.path.isdir(path):
        make_private_folder(os.path.dirname(path.rstrip("/")))
        os.makedirs(path, 0o700, exist_ok=True)


def sqlite_uri(path: str, options: str) -> str:
    """Escaped, since a `#` or `?` in a name would cut the options off."""
    return "file:" + "".join(f"%{byte:02x}" for byte in os.fsencode(os.path.abspath(path))) + "?" + options


def _user_folder(variable: str, under_home: str) -> str:
    """As the XDG base directory specification has it: a value that is empty or relative is ignored."""
    base, home = os.environ.get(variable, ""), os.path.expanduser("~")
    if not os.path.isabs(base):
        base = os.path.join(home if os.path.isabs(home) else "/nonexistent", under_home)
    return os.path.join(base, "diag")


def require_folder(path: StrPath, role: str) -> str:
    name = os.fspath(path)
    if not os.path.isdir(name):
        problem = "not a folder" if os.path.exists(name) else "no such folder"
        raise InputError(f"{name}: {problem}; check the path given as {role}")
    return name
