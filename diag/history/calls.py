"""Commands and HTTP requests as data, so that a later process can make the call that compensates for one."""

import json
import os
import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

from diag.errors import describe
from diag.processes import Argv, as_list, run_command

DEFAULT_TIMEOUT_SECONDS = 30.0
LARGEST_REPLY = 1 << 20
_ALREADY_GONE = (404, 410)


class Command(NamedTuple):
    argv: Argv  # a list, or one string for the shell
    timeout: float = DEFAULT_TIMEOUT_SECONDS
    cwd: str | None = None  # by default where it was recorded


class Http(NamedTuple):
    method: str
    url: str
    body: Any = None  # text, or anything else as JSON
    headers: Mapping[str, str] | None = None
    timeout: float = DEFAULT_TIMEOUT_SECONDS


Call = Command | Http


class Reply(NamedTuple):
    status: int | None  # the exit code or HTTP status; None if there was none
    text: str
    problem: str | None
    may_have_acted: bool  # despite the problem

    def json(self) -> Any:
        return json.loads(self.text)


def to_data(call: Call) -> dict[str, Any]:
    if isinstance(call, Http):
        return call._replace(headers=dict(call.headers or {}))._asdict()
    argv = call.argv if isinstance(call.argv, str) else as_list(call.argv)
    return call._replace(argv=argv, cwd=os.path.abspath(call.cwd or "."))._asdict()


def from_data(data: dict[str, Any]) -> Call:
    return Command(**data) if "argv" in data else Http(**data)


def in_words(call: Call) -> str:
    """Without headers and body. It is still to be masked."""
    if isinstance(call, Http):
        return f"{call.method.upper()} {call.url}"
    return call.argv if isinstance(call.argv, str) else shlex.join(as_list(call.argv))


def perform(call: Call, key: str, *, compensating: bool = False) -> Reply:
    """`key` is the same for each repeat of one call, so that a server can tell them from new ones."""
    if isinstance(call, Command):
        if call.cwd and not os.path.isdir(call.cwd):
            return Reply(None, "", f"there is no folder {call.cwd} to run it in", False)
        done = run_command(call.argv, call.timeout, cwd=call.cwd)
        killed = done.timed_out or (done.code or 0) < 0
        return Reply(done.code, done.output, done.problem and done.says(), killed)
    import httpx

    body: dict[str, Any] = {"content": call.body} if isinstance(call.body, str | None) else {"json": call.body}
    try:
        headers = httpx.Headers({"Idempotency-Key": key})
        headers.update(call.headers or {})
        with httpx.stream(call.method, call.url, headers=headers, timeout=call.timeout, **body) as response:
            content = b""
            for chunk in response.iter_bytes():
                if len(content := content + chunk) > LARGEST_REPLY:
                    break
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        unsent = httpx.ConnectError | httpx.ConnectTimeout | httpx.UnsupportedProtocol | httpx.InvalidURL | ValueError
        return Reply(None, "", describe(error), not isinstance(error, unsent))
    status = response.status_code
    gone = compensating and call.method.upper() == "DELETE" and status in _ALREADY_GONE
    problem = None if response.is_success or gone else f"HTTP {status}"
    return Reply(status, content.decode(response.encoding or "utf-8", "replace"), problem, response.is_server_error)
