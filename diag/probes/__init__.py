"""Evidence in, facts out. These are the facts that probes make, with their fields; docs/rules.md explains them."""

LOG_FIELDS = (
    "level",
    "text",
    "context",
    "frames",
    "record",
    "stream",
    "source",
    "pid",
    "calm",
    "worked",
    "age",
    "depth",
)
SETTING_FIELDS = ("path", "name", "format", "key", "leaf", "old", "new", "used")
PROBE_FACTS = {
    "exit_given": ("code", "signal"),
    "alive": (),
    "uptime": ("ms",),
    "reason": ("text",),
    "restart_count": ("count",),
    "restarts_seen": ("count", "period", "by"),
    "log": ("text",),
    "symptom": (*LOG_FIELDS, "name", "cause", "family", "weight", "repeats", "vague", "any_level"),
    "complaint": LOG_FIELDS,
    "db_missing": ("path", "problem"),
    "db_corrupt": ("path", "problem"),
    "db_locked": ("path",),
    "db_sources": ("path", "usable", "unusable"),
    "source_invalid": ("path", "source", "key", "field", "problem", "selected"),
    "trees_compared": (),
    "file_changed": ("path", "name", "format", "change", "parses"),
    "file_unchanged": ("path", "name", "format"),
    "parse_broken": ("path", "name", "format", "problem"),
    "setting_changed": SETTING_FIELDS,
    "value_introduced": (*SETTING_FIELDS, "token", "type"),
}
