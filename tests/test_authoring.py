"""A rule author's tools: the user's folders, `check` and `explain`."""

import json
import random
import shutil

import jsonschema
import pytest
import yaml
from support import INCIDENTS, ROOT, refusal, run, run_json, write

import diag
from diag.knowledge.loosening import rough
from diag.knowledge.prefilter import Prefilter, compile_patterns, serialised
from diag.knowledge.shapes import ENTRIES
from diag.patterns import Pattern

OWN = r"""
- cause: acme.licence
  says: The licence has run out
  advice: 'Renew licence {serial}: `acme renew {serial}`.'
- fact: licence_lapsed
  cause: acme.licence
  match: 'licen[cs]e (?P<serial>\S+) lapsed'
  examples: [{line: 'FATAL licence A-7 lapsed', serial: A-7}]
  counterexamples: ['licence A-7 renewed']
"""
SIGNATURE = "- fact: f\n  match: 'boom'\n  examples: [boom]\n"


def test_shipped_knowledge_passes_its_own_check():
    result = diag.check()
    assert result.problems == [] and result.examples > 400


def test_own_cause_loads_from_rules_d_and_an_edit_counts_at_once(config, tmp_path):
    log = write(tmp_path, {"a.log": "FATAL licence A-7;reboot lapsed\n"}) / "a.log"
    write(config / "rules.d", {"acme.yaml": OWN})
    answer = diag.locate(log, exit_code=1)
    assert (answer.cause, answer.branch) == ("acme.licence", "call_operator")
    assert "`acme renew 'A-7;reboot'`" in answer.final_recommendation
    write(config / "rules.d", {"acme.yaml": OWN.replace("has run out", "is now void")})
    assert diag.locate(log, exit_code=1).summary == "The licence is now void"


@pytest.mark.parametrize(
    ("own", "cause", "branch"),
    [
        ("- silence: errno.bind_failed", "unknown", "escalate"),
        ("- silence: fault-is-cause", "unknown", "escalate"),
        ("- {id: errno.bind_failed, fact: bind_failed, cause: host.lock_held, match: 'in use'}", "host.lock_held", "call_operator"),
        ("- {cause: host.port_in_use, branch: wait_upstream}", "host.port_in_use", "wait_upstream"),
        ("- {fact: mine, role: noise, match: ':8080'}", "unknown", "escalate"),
        ("- {fact: bind_failed, cause: host.port_in_use, match: 'other words'}", "host.port_in_use", "call_operator"),
    ],
)  # fmt: skip
def test_override_and_silence(own, cause, branch, tmp_path):
    write(tmp_path, {"rules/own.yaml": own, "a.log": "listen :8080: address already in use\n"})
    answer = diag.locate(tmp_path / "a.log", exit_code=1, rules=tmp_path / "rules")
    assert (answer.cause, answer.branch) == (cause, branch)


def test_own_rule_joins_orders_counts_and_explains(tmp_path):
    own = r"""
- {fact: connected, match: 'connected to (?P<port>\d+)'}
- cause: acme.flapping
- rule: flapping
  when:
    outage: {fact: connect_failed, port: 5432, at_least: 30, within: 60}
  unless: {fact: connected, port: $outage.port, after: outage}
  then: {cause: acme.flapping, explains: [outage], because: '{outage.count} refusals on {port}'}
"""
    lines = [f"2026-08-04 13:00:{n:02} ERROR dial tcp 10.0.0.1:5432: connection refused\n" for n in range(55)]
    write(tmp_path, {"rules/own.yaml": own, "a.log": "".join(lines), "b.log": "".join(lines) + "connected to 5432\n"})
    answer = diag.locate(tmp_path / "a.log", exit_code=1, rules=tmp_path / "rules")
    assert (answer.summary, answer.ranked_hypotheses[1].notes[0]) == (
        "55 refusals on 5432",
        "a symptom of acme.flapping",
    )
    assert diag.locate(tmp_path / "b.log", exit_code=1, rules=tmp_path / "rules").cause == "upstream.down"


