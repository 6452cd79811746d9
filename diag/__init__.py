"""Tells why a service died and what to do about it.

Each command is one function here. They load on first use, so that a command imports only what it runs.
"""

from diag.errors import DiagError, InputError, KnowledgeError, NotGood, OperationError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from diag.archive.analysis import analyze
    from diag.cases.base import KnowledgeBase
    from diag.checking import check
    from diag.diagnosis import locate, triage
    from diag.explaining import explain
    from diag.guard.recovery import recover
    from diag.guard.status import guard_status
    from diag.guard.supervisor import supervise
    from diag.history.base import History
    from diag.history.calls import Command, Http
    from diag.knowledge import load_knowledge
    from diag.probes.delta import delta
    from diag.probes.log_scan import log_scan
    from diag.probes.store import check_db
    from diag.report import Diagnosis

__version__ = "0.1.0"
__all__ = [
    "Command",
    "DiagError",
    "Diagnosis",
    "History",
    "Http",
    "InputError",
    "KnowledgeBase",
    "KnowledgeError",
    "NotGood",
    "OperationError",
    "analyze",
    "check",
    "check_db",
    "delta",
    "explain",
    "guard_status",
    "load_knowledge",
    "locate",
    "log_scan",
    "recover",
    "supervise",
    "triage",
]

_HOMES = {
    "Command": "history.calls",
    "Diagnosis": "report",
    "History": "history.base",
    "Http": "history.calls",
    "KnowledgeBase": "cases.base",
    "analyze": "archive.analysis",
    "check": "checking",
    "check_db": "probes.store",
    "delta": "probes.delta",
    "explain": "explaining",
    "guard_status": "guard.status",
    "load_knowledge": "knowledge",
    "locate": "diagnosis",
    "log_scan": "probes.log_scan",
    "recover": "guard.recovery",
    "supervise": "guard.supervisor",
    "triage": "diagnosis",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'diag' has no attribute {name!r}")
    return getattr(__import__(f"diag.{_HOMES[name]}", fromlist=[name]), name)
