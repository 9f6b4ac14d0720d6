"""poetry.lock. Since format 2.1 each package has its groups and markers; before, only edges."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from symscope.index.locks import poetry_syntax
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
from symscope.index.locks.project import Project, admits_python, pin_to
from symscope.index.parts import Parts
from symscope.index.settings import IndexOptions
from symscope.platforms.machine import Machine

_MAIN = "main"


class PoetryLock(Lock):
    tool = "poetry"

    def __init__(self, path: Path, parts: Parts) -> None:
        document = read_toml(path)
        super().__init__(path, Project.beside(path, parts))
        with interpreting(path):
            self._metadata = document["metadata"]
            self._pythons = poetry_syntax.alternatives(self._metadata["python-versions"])
            self._packages: list[Table] = document.get("package", [])
            groups = {g for package in self._packages for g in package.get("groups", ())}
            groups = {*map(canonicalize_name, groups), *self.project.groups} - {_MAIN}
            defaults = self.project.default_groups("poetry", groups)
            self._groups = parts.groups_among(groups, defaults, path) | {_MAIN}
            self._extras = parts.extras_among(document.get("extras", ()), path)
            sources = ((p["name"], p.get("source", {})) for p in self._packages)
            pins = (pin_to(name, s["url"]) for name, s in sources if s.get("type") == "legacy")
            self.options = self.options.merged(IndexOptions(pins=tuple(pins)))

    def admits(self, machine: Machine) -> bool:
        return admits_python(self._pythons, machine)

    def packages(self, machine: Machine) -> Iterator[LockedPackage]:
        if all("groups" in package for package in self._packages):
            chosen = [package for package in self._packages if self._is_chosen(package, machine)]
        else:
            roots = self.project.requirements_for(self.path, "poetry")
            chosen = reached(roots, self._packages, self._needs_of, machine)
        return map(self._package, chosen)

    def _is_chosen(self, package: Table, machine: Machine) -> bool:
        markers = package.get("markers")
        return any(
            holds(
                markers.get(group) if isinstance(markers, dict) else markers, machine, self._extras
            )
            for group in package["groups"]
            if canonicalize_name(group) in self._groups
        )

    def _needs_of(self, package: Table, extras: Collection[str]) -> Iterator[Requirement]:
        optional = {
            canonicalize_name(re.split(r"[^\w.-]", line)[0])
            for extra, lines in package.get("extras", {}).items()
            if canonicalize_name(extra) in extras
            for line in lines
        }
        for name, value in package.get("dependencies", {}).items():
            for entry in poetry_syntax.entries(value):
                if not entry.get("optional") or canonicalize_name(name) in optional:
                    yield from poetry_syntax.requirements(name, entry, self.path.parent)

    def _package(self, package: Table) -> LockedPackage:
        name, source = canonicalize_name(package["name"]), package.get("source", {})
        kind, place = source.get("type"), source.get("url", "")
        if kind in ("git", "directory"):
            built_from = "a git repository" if kind == "git" else f"the source folder {place}"
            return LockedPackage(name, (), place=built_from)
        url = {"url": place, "file": (self.path.absolute().parent / place).as_uri()}.get(kind, "")
        files = package.get("files") or self._metadata.get("files", {}).get(package["name"], ())
        wheels = locked_wheels((url, file["file"], file["hash"]) for file in files)
        return LockedPackage(name, wheels)
