import random
import re
from collections import defaultdict
from pathlib import Path

import pytest
from support import INCIDENTS, write

import diag
from diag.cases.fingerprint import Fingerprinter, failure_of
from diag.evidence import gather
from diag.incidents import arguments, find_incidents, read_case


def fingerprint(folder, knowledge):
    logs, options = arguments(folder, read_case(folder))
    return Fingerprinter(knowledge).of(failure_of(gather(logs, options | {"knowledge": knowledge})))


@pytest.fixture(scope="module")
def fingerprints(knowledge):
    return {folder: fingerprint(folder, knowledge) for folder in find_incidents(str(INCIDENTS))}


def test_incidents_with_different_causes_never_share_one(fingerprints):
    causes = defaultdict(dict)
    for folder, (text, thin) in fingerprints.items():
        if not thin and read_case(folder)["cause"] != "none":  # a recovered service is kept from recall elsewhere
            causes[text][read_case(folder)["cause"]] = Path(folder).name
    assert [found for found in causes.values() if len(found) > 1] == []
    assert len(causes) > 500


def test_it_survives_the_loss_of_every_signature_that_names_a_cause(fingerprints, knowledge, tmp_path):
    silence = "".join(f"- silence: {entry['id']}\n" for entry in knowledge.entries["fact"] if "cause" in entry)
    without = diag.load_knowledge(write(tmp_path, {"none.yaml": silence}))
    identified = {folder: found for folder, found in fingerprints.items() if not found[1]}
    moved = [Path(folder).name for folder, found in identified.items() if fingerprint(folder, without) != found]
    # This log ends inside a restart, and only a signature tells that the new run has failed too.
    assert moved == ["radarr-assembly-gone"]


SAME = [
    "ERROR   {n}{n} the run was aborted",
    "open /srv/a/{w}.db: job {n} failed after {n}ms",
    "pod web-{h}-{w} on 10.0.{n}.4:{n} lost lease {h}-{h}",
    "cannot reach {w}.example.net:443 as {w}@example.org, hostname={w}",
    "GET https://{w}.lan/v1/{w}?x={n} failed with {n} MiB at Tue Aug 4 13:{n}",
    "cannot use C:\\Users\\{w}\\a.db or ./{w}/b.txt",
]


@pytest.mark.parametrize("line", SAME)
def test_incidentals_are_masked(line, knowledge):
    rng, template = random.Random(1), Fingerprinter(knowledge).template
    fillers = {
        "w": lambda: "".join(rng.choices("ghkmnprstuvw", k=5)),
        "n": lambda: str(rng.randrange(10, 60)),
        "h": lambda: f"7{rng.getrandbits(32):x}",
    }
    assert len({template(re.sub(r"\{(.)\}", lambda gap: fillers[gap[1]](), line)) for _ in range(50)}) == 1


@pytest.mark.parametrize(
    ("line", "codes"),
    [
        ("OSError: [Errno {}] it failed", (28, 24)),
        ("upstream returned HTTP {}", (502, 401)),
        ("request failed with status code {}", (429, 500)),
        ("worker exited on signal {}", (9, 11)),
        ("connect() failed ({}: Some text)", (111, 113)),
        ("ORA-{}: it failed", ("00942", "01017")),
        ("Error: P{}: it failed", (1001, 1000)),
        ("pymysql.err.OperationalError: ({}, 'it failed')", (2003, 1045)),
        ("SQLSTATE[{}] it failed", ("23505", "42501")),
        ("ERROR {} (28000): it failed", (1045, 1044)),
        ("Error: Cannot find module './{}'", ("mail", "push")),
        ("KeyError: '{}'", ("model", "user")),
    ],
)
def test_codes_are_kept(line, codes, knowledge):
    assert len({Fingerprinter(knowledge).template(line.format(code)) for code in codes}) == 2


def worklog(seed, shape, *ending):
    rng = random.Random(seed)
    work = [("INFO", rng.choice(["took a task", "sent a parcel", "counted stock", "swept up"])) for _ in range(20)]
    shops = ["north", "south", "east", "west"]
    lines = [(level, text, rng.choice(shops)) for level, text in work] + [
        (*line, f"shop{'abc'[seed]}") for line in ending
    ]
    return "".join(f"2026-08-04 13:00:00 {shape.format(*line)}\n" for line in lines)


@pytest.mark.parametrize("shape", ["{} {} shop={}", "{} {} (on behalf of {})"])
def test_what_the_logger_adds_to_every_line_is_incidental(shape, locate):
    first, again, other = (
        locate(worklog(seed, shape, ("FATAL", f"the {part} is upside down")), exit_code=1).case
        for seed, part in enumerate(["widget", "widget", "tray"])
    )
    assert first == again != other


def test_a_running_services_earlier_stray_error_is_no_part_of_it(locate):
    stray, work, fault = (
        ("ERROR", "a client hung up early"),
        ("INFO", "swept up"),
        ("ERROR", "the widget is upside down"),
    )
    first, again, other = (
        locate(worklog(0, "{} {}", *before, fault, work, fault, fault), alive=True).case
        for before in ([], [stray, work], [stray])
    )
    assert first == again != other


def test_a_message_of_several_lines_above_a_trace_counts(locate):
    log = "Error: Cannot find module '{}'\nRequire stack:\n- /srv/a.js\n    at Module._load (node:internal/loader:10:27)\n"
    assert len({locate(log.format(name), exit_code=1).case for name in ("left", "right")}) == 2


def test_blanking_a_loggers_field_does_not_hide_a_secret_from_the_masker(locate):
    log = worklog(0, "{} {} link={}") + "2026-08-04 13:00:00 FATAL it broke link=postgres://app:hunter2pass@db/x\n"
    log += "2026-08-04 13:00:00 FATAL it gave up link="
    log += "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJwbGFudGVkIn0.c2lnbmF0dXJlcGxhbnRlZA\n"
    case = locate(log, exit_code=1).case
    with diag.KnowledgeBase() as base:
        stored = "\n".join(base.show(case).lines)
    assert "it broke" in stored and "it gave up" in stored
    assert "hunter2pass" not in stored and "c2lnbmF0dXJl" not in stored
