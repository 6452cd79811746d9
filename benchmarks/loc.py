"""A whole `diag loc` process against `python -c pass`: python benchmarks/loc.py"""

import statistics
import tempfile

from common import BARE, DIAG, ROOT, in_folder, side_by_side

from diag.incidents import arguments, find_incidents, read_case


def command(folder, state):
    logs, options = arguments(folder, read_case(folder))
    flags = [
        f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
        for key, value in options.items()
        if value is not False
    ]
    return [DIAG, "loc", *logs, *flags, "--json", "--state", state]


def main(top):
    with tempfile.TemporaryDirectory(dir=top) as scratch:
        incidents = find_incidents(str(ROOT / "fixtures/logs"))
        sample = sorted({*incidents[::12], *(folder for folder in incidents if "/homed/" in folder)})
        commands = {folder: command(folder, f"{scratch}/state") for folder in sample}
        times = side_by_side({"bare": BARE, "again": BARE} | commands, 5)
        bare = min(times.pop(name)[0] for name in ("bare", "again"))
        warm = {folder: seconds for folder, (seconds, _) in times.items()}
        slowest = max(warm, key=warm.get)
        print(f"python -c pass: {bare * 1000:.1f} ms")
        for name, seconds in (
            (f"median of {len(warm)} incidents", statistics.median(warm.values())),
            ("slowest", warm[slowest]),
        ):
            print(f"{name}: {seconds * 1000:.0f} ms, {seconds / bare:.1f} times")


if __name__ == "__main__":
    in_folder(main)
