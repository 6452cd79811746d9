"""Asks an OpenAI-compatible endpoint for a cause. It must work when DNS or the proxy is what broke."""

import json
import os
import re
import ssl
from typing import Any

import httpx

from diag.cases import LLM_TIMEOUT_SECONDS
from diag.cases.digest import choices
from diag.deadlines import within
from diag.errors import describe
from diag.knowledge.model import Knowledge
from diag.masking import MASK, Masker
from diag.profile import expanded

LARGEST_REPLY = 1 << 20


class _NoAnswer(Exception):
    pass


def ask(settings: dict[str, Any], prompt: str, knowledge: Knowledge, mask: Masker) -> dict[str, Any]:
    """`cause`, `reason` and `tokens`. The cause is from the catalogue, or None with the reason why there is none."""
    cause, key, tokens = None, "", 0
    try:
        key = _key(settings)
        reply = json.loads(_reply(settings, key, prompt))
        tokens = int((reply.get("usage") or {}).get("total_tokens") or 0)
        cause, reason = _choice(reply["choices"][0]["message"]["content"], choices(knowledge))
    except _NoAnswer as error:
        reason = str(error)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        reason = "the reply is not a chat completion"
    reason = mask.excerpt(reason.replace(key, MASK) if key else reason)
    return {"cause": cause, "reason": reason, "tokens": min(max(tokens, 0), 10**9)}


def _choice(content: str, causes: list[str]) -> tuple[str, str]:
    """Models wrap their answer in prose, fences or reasoning, so the last object that names a cause counts."""
    for start in reversed([brace.start() for brace in re.finditer(r'\{\s*"', content[-8000:])]):
        try:
            answer = json.JSONDecoder().raw_decode(content[-8000:], start)[0]
        except ValueError:
            continue
        if answer.get("cause") in causes:
            return answer["cause"], str(answer.get("reason", ""))
    if (bare := content.strip(" \n`\"'.")) in causes:
        return bare, ""
    raise _NoAnswer("its answer names no cause from the catalogue")


def _key(settings: dict[str, Any]) -> str:
    try:
        return expanded(settings.get("api_key", ""), os.environ)
    except KeyError as missing:
        raise _NoAnswer(f"the variable {missing.args[0]} for its key is not set") from None


def _reply(settings: dict[str, Any], key: str, prompt: str) -> bytes:
    seconds = settings.get("timeout", LLM_TIMEOUT_SECONDS)
    try:
        return within(seconds, lambda: _post(settings, key, prompt, seconds + 1))
    except Exception as error:
        raise _NoAnswer(describe(error)) from None


def _post(settings: dict[str, Any], key: str, prompt: str, seconds: float) -> bytes:
    url = httpx.URL(settings["base_url"].rstrip("/") + "/chat/completions")
    headers = {"Host": url.netloc.decode()} | ({"Authorization": f"Bearer {key}"} if key else {})
    # Newer models refuse `temperature` and `max_tokens`, and older servers their replacements, so none is sent.
    body = {"model": settings["model"], "messages": [{"role": "user", "content": prompt}]}
    trust = ssl.create_default_context(cafile=settings.get("ca_file"))
    target = url.copy_with(host=settings["ip"]) if "ip" in settings else url
    with (
        httpx.Client(verify=trust, trust_env=False, timeout=seconds) as client,
        client.stream("POST", target, headers=headers, json=body, extensions={"sni_hostname": url.host}) as response,
    ):
        if response.status_code != httpx.codes.OK:
            raise _NoAnswer(f"HTTP {response.status_code} from {url.host}")
        content = b""
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > LARGEST_REPLY:
                raise _NoAnswer(f"the reply is larger than {LARGEST_REPLY >> 20} MB")
        return content
