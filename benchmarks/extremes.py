"""Inputs that are easy to forget. Usage: python benchmarks/extremes.py [FOLDER [NAME ...]]"""

import shutil

import inputs
from common import DIAG, in_folder, once, ripgrep, side_by_side


def loc(folder, *flags):
    return [DIAG, "loc", folder, "--exit-code=1", *flags]


def compare(name, commands, rounds=3):
    """Each against the first."""
    (base, (unit, _)), *rest = side_by_side(commands, rounds).items()
    found = (
        f"{label} {seconds:.3f} s in {memory:.0f} MB, {seconds / unit:.2f} times that"
        for label, (seconds, memory) in rest
    )
    print(f"{name}: {base} {unit:.3f} s; {'; '.join(found)}", flush=True)


def scans(top, folder):
    return {
        "ripgrep": [*ripgrep(top), folder],
        **{name: [DIAG, name, folder] for name in ("log-scan", "analyze")},
        "loc": loc(folder),
    }


def storm(top):
    for lines in (100_000, 1_000_000):
        compare(f"a storm of {lines:,} lines", scans(top, inputs.storm(top, lines)))


def huge(top):
    logs = {"a small log": inputs.log(top, 20_000), "5 GB": inputs.log(top, 5 * 10**9)}
    logs["beside 3 years of archives"] = inputs.years_of_archives(top, 3)
    compare("loc", {name: loc(folder) for name, folder in logs.items()}, 11)


def files(top):
    compare("20,000 small files", scans(top, inputs.many_logs(top, 20_000)))


def line(top):
    compare("one line of 100 MB", scans(top, inputs.one_line(top, 10**8)))


def signatures(top):
    small, large, rules = (
        inputs.log(top, 20_000),
        inputs.log(top, 50 * 10**6),
        ("--rules", inputs.signatures(top, 2000)),
    )
    shutil.rmtree(top / "cold", ignore_errors=True)
    print(f"loc, compiling 2,000 signatures: {once(loc(small, *rules), {'XDG_CACHE_HOME': str(top / 'cold')}):.2f} s")
    compare("loc", {"as shipped": loc(small), "with 2,000 signatures": loc(small, *rules)}, 11)
    compare(
        "log-scan",
        {"as shipped": [DIAG, "log-scan", large], "with 2,000 signatures": [DIAG, "log-scan", large, *rules]},
    )


def home(top):
    command = loc(inputs.log(top, 20_000))
    first = ["sh", "-c", f'rm -rf {top}/cold; XDG_CACHE_HOME={top}/cold exec "$@"', "sh", *command]
    frozen = ["env", "XDG_CACHE_HOME=/proc/none", "DIAG_STATE=/proc/none", *command]
    compare("loc", {"cached": command, "the first run": first, "a read-only home": frozen})


def main(top, *names):
    for part in (storm, huge, files, line, signatures, home):
        if not names or part.__name__ in names:
            part(top)


if __name__ == "__main__":
    in_folder(main)
