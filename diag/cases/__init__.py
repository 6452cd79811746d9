"""The knowledge base: one SQLite file of cases, in which a resolved one answers the next time.

`fingerprint`, `store` and `answering` are on every diagnosis's path, and use only `sqlite3`. The rest load on demand.
"""

OPEN, RESOLVED, REJECTED = "open", "resolved", "rejected"
BY_PERSON, BY_IMPORT, BY_REPAIR = "person", "import", "repair"
LLM_TIMEOUT_SECONDS = 20  # here, so that the guard need not load the HTTP client to know it
