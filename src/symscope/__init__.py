"""Which definition each native symbol in a Python process binds to, and what will break.

The names in `__all__` are the public interface. Everything else is private.
"""

from symscope.api import check, run, tree, why
from symscope.errors import DownloadError, Error, InputError
from symscope.fixing.commands import fix
from symscope.fixing.results import FileEdit, FixReport, Move, Refusal
from symscope.licensing.commands import licenses
from symscope.licensing.results import Component, LicenseReport
from symscope.linking import link
from symscope.logs.commands import explain
from symscope.logs.results import Diagnosis, LogFinding, LogLine, VersionChange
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
    Analysed,
    Attempt,
    Binding,
    Definition,
    Departure,
    Dependency,
    Explanation,
    Finding,
    LinkReport,
    LinkStep,
    Opening,
    Report,
    Run,
    RunReport,
    Tree,
    Unchecked,
)

__all__ = [
    "Analysed",
    "Attempt",
    "Binding",
    "Bisection",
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
    "LogFinding",
    "LogLine",
    "Move",
    "Opening",
    "Package",
    "PackageChange",
    "Refusal",
    "RenamedArchive",
    "Renaming",
    "Report",
    "Run",
    "RunReport",
    "Snapshot",
    "Tree",
    "Trial",
    "Unchecked",
    "VersionChange",
    "bisect",
    "check",
    "diff",
    "explain",
    "exports",
    "fix",
    "licenses",
    "link",
    "rename",
    "run",
    "tree",
    "why",
]
