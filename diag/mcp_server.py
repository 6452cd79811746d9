"""The probes, the diagnosis and case search as MCP tools. Names and parameters are those of HomeAgent's plugin."""

import os
import time
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

import diag
from diag.errors import DiagError, InputError
from diag.knowledge.model import Knowledge
from diag.masking import Masker
from diag.places import Paths, StrPath, path_list, require_folder

Result = dict[str, Any]
Arguments = ParamSpec("Arguments")


def _reporting(tool: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @wraps(tool)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return tool(*arguments, **options)
        except DiagError as error:
            raise ToolError(str(error)) from None

    return call


class Tools:
    """Each probe's result carries its `arguments`, from which `diag_loc` probes again. Results are not trusted."""

    def __init__(self, folders: Paths, state: StrPath | None, rules: Paths, service: str | None) -> None:
        self._roots = [os.path.realpath(require_folder(path, "a folder to serve")) for path in path_list(folders)]
        self._state, self._rules, self._service = state, path_list(rules), service

    def _knowledge(self) -> Knowledge:
        return diag.load_knowledge(self._rules)

    def _inside(self, given: object, *beside: str) -> str:
        """Refuses a path that leads outside the served folders, and a folder with a link that does."""
        if not isinstance(given, str) or not given or "\0" in given:
            raise InputError(f"{given!r} is not a path; give one under {', '.join(self._roots)}")
        path = os.path.realpath(os.path.join(self._roots[0], given))
        self._require([path, *(path + suffix for suffix in beside)])
        return path

    def _require(self, paths: list[str]) -> None:
        for path in paths:
            if not any(os.path.commonpath([root, os.path.realpath(path)]) == root for root in self._roots):
                raise InputError(
                    f"{path}: it leads outside the served folders; use a path under {', '.join(self._roots)}"
                )

    def _logs(self, given: object) -> str:
        path = self._inside(given)
        self._require([os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names])
        return path

    def _db(self, given: object) -> str:
        return self._inside(given, "-wal", "-journal")

    def diag_triage(
        self,
        exit_code: int | None = None,
        signal: str | None = None,
        uptime_ms: int | None = None,
        still_alive: bool = False,
        crash_reason: str | None = None,
    ) -> Result:
        """What a process's exit status and its supervisor's reason say by themselves."""
        knowledge = self._knowledge()
        reason = Masker(knowledge)(crash_reason) if crash_reason else None
        status: Any = {
            "exit_code": exit_code,
            "signal": signal,
            "uptime_ms": uptime_ms,
            "alive": still_alive,
            "reason": reason,
        }
        return diag.triage(**status, knowledge=knowledge).to_dict() | {"arguments": status}

    def diag_db(self, db_path: str | None = None) -> Result:
        """Checks a SQLite config store and its LLM sources, without changing it."""
        knowledge = self._knowledge()
        path = self._db(db_path or knowledge.entries["layout"][0]["db"])
        return diag.check_db(path, knowledge=knowledge).to_dict() | {"arguments": {"db": path}}

    def diag_log_scan(
        self, log_dir: str | None = None, since_minutes: float | None = None, max_lines: int = 50
    ) -> Result:
        """Counts known errors in a folder of logs and archives. All lines are read; max_lines limits the examples."""
        knowledge = self._knowledge()
        path = self._logs(log_dir or knowledge.entries["layout"][0]["logs"])
        since = time.time() - since_minutes * 60 if since_minutes else None
        scan = diag.log_scan(path, since=since, knowledge=knowledge)
        return scan._replace(signatures=scan.signatures[:max_lines]).to_dict() | {
            "arguments": {"logs": path, "since": since}
        }

    def diag_delta(self, baseline_dir: str, current_dir: str, pattern: str = "", max_items: int = 100) -> Result:
        """Compares two config trees. pattern is a part of the paths to list."""
        trees = {"baseline": self._inside(baseline_dir), "current": self._inside(current_dir)}
        delta = diag.delta(trees["baseline"], trees["current"], knowledge=self._knowledge())
        changes = [change for change in delta.changes if pattern in change.path]
        return delta._replace(changes=changes[:max_items]).to_dict() | {"total": len(changes), "arguments": trees}

    def diag_loc(
        self,
        triage: Result | None = None,
        db: Result | None = None,
        log_scan: Result | None = None,
        delta: Result | None = None,
        persist: bool = True,
    ) -> Result:
        """The root cause, recovery branch and files to blame. Pass the other tools' results, or their `arguments`."""
        given = {
            key: value
            for result in (triage, db, log_scan, delta)
            if result
            for key, value in result.get("arguments", result).items()
        }
        checks: dict[str, Callable[[Any], Any]] = {
            "exit_code": int,
            "uptime_ms": int,
            "signal": str,
            "reason": str,
            "alive": bool,
            "since": float,
        }
        checks |= {"db": self._db, "logs": self._logs, "baseline": self._inside, "current": self._inside}
        try:
            options = {key: check(given[key]) for key, check in checks.items() if given.get(key) is not None}
        except (TypeError, ValueError) as error:
            raise InputError(f"an argument is malformed ({error}); pass the tools' results unchanged") from None
        # A profile's or a snapshot's paths may lie outside the served folders, so the service is only a name here.
        options |= {"name": self._service, "state": self._state, "record": persist, "knowledge": self._knowledge()}
        return diag.locate(options.pop("logs", ()), last_good=False, **options).to_dict()

    def diag_case_search(self, query: str, limit: int = 10) -> Result:
        """Earlier cases, with their fixes, whose log lines or fix hold every word of the query."""
        with diag.KnowledgeBase(self._state, knowledge=self._knowledge(), create=False) as base:
            return {"cases": [case.to_dict() for case in base.search(query, limit=limit)]}


def server(folders: Paths, *, state: StrPath | None = None, rules: Paths = (), service: str | None = None) -> MCPServer:
    """Relative paths are taken from the first folder."""
    tools, served = Tools(folders, state, rules, service), MCPServer("diag", version=diag.__version__)
    for name in sorted(vars(Tools)):
        if name.startswith("diag_"):
            # Without hints, a client must assume that a tool destroys. diag_loc adds a case, and may ask the LLM.
            acts = name == "diag_loc"
            hints = ToolAnnotations(read_only_hint=not acts, destructive_hint=False, open_world_hint=acts)
            served.add_tool(_reporting(getattr(tools, name)), annotations=hints)
    return served
