"""Look-ups in limits.toml, and what a limit means for a build."""

import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from symscope.commands.port.sources.source_line import SourceLine
from symscope.index.selection import applies
from symscope.platforms.machine import Machine, Python


class Stop(NamedTuple):
    """Why a plain build fails on one Python."""

    subject: str  # part of the finding's id
    reason: str
    place: SourceLine
    fix: str
    # What lets the unchanged source build, if anything does: variables, or older build tools.
    variables: Mapping[str, str] = {}
    pins: tuple[str, ...] = ()

    @property
    def is_curable(self) -> bool:
        return bool(self.variables or self.pins)


@cache
def limits() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def oldest_for(tool: str, python: Python) -> Version:
    rows = limits()[tool].items()
    fitting = (
        Version(oldest)
        for since, oldest in rows
        if (python.free_threaded if since == "t" else Version(since).release <= python.version)
    )
    return max(fitting, default=Version("0"))


def wanted(tool: str, requirements: Iterable[Requirement], machine: Machine) -> SpecifierSet | None:
    """The range in which a build asks for a tool. None if it does not."""
    own = [r for r in requirements if canonicalize_name(r.name) == tool and applies(r, machine)]
    return SpecifierSet(",".join(str(r.specifier) for r in own)) if own else None


def reaches(allowed: SpecifierSet, version: Version) -> bool:
    """Whether a range has room for this version, or for a later one."""
    bounds = [version]
    for part in allowed:
        try:
            bound = Version(part.version.removesuffix(".*"))
        except InvalidVersion:
            continue
        bounds += [bound, Version(f"{bound.base_version}.1")]
    return any(one >= version and allowed.contains(one, prereleases=True) for one in bounds)
