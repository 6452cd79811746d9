"""The resolved cases nearest to a failure. They are suggestions only: a look-alike often scores above a rewording."""

import os
import re
from collections import Counter

from diag.cases.fingerprint import Failure
from diag.cases.store import CaseStore
from diag.report import Similar

MOST_SHOWN = 3
MOST_TERMS = 12
CASES_PER_TERM = 50
CANDIDATES = 10
MODEL_FOLDER = "model"
_RANK_DAMPING = 2


def similar_cases(
    store: CaseStore, failure: Failure, by_meaning: bool, keep: bool, warnings: list[str]
) -> list[Similar]:
    """With `by_meaning`, embeddings join in if a model was fetched; with `keep`, new vectors are stored."""
    if not store.rows("SELECT 1 FROM resolved_fts LIMIT 1"):
        return []
    text = "\n".join(store.fingerprinter.templates(failure.lines))
    rankings = [_by_words(store, text)]
    if by_meaning and os.path.isdir(os.path.join(store.folder, MODEL_FOLDER)):
        try:
            from diag.cases.vectors import nearest

            rankings.insert(0, nearest(store, text, CANDIDATES, keep))
        except Exception as error:  # a suggestion is never worth the diagnosis
            warnings.append(f"similar cases were found by their words only: {type(error).__name__}: {error}")
    scores: dict[int, float] = {}
    for ranking in rankings:
        for place, number in enumerate(ranking):
            scores[number] = scores.get(number, 0) + 1 / (place + _RANK_DAMPING)
    best = sorted(scores, key=lambda number: -scores[number])[:MOST_SHOWN]
    rows = (row for number in best for row in store.rows("SELECT * FROM cases WHERE number = ?", number))
    return [Similar(row["id"], row["cause"], row["fix"], max(row["lines"].split("\n"), key=len)) for row in rows]


def _by_words(store: CaseStore, text: str) -> list[int]:
    # The index knows nothing shorter than three characters. Text without spaces is cut into such pieces.
    words = re.findall(r"[a-z]{4,}", text.lower()) + re.findall(r"(?=([^\W\x00-\x7f]{3}))", text)
    terms = sorted(dict.fromkeys(words), key=len, reverse=True)[:MOST_TERMS]
    # Ranking inside SQLite would visit every case that has a common word. This looks at a bounded number for each.
    sql = "SELECT rowid FROM resolved_fts WHERE resolved_fts MATCH ? ORDER BY rowid DESC LIMIT ?"
    scores: Counter[int] = Counter()
    for term in terms:
        numbers = store.connection.execute(sql, (f'"{term}"', CASES_PER_TERM)).fetchall()
        for (number,) in numbers:
            scores[number] += 1000 * len(term) // (len(numbers) + 1)  # long, rare words say most
    return [number for number, _ in scores.most_common(CANDIDATES)]
