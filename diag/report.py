"""What a diagnosis returns. Its fields are those of `diag loc --json`, and every text in it is already masked."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Evidence(NamedTuple):
    rule: str  # that used it
    source: str  # the signature or probe that saw it
    file: str | None
    line: int | None  # negative when counted from the end of a very large file
    time: str | None
    text: str


class Target(NamedTuple):
    path: str
    keys: list[str] | None  # None when the whole file is to blame


class Hypothesis(NamedTuple):
    cause: str
    branch: str
    confidence: int
    summary: str
    recommendation: str
    evidence: list[Evidence]
    notes: list[str]  # what raised or lowered the confidence


class CrashLoop(NamedTuple):
    count: int  # type: ignore[assignment]
    period_s: float | None


class Recall(NamedTuple):
    case: str
    fix: str
    worked: int
    failed: int
    resolved_by: str


class Similar(NamedTuple):
    case: str
    cause: str
    fix: str
    line: str


class Diagnosis(NamedTuple):
    cause: str
    branch: str
    confidence: int
    source: str
    summary: str
    final_recommendation: str
    steps: list[str]
    state: str | None  # how the service is doing, as a sentence
    since: str | None  # when this failure first shows in the run
    exit_code: int | None
    signal: str | None
    crash_loop: CrashLoop | None
    evidence: list[Evidence]  # for `unknown`, the most suspicious lines
    ranked_hypotheses: list[Hypothesis]
    targets: list[Target]
    fine: list[str]
    not_checked: list[str]
    snapshot: str | None = None  # that the config was compared with
    case: str | None = None
    seen: int | None = None  # how often this case has been, counting now
    recall: Recall | None = None
    similar: Sequence[Similar] = ()
    llm: dict[str, Any] | None = None  # its `reason`, and whether the answer is `reused` or `verified`
    prompt: str | None = None
    warnings: Sequence[str] = ()

    def to_dict(self) -> dict[str, Any]:
        targets = [{"path": path, **({"keys": keys} if keys else {})} for path, keys in self.targets]
        return dict(plain(self)) | {"targets": targets}


def plain(value: Any) -> Any:
    """Named tuples as dictionaries, ready for JSON."""
    if hasattr(value, "_asdict"):
        return {key: plain(item) for key, item in value._asdict().items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value
