"""What there is to import in each distribution, and sessions that have imported it."""

from functools import cache, cached_property

from packaging.utils import canonicalize_name

from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.model import MODULE_NAME, Binary
from symscope.loader.session import Session
from symscope.loader.world import World
from symscope.startup import Startup
from symscope.startup.finder import lineage


class Packages:
    def __init__(self, world: World) -> None:
        self.world = world
        self.install = install = world.install
        self._extensions = [
            path
            for path, binary in install.binaries.items()
            if MODULE_NAME.search(path) or any(image.entry_points for image in binary.images)
        ]
        self.startup = Startup(install.layout, self._extensions)
        self.entries = cache(self._entries)
        self.top_levels = cache(self._top_levels)
        self._sessions: dict[tuple[str, bool], Session] = {}

    @cached_property
    def modules(self) -> dict[str, str]:
        """The name of each extension module, by its path."""
        found = {}
        for path in self._extensions:
            name = self.startup.module_name(path)
            binary = self.install.binaries[path]
            if name and _answers_to(binary, name) and self.startup.find(name) == path:
                found[path] = name
        return found

    @cached_property
    def leading_to_extensions(self) -> frozenset[str]:
        """The names of the extension modules, and of the packages above them."""
        return frozenset(name for module in self.modules.values() for name in lineage(module))

    @cached_property
    def _modules_by_owner(self) -> dict[Distribution | None, list[str]]:
        found: dict[Distribution | None, list[str]] = {}
        for path, name in self.modules.items():
            if not self.install.is_test_data(self.install.binaries[path]):
                found.setdefault(self.install.layout.owners.get(path), []).append(name)
        return found

    def _entries(self, distribution: Distribution) -> list[str]:
        """The modules whose import loads native code."""
        extensions = self._modules_by_owner.get(distribution, [])
        return sorted({*extensions, *self.startup.loading_modules(distribution)})

    def alone(self, module: str, thorough: bool = False) -> Session:
        """A fresh process after one import, or after none for "". It is shared: fork it."""
        if (module, thorough) not in self._sessions:
            if module:
                session = self.alone(module.rpartition(".")[0], thorough).then(module)
                session.imports = [module]
            else:
                session = Session(self.world, self.startup, thorough)
            self._sessions[module, thorough] = session
        return self._sessions[module, thorough]

    def owner_of(self, module: str) -> Distribution | None:
        return self.install.layout.owners.get(self.startup.find(module) or "")

    def dependencies(self, distribution: Distribution) -> list[Distribution]:
        """The installed ones that hold native code, however indirect, the deepest first."""
        install = self.install
        found, listed = [distribution], {distribution}
        for dependent in found:
            for name in dependent.dependencies(install.machine):
                dependency = install.layout.distributions.get(name)
                if dependency and dependency not in listed:
                    listed.add(dependency)
                    found.append(dependency)
        return [d for d in reversed(found[1:]) if d in install.by_owner]

    def _top_levels(self, distribution: Distribution) -> list[str]:
        """Its top-level modules that lead to native code, the one with its own name first."""
        tops = {entry.partition(".")[0] for entry in self.entries(distribution)}
        return sorted(tops, key=lambda top: (canonicalize_name(top) != distribution.name, top))


def _answers_to(binary: Binary, module: str) -> bool:
    """A library that merely has a module's kind of name is not one."""
    name = module.rpartition(".")[2]
    points = [image.entry_points for image in binary.images]
    return not points or any(name in own or (own and not name.isascii()) for own in points)
