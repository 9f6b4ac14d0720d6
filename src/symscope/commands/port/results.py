"""The records of `port`. Their fields are the keys of the JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from symscope.findings.records import Finding, Unchecked

Status = Literal["native", "pure", "source", "none"]


@dataclass(frozen=True, kw_only=True)
class Availability:
    python: str
    version: str | None  # None if no release fits the range
    status: Status


@dataclass(frozen=True, kw_only=True)
class PortedPackage:
    """A row of the matrix. It lacks the Pythons on which it isn't needed."""

    name: str
    roles: tuple[str, ...]  # subject, run, build and test
    needed_by: tuple[str, ...]
    availability: tuple[Availability, ...]
    remarks: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Blocker:
    """A package that must be built, or found elsewhere, for these Pythons."""

    name: str
    pythons: tuple[str, ...]
    needed_by: tuple[str, ...]
    reason: str
    roles: tuple[str, ...]
    has_source: bool
    system_packages: Mapping[str, tuple[str, ...]]  # for dnf, apt and apk


@dataclass(frozen=True, kw_only=True)
class Plan:
    options: Mapping[str, str | tuple[str, ...] | Mapping[str, str]]  # of cibuildwheel
    remarks: tuple[str, ...]
    # If the project has settings of its own: the builds to which the plan applies, as a pattern.
    select: str | None = None
    inherit: tuple[str, ...] = ()  # the options that add to the project's. The others hold both.


@dataclass(frozen=True, kw_only=True)
class PortReport:
    platform: str
    considered: tuple[str, ...]
    pythons: tuple[str, ...]  # those for which the subjects can be built today
    installable: tuple[str, ...]  # those on which they install from wheels alone
    blockers: tuple[Blocker, ...]
    build_order: tuple[str, ...]
    packages: tuple[PortedPackage, ...]
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    plan: Plan
    with_plan: tuple[str, ...] = ()  # `pythons`, and those that the plan's settings make possible
    # For a Python in `installable`, the pins that get there, where they are not the matrix's.
    older_releases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # What the subjects' own builds need, for dnf, apt and apk.
    system_packages: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
