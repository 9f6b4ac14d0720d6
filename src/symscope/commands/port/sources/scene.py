"""What the rules look at."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from symscope.commands.port.sources import packages
from symscope.commands.port.sources.build import Build, read_build
from symscope.commands.port.sources.cmake.interpreter import Call
from symscope.commands.port.sources.limits import wanted
from symscope.commands.port.sources.pins import Pin, declarations, find_pin
from symscope.commands.port.sources.project import Project
from symscope.commands.port.sources.scripts import Import
from symscope.commands.port.sources.settings import pyproject, strings, table
from symscope.commands.port.sources.source_line import SourceLine
from symscope.commands.port.sources.stops import Stops
from symscope.commands.port.sources.tree import SourceTree
from symscope.inputs.install.distribution import holds_on
from symscope.platforms.machine import Machine, Platform
from symscope.platforms.removals import removed_in


@dataclass(frozen=True)
class LinkedDependency:
    """A run-time dependency whose libraries the build links to."""

    requirement: Requirement
    declared: SourceLine | None
    linked: SourceLine
    pin: Pin | None


@dataclass(frozen=True)
class Scene:
    tree: SourceTree
    project: Project
    machine: Machine
    dependencies: Sequence[Requirement]
    stops: Stops
    # Every machine on which the source is to be built. They differ only in their Python.
    machines: Sequence[Machine]

    @cached_property
    def build(self) -> Build:
        return read_build(self.tree, self.machine)

    @property
    def pins_cmake(self) -> bool:
        """Whether the build itself chooses its CMake."""
        settings = table(pyproject(self.tree), "tool", "scikit-build", "cmake")
        named = wanted("cmake", self.project.build_requirements, self.machine)
        return named is not None or "<" in str(settings.get("version"))

    def build_for(self, arch: str) -> Build:
        platform = Platform(self.machine.platform.system, arch)
        return read_build(self.tree, replace(self.machine, platform=platform))

    @cached_property
    def undeclared_imports(self) -> dict[str, list[Import]]:
        """The build's imports that its requirements don't provide, by project."""
        declared = packages.with_companions(r.name for r in self.project.build_requirements)
        found: dict[str, list[Import]] = {}
        for needed in dict.fromkeys(self.build.scripts.imports):
            module = needed.module.partition(".")[0]
            if not module.strip("_").isidentifier() or packages.is_standard(module):
                continue
            if removed_in("modules", module):  # which is no project's to supply
                continue
            if any(packages.may_provide(name, module) for name in declared):
                continue
            project = packages.project_of(module)
            if not self._is_local(module, project) and not self._is_added_by_backend(project):
                found.setdefault(project, []).append(needed)
        return found

    def _is_local(self, module: str, project: str) -> bool:
        """Scripts edit sys.path, so a module may be anywhere. A dependency's name wins, though:
        folders are often named after the library that they adapt."""
        if project == self.project.name:
            return True
        if project in self._requirements or project in self.linked_dependencies:
            return False
        return module in self._local_names

    @cached_property
    def _local_names(self) -> set[str]:
        scripts = [path for path in self.tree.paths if path.endswith((".py", ".py.in", ".pyx"))]
        return {part.partition(".")[0] for path in scripts for part in path.split("/")}

    def _is_added_by_backend(self, project: str) -> bool:
        """Whether the build back end may ask for a project that `requires` doesn't list."""
        toml = pyproject(self.tree)
        system = table(toml, "build-system")
        module = str(system.get("build-backend", "")).partition(":")[0]
        folders = [posixpath.normpath(f).strip(".") for f in strings(system.get("backend-path"))]
        path = self.build.scripts.local_file(module, folders)
        text = f"{self.tree.read(path or '')} {table(toml, 'tool', 'scikit-build')}"
        return re.search(rf"""(?i)["']{re.escape(project)}\s*["'<>=~!;\[]""", text) is not None

    @cached_property
    def _requirements(self) -> dict[str, Requirement]:
        """The run-time requirements that apply here, one for each project."""
        found: dict[str, Requirement] = {}
        for requirement in self.dependencies:
            if holds_on(requirement, self.machine):
                joined = found.setdefault(
                    canonicalize_name(requirement.name), Requirement(requirement.name)
                )
                joined.specifier &= requirement.specifier
        return found

    @cached_property
    def linked_dependencies(self) -> dict[str, LinkedDependency]:
        scripts = self.build.scripts
        finds = self.build.cmake.named("find_package", "find_library")
        signs = [(arg, call.place) for call in finds for arg in call.args]
        signs += [(needed.module, needed.place) for needed in scripts.imports]
        found: dict[str, LinkedDependency] = {}
        for sign, place in (*signs, *scripts.expressions):
            name = packages.lender_of(sign)
            if name is None or name in found or name == self.project.name:
                continue
            stated = list(declarations(self.tree, name))
            requirement = self._requirements.get(name)
            if requirement is None and self.project.dependencies is None:
                requirement = next((r for r, _ in stated if r.specifier), None)
            if requirement is not None:
                same = (at for r, at in stated if r.specifier == requirement.specifier)
                pin = find_pin(self.tree, self.project, name)
                found[name] = LinkedDependency(requirement, next(same, None), place, pin)
        return found

    @cached_property
    def checkout_test(self) -> tuple[str, SourceLine, Call] | None:
        """The name that the folder must have, the test of it, and the error."""
        for call in self.build.cmake.named("message"):
            for guard in call.guards[-1:]:
                if guard.is_certain and guard.checkout_name:
                    return guard.checkout_name, guard.place, call
        return None
