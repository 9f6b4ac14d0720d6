"""The releases of a project that have a wheel for the machine on which its build failed."""

import shlex
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from symscope.commands.explain.builds import Build
from symscope.findings.records import Remedy
from symscope.findings.wording import printable
from symscope.index.client import Index
from symscope.index.selection import fits_tags
from symscope.platforms.machine import Machine, Python

_OLDEST_MINOR = 8


def release_remedies(index: Index, build: Build, machine: Machine) -> list[Remedy]:
    try:
        failed, project = Version(build.version or ""), Requirement(build.project or "")
    except (InvalidVersion, ValueError):
        return []
    return [
        Remedy(audience="owner", text=printable(text), command=_install(build, wanted))
        for text, wanted in _advice(index, project, failed, machine)
    ]


def _advice(
    index: Index, project: Requirement, failed: Version, machine: Machine
) -> Iterator[tuple[str, str | None]]:
    name, python = project.name, f"Python {machine.python}"
    versions = sorted(wheel.version for wheel in index.releases(project, machine))
    newer = [version for version in versions if version > failed]
    if failed in versions:
        yield f"{name} {failed} has a wheel for {python}, which needs no build", f"{name}=={failed}"
        return
    if newer:
        newest = f" (the newest is {newer[-1]})" * (len(newer) > 1)
        text = f"{name} {newer[0]} is the first later release with a wheel for {python}{newest}"
        yield text, f"{name}>={newer[0]}"
    elif versions:
        text = f"the last release of {name} with a wheel for {python} is {versions[-1]}"
        yield text, f"{name}=={versions[-1]}"
    else:
        latest = max(index.versions(name), default=failed)
        later = f", but its newest source is {latest}" * (latest > failed)
        yield f"no release of {name} has a wheel for {python} on {machine.platform}{later}", None
    own = [wheel for wheel in index.wheels(name) if wheel.version == failed]
    for minor in range(machine.python.version[1] - 1, _OLDEST_MINOR - 1, -1):
        if any(fits_tags(wheel, Machine(machine.platform, Python((3, minor)))) for wheel in own):
            yield f"to keep {name} {failed}, use Python 3.{minor}, for which it has a wheel", None
            return


def _install(build: Build, requirement: str | None) -> str | None:
    words = ["uv"] * (build.installer == "uv") + ["pip", "install", "--only-binary"]
    return requirement and printable(shlex.join([*words, build.project or "", requirement]))
