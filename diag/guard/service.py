"""One service's settings: its profile, the flags over it, and the defaults under it."""

import os
from collections.abc import Callable, Mapping
from glob import escape
from typing import Any

from diag.errors import InputError
from diag.evidence import Options
from diag.guard.trust import require_trusted
from diag.history.base import History
from diag.history.snapshots import roots_of
from diag.knowledge import Layer, built, find_layers
from diag.knowledge.model import Knowledge
from diag.places import Paths, StrPath, cache_folder, config_folders, path_list, state_folder
from diag.profile import llm_settings, load_profile, profile_paths, read_profile, watched_paths

DEFAULTS: dict[str, Any] = {
    "good_after": 30.0,
    "health_failures": 3,
    "heartbeat_interval": 5.0,
    "heartbeat_timeout": 30.0,
    "command_timeout": 90.0,
    "stop_timeout": 10.0,
    "backoff": 1.0,
    "max_backoff": 60.0,
    "max_restarts": 3,
    "failback_enabled": True,
    "last_resort": "none",
    "reboot_command": ["systemctl", "reboot"],
    "reboot_grace": 10.0,
}
RECOVERY_DEFAULTS = {"max_attempts": 3, "attempt_timeout": 120.0}
_UNNAMED = ".unnamed"  # no service's name starts with a dot


def find_profile(config: StrPath | None, service: str | None) -> tuple[dict[str, Any], str]:
    """And the service's name, which may be empty."""
    profile = read_profile(os.fspath(config)) if config else load_profile(service or None)
    return profile, service or profile.get("service") or profile.get("unit", "").removesuffix(".service")


def folder_of(state: StrPath | None, name: str) -> str:
    """Where a service's counters, lock and output are kept."""
    if name:
        profile_paths(name)  # refuses what is no name
    return os.path.join(os.path.abspath(state_folder(state)), "services", name or _UNNAMED)


class Service:
    """Refuses config, rules, cache and state that another user could write."""

    def __init__(
        self,
        config: StrPath | None,
        name: str | None,
        state: StrPath | None,
        rules: Paths,
        flags: Mapping[str, Any],
        build: Callable[[list[Layer]], bytes] = built,
    ) -> None:
        self.state = os.path.abspath(state_folder(state))
        require_trusted(cache_folder(), "cache")
        require_trusted(self.state, "state folder", inside=True)
        for folder in filter(os.path.exists, config_folders()):
            require_trusted(folder, "config folder", inside=True)
        if config:
            require_trusted(os.fspath(config), "config")
        profile, self.name = find_profile(config, name)
        self.folder = folder_of(state, self.name)
        folders = [*profile.get("rules", ()), *path_list(rules)]
        for folder in folders:
            require_trusted(folder, "rules folder", inside=True)
        self.knowledge = Knowledge(build(find_layers(folders)))
        self.profile = profile | {key: value for key, value in flags.items() if value is not None}
        self.profile["watch"] = [*profile.get("watch", ()), *flags.get("watch", ())]
        self.profile["llm"] = llm_settings(profile) or {}
        if not 0 <= self["good_after"] < 10**9:
            raise InputError(f"--good-after: {self['good_after']} is out of range; give 0 or more seconds")
        self.layout = self._data_layout()
        self.roots = roots_of(watched_paths(self.profile))

    def __getitem__(self, key: str) -> Any:
        """None if it is not set and has no default."""
        if key in self.profile:
            return self.profile[key]
        # Whoever calls a service good after a second does not want to wait a minute to hear that it is not.
        if key == "health_interval":
            return min(max(self["good_after"] / 6, 0.1), 5.0)
        if key == "start_timeout":
            return max(self["good_after"], 2.0)
        return self.layout.get(key) if key.startswith("heartbeat_") and key not in DEFAULTS else DEFAULTS.get(key)

    def _data_layout(self) -> dict[str, str]:
        """The paths in its data folder that a supervisor needs."""
        if "data" not in self.profile:
            return {}
        from diag.probes.data_folder import DataFolder

        data = DataFolder(self.profile["data"], self.knowledge)
        parts = ("logs", "heartbeat_file", "heartbeat_socket", "recovery_task")
        return {part: os.path.join(data.top, data.layout[part]) for part in parts if part in data.layout}

    @property
    def recovery(self) -> dict[str, Any]:
        return RECOVERY_DEFAULTS | (self["recovery"] or {})

    def excluded(self) -> list[str]:
        """Besides the profile's globs, what changes all the time and is no config."""
        volatile = [self["heartbeat_file"], self["heartbeat_socket"], *self.layout.values()]
        paths = [escape(os.path.realpath(path)) for path in volatile if path]
        return [*(self["exclude"] or ()), *paths, *map(os.path.realpath, self["logs"] or ())]

    def pause(self, count: int) -> float:
        """The seconds to wait before the count-th try in a row."""
        return float(min(self["backoff"] * 2 ** min(count - 1, 40), self["max_backoff"])) if count > 0 else 0.0

    def options(self, *left_out: str) -> Options:
        """For a diagnosis of it, without these keys of its profile."""
        profile = {key: value for key, value in self.profile.items() if key not in left_out}
        return {"profile": profile, "name": self.name, "state": self.state, "knowledge": self.knowledge}

    def history(self, actor: str, *, create: bool = True) -> History:
        settings: dict[str, Any] = {"knowledge": self.knowledge, "profile": self.profile, "actor": actor}
        return History(self.state, service=self.name, create=create, **settings)
