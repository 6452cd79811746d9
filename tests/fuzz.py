"""Fuzzes our own parsers with atheris: `python tests/fuzz.py TARGET [CORPUS] -max_total_time=90 -timeout=5`.

Only a `DiagError` is an expected failure. Keep each find as a case in test_odd_input.py.
"""

import math
import sys
from contextlib import suppress


def targets():
    from diag import DiagError, load_knowledge
    from diag.durations import seconds_in
    from diag.facts import Findings
    from diag.guard.narrowing import narrowed
    from diag.knowledge import find_layers
    from diag.knowledge.catalogue import read_layers
    from diag.knowledge.profile_shapes import PROFILE
    from diag.knowledge.reader import Reader
    from diag.knowledge.shapes import EXPORT
    from diag.knowledge.validation import validate
    from diag.logs.clock import Clock, iso, parse_when
    from diag.logs.records import RecordReader, clean
    from diag.masking import Masker
    from diag.probes.delta import Comparison

    knowledge = load_knowledge()
    reader, clock, shipped = RecordReader(knowledge), Clock(knowledge), read_layers(find_layers()[:1], [])
    # Checking every shipped signature and rule again would take nearly all of the time.
    shipped |= {"rule": [], "fact": shipped["fact"][:5]}

    def records(data):
        data, end = clean(data), 0
        for record in reader.read(data, [0, *(at + 1 for at, byte in enumerate(data[:-1]) if byte == ord("\n"))]):
            assert end == record.offset < record.end
            end = record.end
            record.text.encode(), record.top_frames(), iso(record.line.time)
        assert end == len(data)

    def timestamps(data):
        text = data.decode(errors="replace")
        if (stamp := clock.find(text)) and stamp.time is not None:
            assert math.isfinite(stamp.time)
            iso(stamp.time)
        with suppress(DiagError):
            iso(parse_when(text, "--since"))

    def rules(data):
        problems = []
        for shape in (PROFILE, EXPORT):
            Reader("own.yaml", []).read(data, shape)
        own = read_layers([[], [("own.yaml", data)]], problems)
        if not problems and any(own.values()):
            validate({kind: own[kind] + shipped[kind] for kind in own}, problems, trust_shipped=True)

    def config(data):
        """One byte picks the format, and a NUL divides the old file from the new."""
        formats = knowledge.entries["config"]
        entry, (old, _, new) = formats[sum(data[:1]) % len(formats)], data[1:].partition(b"\0")
        texts = (text.decode("utf-8-sig", "replace") for text in (old, new))
        *_, changes = Comparison(knowledge, Masker(knowledge), Findings())._interpret("app", entry, *texts, True)
        for change in changes:
            f"{change.key} {change.old} {change.new}".encode()
        if changes:
            narrowed(old, new, {changes[0].key}, entry, knowledge)

    def durations(data):
        seconds = seconds_in(data.decode(errors="replace"))
        assert seconds is None or 0 <= seconds < math.inf

    return {target.__name__: target for target in (records, timestamps, rules, config, durations)}


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["diag"]):
        known = targets()
    if sys.argv[1:2] not in ([name] for name in known):
        sys.exit(f"name a target: {', '.join(known)}")
    atheris.Setup([sys.argv[0], *sys.argv[2:]], known[sys.argv[1]])
    atheris.Fuzz()
