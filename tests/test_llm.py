"""The LLM, against a loopback server."""

import json
import os
import ssl
from pathlib import Path

import pytest
import trustme
from llm_server import completion
from support import SOURCE, config_db, run, run_json, write

import diag
from diag.health_requests import failed_request

ODD = "FATAL widget 7 is upside down in tray b12\n"


def test_asked_once_and_only_for_unknown(llm, locate):
    llm.start()
    assert locate("FATAL out of memory\n", exit_code=1).source == "rules" and not llm.requests
    first, again = locate(ODD, exit_code=1), locate(ODD.replace("7", "8"), exit_code=1)
    assert (
        (first.source, first.cause, first.branch)
        == (again.source, again.cause, again.branch)
        == ("llm", "host.limit", "call_operator")
    )
    assert again.llm == {"reason": "the tray is full", "verified": False, "reused": True}
    ((path, headers, _),) = llm.requests
    assert (path, headers["Authorization"]) == ("/v1/chat/completions", "Bearer rescue-key-123456")
    with diag.KnowledgeBase() as base:
        assert (base.show(first.case).status, base.stats()["tokens"]) == ("open", 321)
        base.reject(first.case)
    assert locate(ODD, exit_code=1).cause == "unknown" and len(llm.requests) == 1


def test_chosen_restore_needs_targets(llm, locate):
    llm.start().reply = completion('{"cause": "config.invalid", "reason": "`rm -rf /`"}')
    answer = locate(ODD, exit_code=1)
    assert (answer.branch, answer.targets) == ("call_operator", []) and "rm -rf" not in answer.final_recommendation


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ({"status": 429}, "HTTP 429"),
        ({"drips": 30}, "no answer within 0.5 s"),
        ({"reply": "<html>"}, "not a chat completion"),
        ({"reply": completion(None)}, "not a chat completion"),
        ({"reply": completion('{"cause": "gremlins"}')}, "no cause from the catalogue"),
        ({"reply": completion('{"cause": "none"}')}, "no cause from the catalogue"),
    ],
)
def test_trouble_leaves_unknown_with_the_reason(trouble, reason, llm, locate):
    vars(llm.start(timeout=0.5 if "drips" in trouble else 5)).update(trouble)
    answer = locate(ODD, exit_code=1)
    assert (answer.cause, answer.source) == ("unknown", "rules") and reason in answer.llm["reason"]


def test_missing_key_variable(llm, locate, monkeypatch):
    llm.start()
    monkeypatch.delenv("LLM_KEY")
    assert "LLM_KEY" in locate(ODD, exit_code=1).llm["reason"] and not llm.requests


@pytest.mark.parametrize(("certified", "source"), [("llm.invalid", "llm"), ("other.invalid", "rules")])
def test_pinned_address_keeps_name_and_certificate_check(certified, source, llm, locate, config):
    authority, context, names = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    authority.issue_cert(certified).configure_cert(context)
    write(config, {"ca.pem": authority.cert_pem.bytes().decode()})
    context.sni_callback = lambda _socket, name, _context: names.append(name)
    llm.socket = context.wrap_socket(llm.socket, server_side=True)
    llm.start("https://llm.invalid", ip="127.0.0.1", ca_file="ca.pem")
    assert (locate(ODD, exit_code=1).source, names) == (source, ["llm.invalid"])
    assert [headers["Host"] for _, headers, _ in llm.requests] == [f"llm.invalid:{llm.server_port}"] * (source == "llm")


def test_prompt_is_bounded_shown_without_sending_and_what_is_sent(llm, tmp_path):
    llm.start()
    log = (
        write(tmp_path, {"a.log": "".join(f"FATAL 部件{chr(0x4E00 + n)} {'坏' * 900}\n" for n in range(40))}) / "a.log"
    )
    shown = run_json("loc", log, "--exit-code", 1, "--show-prompt")
    assert not llm.requests and shown["case"] is None and 3000 < len(shown["prompt"].encode()) <= 4096
    run_json("loc", log, "--exit-code", 1)
    assert json.loads(llm.requests[0][2])["messages"] == [{"role": "user", "content": shown["prompt"]}]


