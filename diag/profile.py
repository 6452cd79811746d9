"""Service profiles: `services.d/NAME.yaml` says where a service's evidence is, so that nobody retypes flags."""

from __future__ import annotations

import errno
import json
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from diag.errors import InputError, KnowledgeError, describe
from diag.places import config_folders

if TYPE_CHECKING:
    from diag.knowledge.model import Knowledge

_PATHS = ("journal", "db", "data", "baseline", "current", "ca_file", "heartbeat_file", "heartbeat_socket")
_PATH_LISTS = ("logs", "rules", "watch", "environment_files")
_WRITTEN_KEY = rb"""api_key(?!["']?: *["']?\$\{\w+\}["']?\s*(?:[,}\n]|$))"""


def profile_paths(service: str) -> list[str]:
    """Where a profile may be, the one that wins first."""
    if not service or "/" in service or not service.isprintable() or service.startswith("."):
        raise InputError(f"--service: '{service}' is not a name; use the profile's file name without .yaml")
    folders = [os.path.join(folder, "services.d") for folder in reversed(config_folders())]
    return [os.path.join(folder, service + ending) for folder in folders for ending in (".yaml", ".yml")]


def load_profile(service: str | None) -> dict[str, Any]:
    """Empty if the service has none. Paths are relative to the profile, and `logs` may hold globs."""
    path = next(filter(os.path.exists, profile_paths(service)), None) if service is not None else None
    return read_profile(path) if path else {}


def llm_settings(profile: Mapping[str, Any]) -> dict[str, Any] | None:
    """The service's own, or else those in llm.yaml."""
    shared = (os.path.join(folder, "llm.yaml") for folder in reversed(config_folders()))
    path = None if "llm" in profile else next(filter(os.path.exists, shared), None)
    return _placed(_read(path, "LLM"), path) or None if path else profile.get("llm")


def read_profile(path: str) -> dict[str, Any]:
    # An empty path would mean the profile's folder, and an empty health command would always pass.
    profile = {key: value for key, value in _read(path, "PROFILE").items() if value != ""}
    # Of HomeAgent's list of sources, the first that has a name is used.
    if sources := [source for source in profile.get("llm", {}).pop("sources", ()) if source.get("name")]:
        profile["llm"] = sources[0] | profile["llm"]
    if profile.get("llm") and (lacking := {"base_url", "model"}.difference(profile["llm"])):
        raise InputError(f"{path}: 'llm' lacks '{min(lacking)}'; add it")
    return _placed(profile, os.path.abspath(path))


def watched_paths(profile: Mapping[str, Any]) -> list[str]:
    return [*profile.get("watch", ()), *profile.get("system", {}).get("network_paths", ())]


def expanded(text: str, environment: Mapping[str, str]) -> str:
    """With each `${NAME}` filled in. Raises `KeyError` for one that is not set."""
    return re.sub(r"\$\{(\w+)\}", lambda variable: environment[variable[1]], text).strip()


def _placed(settings: dict[str, Any], path: str) -> dict[str, Any]:
    def absolute(given: str) -> str:
        return os.path.join(os.path.dirname(path), os.path.expanduser(given))

    settings |= {key: absolute(settings[key]) for key in _PATHS if key in settings}
    settings |= {key: _placed(settings[key], path) for key in ("llm", "health_llm") if settings.get(key)}
    return settings | {
        key: [absolute(item) for item in settings[key] if item] for key in _PATH_LISTS if key in settings
    }


def _read(path: str, shape: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError as error:
        step = "raise the limit with ulimit -n" if error.errno == errno.EMFILE else "make it readable"
        raise InputError(f"{path}: {describe(error)}; {step}") from None

    def parse() -> bytes:
        from diag.knowledge import profile_shapes as shapes
        from diag.knowledge.reader import Reader

        problems: list[str] = []
        profile = Reader(path, problems, skip_nulls=True).read(content, getattr(shapes, shape))
        if problems:
            raise KnowledgeError(problems)
        return json.dumps(profile or {}).encode()

    from diag.knowledge.cache import cached

    # The cache would keep a key that is written out, so such a file is parsed each time.
    has_key = b"api_key" in (text := content.replace(b"\0", b"")) and re.search(_WRITTEN_KEY, text)
    return dict(json.loads(parse() if has_key else cached((shape, content), parse)))


def existing_logs(profile: dict[str, Any], missing: list[str]) -> list[str]:
    """A profile is written in advance, so a log that the service never got to create is not a usage error."""
    logs = []
    for pattern in profile.get("logs", ()):
        found = [pattern]
        if not os.path.exists(pattern):
            from glob import glob

            found = sorted(glob(pattern)) or found
        for path in found:
            # Reading a pipe would take the lines from the service's own log collector.
            if os.path.isfile(path) or os.path.isdir(path):
                logs.append(path)
            else:
                missing.append(f"{path}: {'not a regular file' if os.path.exists(path) else 'no such file'}")
    return logs


def profile_logs(profile: dict[str, Any], knowledge: Knowledge) -> list[str]:
    """Its logs, or else those in its data folder."""
    logs = existing_logs(profile, [])
    if not logs and "data" in profile:
        from diag.probes.data_folder import DataFolder

        return list(filter(None, [DataFolder(profile["data"], knowledge).logs]))
    return logs
