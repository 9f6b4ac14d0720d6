"""A pyproject.toml: what it requires, and where it gets it. Nothing is built or run."""

import re
from collections.abc import Iterable, Iterator
from copy import copy
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from symscope.errors import InputError
from symscope.index.client import Index
from symscope.index.lock_file import Locked
from symscope.index.locks import poetry_syntax
from symscope.index.locks.model import PackageList, Table, holds, interpreting, read_toml
from symscope.index.parts import Parts
from symscope.index.requirements_file import read_requirements
from symscope.index.resolve import Present, resolve
from symscope.index.search_order import Location, Pin
from symscope.index.settings import IndexOptions
from symscope.index.urls import is_url
from symscope.platforms.machine import Machine

_Sections = dict[str, list[Requirement]]


class Project(PackageList):
    """As a list of packages, it stands for what its requirements resolve to today."""

    def __init__(self, path: Path, parts: Parts) -> None:
        """An absent file is an empty project, so that a lock can be read without one."""
        super().__init__(path)
        self.project, self._parts = self, parts
        document = read_toml(path) if path.is_file() else {}
        with interpreting(path):
            self._project: Table = document.get("project", {})
            self._tools: Table = document.get("tool", {})
            self._uv, self._poetry, self._pdm = (
                self._tools.get(t, {}) for t in ("uv", "poetry", "pdm")
            )
            self.tool = next((t for t in ("uv", "poetry", "pdm") if t in self._tools), "pip")
            # An application's name is never published, and so may be anything.
            words = re.findall(r"[^\W_]+", {**self._poetry, **self._project}.get("name", ""), re.A)
            self.name: str = "-".join(words).lower() or "the-project"
            self.extras = self._extras()
            self.groups = self._groups(document.get("dependency-groups", {}))
            self.dependencies = self._dependencies()
            self.constraints = _parsed(self._uv.get("constraint-dependencies", ()))
            self.options = self._options()
            python = self._poetry.get("dependencies", {}).get("python", "*")
            stated = self._project.get("requires-python")
            self._pythons = [SpecifierSet(stated)] if stated else poetry_syntax.alternatives(python)

    @classmethod
    def beside(cls, lock: Path, parts: Parts) -> "Project":
        return cls(lock.with_name("pyproject.toml"), parts)

    def default_groups(self, tool: str, known: Iterable[str]) -> list[str]:
        """Those that the tool installs unasked."""
        if tool == "uv":
            stated = self._uv.get("default-groups", ["dev"])
            return list(known if stated == "all" else stated)
        groups = self._poetry.get("group", {}).items()
        optional = {canonicalize_name(name) for name, group in groups if group.get("optional")}
        return [name for name in known if tool != "pip" and name not in optional]

    def requirements(self, tool: str) -> list[Requirement]:
        """All that is asked for: the dependencies, and the chosen extras and groups."""
        extras = self._parts.extras_among(self.extras, self.path)
        defaults = self.default_groups(tool, self.groups)
        groups = self._parts.groups_among(self.groups, defaults, self.path)
        pending = [*(self.dependencies or ()), *(r for g in sorted(groups) for r in self.groups[g])]
        pending += [r for extra in sorted(extras) for r in self.extras[extra]]
        found = []
        for requirement in pending:
            if canonicalize_name(requirement.name) != self.name:
                found.append(requirement)
                continue
            for extra in sorted(set(map(canonicalize_name, requirement.extras)) - extras):
                extras.add(extra)
                pending += (_under(r, requirement.marker) for r in self.extras.get(extra, ()))
        return found

    def requirements_for(self, lock: Path, tool: str) -> list[Requirement]:
        """As `requirements`, for a lock that cannot be read without them."""
        if self.dependencies is None:
            raise InputError(f"{lock} needs a pyproject.toml beside it that lists the dependencies")
        return self.requirements(tool)

    def admits(self, machine: Machine) -> bool:
        return admits_python(self._pythons, machine)

    def wheels_for(self, machine: Machine, index: Index) -> Locked:
        if self.dependencies is None:
            raise InputError(
                f"{self.path}: only a build would tell its dependencies. Lock it, or build a "
                "wheel and check that with --deps"
            )
        if not self.admits(machine):
            raise InputError(f"{self.path} does not admit Python {machine.python}. Pass --python")
        with interpreting(self.path):
            extras = self._parts.extras_among(self.extras, self.path)
            asked = (r for r in self.requirements(self.tool) if holds(r.marker, machine, extras))
            wanted = [self._sourced(requirement, machine) for requirement in asked]
        unbuilt = {
            str(canonicalize_name(r.name)): "it comes as source, which is never built"
            for r in wanted
            if r.url and ".whl" not in r.url
        }
        # Of a package with a source of its own, no index is asked.
        present = dict.fromkeys(unbuilt, Present(Version("0"), ()))
        present[self.name] = Present(Version("0"), wanted)
        resolved = resolve(index, machine, [], present, self.constraints)
        return Locked(resolved.wheels, resolved.unavailable | unbuilt)

    def _sourced(self, requirement: Requirement, machine: Machine) -> Requirement:
        """With the URL that `tool.uv.sources` gives it, and without its marker."""
        requirement = copy(requirement)
        requirement.marker = None
        for name, source in self._uv_sources():
            is_meant = name == canonicalize_name(requirement.name) and "index" not in source
            if is_meant and holds(source.get("marker"), machine):
                place = source.get("url") or source.get("git") or source.get("path") or "."
                requirement.url = self._url(place)
        return requirement

    def _dependencies(self) -> list[Requirement] | None:
        """None if they are computed by the build."""
        if "dependencies" in self._project:
            return self._listed(self._project["dependencies"])
        if "dependencies" in self._poetry:
            return self._of_poetry(self._poetry["dependencies"], optional=False)
        if files := self._dynamic().get("dependencies"):
            return self._in_files(files["file"])
        is_static = self._project and "dependencies" not in self._project.get("dynamic", ())
        return [] if is_static or (self.groups and not self._project) else None

    def _extras(self) -> _Sections:
        optional = self._of_poetry(self._poetry.get("dependencies", {}), optional=True)
        found = {
            extra: [
                r for r in optional if canonicalize_name(r.name) in map(canonicalize_name, names)
            ]
            for extra, names in self._poetry.get("extras", {}).items()
        }
        for extra, files in self._dynamic().get("optional-dependencies", {}).items():
            found[extra] = self._in_files(files["file"])
        for extra, lines in self._project.get("optional-dependencies", {}).items():
            found[extra] = self._listed(lines)
        return {canonicalize_name(extra): members for extra, members in found.items()}

    def _groups(self, standard: Table) -> _Sections:
        found: _Sections = {}
        standard = {canonicalize_name(name): members for name, members in standard.items()}
        for name in standard:
            names, lines = [name], []
            for member in (member for each in names for member in standard[each]):
                if isinstance(member, str):
                    lines.append(member)
                elif (included := canonicalize_name(member["include-group"])) not in names:
                    names.append(included)
            found[name] = self._listed(lines)
        older = [(n, self._listed(x)) for n, x in self._pdm.get("dev-dependencies", {}).items()]
        older.append(("dev", self._listed(self._uv.get("dev-dependencies", []))))
        older += [(name, self._of_poetry(table)) for name, table in self._poetry_groups()]
        for name, members in older:
            if members:
                found.setdefault(canonicalize_name(name), []).extend(members)
        return found

    def _poetry_groups(self) -> Iterator[tuple[str, Table]]:
        yield "dev", self._poetry.get("dev-dependencies", {})
        for name, group in self._poetry.get("group", {}).items():
            yield name, group.get("dependencies", {})

    def _of_poetry(self, table: Table, optional: bool | None = None) -> list[Requirement]:
        return [
            requirement
            for name, value in table.items()
            for entry in poetry_syntax.entries(value)
            if name != "python" and optional in (None, entry.get("optional", False))
            for requirement in poetry_syntax.requirements(name, entry, self.path.parent)
        ]

    def _dynamic(self) -> Table:
        dynamic: Table = self._tools.get("setuptools", {}).get("dynamic", {})
        return dynamic

    def _in_files(self, names: str | list[str]) -> list[Requirement]:
        paths = (self.path.parent / name for name in ([names] if isinstance(names, str) else names))
        return [e.requirement for path in paths for e in read_requirements(path).requirements]

    def _listed(self, lines: list[str]) -> list[Requirement]:
        if not isinstance(lines, list):
            raise ValueError(f"{lines!r} is not a list of requirements")
        here = self.path.absolute().parent.as_uri()
        # PDM's editable lines name folders, which would have to be built.
        lines = [line for line in lines if not line.startswith("-e")]
        return _parsed(line.replace("file:///${PROJECT_ROOT}", here) for line in lines)

    def _options(self) -> IndexOptions:
        """Poetry's and PDM's indexes. uv's are read with its other settings."""
        main: list[str] = []
        more: list[str] = []
        flat: list[str] = []
        for source in self._poetry.get("source", ()):
            priority = source.get("priority", "secondary" if source.get("secondary") else "primary")
            if "url" in source and priority != "explicit":
                # A primary source turns PyPI off, unless that is listed too.
                has_pypi = any("url" not in other for other in self._poetry["source"])
                is_main = priority in ("primary", "default") and not (main or has_pypi)
                (main if is_main else more).append(source["url"])
        for source in self._pdm.get("source", ()):
            kind = flat if source.get("type") == "find_links" else more
            (main if source["name"] == "pypi" else kind).extend(filter(None, [source.get("url")]))
        parts = self._parts
        extras = self.extras if parts.all_extras else parts.extras
        usual = self.default_groups("uv", self.groups) if parts.default_groups else ()
        groups = self.groups if parts.all_groups else (*parts.groups, *usual)
        return IndexOptions(
            next(map(self._url, main), None),
            tuple(map(self._url, more)),
            tuple(map(self._url, flat)),
            project=self.path.parent,
            project_parts=frozenset(map(canonicalize_name, (*extras, *groups))),
            pins=tuple(self._poetry_pins()),
        )

    def _poetry_pins(self) -> Iterator[tuple[str, Pin]]:
        urls = {source["name"]: source.get("url") for source in self._poetry.get("source", ())}
        for table in (self._poetry.get("dependencies", {}), *(t for _, t in self._poetry_groups())):
            for name, value in table.items():
                for entry in poetry_syntax.entries(value):
                    if url := urls.get(entry.get("source")):
                        (alone,) = poetry_syntax.requirements(name, entry, self.path.parent)
                        yield pin_to(name, url, alone.marker)

    def _uv_sources(self) -> Iterator[tuple[str, Table]]:
        for name, value in self._uv.get("sources", {}).items():
            for source in value if isinstance(value, list) else [value]:
                yield canonicalize_name(name), source

    def _url(self, place: str) -> str:
        return place if is_url(place) else (self.path.parent / place).absolute().as_uri()


