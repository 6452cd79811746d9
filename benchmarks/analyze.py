"""`diag analyze` against `rg -z` counting the same patterns: python benchmarks/analyze.py [FOLDER]

It plants faults in 1 GB of logs with 5,000 runs, which takes minutes; a FOLDER keeps them for the next time.
"""

import json
import subprocess
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from common import DIAG, in_folder, ripgrep, side_by_side
from inputs import kept
from planted import plant

HOSTS, RUNS, LINES = 10, 500, 2020
PATTERN = ["--path-pattern", "{host}/{service}/*"]


@kept
def fleet(top, count):
    (top / "flat").mkdir(parents=True)
    hosts = [f"web{number}" for number in range(count)]
    with ProcessPoolExecutor() as pool:
        planted = list(pool.map(partial(plant, top / "fleet", runs=RUNS, lines=LINES, flat=top / "flat"), hosts))
    plant(top / "healthy", "web0", RUNS, LINES, healthy=True)
    (top / "planted.json").write_text(json.dumps(sum(planted, Counter())))


def found_in(folder):
    report = json.loads(subprocess.check_output([DIAG, "analyze", folder, *PATTERN, "--json"]))
    return sum((Counter({group["cause"]: group["count"]}) for group in report["groups"]), Counter()), report


def main(top):
    top = fleet(top, HOSTS)
    planted = Counter(json.loads((top / "planted.json").read_text()))
    found, report = found_in(top / "fleet")
    print(
        f"{report['bytes'] / 1e9:.2f} GB, {report['runs']} runs: {(planted & found).total()} of {planted.total()} found"
    )
    print(
        f"missed {dict(planted - found)}, extra {dict(found - planted)}, in healthy runs {dict(found_in(top / 'healthy')[0])}"
    )
    commands = {
        "all": [DIAG, "analyze", top / "fleet", *PATTERN],
        "flat": [DIAG, "analyze", top / "flat"],
        "tenth": [DIAG, "analyze", top / "fleet/web0", *PATTERN],
        "rg": [*ripgrep(top), "-z", top / "flat"],
    }
    (ours, memory), (flat, _), (tenth, _), (theirs, _) = side_by_side(commands, 3).values()
    print(
        f"diag {ours:.2f} s, at most {memory:.0f} MB in a process; ripgrep {theirs:.2f} s; {theirs / ours:.1f} times as fast"
    )
    print(f"on ripgrep's own files {flat:.2f} s, {theirs / flat:.1f} times as fast")
    print(f"a tenth takes {tenth:.2f} s, so ten times the input takes {ours / tenth:.1f} times as long")


if __name__ == "__main__":
    in_folder(main)