RULE = "- rule: r\n  when:\n    a: {%s}\n  then: {%s}\n"
BROKEN = [
    ("- fact: f\n  mach: boom\n", 2, "unknown key 'mach'; did you mean 'match'?"),
    ("- fcat: f\n  match: boom\n  examples: []\n", 1, "did you mean 'fact'?"),
    ("- fact: f\n  match: a\n  match: b\n", 3, "duplicate key 'match'"),
    (SIGNATURE * 2, 4, "duplicate id 'own.f', first at"),
    ("- fact: f\n  match:\n    - ok\n    - '(boom'\n", 4, "bad pattern"),
    ("- fact: f\n  match: 'x*'\n", 2, "matches every line"),
    ('- fact: f\n  match: "\\bboom"\n', 2, "single quotes"),
    ("- fact: f\n  match: [a-z]+\n", 2, "not valid YAML"),
    ("- fact: f\n  match: '(?=.*boom)'\n", 2, "requires no text outside look-arounds"),
    ("- fact: f\n  match: '(?:boom){e<=1}'\n", 2, "'{e<=1}' is fuzzy matching"),
    ("- fact: f\n  match: '(?V1)[[a-z]--[b]]oom'\n", 2, "Hyperscan cannot use"),
    ("- fact: f\n  match: 'a(?x: b )'\n", 2, "x flag that does not open the pattern"),
    ("- fact: f\n  cause: host.disk_ful\n  match: a\n", 2, "did you mean 'host.disk_full'?"),
    ("- fact: f\n  match: a\n  weight: 900\n", 3, "from 0 to 100"),
    ("- fact: f\n  match: a\n  says: '{nope}'\n", 3, "unknown field 'nope'"),
    ("fact: f\nmatch: a\n", 1, "start each item with '- '"),
    ("- silence: errno.bind_faild\n", 1, "did you mean 'errno.bind_failed'?"),
    (RULE % ("fact: bind_faild", "cause: none"), 3, "unknown fact 'bind_faild'"),
    (RULE % ("fact: bind_failed, prot: 1", "cause: none"), 3, "did you mean 'port'?"),
    (RULE % ("fact: bind_failed, port: $b.port", "cause: none"), 3, "unknown earlier clause 'b'"),
    (RULE % ("fact: bind_failed", "cause: none, branch: reboot"), 4, "unknown branch 'reboot'"),
    (RULE % ("fact: fault", "fact: dismissed, like: a"), None, "break the cycle"),
]


@pytest.mark.parametrize(("text", "line", "says"), BROKEN, ids=[says for *_, says in BROKEN])
def test_broken_file_is_refused_with_its_line(text, line, says, tmp_path):
    with pytest.raises(diag.KnowledgeError) as refused:
        diag.load_knowledge(write(tmp_path, {"own.yaml": text}))
    assert says in str(refused.value)
    assert line is None or str(refused.value).startswith(f"{tmp_path}/own.yaml:{line}: ")


def test_broken_file_is_bad_input_to_loc_and_a_failed_check(tmp_path):
    write(tmp_path, {"own.yaml": "- fact: f\n  mach: boom\n- rule: r\n"})
    assert "own.yaml:2" in refusal("loc", "--exit-code", 1, "--rules", tmp_path)
    done = run("check", tmp_path, "--json")
    assert (done.returncode, len(json.loads(done.stdout)["problems"])) == (1, 2)


def test_check_runs_examples_and_replays_incidents(tmp_path):
    own = r"""- fact: f
  match:
    - 'boom (?P<n>\d+)'
    - 'never seen'
  examples:
    - {line: 'boom 7', n: 8}
    - 'bang'
    - 'INFO said "boom 7"'
  counterexamples: ['no boom 1']
- fact: slow
  match: '(a|aa)+$'
- rule: r
  when: {a: {fact: f}}
  then: {cause: process.hang}
  examples:
    - {log: calm}
"""
    write(tmp_path, {"own.yaml": own})
    incident = shutil.copytree(INCIDENTS / "daemons/traefik-yaml-indent", tmp_path / "incident")
    (incident / "case.json").write_text('{"exit_code": 1, "cause": "none"}')
    expected = [
        ":6: example expects n '8', but it is '7'",
        ":7: example does not match",
        ":8: example does not match own.f: without prefixes, frames and quoted text",
        ":9: counterexample matches",
        ":4: no example reaches pattern 'never seen'",
        ":11: pattern '(a|aa)+$' backtracks catastrophically",
        ":16: rule r does not fire",
        "incident: expected none, got config.invalid",
    ]
    problems = diag.check(tmp_path).problems
    assert [text for text in expected if not any(text in problem for problem in problems)] == []
    assert len(problems) == len(expected)


def test_runaway_pattern_costs_its_signature_and_not_the_diagnosis(tmp_path):
    log = "a" * 60 + "!\nFATAL out of memory\n"
    write(tmp_path, {"rules/own.yaml": "- {fact: slow, match: '(a|aa)+$'}", "a.log": log})
    answer = diag.locate(tmp_path / "a.log", exit_code=1, rules=tmp_path / "rules")
    assert answer.cause == "process.oom" and "own.yaml:1: a pattern took over" in answer.not_checked[0]


def test_yaml_words_stay_text(tmp_path):
    own = (
        "- fact: f\n  match: 22:22\n  set: {mode: 0755, answer: no}\n  cause: process.hang\n  says: '{mode} {answer}'\n"
    )
    write(tmp_path, {"rules/own.yaml": own.replace("\n", "\r\n").encode("utf-16"), "a.log": "at 22:22\n"})
    assert diag.locate(tmp_path / "a.log", exit_code=1, rules=tmp_path / "rules").summary == "0755 no"


