import random
import shutil
from pathlib import Path

import pytest
from support import INCIDENTS

import diag
from diag.incidents import arguments, find_incidents, mistake, read_case, replay

ALL = find_incidents(str(INCIDENTS))
# Incidents that are answered wrongly today, each with the reason. They must at least never lead to a restore.
OPEN = dict(line.split(None, 1) for line in (INCIDENTS.parent / "open-incidents.txt").read_text().splitlines()[1:])
SOLVED = [folder for folder in ALL if Path(folder).name not in OPEN]


def name(folder):
    return Path(folder).name


@pytest.mark.parametrize("folder", SOLVED, ids=name)
def test_incident(folder, knowledge):
    assert replay(folder, knowledge) is None


@pytest.mark.parametrize("folder", sorted(set(ALL) - set(SOLVED)), ids=name)
def test_open_incident_is_still_open_and_harmless(folder, knowledge):
    case = read_case(folder)
    logs, options = arguments(folder, case)
    answer = diag.locate(logs, **options, knowledge=knowledge, record=False)
    assert mistake(case, answer, folder, knowledge), "solved: take it off fixtures/open-incidents.txt"
    assert {target.path for target in answer.targets} <= set(case["blame"])


def chatter(rng):
    words = ["cache", "session", "queue", "index", "refreshed", "scheduled", "opened", "entry", "user", "page"]
    quoted = ["out of memory", "connection refused", "panic: nil map", "No space left on device", "401 Unauthorized"]
    for number in range(10_000):
        stamp = f"2016-03-01 {number // 3600:02}:{number // 60 % 60:02}:{number % 60:02}"
        text = f'message received text="{rng.choice(quoted)}"' if number % 9 == 0 else " ".join(rng.sample(words, 4))
        yield f"{stamp} INFO {text}\n"


def another_run(rng):
    errors = ["bind: address already in use", "write /srv/old: no space left on device", "lookup old: no such host"]
    for number, line in enumerate(chatter(rng)):
        if number == 0:
            yield f"{line[:19]} INFO starting old-service 1.2.3\n"
        elif number % 50 == 0 and number < 9_900:
            yield f"{line[:19]} ERROR {rng.choice(errors)}\n"
        else:
            yield line if number < 9_999 else f"{line[:19]} INFO shutdown complete\n"


@pytest.mark.parametrize("earlier", [chatter, another_run])
def test_ten_thousand_earlier_lines_change_no_answer(earlier, tmp_path, knowledge):
    rng = random.Random(20270102)
    lines = "".join(earlier(rng)).encode()
    changed = []
    for folder in SOLVED:
        copy = shutil.copytree(folder, tmp_path / "incident")
        log = rng.choice(
            sorted(path for path in (copy / "logs").rglob("*") if path.suffix in (".log", ".json", ".out")) or [None]
        )
        # With rotations beside it, lines put before a file would land in the middle of the run.
        if log and not list(log.parent.glob(log.name + ".*")):
            log.write_bytes(lines + log.read_bytes())
            changed += [f"{name(folder)}: {wrong}"] if (wrong := replay(str(copy), knowledge)) else []
        shutil.rmtree(copy)
    assert not changed, "\n".join(changed)


def test_every_shipped_rule_fires_in_an_incident_or_has_an_example(knowledge):
    from diag.diagnosis import reason
    from diag.evidence import gather
    from diag.knowledge import find_layers
    from diag.knowledge.building import read_entries

    idle = {rule["id"] for rule in read_entries(find_layers(), trust_shipped=True)["rule"] if "examples" not in rule}
    for folder in ALL:
        logs, options = arguments(folder, read_case(folder))
        idle -= {
            firing.rule.id for firing in reason(gather(logs, options | {"knowledge": knowledge})).reasoning.firings
        }
    # These need a database, which a rule's example cannot hold; test_store.py has a case for each.
    assert {rule["id"] for rule in knowledge.entries["rule"] if "config-store" not in rule["file"]} & idle == set()


def test_every_cause_has_advice_and_something_that_concludes_it(knowledge):
    concluded = {entry.get("cause") for entry in knowledge.entries["fact"]}
    concluded |= {rule["then"].get("cause") for rule in knowledge.entries["rule"]}
    assert set(knowledge.causes) - concluded == {"unknown"}
    assert all(cause["advice"] and cause["says"] for cause in knowledge.causes.values())
    assert {read_case(folder)["cause"] for folder in ALL} == set(knowledge.causes)
