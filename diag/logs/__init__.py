"""From files and archives to the records of one run.

`sources` opens logs, `lines` understands one line, `records` groups lines, `matching` finds signatures in a record, and
`runs` keeps what belongs to the run that failed. Only lines near a possible match or near the end are ever parsed.
"""

# `plain` is a line that states no level.
LEVELS = ("debug", "info", "plain", "warning", "error", "fatal")

# The kinds of line in a `trace` entry, in the order in which they are tried.
TRACE_PARTS = ("causes", "effects", "source_frames", "fillers", "frames", "pointers")

# What a signature's `role` says about the life of a service; docs/rules.md describes each.
ROLES = (
    "started",
    "launched",
    "ready",
    "working",
    "stop_requested",
    "stopping",
    "stopped",
    "exited",
    "noise",
    "complaint",
)

REMEMBERED_LINES = 512
