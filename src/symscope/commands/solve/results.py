"""What `solve` returns. The fields are the keys of the JSON."""

from dataclasses import dataclass

from symscope.findings.records import Finding, Unchecked


@dataclass(frozen=True, kw_only=True)
class Change:
    name: str
    old: str | None  # None for a package to add
    new: str | None  # None for a dependency that nothing needs any more
    cures: tuple[str, ...]  # finding ids
    reason: str  # the declared requirement that calls for it, if one does


@dataclass(frozen=True, kw_only=True)
class TriedSet:
    """One set of versions that was checked."""

    changes: tuple[str, ...]  # as pins
    errors: tuple[str, ...]  # finding ids


@dataclass(frozen=True, kw_only=True)
class Solution:
    works: bool  # whether `check` has no error once the changes are made
    changes: tuple[Change, ...]
    requirements: tuple[str, ...]
    command: str | None
    findings: tuple[Finding, ...]  # what is left
    cured: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    obstacles: tuple[str, ...]  # why what is left could not be cured
    tried: tuple[TriedSet, ...]
    platform: str
    python: str


@dataclass(frozen=True, kw_only=True)
class ReleaseVerdict:
    version: str
    works: bool
    read: bool  # False where the verdict is inferred from its neighbours
    findings: tuple[Finding, ...]  # the errors beside it, if it was read


@dataclass(frozen=True, kw_only=True)
class WorkingRange:
    project: str
    range: str | None  # a specifier for Requires-Dist; None if no release works
    declared: str | None  # the targets' own specifier; None if they don't require the project
    admitted_failures: tuple[str, ...]  # the releases that fail, though `declared` admits them
    releases: tuple[ReleaseVerdict, ...]  # oldest first
    unchecked: tuple[Unchecked, ...]
    platform: str
    python: str
