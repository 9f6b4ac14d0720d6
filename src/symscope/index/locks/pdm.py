"""pdm.lock, in which extras and dependency groups are both groups."""

from collections.abc import Collection, Iterator
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from symscope.index.locks.model import (
    Lock,
    LockedPackage,
    Table,
    holds,
    interpreting,
    locked_wheels,
    reached,
    read_toml,
)
from symscope.index.locks.project import Project, admits_python
from symscope.index.parts import Parts
from symscope.platforms.machine import Machine, platforms_of_tag

_MAIN = "default"


class PdmLock(Lock):
    tool = "pdm"

    def __init__(self, path: Path, parts: Parts) -> None:
        document = read_toml(path)
        super().__init__(path, Project.beside(path, parts))
        with interpreting(path):
            metadata = document["metadata"]
            self._packages: list[Table] = document.get("package", [])
            self._targets = [
                (
                    SpecifierSet(target["requires_python"]),
                    platforms_of_tag(target.get("platform", "")),
                )
                for target in metadata.get("targets", ())
            ]
            # Unasked, PDM installs every group that it has locked.
            locked = set(map(canonicalize_name, metadata.get("groups", ()))) - {_MAIN}
            extras = locked & self.project.extras.keys()
            self._groups = {_MAIN} | parts.extras_among(extras, path)
            self._groups |= parts.groups_among(locked, locked, path)

    def admits(self, machine: Machine) -> bool:
        here = machine.platform.without_release()
        return self.project.admits(machine) and any(
            admits_python([python], machine)
            and here in [platform.without_release() for platform in platforms or [here]]
            for python, platforms in self._targets or [(SpecifierSet(), ())]
        )

    def packages(self, machine: Machine) -> Iterator[LockedPackage]:
        if all("groups" in package for package in self._packages):
            chosen = [
                package
                for package in self._packages
                if not self._groups.isdisjoint(map(canonicalize_name, package["groups"]))
                and holds(package.get("marker"), machine)
            ]
        else:
            roots = self.project.requirements_for(self.path, "pdm")
            chosen = reached(roots, self._packages, _needs_of, machine)
        # An entry with extras only adds dependencies to the plain one.
        return map(self._package, sorted(chosen, key=lambda package: "extras" not in package))

    def _package(self, package: Table) -> LockedPackage:
        name, here = canonicalize_name(package["name"]), self.path.absolute().parent
        url = package.get("url", "").replace("file:///${PROJECT_ROOT}", here.as_uri())
        url = (here / package["path"]).as_uri() if "path" in package else url
        if "git" in package or ("path" in package and not url.endswith(".whl")):
            place = "a git repository" if "git" in package else f"the source {package['path']}"
            return LockedPackage(name, (), place=place)
        files = package.get("files") or [{}] * bool(url)
        listed = ((f.get("url", url), f.get("file", ""), f.get("hash")) for f in files)
        return LockedPackage(name, locked_wheels(listed))


def _needs_of(package: Table, extras: Collection[str]) -> Iterator[Requirement]:
    if all(canonicalize_name(extra) in extras for extra in package.get("extras", ())):
        yield from map(Requirement, package.get("dependencies", ()))