def test_mangled_files_give_errors_not_tracebacks(tmp_path):
    from diag.knowledge import find_layers
    from diag.knowledge.catalogue import read_layers
    from diag.knowledge.validation import validate

    rng, shipped, refused = random.Random(2), find_layers(), 0
    lines = (OWN + RULE % ("fact: fault, port: {min: 1}, at_least: 2", "cause: $a.cause")).split("\n")
    for _ in range(40):
        mangled = [
            line.replace(rng.choice(line or " "), rng.choice(["", "[", "{", "$", "-"]), 1)
            if rng.random() < 0.15
            else line
            for line in lines
        ]
        problems = []
        entries = read_layers([*shipped, [("own.yaml", "\n".join(mangled).encode())]], problems)
        if not problems:
            validate(entries, problems, trust_shipped=True)
        assert all(problem.startswith("own.yaml:") for problem in problems)
        refused += bool(problems)
    assert refused > 15


def test_schema_accepts_the_shipped_files_and_rejects_a_typo():
    schema = json.loads((ROOT / "schemas/rules.schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    for folder in ("signatures", "rules", "kb"):
        for path in (ROOT / folder).rglob("*.yaml"):
            validator.validate(yaml.load(path.read_bytes(), yaml.CSafeLoader))
    assert not validator.is_valid([{"fact": "f", "mach": "boom"}])


def test_no_entry_can_be_mistaken_for_an_earlier_kind():
    kinds = list(ENTRIES)
    assert [kind for at, kind in enumerate(kinds) if set(kinds[:at]) & set(ENTRIES[kind]["properties"])] == []


HOSTS = INCIDENTS / "homed/homed-hosts-entry-wrong"
EXPLAIN = ["explain", HOSTS / "logs", "--alive", "--baseline", HOSTS / "baseline", "--current", HOSTS / "current"]


def test_proof_reaches_the_lines():
    def leaves(step):
        return [step["evidence"]] * bool(step["evidence"]) + [
            leaf for inner in step["because"] for leaf in leaves(inner)
        ]

    proof = run_json(*EXPLAIN)["proof"][0]
    assert proof["rule"] == "hosts-edit-misroutes"
    cited = {(leaf["file"].rpartition("/")[2], leaf["line"]) for leaf in leaves(proof)}
    assert cited >= {("hosts", 7), ("stderr.log", 240)}


@pytest.mark.parametrize(
    ("cause", "says"),
    [
        ("upstream.down", "it is a symptom of network.hosts"),
        ("process.oom", "no line matches a signature of process.oom"),
        ("network.proxy", "'edit' finds no proxy_changed"),
        ("network.hosts", "is the answer"),
    ],
)
def test_why_not(cause, says):
    assert says in run(*EXPLAIN, "--why-not", cause).stdout


def test_why_not_a_line_that_was_dismissed():
    logs = INCIDENTS / "daemons/redis-healthy-after-bgsave-recovered/logs"
    assert "worked again after it" in run("explain", logs, "--alive", "--why-not", "host.disk_full").stdout
    assert "did you mean 'process.oom'" in refusal("explain", logs, "--why-not", "process.om")


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("(?x) disk \\s+ [ #] full  # why\n \\ now", "disk #full now"),
        *((f"{flag}disk(?#a comment) full", "disk full") for flag in ("(?s)", "(?a)", "(?r)", "(?V0)")),
        *((f"caf{one} shut", "café shut") for one in (".", ".?", r"\S", r"\W", "[^a]", r"[\s\S]", "[[:^alpha:]]", r"\X")),
        *((f"caf{one} shut", "café shut") for one in (r"\xe9", r"\u00e9", r"\351", r"[\xe0-\xff]", r"\P{Nd}", "[éè]")),
        (r"disk\N{EM DASH}full", "disk—full"),
        (r"disk\040\pLull\hnow", "disk full\tnow"),
        *((f"(?P<a>ab) is {again}!", "ab is ab!") for again in (r"\1", "(?P=a)", r"\g<a>", "(?&a)", "(?1)")),
        ("(<)?disk(?(1)>) full", "disk full"),
        ("disk (?(?=f)full|gone)!", "disk gone!"),
        ("(?|(a)|(b)) disk(*SKIP) full", "b disk full"),
        ("got {} for {name}", "got {} for {name}"),
        ("(?-i:key [^A-Z]) gone", "key a gone"),
        ("disk[.a.]x{2,70000}", "diskaxx"),
    ],
)  # fmt: skip
def test_prefilters_find_what_the_pattern_matches(source, line):
    assert Pattern(source, "").search(line)
    for database in (compile_patterns([source]), serialised(rough([source], []))):
        assert Prefilter(database).scan(line.encode()) and not Prefilter(database).scan(b"all is well")
