"""Every benchmark, in about 20 minutes and 10 GB of disk: python benchmarks/run.py [FOLDER]

A FOLDER keeps the generated inputs for the next time. It needs the `bench` extra, and rg, diff, sqlite3 and git.
"""

import subprocess
import sys

from common import ROOT, in_folder


def main(top):
    for name in ("commands", "extremes", "loc", "cases", "log_scan", "analyze", "history", "guard"):
        print(f"\n## {name}", flush=True)
        subprocess.run([sys.executable, ROOT / f"benchmarks/{name}.py", top], check=True)


if __name__ == "__main__":
    in_folder(main)
