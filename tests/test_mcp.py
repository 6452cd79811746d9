"""`diag mcp`, through the SDK's own client."""

import asyncio
import os
import shutil
import sys

from mcp import Client, StdioServerParameters
from support import INCIDENTS, write


def session(folder, conversation):
    async def talk():
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "diag", "mcp", str(folder)], env=dict(os.environ)
        )
        async with Client(server) as client:
            await conversation(client)

    asyncio.run(talk())


def test_an_agent_probes_diagnoses_and_searches(tmp_path):
    folder = shutil.copytree(INCIDENTS / "homed/homed-hosts-entry-wrong", tmp_path / "served")

    async def conversation(client):
        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result.content
            return result.structured_content

        assert {tool.name: list(tool.input_schema["properties"]) for tool in (await client.list_tools()).tools} == {
            "diag_triage": ["exit_code", "signal", "uptime_ms", "still_alive", "crash_reason"],
            "diag_db": ["db_path"],
            "diag_log_scan": ["log_dir", "since_minutes", "max_lines"],
            "diag_delta": ["baseline_dir", "current_dir", "pattern", "max_items"],
            "diag_loc": ["triage", "db", "log_scan", "delta", "persist"],
            "diag_case_search": ["query", "limit"],
        }
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert [name for name, hint in hints.items() if not hint.read_only_hint or hint.open_world_hint] == ["diag_loc"]
        assert hints["diag_loc"].destructive_hint is False
        results = {
            "triage": await call("diag_triage", still_alive=True, crash_reason="health check failed"),
            "db": await call("diag_db"),
            "log_scan": await call("diag_log_scan", log_dir="logs"),
            "delta": await call(
                "diag_delta", baseline_dir="baseline", current_dir=str(folder / "current"), pattern="host"
            ),
        }
        assert (results["db"]["status"], results["delta"]["modified"]) == ("ok", ["etc/hosts"])
        assert (await call("diag_loc", **results, persist=False))["case"] is None
        answer = await call("diag_loc", **results)
        assert (answer["cause"], answer["targets"]) == ("network.hosts", [{"path": "etc/hosts"}])
        assert [case["id"] for case in (await call("diag_case_search", query="refused"))["cases"]] == [answer["case"]]

    session(folder, conversation)


def test_nothing_outside_the_served_folder_is_read(tmp_path):
    write(tmp_path, {"served/logs/a.log": "", "served/config.db": "", "served-not/private.log": "ERROR out of memory"})
    for link in ("logs/link.log", "config.db-wal"):
        (tmp_path / "served" / link).symlink_to(tmp_path / "served-not/private.log")

    async def conversation(client):
        for name, arguments in [
            ("diag_log_scan", {"log_dir": "../served-not"}),
            ("diag_log_scan", {"log_dir": "logs"}),
            ("diag_db", {}),
            ("diag_delta", {"baseline_dir": ".", "current_dir": str(tmp_path)}),
            ("diag_loc", {"log_scan": {"arguments": {"logs": str(tmp_path / "served-not")}}}),
        ]:
            result = await client.call_tool(name, arguments)
            assert result.is_error and "outside the served folders" in result.content[0].text

    session(tmp_path / "served", conversation)
