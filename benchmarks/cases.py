"""`diag loc` with 100,000 cases against none, recording on: python benchmarks/cases.py [CASES]"""

import random
import sys
import tempfile
import time
from pathlib import Path

from common import BARE, DIAG, ROOT, ROUTINE, WORDS, side_by_side
from loc import command

import diag
from diag.cases.fingerprint import Failure

UNKNOWN = "2026-08-04 13:18:50 FATAL the ledger worker for the billing session is {}\n"


def fill(state, count):
    """Every case is resolved and shares words with the unknown failure, which is the most work for `similar`."""
    rng, words = random.Random(1), [word for word in ROUTINE.split() if word.isalpha()]
    with diag.KnowledgeBase(state) as base, base.store.writing():
        for _ in range(count):
            lines = [" ".join(rng.choices(words, k=9)) for _ in range(3)]
            failure = Failure(rng.choice(WORDS), ["exit 1"], lines, [])
            answer = {"cause": "own.filler", "branch": "call_operator", "fix": "restart it", "status": "resolved"}
            base.store.insert(failure, count=1, last_seen=time.time(), **answer)


def main(count):
    with tempfile.TemporaryDirectory() as scratch:
        logs = {name: Path(scratch, name) for name in ("recalled", "unknown")}
        for name, log in logs.items():
            log.write_text(UNKNOWN.format("sulking" if name == "unknown" else "upside down"))
        commands = {"bare": BARE}
        for size in (0, count):
            state = f"{scratch}/{size}"
            fill(state, size)
            with diag.KnowledgeBase(state) as base:
                base.resolve(diag.locate(logs["recalled"], exit_code=1, state=state).case, cause="own.a", fix="turn it")
            commands["rules", size] = command(str(ROOT / "fixtures/logs/daemons/nginx-missing-semicolon"), state)
            for name, log in logs.items():
                commands[name, size] = [DIAG, "loc", log, "--exit-code=1", "--json", "--state", state]
        times = {
            name: seconds for name, (seconds, _) in side_by_side(commands, 21, {"XDG_CACHE_HOME": scratch}).items()
        }
        print(f"python -c pass: {times['bare'] * 1000:.1f} ms")
        for name in ("rules", *logs):
            few, many = times[name, 0], times[name, count]
            ratios = f"{many / few:.2f} times that, {many / times['bare']:.1f} times python"
            print(f"{name}: {few * 1000:.0f} ms without the cases, {many * 1000:.0f} ms with them: {ratios}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
