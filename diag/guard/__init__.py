"""From a diagnosis to a verified repair: `diag recover` does it once, and `diag guard` for a worker that it supervises.

The guard's own process only starts, watches and stops. Whatever reads a log, a watched file or a store runs in a
short-lived fork of it, so that nothing there can make the guard grow, hang or crash.
"""

# The branches that the guard acts on by name. A branch that restores is known by its targets.
RESTART_BRANCH, WAIT_BRANCH, ESCALATE_BRANCH = "rebuild_worker", "wait_upstream", "escalate"
GUARD, RECOVER = "diag guard", "diag recover"  # as actors in the operation log
