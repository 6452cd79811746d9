"""Text as a person may be shown it."""


def printable(text: str) -> str:
    """Control, direction and line-break characters as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def day_and_time(moment: str | None) -> str:
    return (moment or "")[:19].replace("T", " ")


def storable(text: str) -> str:
    """Without half characters, from JSON or from bytes that are not UTF-8. They can be neither matched nor stored."""
    return text if text.isascii() else text.encode(errors="replace").decode()
