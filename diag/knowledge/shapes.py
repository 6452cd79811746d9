"""The shape of every YAML entry, as JSON Schema. The reader enforces it and editors get the same text."""

from typing import Any

from diag.engine.rules import COMPARISONS
from diag.logs import LEVELS, ROLES

Shape = dict[str, Any]


def listing(item: Shape) -> Shape:
    return {"type": "array", "items": item}


def many(item: Shape) -> Shape:
    """One item or a list of them; the reader always returns a list."""
    return {"anyOf": [item, listing(item) | {"minItems": 1}], "x-many": True}


def record(required: list[str], other: Shape | bool = False, /, **properties: Shape) -> Shape:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": other}


def mapping(value: Shape) -> Shape:
    return record([], value)


def choice(*names: str) -> Shape:
    return {"type": "string", "enum": list(names)}


TEXT: Shape = {"type": "string"}
SCALAR: Shape = {"type": ["string", "number", "boolean"]}
NAME: Shape = {"type": "string", "pattern": r"^[A-Za-z][A-Za-z0-9_.-]*$"}
REGEX: Shape = {"type": "string", "format": "regex", "minLength": 1}
FLAG: Shape = {"type": "boolean"}
INTEGER: Shape = {"type": "integer"}
PERCENT: Shape = {"type": "integer", "minimum": 0, "maximum": 100}
SENTENCE = many(TEXT)
STEPS = {"anyOf": [TEXT, listing(SENTENCE)], "x-many": True}
EXAMPLES = listing({"anyOf": [TEXT, record(["line"], SCALAR, line=TEXT)]})
COUNTEREXAMPLES = listing(TEXT)

OPERAND: Shape = {"anyOf": [SCALAR, listing(SCALAR)]}
OPERATORS = record(
    [], **(dict.fromkeys(COMPARISONS, SCALAR) | dict.fromkeys(("is", "not", "differs"), OPERAND))
    | {"matches": REGEX, "present": FLAG},
)  # fmt: skip
CLAUSE = record(
    ["fact"],
    {"anyOf": [SCALAR, listing(SCALAR), OPERATORS]},
    fact=many(NAME),
    after=NAME,
    before=NAME,
    within={"type": "number", "minimum": 0},
    at_least={"type": "integer", "minimum": 1},
)
CONCLUSIONS = {
    "fact": record(["fact"], SCALAR, fact=NAME, like=NAME, because=SENTENCE),
    "adjust": record(["adjust", "by"], adjust=NAME, by=INTEGER, because=SENTENCE),
    "cause": record(
        ["cause"],
        cause=TEXT,
        branch=NAME,
        confidence={"anyOf": [PERCENT, {"type": "string", "pattern": r"^\$"}]},
        bonus=INTEGER,
        target=TEXT,
        key=TEXT,
        explains=many(NAME),
        because=SENTENCE,
        advice=STEPS,
    ),
}
INCIDENTS = listing(
    record(
        [],
        log=TEXT,
        exit_code=INTEGER,
        signal=SCALAR,
        uptime_ms=INTEGER,
        alive=FLAG,
        reason=TEXT,
        restarts=INTEGER,
        archived=FLAG,
        baseline=mapping(TEXT),
        current=mapping(TEXT),
        cause=NAME,
        branch=NAME,
    )
)


def _patterns(kind: str, required: list[str], /, **properties: Shape) -> Shape:
    common = {kind: NAME, "match": many(REGEX), "examples": EXAMPLES, "counterexamples": COUNTEREXAMPLES}
    return record([kind, *required], **common, **properties)


_THRESHOLDS = ("floor", "default", "ceiling", "symptom", "close", "contested", "sure", "kb", "llm")
_ARCHIVE_NUMBERS = (
    *("near_lines", "row_gap_s", "gap_s", "outage_errors", "warnings_per_error", "stalled_s", "crash_repeats"),
    *("regular_repeats", "loop_failures", "loop_gap_s", "silent_loop_runs", "silent_loop_gap_s"),
)

