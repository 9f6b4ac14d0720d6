"""The releases that `bisect` searches, and the machine that they are for."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from symscope.commands.exports.sides import MachineHint
from symscope.errors import DownloadError, InputError
from symscope.files.overwrites import reads
from symscope.findings.wording import listing
from symscope.index.client import Index
from symscope.index.remote_wheel import RemoteWheel, wheel_at
from symscope.index.selection import best_wheels, fits_tags
from symscope.index.settings import IndexOptions
from symscope.inputs.install.environment import environment_of_interpreter
from symscope.inputs.machines import claimed_platforms, pinned_pythons
from symscope.inputs.targets import Selection
from symscope.platforms.machine import (
    Machine,
    host_platform,
    host_python,
    parse_platform,
    parse_python,
)


@dataclass(frozen=True)
class History:
    machine: Machine
    wheels: list[RemoteWheel]  # oldest first
    skipped: list[Version]  # in the range, but yanked or without a wheel for the machine


def parse_project(project: str, options: IndexOptions) -> tuple[Requirement, IndexOptions]:
    """The range to search and where to look. A folder of one project's wheels gives both."""
    folder = Path(project).absolute()
    found = [wheel_at(path.as_uri()) for path in folder.glob("*.whl")] if folder.is_dir() else []
    names = sorted({wheel.name for wheel in found if wheel})
    if len(names) > 1:
        raise InputError(
            f"{project} holds wheels of {listing(names)}: name one, and pass "
            f"--no-index --find-links {shlex.quote(project)}"
        )
    if names:
        reads(folder)
        return Requirement(names[0]), IndexOptions(find_links=(project,), no_index=True)
    try:
        requirement = Requirement(project)
    except InvalidRequirement:
        requirement = None
    if requirement is None or requirement.url or project.endswith(".whl"):
        raise InputError(
            f"{project}: not a range of releases such as 'torch>=2.4,<2.10', or a folder of wheels"
        )
    return requirement, options


def history(
    index: Index, wanted: Requirement, base: Selection, hints: Sequence[MachineHint]
) -> History:
    def is_in_range(version: Version) -> bool:
        return wanted.specifier.contains(version, prereleases=True)

    offered = [wheel for wheel in index.wheels(wanted.name) if is_in_range(wheel.version)]
    machine = _machine(offered, base, hints)
    wheels = best_wheels(offered, wanted.specifier, machine, pre=True)[::-1]
    if not wheels:
        raise DownloadError(index.why_no_wheel(wanted, machine))
    if len(wheels) == 1:
        raise InputError(
            f"{wanted}: only {wheels[0].version} has a wheel for {machine}, "
            "and it takes two releases to compare"
        )
    versions = set(filter(is_in_range, index.versions(wanted.name)))
    return History(machine, wheels, sorted(versions - {wheel.version for wheel in wheels}))


def _machine(
    offered: Sequence[RemoteWheel], base: Selection, hints: Sequence[MachineHint]
) -> Machine:
    """The options' machine, else the target's, else this one, else the only one with wheels."""
    platform = base.platform or next((hint.platform for hint in hints), None)
    python = base.python or next((hint.python for hint in hints if hint.python), None)
    machine = Machine(
        parse_platform(platform)[0] if platform else host_platform(),
        parse_python(python) or environment_of_interpreter(python).python
        if python
        else host_python(),
    )
    if not any(fits_tags(wheel, machine) for wheel in offered):
        tags = [tag for wheel in offered for tag in wheel.tags]
        if not platform and len(platforms := claimed_platforms(tags)) == 1:
            machine = replace(machine, platform=platforms[0])
        if not python and len(pythons := pinned_pythons(tags)) == 1:
            machine = replace(machine, python=pythons[0])
    return machine
