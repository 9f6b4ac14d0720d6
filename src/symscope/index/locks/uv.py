"""uv.lock: a graph whose edges carry the markers."""

from collections.abc import Iterator
from pathlib import Path

from packaging.specifiers import SpecifierSet

from symscope.errors import InputError
from symscope.index.locks.model import (
    Lock,
    LockedPackage,
    Table,
    holds,
    interpreting,
    locked_wheels,
    read_toml,
)
from symscope.index.locks.project import Project, admits_python
from symscope.index.parts import Parts
from symscope.platforms.machine import Machine


class UvLock(Lock):
    tool = "uv"

    def __init__(self, path: Path, parts: Parts, member: str = ".") -> None:
        """`member` is the folder of the workspace's project that is meant."""
        document = read_toml(path)
        super().__init__(path, Project(path.parent / member / "pyproject.toml", parts))
        with interpreting(path):
            if document["version"] != 1:
                raise ValueError(
                    f"its format has version {document['version']!r}, and only 1 is known"
                )
            self._python = SpecifierSet(document.get("requires-python", ""))
            self._supported = list(document.get("supported-markers", ()))
            self._by_name: dict[str, list[Table]] = {}
            for package in (packages := document.get("package", [])):
                self._by_name.setdefault(package["name"], []).append(package)
            self._manifest = document.get("manifest", {})
            members = self._manifest.get("members", ())
            self._own = [p for p in packages if p["name"] in members or _folder_of(p) == "."]
            roots = [package for package in self._own if _folder_of(package) == member]
            self.has_member = bool(roots)
            self._roots = roots or self._own  # a workspace with no project at its top
            self._choose(parts, document.get("conflicts", ()))

    def _choose(self, parts: Parts, conflicts: list[list[Table]]) -> None:
        extras = {name for root in self._roots for name in root.get("optional-dependencies", ())}
        groups = {name for root in self._roots for name in root.get("dev-dependencies", ())}
        groups |= {*self._manifest.get("dependency-groups", ()), *self.project.groups}
        self._extras = parts.extras_among({*extras, *self.project.extras}, self.path)
        self._groups = parts.groups_among(
            groups, self.project.default_groups("uv", groups), self.path
        )
        # Where parts conflict, markers test for them as for extras, under these names.
        self._switches = {
            _switch(kind, root["name"], name)
            for root in self._roots
            for kind, names in (("extra", self._extras), ("group", self._groups))
            for name in names
        } | {f"project-{len(root['name'])}-{root['name']}" for root in self._roots}
        for conflict in conflicts:
            chosen = [
                f"--{kind} {item[kind]}"
                for item in conflict
                for kind in ("extra", "group")
                if kind in item and _switch(kind, item["package"], item[kind]) in self._switches
            ]
            if len(chosen) > 1:
                raise InputError(f"{self.path}: {' conflicts with '.join(chosen)}: choose one")

    def admits(self, machine: Machine) -> bool:
        with interpreting(self.path):
            is_supported = any(holds(marker, machine) for marker in self._supported or [None])
        return is_supported and admits_python([self._python], machine)

    def packages(self, machine: Machine) -> Iterator[LockedPackage]:
        edges = [{**root, "extra": self._extras} for root in self._roots]
        for group in sorted(self._groups):
            edges += [e for r in self._roots for e in r.get("dev-dependencies", {}).get(group, ())]
            stated = self._manifest.get("dependency-groups", {}).get(group, ())
            edges += [{**edge, "extra": edge.get("extras", ())} for edge in stated]
        seen: set[tuple[int, str]] = set()
        for edge in edges:
            if not holds(edge.get("marker"), machine, self._switches):
                continue
            package = self._target_of(edge, machine)
            for extra in ("", *edge.get("extra", ())):
                if (id(package), extra) in seen:
                    continue
                seen.add((id(package), extra))
                if extra:
                    edges += package.get("optional-dependencies", {}).get(extra, ())
                    continue
                edges += package.get("dependencies", ())
                if not any(package is own for own in self._own):
                    yield self._package(package)

    def _target_of(self, edge: Table, machine: Machine) -> Table:
        """An edge has a version and a source only where the name alone is ambiguous."""
        keys = [key for key in ("version", "source") if key in edge]
        same = [p for p in self._by_name[edge["name"]] if all(p.get(k) == edge[k] for k in keys)]
        here = (
            package
            for package in (same if len(same) > 1 else ())
            if any(holds(m, machine, self._switches) for m in package.get("resolution-markers", ()))
        )
        return next(here, same[0])

    def _package(self, package: Table) -> LockedPackage:
        source, folder = package["source"], self.path.absolute().parent

        def url_of(wheel: Table) -> str:
            if "url" in wheel:
                return str(wheel["url"])
            file: Path = folder / source.get("registry", "") / wheel.get("path", source.get("path"))
            return file.as_uri()

        files = package.get("wheels", ())
        wheels = locked_wheels((url_of(w), w.get("filename", ""), w.get("hash")) for w in files)
        place = "a git repository" if "git" in source else None
        if local := _folder_of(package):
            place = f"the source folder {local}"
        return LockedPackage(package["name"], wheels, place=place)


def _folder_of(package: Table) -> str | None:
    source: dict[str, str] = package["source"]
    return source.get("editable") or source.get("virtual") or source.get("directory")


def _switch(kind: str, package: str, name: str) -> str:
    return f"{kind}-{len(package)}-{package}-{name}"
