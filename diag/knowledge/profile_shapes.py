"""The shapes of a service profile, which guard.yaml also is, and of llm.yaml."""

from diag.knowledge.shapes import FLAG, INTEGER, TEXT, Shape, choice, listing, many, record

DURATION: Shape = {"type": ["string", "number"], "format": "go-duration"}
INTERVAL = DURATION | {"x-least": 0.001}
COUNT = INTEGER | {"minimum": 1}
COMMAND: Shape = {"anyOf": [TEXT | {"format": "shell"}, listing(TEXT) | {"minItems": 1}]}
URL = TEXT | {"pattern": "^https?://[^/]", "description": "a URL; begin it with http:// or https://"}
PATHS = many(TEXT) | {"anyOf": [TEXT, listing(TEXT)]}  # may be empty
_ENDPOINT = {"base_url": TEXT, "model": TEXT, "api_key": TEXT, "ca_file": TEXT}
_LLM_KEYS = _ENDPOINT | {"ip": TEXT, "timeout": {"type": "number", "minimum": 0.1, "maximum": 3600}}
LLM = record(["base_url", "model"], **_LLM_KEYS)
_SOURCES = listing(record([], **_LLM_KEYS, name=TEXT, adapter=TEXT, thinking_enabled=FLAG))
_EVIDENCE = {"logs": PATHS, "rules": PATHS} | dict.fromkeys(
    ("unit", "journal", "db", "data", "baseline", "current"), TEXT
)
_HISTORY = {
    "watch": PATHS,
    "exclude": PATHS,
    "retention": record([], keep_all=DURATION, keep_daily=DURATION, keep_monthly=DURATION),
}
_HEALTH = {
    "health_command": COMMAND,
    "health_url": URL,
    "health_llm": record(["base_url", "model"], **_ENDPOINT | {"base_url": URL}),
    "health_failures": COUNT,
    "heartbeat_file": TEXT,
    "heartbeat_socket": TEXT,
    **dict.fromkeys(("health_interval", "health_timeout", "heartbeat_interval", "heartbeat_timeout"), INTERVAL),
    **dict.fromkeys(("good_after", "start_timeout"), DURATION),
}
_RECOVERY = {
    **dict.fromkeys(("command", "reload_command", "stop_command", "start_command", "restart_command"), COMMAND),
    **dict.fromkeys(("hook_command", "failback_command", "reboot_command"), COMMAND),
    **dict.fromkeys(("command_timeout", "stop_timeout", "backoff", "max_backoff"), INTERVAL),
    **dict.fromkeys(("service", "user", "llm_snapshot"), TEXT),
    "environment_files": PATHS,
    "max_restarts": COUNT,
    "reboot_grace": DURATION,
    "failback_enabled": FLAG,
    "last_resort": choice("none", "restart_app", "reboot"),
    "last_resort_cfg": record([], snapshot_before=FLAG, rollback=FLAG),
    "recovery": record(
        [],
        max_attempts=COUNT,
        attempt_timeout=INTERVAL,
        plugins=listing(TEXT),
        knowledge_base=TEXT,
        trigger_prompt=TEXT,
    ),
    "system": record([], protected_paths=listing(TEXT), network_paths=listing(TEXT)),
}
PROFILE = record([], **_EVIDENCE, **_HISTORY, **_HEALTH, **_RECOVERY, llm=record([], **_LLM_KEYS, sources=_SOURCES))
