"""What `bisect` returns. The fields are the keys of the JSON."""

from dataclasses import dataclass

from symscope.findings.records import Finding, Unchecked


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One release that `bisect` read."""

    version: str
    holds: bool | None  # whether it exports the symbol or breaks the target; None if unreadable
    files: tuple[str, ...]
    symbols: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Bisection:
    project: str
    outcome: str  # starts or stops; both-ends or neither-end when there is no change to find
    first: str | None
    previous: str | None
    platform: str
    python: str
    releases: tuple[str, ...]  # those in the range with a wheel for the machine, oldest first
    skipped: tuple[str, ...]  # those without
    trials: tuple[Trial, ...]  # oldest first
    findings: tuple[Finding, ...]  # what `first` breaks
    unchecked: tuple[Unchecked, ...]
