"""`diag log-scan` against ripgrep counting the same patterns: python benchmarks/log_scan.py [MEGABYTES]

Needs `rg` on the PATH. ripgrep gets the patterns that Hyperscan gets, less the look-arounds that it cannot parse.
"""

import gzip
import sys
import tempfile
from pathlib import Path

import regex
from common import DIAG, ROOT, side_by_side, varied_log

import diag

FILES = 8
CORPORA = ("one", "plain", "gzip", "incidents")
LOOK_AROUND = regex.compile(r"\(\?<?[=!](?P<inner>(?:\\.|\[(?:\\.|[^\]])*\]|[^()]|\((?&inner)\))*)\)")


def ripgrep(folder):
    """The command, less its paths. ASCII mode, as in diag, is also ripgrep's fastest."""
    sources = [source for _, source in diag.load_knowledge().events.patterns]
    plain = [regex.sub(r"\(\?P<\w+>", "(?:", LOOK_AROUND.sub("", source)) for source in sources]
    (folder / "patterns").write_text("".join(f"{source}\n" for source in plain))
    return ["rg", "--count", "--ignore-case", "--no-unicode", "--dfa-size-limit=1G", "-f", folder / "patterns"]


def main(megabytes=500):
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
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
        del sick
        rg = ripgrep(top)
        for name in CORPORA:
            commands = {"diag": [DIAG, "log-scan", top / name], "rg": [*rg, *(["-z"] * (name == "gzip")), top / name]}
            (ours, memory), (theirs, _) = side_by_side(commands, 3).values()
            print(
                f"{name}: diag {ours:.2f} s in {memory:.0f} MB, ripgrep {theirs:.2f} s, {theirs / ours:.1f} times as fast"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
