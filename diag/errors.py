"""The failures a caller should expect. Each message names the place, the problem and the next step."""


class DiagError(Exception):
    """Base of every expected failure; a command prints it on one line and exits 2."""


class InputError(DiagError):
    """A path, flag or value that cannot be used."""


class KnowledgeError(DiagError):
    """YAML that does not load. `problems` holds every finding as `file:line: text`."""

    def __init__(self, problems: list[str]) -> None:
        more = f" (and {len(problems) - 1} more: run diag check)" if len(problems) > 1 else ""
        super().__init__(problems[0] + more)
        self.problems = problems


class OperationError(DiagError):
    """A change that could not be logged or made; a command exits 1."""


class NotGood(DiagError):
    """A tree that may not become the last good one; a command exits 1."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__("; ".join(problems[:3]))
        self.problems = problems


def describe(error: BaseException) -> str:
    """An exception's reason without the errno and path that the caller already names."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
