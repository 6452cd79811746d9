import bz2
import gzip
import io
import lzma
import os
import random
import sys
import tarfile

import pytest
from support import INCIDENTS, refusal, run_json, write

import diag

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LOG = b"""2026-08-04 10:00:00 ERROR write: no space left on device
2026-08-04 11:00:00 INFO user said "no space left on device"
2026-08-04 12:00:00 ERROR job failed
Traceback (most recent call last):
  File "a.py", line 1, in f
    f()  # connection refused
OSError: [Errno 28] No space left on device
2026-08-04 13:00:00 ERROR write: no space left on device
"""


def tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


@pytest.fixture
def scan(tmp_path, knowledge):
    return lambda files, **window: diag.log_scan(write(tmp_path / "logs", files), **window, knowledge=knowledge)


def counts(result):
    return {hits.cause: hits.count for hits in result.causes}


def disk(result):
    hits = next(hits for hits in result.causes if hits.cause == "host.disk_full")
    return hits.count, hits.first[11:16], hits.last[11:16]


def test_counts_lines_and_not_quotes(scan):
    result = scan({"app.log": LOG})
    assert disk(result) == (3, "10:00", "13:00")
    assert "upstream.down" not in counts(result)


def test_window_gives_a_trace_the_time_above_it(scan):
    assert disk(scan({"app.log": LOG}, since="2026-08-04 11:30", until="2026-08-04T12:30")) == (1, "12:00", "12:00")


def test_every_compression_and_nested_archives(scan):
    files = {"a.log.1.gz": gzip.compress(LOG) * 2, "a.log.2.zst": zstd.compress(LOG), "a.log.3.xz": lzma.compress(LOG)}
    files |= {
        "misnamed.log": bz2.compress(LOG),
        "year.tar.gz": tar({"month.tar.gz": tar({"w.log": LOG, "x.gz": gzip.compress(LOG)})}),
    }
    result = scan(files)
    assert (disk(result)[0], result.files, result.not_checked) == (21, 6, [])


def test_standard_input_plain_or_compressed(tmp_path):
    for content in (LOG, gzip.compress(LOG)):
        (tmp_path / "in").write_bytes(content)
        with open(tmp_path / "in", "rb") as stdin:
            assert run_json("log-scan", "-", stdin=stdin)["causes"][0]["count"] == 3
    assert run_json("loc", "-", "--exit-code", 1, input=LOG.decode())["cause"] == "host.disk_full"


def test_damage_is_named_and_the_rest_is_read(scan, tmp_path, knowledge):
    noise = "".join(f"{random.Random(n).random()}\n" for n in range(20_000)).encode()
    files = {"cut.gz": gzip.compress(LOG + noise)[:-5000], "cut.tar.gz": tar({"a.log": LOG, "b.log": noise})[:-5000]}
    write(tmp_path / "logs", {})
    os.mkfifo(tmp_path / "logs/pipe")
    (tmp_path / "logs/dangling").symlink_to("nowhere")
    result = scan(files | {"core": random.Random(1).randbytes(4000), "good.log": LOG})
    answer = diag.locate(tmp_path / "logs", exit_code=1, knowledge=knowledge)
    assert (disk(result)[0], answer.cause) == (9, "host.disk_full")
    for name in ("cut.gz", "cut.tar.gz", "core", "pipe", "dangling"):
        assert name in " ".join(result.not_checked) and name in " ".join(answer.not_checked)


def test_nesting_has_a_limit(scan):
    content = LOG
    for _ in range(20):
        content = gzip.compress(content)
    assert "nested more than" in scan({"deep.gz": content, "a.log": LOG}).not_checked[0]


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 1)], ids=["plain", "gzip"])
def test_no_hit_is_lost_or_doubled_at_a_block_boundary(pack, scan):
    rng = random.Random(11)
    pieces = rng.choices([LOG, b"2026-08-04 12:00:00 INFO " + b"x" * 977 + b"\n"], k=40_000)
    assert disk(scan({"big.log": pack(b"".join(pieces))}))[0] == 3 * pieces.count(LOG)


def test_hit_inside_a_very_long_line(scan):
    assert counts(scan({"a.log": b"x " * 3_000_000 + b"no space left on device" + b" y" * 90_000})) == {
        "host.disk_full": 1
    }


def test_bad_input(tmp_path):
    assert "no such file" in refusal("log-scan", tmp_path / "nope")
    assert "no log could be read" in refusal("log-scan", tmp_path)
    assert "--since: cannot read 'soon'" in refusal("log-scan", tmp_path, "--since", "soon")
    assert "later than" in refusal("log-scan", tmp_path, "--since", "1h", "--until", "2 days ago")


def test_rough_prefilter_finds_every_line_that_the_exact_one_does(knowledge):
    lines = {line for path in INCIDENTS.rglob("*.log") for line in path.read_bytes().split(b"\n")}
    matching = [line for line in lines if knowledge.events.prefilter.scan(line)]
    assert len(matching) > 1000
    assert [line for line in matching if not knowledge.rough_events.scan(line)] == []


def test_storm_of_distinct_lines_is_counted_exactly(tmp_path):
    rng, lines, wanted = random.Random(5), [], 0
    for _ in range(6000):
        name, level = "".join(rng.choices("ghijklmnopqrstuvwxyz", k=7)), rng.choices(["ERROR", "INFO"], [50, 1])[0]
        label = rng.choices([name, "prompt"], [50, 1])[0]  # what follows this one is quoted
        lines.append(f"2026-08-04 10:00:00 {level} job of {label}: connect: connection refused\n")
        wanted += level == "ERROR" and label == name
    assert [one.count for one in diag.log_scan(write(tmp_path, {"a.log": "".join(lines)})).causes] == [wanted]


def test_errors_deep_in_one_enormous_line(tmp_path):
    filler = "all is well " * 30_000
    scan = diag.log_scan(
        write(tmp_path, {"a.log": f"{filler} no space left on device {filler} too many open files {filler}"})
    )
    assert {one.cause: one.count for one in scan.causes} == {"host.disk_full": 1, "host.limit": 1}
