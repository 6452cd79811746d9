"""The knowledge base's tables. A released step is never edited: a change is a new step, and `user_version` counts them.

They are plain SQL so that the first diagnosis on a machine can create the file without importing sqlite-utils.
"""

APPLICATION_ID = 0x44494147  # "DIAG"


def _index(name: str, when: str) -> list[str]:
    """A trigram index, which also finds Chinese, kept in step with the cases for which `when` holds."""
    add = f"INSERT INTO {name} (rowid, words) SELECT new.number, {_WORDS} WHERE {when};"
    drop = f"DELETE FROM {name} WHERE rowid = old.number;"
    changed = " OR ".join(f"new.{column} IS NOT old.{column}" for column in _INDEXED)
    return [
        f"CREATE VIRTUAL TABLE {name} USING fts5(words, tokenize = 'trigram')",
        f"CREATE TRIGGER {name}_insert AFTER INSERT ON cases BEGIN {add} END",
        f"CREATE TRIGGER {name}_delete AFTER DELETE ON cases BEGIN {drop} END",
        f"""CREATE TRIGGER {name}_update AFTER UPDATE OF {", ".join(_INDEXED)} ON cases WHEN {changed}
            BEGIN {drop} {add} END""",
    ]


_INDEXED = ("status", "cause", "fix")
_WORDS = "new.service || ' ' || new.cause || ' ' || new.summary || ' ' || new.lines || ' ' || new.fix"

MIGRATIONS = [
    [
        """CREATE TABLE cases (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
            fingerprint TEXT NOT NULL, recipe TEXT NOT NULL, thin INTEGER NOT NULL,
            service TEXT NOT NULL, verdicts TEXT NOT NULL, lines TEXT NOT NULL, frames TEXT NOT NULL,
            count INTEGER NOT NULL DEFAULT 0, first_seen REAL, last_seen REAL,
            cause TEXT NOT NULL, branch TEXT NOT NULL, summary TEXT NOT NULL DEFAULT '',
            status TEXT NOT NULL DEFAULT 'open', resolved_by TEXT, fix TEXT NOT NULL DEFAULT '',
            worked INTEGER NOT NULL DEFAULT 0, failed INTEGER NOT NULL DEFAULT 0, recalled INTEGER NOT NULL DEFAULT 0,
            looked_healthy INTEGER NOT NULL DEFAULT 0, llm TEXT)""",
        "CREATE INDEX cases_by_fingerprint ON cases (fingerprint)",
        "CREATE INDEX settled_cases ON cases (recipe) WHERE status != 'open'",
        "CREATE TABLE facts (number INTEGER PRIMARY KEY REFERENCES cases ON DELETE CASCADE, facts TEXT NOT NULL)",
        """CREATE TABLE vectors (
            number INTEGER PRIMARY KEY REFERENCES cases ON DELETE CASCADE,
            model TEXT NOT NULL, vector BLOB NOT NULL)""",
        # They outlive their case, so that an import cannot bring back a fix that failed here.
        "CREATE TABLE rejections (id TEXT NOT NULL, fingerprint TEXT NOT NULL, fix TEXT NOT NULL, time REAL NOT NULL)",
        "CREATE TABLE answers (source TEXT PRIMARY KEY, count INTEGER NOT NULL, tokens INTEGER NOT NULL)",
        *_index("cases_fts", "1"),
        *_index("resolved_fts", "new.status = 'resolved' AND NOT new.thin"),
    ],
    [
        # The incidents that `diag analyze --record` has counted.
        """CREATE TABLE archived (
            number INTEGER REFERENCES cases ON DELETE CASCADE, incident BLOB, PRIMARY KEY (number, incident)
        ) WITHOUT ROWID""",
    ],
    [
        # What the latest diagnosis blamed, for `diag recover CASE`.
        "CREATE TABLE blames (number INTEGER PRIMARY KEY REFERENCES cases ON DELETE CASCADE, blame TEXT NOT NULL)",
    ],
]
