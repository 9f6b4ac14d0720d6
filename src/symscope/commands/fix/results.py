"""What `fix` returns. The fields are the keys of the JSON."""

from dataclasses import dataclass

from symscope.findings.records import Analysed, Finding, Unchecked


@dataclass(frozen=True, kw_only=True)
class FileEdit:
    file: str
    hidden: tuple[str, ...]  # exports that are gone
    pinned: tuple[str, ...]  # references now tied to the wheel's own definition, which is exported
    kept: tuple[str, ...]  # exports that `hide` matches, and that something needs
    changes: tuple[str, ...]  # the other edits and their consequences, in words


@dataclass(frozen=True, kw_only=True)
class Move:
    """A reference that binds differently now. Each import order may give it another file."""

    symbol: str
    from_: str
    before: tuple[str, ...]
    after: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Refusal:
    finding: str | None  # its id, or None for the request to hide
    reason: str


@dataclass(frozen=True, kw_only=True)
class FixReport:
    wheel: str
    outcome: str  # fixed, unchanged, refused or emitted
    written: tuple[str, ...]
    install: str | None  # the command that replaces the installed package
    cured: tuple[Finding, ...]
    edits: tuple[FileEdit, ...]
    bindings: tuple[Move, ...]
    refusals: tuple[Refusal, ...]
    findings: tuple[Finding, ...]  # those that remain
    unchecked: tuple[Unchecked, ...]
    analysed: tuple[Analysed, ...]
