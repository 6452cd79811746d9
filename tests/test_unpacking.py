import bz2
import gzip
import io
import random
import zipfile

import pytest
from planted import tar_gz
from support import refusal, run_json, write

import diag
from diag.logs import unpacking
from diag.logs.sources import find_files, members

FAULT = b"2026-08-04 13:00:00 FATAL write: no space left on device\n"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read(tmp_path, content):
    skipped = []
    (file,) = find_files(write(tmp_path, {"x": content}) / "x", skipped.append)
    found = {member.name.partition("!")[2]: member.stream.read() for member in members(file, skipped.append)}
    return found, skipped


def test_zip_and_tar_nest_in_each_other(tmp_path):
    inner = tar_gz({"b.zip": zipped({"c.log": FAULT, "d.png": b"\x89PNG\1\2\3\4" * 9})})
    found, skipped = read(tmp_path, zipped({"a.tgz": inner, "e/f.log": b"hello\n"}))
    assert found == {"a.tgz!b.zip!c.log": FAULT, "e/f.log": b"hello\n"}
    assert skipped == [f"{tmp_path}/x!a.tgz!b.zip!d.png: binary, not a log"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_members_after_a_bad_tar_header_are_read(pack, tmp_path):
    tar = bytearray(gzip.decompress(tar_gz(dict.fromkeys("abc", FAULT))))
    tar[1024:1536] = b"\xff" * 512
    found, skipped = read(tmp_path, pack(tar))
    assert found == {"a": FAULT, "c": FAULT} and "damaged archive" in skipped[0]


@pytest.mark.parametrize("pack", [tar_gz, zipped, lambda files: gzip.decompress(tar_gz(files))])
def test_damage_anywhere_is_reported_or_harmless(pack, tmp_path):
    rng = random.Random(3)
    logs = {f"{n}.log": b"".join(b"%d line %d\n" % (n, rng.getrandbits(40)) for _ in range(300)) for n in range(4)}
    whole = pack({name: gzip.compress(content) for name, content in logs.items()})
    for _ in range(60):
        at = rng.randrange(600, len(whole))
        found, skipped = read(tmp_path, whole[:at] + rng.choice([b"", rng.randbytes(9) + whole[at + 9 :]]))
        assert skipped or list(found.values()) == list(logs.values()), at


def test_a_damaged_member_is_named_and_the_rest_is_analysed(tmp_path):
    cut = gzip.compress(random.Random(1).randbytes(9000).hex("\n", 30).encode())[:4000]
    write(
        tmp_path,
        {"m.tar.gz": tar_gz({"w1.gz": cut, "w2.tar.gz": tar_gz({"a.log": FAULT}), "core": b"\x7fELF\2\1\1\3" * 9})},
    )
    report = run_json("analyze", tmp_path)
    assert [group["cause"] for group in report["groups"]] == ["host.disk_full"]
    assert [text.split("!")[1].split(" ")[:2] for text in report["not_checked"][3:]] == [
        ["core:", "binary,"],
        ["w1.gz:", "damaged"],
    ]


def test_a_thousandfold_is_fine_and_a_bomb_is_refused(tmp_path):
    lines = gzip.compress(b"INFO request done\n" * 2_000_000, 9)
    assert run_json("analyze", write(tmp_path / "fine", {"a.gz": lines * 10}))["bytes"] == 360_000_000
    write(tmp_path / "bomb", {"a.bz2": bz2.compress(gzip.compress(gzip.compress(bytes(10**7), 9) * 10_000, 9))})
    assert "expands more than 20,000 times" in refusal("analyze", tmp_path / "bomb")


def test_nesting_and_line_length_are_limited(tmp_path, monkeypatch):
    content = FAULT
    for _ in range(unpacking.DEEPEST_NESTING + 1):
        content = gzip.compress(content)
    assert "nested more than" in refusal("analyze", write(tmp_path / "deep", {"a.gz": content}))
    monkeypatch.setattr("diag.archive.windows.LONGEST_UNBROKEN", 4 << 20)
    analysis = diag.analyze(
        write(tmp_path / "long", {"a.log": FAULT + b"x" * (9 << 20), "b.log": b"x" * (3 << 20) + b"\n" + FAULT})
    )
    assert analysis.incidents == 2 and "a.log: a line is longer than 4 MB" in analysis.not_checked[-1]
