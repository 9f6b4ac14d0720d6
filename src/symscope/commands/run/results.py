"""What `run` returns."""

from dataclasses import dataclass

from symscope.findings.records import Analysed, Finding, Unchecked


@dataclass(frozen=True, kw_only=True)
class Departure:
    """A reference that the real loader bound elsewhere than predicted."""

    symbol: str
    from_: str
    predicted: str | None
    actual: str


@dataclass(frozen=True, kw_only=True)
class Run:
    """One child process."""

    imports: tuple[str, ...]
    file: str | None  # the script or program
    outcome: str  # passed, failed, crashed or timed-out
    status: int | None
    signal: str | None
    during: str | None  # the import or file that it had begun when it ended badly
    errors: tuple[str, ...]  # the exceptions of imports
    output: tuple[str, ...]  # the last lines
    backtrace: tuple[str, ...]
    compared: int | None  # bindings both predicted and traced; None if the loader has no trace
    departures: tuple[Departure, ...]
    findings: tuple[Finding, ...]  # what `check` says of these imports, if the run went wrong


@dataclass(frozen=True, kw_only=True)
class RunReport:
    runs: tuple[Run, ...]
    unchecked: tuple[Unchecked, ...]
    analysed: tuple[Analysed, ...]
