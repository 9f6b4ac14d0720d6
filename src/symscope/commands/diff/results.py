"""What `diff` returns. The fields are the keys of the JSON."""

from collections.abc import Mapping
from dataclasses import dataclass

from symscope.commands.exports.results import Package
from symscope.findings.records import Analysed, Finding, Unchecked


@dataclass(frozen=True, kw_only=True)
class PackageChange:
    name: str
    old: Package | None
    new: Package | None


@dataclass(frozen=True, kw_only=True)
class ExportChange:
    symbol: str
    aspect: str  # strength, kind, size, version or forward
    old: str
    new: str


@dataclass(frozen=True, kw_only=True)
class LibraryChange:
    file: str  # its new name, unless it was removed
    old_file: str | None
    status: str  # added, removed or changed
    package: str | None
    platform: str
    added: tuple[str, ...]
    removed: tuple[str, ...]
    changed: tuple[ExportChange, ...]
    needs_added: tuple[str, ...]
    needs_removed: tuple[str, ...]
    old_floor: Mapping[str, str]
    new_floor: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class VersionShift:
    """Of a platform's floor, such as GLIBC, or of a bundled library."""

    name: str
    platform: str
    old: str | None  # None if that side lacks it, and empty if it states no version
    new: str | None
    files: tuple[str, ...]  # those that set the new floor, or the library


@dataclass(frozen=True, kw_only=True)
class Diff:
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    packages: tuple[PackageChange, ...]
    floors: tuple[VersionShift, ...]  # the highest that any file needs
    bundled: tuple[VersionShift, ...]
    libraries: tuple[LibraryChange, ...]  # only those that differ
    old: tuple[Analysed, ...]
    new: tuple[Analysed, ...]
