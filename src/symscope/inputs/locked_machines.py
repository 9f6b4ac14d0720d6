"""The machines that a lock file or a project is checked for, where the options leave that open."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from symscope.errors import InputError
from symscope.inputs import machines
from symscope.inputs.install.installed import read_file
from symscope.inputs.install.tree import tree_path
from symscope.platforms.machine import (
    Machine,
    Platform,
    Python,
    System,
    host_platform,
    host_python,
    parse_python,
)

if TYPE_CHECKING:
    from symscope.index.locks.model import PackageList

# These stay in a gate even when a package stops publishing wheels for one of them.
_COMMON = (
    Platform(System.GLIBC, "x86_64"),
    Platform(System.GLIBC, "arm64"),
    Platform(System.MACOS, "arm64"),
    Platform(System.WINDOWS, "x86_64"),
)
_PYTHONS = [Python((3, minor)) for minor in range(7, 20)]


def machines_for(
    lists: Sequence["PackageList"],
    platforms: Sequence[Platform],
    python: Python | None,
    every: bool,
) -> list[Machine]:
    """This host and the project's Python if the lists admit them, and otherwise the nearest."""

    def admitted(platform: Platform) -> Machine | None:
        candidates = (Machine(platform, each) for each in pythons)
        return next((m for m in candidates if all(one.admits(m) for one in lists)), None)

    pythons = [python] if python else _pythons_by_preference(lists[0])
    if every and platforms:
        raise InputError("give either --platform or --all-platforms")
    if platforms:
        return [admitted(platform) or Machine(platform, pythons[0]) for platform in platforms]
    host = host_platform()
    if not every and (here := admitted(host)):
        return [here]
    common = list(filter(None, map(admitted, _COMMON)))
    tags = (t for m in common for one in lists for own in one.native_tags(m) for t in own)
    others = (admitted(p) for p in machines.claimed_platforms(tags) if p not in _COMMON)
    found = [m for m in common if any(_has_wheels(lists, m) or [True])]
    found += [m for m in others if m and all(_has_wheels(lists, m))]
    return (found if every else found[:1]) or common[:1] or [Machine(host, pythons[0])]


def _has_wheels(lists: Sequence["PackageList"], machine: Machine) -> list[bool]:
    """For each native package that the machine gets, whether a wheel of it fits."""
    return [machines.fits(own, machine) for one in lists for own in one.native_tags(machine)]


def _pythons_by_preference(packages: "PackageList") -> list[Python]:
    text = read_file(tree_path(packages.path.with_name(".python-version"))).decode(errors="replace")
    stated = re.search(r"(?m)^[^#\n]*?(3\.\d+)[.\d]*(t?)", text)
    pinned = stated and parse_python(stated[1] + stated[2])
    here = host_python()
    by_distance = sorted(_PYTHONS, key=lambda other: abs(other.version[1] - here.version[1]))
    return [*filter(None, [pinned]), here, *by_distance]
