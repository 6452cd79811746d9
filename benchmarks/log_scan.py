"""`diag log-scan` against ripgrep counting the same patterns in 500 MB: python benchmarks/log_scan.py [FOLDER]

ripgrep gets the patterns that Hyperscan gets, less the look-arounds that it cannot parse.
"""

import gzip

from common import DIAG, ROOT, in_folder, ripgrep, side_by_side, varied_log
from inputs import kept

FILES = 8
CORPORA = ("one", "plain", "gzip", "incidents")


@kept
def corpora(top, megabytes):
    for name in CORPORA:
        (top / name).mkdir()
    with open(top / "one/all.log", "wb") as whole:
        for number in range(FILES):
            with (
                open(top / f"plain/{number}.log", "wb") as plain,
                gzip.open(top / f"gzip/{number}.log.gz", "wb", 4) as packed,
            ):
                for chunk in varied_log(megabytes * 10**6 // FILES, number):
                    for file in (whole, plain, packed):
                        file.write(chunk)
    # The incidents' own logs over and over: hundreds of formats, and about one line in ten is a hit.
    sick = b"".join(path.read_bytes() for path in sorted((ROOT / "fixtures/logs").rglob("*.log")))
    for number in range(FILES):
        with open(top / f"incidents/{number}.log", "wb") as file:
            file.writelines([sick] * (megabytes * 10**6 // FILES // len(sick)))


def main(top):
    top = corpora(top, 500)
    rg = ripgrep(top)
    for name in CORPORA:
        commands = {"diag": [DIAG, "log-scan", top / name], "rg": [*rg, *(["-z"] * (name == "gzip")), top / name]}
        (ours, memory), (theirs, _) = side_by_side(commands, 3).values()
        print(
            f"{name}: diag {ours:.2f} s in {memory:.0f} MB, ripgrep {theirs:.2f} s, {theirs / ours:.1f} times as fast"
        )


if __name__ == "__main__":
    in_folder(main)
