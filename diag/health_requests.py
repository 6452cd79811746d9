"""Health checks over HTTP. They use the standard library, which keeps an idle guard small."""

import json
import os
import ssl
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from diag.deadlines import within
from diag.errors import describe
from diag.knowledge.model import Knowledge
from diag.profile import expanded


def failed_request(profile: Mapping[str, Any], seconds: float, knowledge: Knowledge) -> str | None:
    if "health_url" in profile and (problem := _problem(profile["health_url"], {}, None, None, seconds)):
        return f"health check failed: {problem}"
    if llm := profile.get("health_llm"):
        try:
            key = expanded(llm.get("api_key", ""), os.environ)
        except KeyError as missing:
            return f"health check failed: the variable {missing.args[0]} for its key is not set"
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        url, problem = llm["base_url"].rstrip("/") + "/chat/completions", None
        works = [text for entry in knowledge.entries["llm_check"] for text in entry["works"]]
        # Newer models refuse the first name for the limit, and older servers ignore the second.
        # Some of those models also refuse a limit below 16.
        for limit, tokens in (("max_tokens", 1), ("max_completion_tokens", 16)):
            body = {"model": llm["model"], "messages": [{"role": "user", "content": "ping"}], limit: tokens}
            problem = _problem(url, headers, json.dumps(body), llm.get("ca_file"), seconds)
            if problem and problem.startswith("HTTP 400") and any(text in problem for text in works):
                return None
            if not (problem and ("max_completion_tokens" in problem or "max_output_tokens" in problem)):
                break
        return problem and f"LLM health check failed: {problem.replace(key, '***') if key else problem}"
    return None


def _problem(url: str, headers: dict[str, str], body: str | None, ca_file: str | None, seconds: float) -> str | None:
    try:
        parts = urlsplit(url)
    except ValueError as error:
        return f"its URL cannot be read: {error}"

    def ask() -> str | None:
        # Given no port, http.client takes the end of an IPv6 address for one.
        host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
        if parts.scheme == "https":
            trust = ssl.create_default_context(cafile=ca_file)
            connection: HTTPConnection = HTTPSConnection(host, port, timeout=seconds, context=trust)
        else:
            connection = HTTPConnection(host, port, timeout=seconds)
        with closing(connection):
            connection.request(
                "POST" if body else "GET", parts._replace(scheme="", netloc="").geturl() or "/", body, headers
            )
            reply = connection.getresponse()
            return (
                None
                if reply.status < (300 if body else 400)  # a redirected POST reached no model
                else f"HTTP {reply.status} {reply.read(300).decode(errors='replace')}".strip()
            )

    try:
        return within(seconds, ask)
    except (OSError, HTTPException, ValueError, RuntimeError) as error:  # the last if no thread can be started
        if isinstance(error, TimeoutError) and not body:
            return f"timed out after {seconds:g} s"
        return f"{parts.hostname}: {describe(error)}"