# An entry's kind is the first of these keys that it has.
ENTRIES: dict[str, Shape] = {
    "rule": record(
        ["rule", "when", "then"],
        rule=NAME,
        when=mapping(CLAUSE) | {"minProperties": 1},
        unless=many(CLAUSE),
        then={"anyOf": list(CONCLUSIONS.values())},
        examples=INCIDENTS,
        counterexamples=INCIDENTS,
    ),
    "fact": _patterns(
        "fact",
        ["match"],
        id=NAME,
        cause=NAME,
        weight=PERCENT,
        role=choice(*ROLES),
        fatal=FLAG,
        any_level=FLAG,
        vague=FLAG,
        reads_quotes=FLAG,
        exclude=many(REGEX),
        extract=many(NAME),
        set=mapping(SCALAR),
        says=SENTENCE,
        advice=STEPS,
    ),
    "silence": record(["silence"], silence=NAME),
    "cause": record(["cause"], cause=NAME, branch=NAME, says=SENTENCE, advice=STEPS, suggest=FLAG),
    "branch": record(["branch", "says"], branch=NAME, says=TEXT, restores=FLAG, advice=STEPS),
    "field": _patterns("field", ["match"]),
    "prefix": _patterns("prefix", ["match"]),
    "timestamp": _patterns("timestamp", ["match"]),
    "llm_check": record(["llm_check", "works"], llm_check=NAME, works=listing(TEXT)),
    "anchors": record(["anchors", "words"], anchors=NAME, words=listing(TEXT)),
    "months": record(["months", "names"], months=NAME, names=listing(many(TEXT)) | {"minItems": 12}),
    "levels": _patterns("levels", [], names=record([], **dict.fromkeys(LEVELS, listing(SCALAR)))),
    "structure": record(
        ["structure"],
        structure=NAME,
        **dict.fromkeys(("envelope", "time", "level", "pid", "source", "host"), listing(TEXT)),
        **dict.fromkeys(("message", "error", "detail", "quoted"), listing(TEXT)),
    ),
    "trace": record(
        ["trace"],
        trace=NAME,
        frames=many(REGEX),
        fillers=many(REGEX),
        source_frames=many(REGEX),
        pointers=many(REGEX),
        causes=many(REGEX),
        effects=many(REGEX),
        examples=EXAMPLES,
        counterexamples=COUNTEREXAMPLES,
    ),
    "quote": _patterns("quote", ["match"], at=many(choice(*LEVELS))),
    "fingerprint": _patterns(
        "fingerprint", ["match"], words=many(REGEX), formats=listing(NAME), settings=listing(NAME)
    ),
    "secret": _patterns("secret", [], keys=many(REGEX)),
    "config": _patterns(
        "config", ["files"], files=many(TEXT), parser=choice("json", "yaml", "toml"), look_up_keys=FLAG
    ),
    "token": _patterns("token", ["match"]),
    "setting": record(
        ["setting", "says"], setting=NAME, format=many(NAME), key=REGEX, value=REGEX, says=SENTENCE, id=NAME
    ),
    "store": record(
        ["store", "table", "sources", "required"],
        store=NAME,
        table=NAME,
        sources=TEXT,
        selected_by=TEXT,
        required=mapping(REGEX),
        absent=listing(TEXT),
        settings=TEXT,
    ),
    "layout": record(
        ["layout"],
        layout=NAME,
        logs=TEXT,
        db=TEXT,
        db_snapshot=TEXT,
        baseline=TEXT,
        reports=TEXT,
        heartbeat_file=TEXT,
        heartbeat_socket=TEXT,
        recovery_task=TEXT,
        report_tool=TEXT,
        report_causes=mapping(listing(TEXT)),
        baseline_files=mapping(many(TEXT)),
    ),
    "archive": record(
        ["archive", "serious", "serious_texts", "retry", "service_keys", "host_keys", *_ARCHIVE_NUMBERS],
        archive=NAME,
        serious=many(REGEX),
        serious_texts=many(TEXT),
        retry=many(REGEX),
        service_keys=listing(TEXT),
        host_keys=listing(TEXT),
        **dict.fromkeys(_ARCHIVE_NUMBERS, INTEGER | {"minimum": 1}),
    ),
    "ranking": record(["ranking", *_THRESHOLDS], ranking=NAME, **dict.fromkeys(_THRESHOLDS, PERCENT)),
}
RULE_FILE = listing({"anyOf": list(ENTRIES.values())})
_CASE = record(
    ["cause"],  # the import asks for a missing fix in its own words
    case=TEXT,
    cause=NAME,
    branch=NAME,
    fix=TEXT,
    worked={"type": "integer", "minimum": 0},
    service=TEXT,
    **dict.fromkeys(("verdicts", "lines", "frames"), listing(TEXT)),
)
EXPORT = record(["format", "cases"], format=INTEGER, cases=listing(_CASE))


def json_schemas() -> dict[str, Shape]:
    from diag.knowledge.profile_shapes import PROFILE

    header = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        "rules": header | {"title": "diag signatures, rules and causes"} | RULE_FILE,
        "service": header | {"title": "diag service profile and guard.yaml"} | PROFILE,
    }
