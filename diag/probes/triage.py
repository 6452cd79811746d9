"""What the supervisor knows: exit code, signal, uptime, whether it is alive, and its reason."""

import signal as signals
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from diag.errors import InputError
from diag.facts import Findings, Origin

SHELL_SIGNAL_BASE = 128
_CLASSIC_SIGNALS = range(1, 32)


class Status(NamedTuple):
    exit_code: int | None = None
    signal: str | int | None = None
    uptime_ms: int | None = None
    alive: bool = False
    reason: str | None = None
    restarts: int | None = None

    @property
    def stated(self) -> bool:
        """Whether it says how the run ended, or that it has not."""
        return self.exit_code is not None or self.signal is not None or self.alive

    def filled_from(self, other: "Status") -> "Status":
        """What the caller said stands; `other` supplies the rest."""
        if self.stated:
            other = other._replace(exit_code=None, signal=None, alive=False, uptime_ms=None)
        return Status._make(
            mine if mine is not None and mine is not False else its for mine, its in zip(self, other, strict=True)
        )


def signal_name(given: str | int) -> str | None:
    """From `SIGSEGV`, `segv`, `11`, `-11`, `139` or `segmentation fault`."""
    text = str(given).strip()
    if text.lstrip("-").isdecimal() and len(text) < 5:
        number = abs(int(text))
        number -= SHELL_SIGNAL_BASE if number > SHELL_SIGNAL_BASE else 0
        with suppress(ValueError):
            return signals.Signals(number).name
        return f"SIG{number}" if 0 < number < signals.NSIG else None
    name = "SIG" + text.upper().removeprefix("SIG")
    if name in signals.Signals.__members__:
        return signals.Signals[name].name
    described = (number for number in _CLASSIC_SIGNALS if (signals.strsignal(number) or "").lower() == text.lower())
    return next((signals.Signals(number).name for number in described), None)


def exit_fields(code: str | int | None, signal: str | int | None) -> dict[str, str | int]:
    """A shell reports death by signal n as 128+n, and Python's subprocess as -n."""
    fields: dict[str, str | int] = {}
    if code is not None and str(code).lstrip("-").isdecimal() and len(str(code)) < 12:
        number = fields["code"] = int(code)
        if signal is None and (-number in _CLASSIC_SIGNALS or number - SHELL_SIGNAL_BASE in _CLASSIC_SIGNALS):
            signal = number if number != -1 else None
    if signal is not None and (name := signal_name(signal)):
        fields["signal"] = name
    return fields


def checked(status: Status) -> Status:
    """Refuses values that cannot be, and spells the signal one way."""
    for flag, number in (("--uptime-ms", status.uptime_ms), ("--restarts", status.restarts)):
        if number is not None and not 0 <= number < 10**15:
            raise InputError(f"{flag}: {number} is out of range; give a count of 0 or more")
    if status.exit_code is not None and not -(2**31) <= status.exit_code < 2**32:
        raise InputError(f"--exit-code: {status.exit_code} is not an exit status; give the process's own")
    status = status._replace(reason=(status.reason or "").strip() or None)
    if status.signal in ("", 0, "0"):
        status = status._replace(signal=None)
    elif str(status.signal).upper() == "OOM":  # HomeAgent's name for a kill by the kernel
        status = status._replace(signal="SIGKILL", reason="; ".join(filter(None, (status.reason, "oom-kill"))))
    elif status.signal is not None:
        name = signal_name(status.signal)
        if name is None:
            raise InputError(f"--signal: '{status.signal}' is not a signal; use a name or number, like SIGSEGV or 11")
        status = status._replace(signal=name)
    if status.alive and (status.exit_code or status.signal):
        raise InputError("--alive: a process that has an exit code or signal is not alive; drop one of them")
    return status._replace(exit_code=None) if status.alive else status


def status_from_systemd(result: str | None, how: str | None, value: str | None) -> Status:
    """`how` is a word (exited, killed, dumped) and `value` a number or a signal's name."""
    reason = f"Failed with result '{result}'" if result and result != "success" else None
    if how == "exited" and value and value.isdecimal():
        return Status(exit_code=int(value), reason=reason)
    return Status(signal=signal_name(value) if how and value else None, reason=reason)


def status_from_environment(environment: Mapping[str, str]) -> tuple[Status, str | None]:
    """What systemd tells an ExecStopPost= or OnFailure= command, and the failed unit if it names one."""
    for prefix in ("", "MONITOR_"):
        if result := environment.get(prefix + "SERVICE_RESULT"):
            how, value = (environment.get(prefix + name) for name in ("EXIT_CODE", "EXIT_STATUS"))
            return status_from_systemd(result, how, value), environment.get(prefix + "UNIT") if prefix else None
    return Status(), None


def probe_status(status: Status, findings: Findings) -> None:
    if fields := exit_fields(status.exit_code, status.signal):
        words = [f"exit code {fields['code']}"] if "code" in fields else []
        words += [f"signal {fields['signal']}"] if "signal" in fields else []
        findings.add("exit_given", fields, Origin("triage", ", ".join(words)))
    if status.alive:
        findings.add("alive", {}, Origin("triage", "still running"))
    if status.reason:
        findings.add("reason", {"text": status.reason}, Origin("triage", f"reason: {status.reason}"))
    if status.uptime_ms is not None:
        findings.add("uptime", {"ms": status.uptime_ms})
    if status.restarts:
        findings.add("restart_count", {"count": status.restarts}, Origin("triage", f"{status.restarts} restarts"))
