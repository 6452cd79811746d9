"""Lengths of time as people and Go programs write them."""

import re

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600}
_UNITS |= {"d": 86400, "w": 7 * 86400, "mo": 2_629_800, "y": 31_557_600}
_AMOUNT = r"(\d{1,10}(?:\.\d*)?|\.\d+) ?(ns|us|µs|ms|min|mo|[smhdwy])(?:ec(?:ond)?|ute|our|ay|eek|nth|ear)?s? ?"
HINT = "use a form like 500ms, 30s, 1h30m or 7d"


def seconds_in(text: str, *, bare: bool = True) -> float | None:
    """None if it is not a duration. A `bare` number is seconds."""
    text = text.strip().lower()
    if bare and re.fullmatch(r"\d{1,10}(?:\.\d+)?", text):
        return float(text)
    if not re.fullmatch(rf"(?:{_AMOUNT})+", text):
        return None
    return float(sum(float(number) * _UNITS[unit] for number, unit in re.findall(_AMOUNT, text)))