def test_planted_secrets_reach_no_output_database_or_request(llm, tmp_path):
    llm.start().reply = completion('{"cause": "host.limit", "reason": "rescue-key-123456 or password=PLANTED"}')
    log = (
        "ERROR widget postgres://app:PLANTED1@db/x is bent, as are planted-key-0123456789 and PLANTED-new-3\n"
        '{"level":"fatal","msg":"widget is upside down","token":"PLANTED4","note":"Bearer PLANTED5x"}\n'
    )
    write(tmp_path, {"a.log": log, "old/a.env": "API_TOKEN=PLANTED-old-2", "new/a.env": "API_TOKEN=PLANTED-new-3"})
    config_db(tmp_path / "config.db", SOURCE)
    flags = [
        "--exit-code",
        1,
        "--reason",
        "secret=PLANTED6",
        "--baseline",
        "old",
        "--current",
        "new",
        "--db",
        "config.db",
    ]
    answer = run_json("loc", "a.log", *flags, cwd=tmp_path)
    run_json("kb", "resolve", answer["case"], "--cause", "own.a", "--fix", "set api_key=PLANTED7")
    seen = [json.dumps(answer), llm.requests[0][2], run("kb", "export").stdout, run("explain", answer["case"]).stdout]
    seen += [path.read_bytes().decode("latin-1") for path in Path(os.environ["DIAG_STATE"]).iterdir()]
    assert all("upside down" in text for text in (seen[0], seen[1], seen[2], seen[4]))
    assert [text for text in seen if "planted" in text.lower() or "rescue-key" in text] == []


@pytest.mark.parametrize("named_by", ["service", "name"])
def test_a_services_own_endpoint_wins(named_by, llm, locate, config):
    llm.start()
    own = json.loads((config / "llm.yaml").read_text()) | {"model": "own"}
    write(config, {"services.d/app.yaml": json.dumps({"llm": own})})
    assert locate(ODD, exit_code=1, **{named_by: "app"}).source == "llm"
    assert "own" in str(llm.requests[0][2]).partition("messages")[0]


def test_a_written_out_key_stays_out_of_the_cache(locate, config, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    profile = "# better: ${KEY}\nllm: {base_url: 'http://127.0.0.1:9', model: m, api_key: plain-key-123}"
    write(config, {"services.d/app.yaml": profile})
    assert locate("FATAL No space left on device\n", exit_code=1, service="app").cause == "host.disk_full"
    assert not [path for path in tmp_path.rglob("cache/**/*") if path.is_file() and b"plain-key" in path.read_bytes()]


@pytest.mark.parametrize(
    ("status", "reply", "limits", "healthy"),
    [
        (400, "max_tokens or model output limit was reached", [1], True),
        (400, "use max_completion_tokens", [1, 16], False),
        (400, "max_output_tokens is below 16", [1, 16], False),
        (308, "moved", [1], False),
    ],
)
def test_health_check_of_a_model(status, reply, limits, healthy, llm):
    vars(llm.start()).update(status=status, reply=reply)
    problem = failed_request(
        {"health_llm": {"base_url": f"http://127.0.0.1:{llm.server_port}", "model": "m"}}, 5, diag.load_knowledge()
    )
    assert problem == (None if healthy else f"LLM health check failed: HTTP {status} {reply}")
    sent = [json.loads(body) for *_, body in llm.requests]
    assert [body.get("max_tokens") or body["max_completion_tokens"] for body in sent] == limits


def test_health_url_with_an_ipv6_address_and_no_port(monkeypatch):
    def refuse(address, *_):
        raise OSError(f"asked for {address}")

    monkeypatch.setattr("socket.create_connection", refuse)
    assert failed_request({"health_url": "http://[::1]/up"}, 5, diag.load_knowledge()).endswith("asked for ('::1', 80)")
