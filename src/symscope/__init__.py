"""Which definition each native symbol in a Python process binds to, and what will break.

The names in `__all__` are the public interface. Everything else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from symscope.api import run, tree, why
    from symscope.batch.commands import check_each
    from symscope.batch.results import WheelReport
    from symscope.errors import DownloadError, Error, InputError
    from symscope.fixing.commands import fix
    from symscope.fixing.results import FileEdit, FixReport, Move, Refusal
    from symscope.gating.commands import check
    from symscope.licensing.commands import licenses
    from symscope.licensing.results import Component, LicenseReport
    from symscope.linker.results import LinkReport, LinkStep
    from symscope.linking import link
    from symscope.logs.commands import explain
    from symscope.logs.results import Diagnosis, LogFinding, LogLine, VersionChange
    from symscope.patching.commands import patches
    from symscope.patching.results import Patch, PatchReport
    from symscope.porting.commands import port
    from symscope.porting.results import Availability, Blocker, Plan, PortedPackage, PortReport
    from symscope.releases.commands import bisect, diff, exports
    from symscope.releases.results import (
        Bisection,
        Diff,
        ExportChange,
        Inventory,
        Library,
        LibraryChange,
        Package,
        PackageChange,
        Snapshot,
        Trial,
    )
    from symscope.renaming.commands import rename
    from symscope.renaming.results import RenamedArchive, Renaming
    from symscope.results import (
        Accepted,
        Analysed,
        Finding,
        Location,
        Remedy,
        Report,
        Stale,
        Unchecked,
    )
    from symscope.running.results import Departure, Run, RunReport
    from symscope.views.results import (
        Attempt,
        Binding,
        Definition,
        Dependency,
        Explanation,
        Opening,
        Tree,
    )

__all__ = [
    "Accepted",
    "Analysed",
    "Attempt",
    "Availability",
    "Binding",
    "Bisection",
    "Blocker",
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
    "Package",
    "PackageChange",
    "Patch",
    "PatchReport",
    "Plan",
    "PortReport",
    "PortedPackage",
    "Refusal",
    "Remedy",
    "RenamedArchive",
    "Renaming",
    "Report",
    "Run",
    "RunReport",
    "Snapshot",
    "Stale",
    "Tree",
    "Trial",
    "Unchecked",
    "VersionChange",
    "WheelReport",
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
    "tree",
    "why",
]

# Importing every command would take longer than checking a small wheel.
_HOMES = {
    "api": "run tree why",
    "gating.commands": "check",
    "batch.commands": "check_each",
    "batch.results": "WheelReport",
    "errors": "DownloadError Error InputError",
    "fixing.commands": "fix",
    "fixing.results": "FileEdit FixReport Move Refusal",
    "licensing.commands": "licenses",
    "licensing.results": "Component LicenseReport",
    "linker.results": "LinkReport LinkStep",
    "linking": "link",
    "logs.commands": "explain",
    "logs.results": "Diagnosis LogFinding LogLine VersionChange",
    "patching.commands": "patches",
    "patching.results": "Patch PatchReport",
    "porting.commands": "port",
    "porting.results": "Availability Blocker Plan PortedPackage PortReport",
    "releases.commands": "bisect diff exports",
    "releases.results": """Bisection Diff ExportChange Inventory Library LibraryChange Package
        PackageChange Snapshot Trial""",
    "renaming.commands": "rename",
    "renaming.results": "RenamedArchive Renaming",
    "results": "Accepted Analysed Finding Location Remedy Report Stale Unchecked",
    "running.results": "Departure Run RunReport",
    "views.results": "Attempt Binding Definition Dependency Explanation Opening Tree",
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
