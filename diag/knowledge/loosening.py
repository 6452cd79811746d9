"""Rewrites signatures' patterns into ones for Hyperscan that match wherever they would, and perhaps elsewhere."""

import re
from collections.abc import Iterable, Iterator

_SET = r"\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]"
_REFERENCE = r"\(\?(?:P[=>]\w+|&\w+|R|[+-]?\d+)\)|\\g<\w+>|\\[1-9]\d?"
_TOKEN = re.compile(
    r"""(?P<refused>\(\?[\w-]*(?:x|V1)[\w-]*[:)]|\{[\d<=]*[deis](?![a-z])[^}]*\})
    |(?P<flags>\(\?(?:[a-zL-]|V0)+\)|\(\*\w+\))|(?P<bar>\|)
    |(?P<open>\(\?\(\w+\)|\(\?(?=\()|\((?:\?(?:P?<\w+>|<?[=!]|[>|]|(?:[a-zL-]|V0)*:))?(?!\?))
    |(?P<atom>\\(?:[pPN]\{[^}]*\}|[pP]\w|x\w\w|u\w{4}|U\w{8}|0[0-7]{0,2}|[0-7]{3})|"""
    + rf"{_REFERENCE}|{_SET}"
    + r"""|\\.|.)(?:(?P<repeat>[?*+]|\{(?:\d+,?|,)\d*\})[?+]?)?""",
    re.VERBOSE | re.DOTALL,
)
_POSITIONS = {"^", "$", r"\b", r"\B", r"\A", r"\Z", r"\z", r"\m", r"\M", r"\K", r"\G"}
# Escapes and sets that Hyperscan lacks, or reads in another way than `regex`.
_FOREIGN = re.compile(r"\\(?:[hpPNuU\d]|x[^0-7])|^\[[.:=]|\[:\^|^\[\^.*\[:")
_WIDE = re.compile(r"^\.$|^\[\^|\\[DSW]")  # these also match beyond ASCII
MOST_VARIANTS = 400
Branch = tuple[str, ...]


def loosen(source: str) -> bytes:
    """It also matches while a line still has its prefixes and JSON escapes."""
    return "|".join(sorted({"".join(branch) for branch in _branches(source, 1)})).encode()


def rough(sources: Iterable[str], anchors: list[str]) -> list[bytes]:
    """Short texts, at least one of which is in any match. Hyperscan's speed falls with their number and length."""
    texts: set[str] = set()
    for branch in (branch for source in sources for branch in _branches(source, MOST_VARIANTS)):
        runs = "".join(_letter(atom) or "\n" for atom in branch).lower().split("\n")
        longest = max(runs, key=len, default="")
        if anchor := next((anchor for anchor in anchors if any(anchor in run for run in runs)), None):
            texts.add(re.escape(anchor))
        elif len(longest) >= 8 and longest.isascii() and (" " in longest.strip() or len(runs) == 1):
            texts.add(re.escape(_across_a_space(longest)))
        else:
            texts.add("".join(branch))
    return sorted(text.encode() for text in texts)


def _letter(atom: str) -> str:
    """The one character that an atom stands for, or nothing."""
    if len(atom) == 2 and atom[0] == "\\" and not atom[1].isalnum():
        return atom[1]
    return atom if len(atom) == 1 and atom != "." else ""


def _across_a_space(text: str) -> str:
    """The end of one word with the start of the next is rarer than either word."""
    spaces = [index for index, letter in enumerate(text) if letter == " " and 0 < index < len(text) - 1]
    middle = min(spaces, key=lambda index: abs(index - len(text) / 2), default=None)
    return text if middle is None or len(text) <= 12 else text[max(middle - 7, 0) : middle + 5]


def _branches(source: str, most: int) -> list[Branch]:
    """Raises `ValueError` for syntax whose matches could be missed."""
    return [_trimmed(branch) for branch in _group(_TOKEN.finditer(_plain(source)), most)[0]]


def _plain(source: str) -> str:
    """Without comments, and without the layout that a leading (?x) allows."""
    ignored = r"\(\?#(?:\\.|[^)\\])*\)"
    if verbose := re.match(r"\(\?[a-z]*x[a-z]*\)", source):
        source, ignored = source[verbose.end() :], rf"{ignored}|\s|#[^\n]*"
    return re.sub(rf"(?s)(\\.|{_SET})|{ignored}", r"\1", source)


def _group(tokens: Iterator[re.Match[str]], most: int) -> tuple[list[Branch], str]:
    """The branches up to the closing bracket, and the repeat after it. A group that gives over `most` stays whole."""
    finished: list[Branch] = []
    current: list[Branch] = [()]
    for token in tokens:
        atom, repeat = token["atom"], _repeat(token["repeat"])
        if token["refused"]:
            raise ValueError(f"'{token[0]}' is fuzzy matching, V1, or an x flag that does not open the pattern")
        if atom == ")":
            return finished + current, repeat
        if token["bar"]:
            finished, current = finished + current, [()]
        elif token["open"]:
            inner, repeat = _group(tokens, most)
            if token["open"] == "(?" or token["open"].startswith("(?("):
                inner.append(())  # a conditional need not have a second branch
            choices = [*inner, ()] if repeat == "?" else inner
            if token["open"][-1] in "=!":
                continue  # a look-around only ever narrows
            if repeat not in ("", "?") or len(current) * len(choices) > most:
                choices = [(f"(?:{'|'.join(map(''.join, inner))}){repeat}",)]
            current = [branch + choice for branch in current for choice in choices]
        elif atom and atom not in _POSITIONS:
            if atom.startswith("[^") and re.search(r"\(\?\w*-\w*i", token.string):
                atom = "."  # Hyperscan ignores case, so it would leave out both cases
            current = [(*branch, _atom(atom, repeat)) for branch in current]
    return finished + current, ""


def _repeat(repeat: str | None) -> str:
    """Counted repeats are what makes Hyperscan slow to compile."""
    if repeat and repeat[0] == "{":
        return "*" if repeat[1] in "0," else "+"
    return repeat or ""


def _atom(atom: str, repeat: str) -> str:
    """Hyperscan sees bytes, and a character beyond ASCII is several."""
    if atom in (r"\X", r"\R") or re.fullmatch(_REFERENCE, atom):
        return "(?:.*)"
    if len(atom) == 1 and not atom.isascii() and atom != "\ufffd":  # that one stands for any bytes that are not UTF-8
        return f"(?:{atom}){repeat}"
    if not atom.isascii() or _FOREIGN.search(atom):
        atom = "."
    wide = _WIDE.search(atom) and repeat in ("", "?")
    if '"' in atom and not atom.startswith("[^"):
        atom = rf"(?:\\*{atom})"
    if wide:
        return rf"(?:{atom}[\x80-\xbf]*){repeat}"
    return (r"\{" if atom == "{" else atom) + repeat


def _trimmed(branch: Branch) -> Branch:
    """Without what is optional or repeated at either end, which adds hits but no lines."""
    atoms = list(branch)
    for end in (0, -1):
        while len(atoms) > 1 and _repeat_of(atoms[end]) in ("?", "*"):
            del atoms[end]
        if atoms and _repeat_of(atoms[end]) == "+":
            atoms[end] = atoms[end][:-1]
    return tuple(atoms)


def _repeat_of(atom: str) -> str:
    return atom[-1] if len(atom) > 1 and atom[-1] in "?*+" and not (len(atom) == 2 and atom[0] == "\\") else ""
