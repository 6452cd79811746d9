"""Asks a service whether it works, in each way that its profile names."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from diag.knowledge.model import Knowledge
from diag.processes import run_command

DEFAULT_TIMEOUT_SECONDS = 10.0
CHECKS = ("health_command", "health_url", "health_llm")


def has_check(profile: Mapping[str, Any]) -> bool:
    return any(key in profile for key in CHECKS)


def load_checks(profile: Mapping[str, Any]) -> None:
    """For a process that checks from a thread and also forks: a fork made during an import can never finish it."""
    if _asks_over_http(profile):
        import_module("diag.health_requests")
        import_module("encodings.idna")


def _asks_over_http(profile: Mapping[str, Any]) -> bool:
    return "health_url" in profile or "health_llm" in profile


def failed_check(profile: Mapping[str, Any], knowledge: Knowledge, **launch: Any) -> str | None:
    """Why the first check that fails did, not masked. `launch` is for `subprocess.Popen`."""
    seconds = profile.get("health_timeout", DEFAULT_TIMEOUT_SECONDS)
    if "health_command" in profile and (done := run_command(profile["health_command"], seconds, **launch)).problem:
        return f"health check failed: {done.says()}"
    if _asks_over_http(profile):
        from diag.health_requests import failed_request

        return failed_request(profile, seconds, knowledge)
    return None
