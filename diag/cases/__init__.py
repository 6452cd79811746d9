"""The knowledge base: one SQLite file of cases, in which a resolved one answers the next time.

`fingerprint`, `store` and `answering` are on every diagnosis's path, and use only `sqlite3`. The rest load on demand.
"""

OPEN, RESOLVED, REJECTED = "open", "resolved", "rejected"
BY_PERSON, BY_IMPORT, BY_REPAIR = "person", "import", "repair"
