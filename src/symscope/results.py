"""What `check` returns, and other commands share. The fields are the keys of the JSON."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One cause, however many symbols and files it touches."""

    id: str  # the same in every version and build of the packages involved
    rule: str
    severity: Severity
    message: str  # a headline, then lines of evidence
    why: str
    fix: str
    files: tuple[str, ...]  # the affected file first
    symbols: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Unchecked:
    """Something that the inputs cannot settle. `fix` names the input that would."""

    id: str
    message: str
    fix: str
    files: tuple[str, ...]
    libraries: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Analysed:
    """One set of packages that were analysed as if installed together."""

    platform: str
    python: str
    packages: tuple[str, ...]
    binaries: int


@dataclass(frozen=True, kw_only=True)
class Accepted:
    """A finding or an unchecked item that the settings or the baseline let pass."""

    id: str
    severity: str  # or unchecked
    message: str
    by: Literal["ignore", "baseline"]
    reason: str


@dataclass(frozen=True, kw_only=True)
class Stale:
    """An ignore or an entry of the baseline that nothing matches any more."""

    id: str
    source: Literal["ignore", "baseline"]


@dataclass(frozen=True, kw_only=True)
class Report:
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    analysed: tuple[Analysed, ...]
    accepted: tuple[Accepted, ...] = ()
    stale: tuple[Stale, ...] = ()


def with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A record's fields as they come back from JSON, made fit for its constructor."""
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
