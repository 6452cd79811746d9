"""Lengths of time as people and Go programs write them."""

import re

_SPELLINGS = {
    1e-9: "ns nsec nsecond",
    1e-6: "us µs μs usec µsec usecond",
    0.001: "ms msec msecond millisecond",
    1: "s sec second",
    60: "m min minute",
    3600: "h hr hour",
    86400: "d day",
    7 * 86400: "w week",
    2_629_800: "mo month",
    31_557_600: "y year",
}
_UNITS = {name: seconds for seconds, names in _SPELLINGS.items() for name in names.split()}
_AMOUNT = r"(\d{1,10}(?:\.\d*)?|\.\d+)\s?([a-zµμ]+)\s?"
HINT = "use a form like 500ms, 30s, 1h30m or 7d"


def seconds_in(text: str, *, bare: bool = True) -> float | None:
    """None if it is not a duration. A `bare` number is seconds."""
    text = text.strip().lower()
    if bare and re.fullmatch(r"\d{1,10}(?:\.\d+)?", text):
        return float(text)
    if not re.fullmatch(rf"(?:{_AMOUNT})+", text):
        return None
    total = 0.0
    for number, name in re.findall(_AMOUNT, text):
        if not (unit := _UNITS.get(name) or _UNITS.get(name.removesuffix("s"))):
            return None
        total += float(number) * unit
    return total