class ListedProject(Project):
    """A project that has only a requirements.txt."""

    def __init__(self, file: Path, parts: Parts) -> None:
        super().__init__(file.with_name("pyproject.toml"), parts)
        listed = read_requirements(file)
        self.path, self.tool = file, "pip"
        self.dependencies = [entry.requirement for entry in listed.requirements]
        self.constraints += listed.constraints
        self.options = self.options.merged(listed.options)


def pin_to(name: str, url: str, marker: Marker | None = None) -> tuple[str, Pin]:
    """Poetry takes an http:// source as it is given."""
    return canonicalize_name(name), Pin(Location(url.rstrip("/"), may_be_plain=True), marker)


def admits_python(alternatives: Iterable[SpecifierSet], machine: Machine) -> bool:
    """Whether some patch release of the machine's Python meets one of the specifiers."""
    series = "{}.{}".format(*machine.python.version)
    return any(
        specifier.contains(f"{series}.{patch}") for specifier in alternatives for patch in range(30)
    )


def _parsed(lines: Iterable[Any]) -> list[Requirement]:
    return [Requirement(line) for line in lines]


def _under(requirement: Requirement, marker: Marker | None) -> Requirement:
    if marker:
        requirement = copy(requirement)
        own = requirement.marker
        requirement.marker = Marker(f"({own}) and ({marker})") if own else marker
    return requirement
