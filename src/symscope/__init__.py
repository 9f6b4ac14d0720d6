"""Which definition each native symbol in a Python process binds to, and what will break.

The names in `__all__` are the public interface. Everything else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from symscope.commands.bisect.command import bisect
    from symscope.commands.bisect.results import Bisection, Trial
    from symscope.commands.check.command import check
    from symscope.commands.check.each.command import check_each
    from symscope.commands.check.each.results import WheelReport
    from symscope.commands.diff.command import diff
    from symscope.commands.diff.results import (
        Diff,
        ExportChange,
        LibraryChange,
        PackageChange,
        VersionShift,
    )
    from symscope.commands.explain.command import explain
    from symscope.commands.explain.results import (
        Diagnosis,
        FailedBuild,
        LogFinding,
        LogLine,
        VersionChange,
    )
    from symscope.commands.exports.command import exports
    from symscope.commands.exports.results import Inventory, Library, Package, Snapshot
    from symscope.commands.fix.command import fix
    from symscope.commands.fix.results import FileEdit, FixReport, Move, Refusal
    from symscope.commands.licenses.command import licenses
    from symscope.commands.licenses.results import Component, LicenseReport, Origin
    from symscope.commands.link.command import link
    from symscope.commands.patches.command import patches
    from symscope.commands.patches.results import Patch, PatchReport
    from symscope.commands.port.command import port
    from symscope.commands.port.results import (
        Availability,
        Blocker,
        Plan,
        PortedPackage,
        PortReport,
    )
    from symscope.commands.rename.command import rename
    from symscope.commands.rename.results import RenamedArchive, Renaming
    from symscope.commands.run.command import run
    from symscope.commands.run.results import Departure, Run, RunReport
    from symscope.commands.solve.command import solve
    from symscope.commands.solve.results import (
        Change,
        ReleaseVerdict,
        Solution,
        TriedSet,
        WorkingRange,
    )
    from symscope.commands.tree.command import tree
    from symscope.commands.tree.results import Attempt, Dependency, Opening, Tree
    from symscope.commands.why.command import why
    from symscope.commands.why.results import Binding, Definition, Explanation
    from symscope.errors import DownloadError, Error, InputError
    from symscope.findings.records import (
        Accepted,
        Analysed,
        Finding,
        Location,
        Remedy,
        Report,
        Stale,
        Unchecked,
    )
    from symscope.linker.results import LinkReport, LinkStep

__all__ = [
    "Accepted",
    "Analysed",
    "Attempt",
    "Availability",
    "Binding",
    "Bisection",
    "Blocker",
    "Change",
    "Component",
    "Definition",
    "Departure",
    "Dependency",
    "Diagnosis",
    "Diff",
    "DownloadError",
    "Error",
    "Explanation",
    "ExportChange",
    "FailedBuild",
    "FileEdit",
    "Finding",
    "FixReport",
    "InputError",
    "Inventory",
    "Library",
    "LibraryChange",
    "LicenseReport",
    "LinkReport",
    "LinkStep",
    "Location",
    "LogFinding",
    "LogLine",
    "Move",
    "Opening",
    "Origin",
    "Package",
    "PackageChange",
    "Patch",
    "PatchReport",
    "Plan",
    "PortReport",
    "PortedPackage",
    "Refusal",
    "ReleaseVerdict",
    "Remedy",
    "RenamedArchive",
    "Renaming",
    "Report",
    "Run",
    "RunReport",
    "Snapshot",
    "Solution",
    "Stale",
    "Tree",
    "Trial",
    "TriedSet",
    "Unchecked",
    "VersionChange",
    "VersionShift",
    "WheelReport",
    "WorkingRange",
    "bisect",
    "check",
    "check_each",
    "diff",
    "explain",
    "exports",
    "fix",
    "licenses",
    "link",
    "patches",
    "port",
    "rename",
    "run",
    "solve",
    "tree",
    "why",
]

# Importing every command would take longer than checking a small wheel.
_HOMES = {
    "commands.bisect.command": "bisect",
    "commands.bisect.results": "Bisection Trial",
    "commands.check.command": "check",
    "commands.check.each.command": "check_each",
    "commands.check.each.results": "WheelReport",
    "commands.diff.command": "diff",
    "commands.diff.results": "Diff ExportChange LibraryChange PackageChange VersionShift",
    "commands.explain.command": "explain",
    "commands.explain.results": "Diagnosis FailedBuild LogFinding LogLine VersionChange",
    "commands.exports.command": "exports",
    "commands.exports.results": "Inventory Library Package Snapshot",
    "commands.fix.command": "fix",
    "commands.fix.results": "FileEdit FixReport Move Refusal",
    "commands.licenses.command": "licenses",
    "commands.licenses.results": "Component LicenseReport Origin",
    "commands.link.command": "link",
    "commands.patches.command": "patches",
    "commands.patches.results": "Patch PatchReport",
    "commands.port.command": "port",
    "commands.port.results": "Availability Blocker Plan PortedPackage PortReport",
    "commands.rename.command": "rename",
    "commands.rename.results": "RenamedArchive Renaming",
    "commands.run.command": "run",
    "commands.run.results": "Departure Run RunReport",
    "commands.solve.command": "solve",
    "commands.solve.results": "Change ReleaseVerdict Solution TriedSet WorkingRange",
    "commands.tree.command": "tree",
    "commands.tree.results": "Attempt Dependency Opening Tree",
    "commands.why.command": "why",
    "commands.why.results": "Binding Definition Explanation",
    "errors": "DownloadError Error InputError",
    "findings.records": "Accepted Analysed Finding Location Remedy Report Stale Unchecked",
    "linker.results": "LinkReport LinkStep",
}


def _on_demand(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if not TYPE_CHECKING:  # where it would make every name valid
    __getattr__ = _on_demand


def __dir__() -> list[str]:
    return __all__
