"""`diag loc` with 100,000 cases against none, recording on: python benchmarks/cases.py"""

import tempfile
from pathlib import Path

from common import BARE, DIAG, ROOT, in_folder, side_by_side
from inputs import fill_cases
from loc import command

import diag

UNKNOWN = "2026-08-04 13:18:50 FATAL the ledger worker for the billing session is {}\n"


def main(top, count=100_000):
    with tempfile.TemporaryDirectory(dir=top) as scratch:
        logs = {name: Path(scratch, name) for name in ("recalled", "unknown")}
        for name, log in logs.items():
            log.write_text(UNKNOWN.format("sulking" if name == "unknown" else "upside down"))
        commands = {"bare": BARE}
        for size in (0, count):
            state = f"{scratch}/{size}"
            fill_cases(state, size)
            with diag.KnowledgeBase(state) as base:
                base.resolve(diag.locate(logs["recalled"], exit_code=1, state=state).case, cause="own.a", fix="turn it")
            commands["rules", size] = command(str(ROOT / "fixtures/logs/daemons/nginx-missing-semicolon"), state)
            for name, log in logs.items():
                commands[name, size] = [DIAG, "loc", log, "--exit-code=1", "--json", "--state", state]
        times = {name: seconds for name, (seconds, _) in side_by_side(commands, 21).items()}
        print(f"python -c pass: {times['bare'] * 1000:.1f} ms")
        for name in ("rules", *logs):
            few, many = times[name, 0], times[name, count]
            ratios = f"{many / few:.2f} times that, {many / times['bare']:.1f} times python"
            print(f"{name}: {few * 1000:.0f} ms without the cases, {many * 1000:.0f} ms with them: {ratios}")


if __name__ == "__main__":
    in_folder(main)
