"""What there is to import in each distribution, and sessions that have imported it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, cached_property

from packaging.utils import canonicalize_name

from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.model import MODULE_NAME, Binary
from symscope.loader.contracts import Contracts, entry_point_of
from symscope.loader.session import Session
from symscope.loader.system_search import SystemSearch
from symscope.loader.world import World
from symscope.startup import Startup
from symscope.startup.finder import STANDARD_LIBRARY, lineage
from symscope.startup.module_index import is_test_or_example

_MODULE_MAKERS = (b"PyModule_Create2", b"PyModuleDef_Init")


class Packages:
    def __init__(self, world: World) -> None:
        self.world = world
        self.install = install = world.install
        self._extensions = [
            path
            for path, binary in install.binaries.items()
            if MODULE_NAME.search(path) or any(image.entry_points for image in binary.images)
        ]
        self.startup = Startup(install.layout, self._extensions, SystemSearch(world))
        self._contracts = Contracts(world)
        self.entries = cache(self._entries)
        self.main_modules = cache(self._main_modules)
        self.top_levels = cache(self._top_levels)
        self._sessions: dict[tuple[str, bool], Session] = {}

    @cached_property
    def modules(self) -> dict[str, str]:
        """The name of each extension module, by its path."""
        found = {}
        for path, binary in self.install.binaries.items():
            name = self.startup.module_name(path)
            if name and self.startup.find(name) == path and self._is_module(binary, name):
                found[path] = name
        return found

    def _is_module(self, binary: Binary, name: str) -> bool:
        """A library that merely has a module's kind of name is not one."""
        package, _, last = name.rpartition(".")
        # Tools that freeze programs carry the standard library's modules, in a plain folder.
        if package and last in STANDARD_LIBRARY and self._is_plain_folder(package, binary.owner):
            return False
        points = [image.entry_points for image in binary.images]
        has_modules_name = MODULE_NAME.search(binary.path)
        if any(entry_point_of(name) in own for own in points) or (has_modules_name and not points):
            return True
        image = self.install.image_of(binary)
        if not (image and binary.owner):
            return False
        if any(not importer.guarded for importer in self.startup.importers(name, only_named=True)):
            return True
        # Its code makes a module, and neither another binary nor ctypes is known to load it.
        if not any(image.raw_name(maker) in image.referenced for maker in _MODULE_MAKERS):
            return False
        is_opened = not has_modules_name or image.entry_points
        if is_opened and self.startup.mentions_load(binary.owner):
            return False
        images = (i for other in self.install.binaries.values() for i in other.images)
        is_linked = any(need.name.endswith(binary.leaf) for i in images for need in i.needs)
        return not is_linked and bool(has_modules_name or not binary.leaf.startswith("lib"))

    def _is_plain_folder(self, folder: str, owner: Distribution | None) -> bool:
        """Neither in a regular package, nor in a namespace that its owner is named after."""
        is_namesake = not owner or owner.name.startswith(canonicalize_name(lineage(folder)[0]))
        return not (is_namesake or any(map(self.startup.finder.source_of_package, lineage(folder))))

    @cached_property
    def leading_to_extensions(self) -> frozenset[str]:
        """The names of the extension modules, and of the packages above them."""
        modules = (*self.modules.values(), *self._deleted_extensions)
        return frozenset(name for module in modules for name in lineage(module))

    @cached_property
    def _deleted_extensions(self) -> dict[str, Distribution]:
        owners = self.install.layout.deleted
        return {
            name: owners[path]
            for name, path in self.startup.finder.deleted.items()
            if path.endswith((".so", ".pyd")) and not is_test_or_example(name)
            if MODULE_NAME.search(path) or self.startup.importers(name, only_named=True)
        }

    @cached_property
    def _modules_by_owner(self) -> dict[Distribution | None, list[str]]:
        found: dict[Distribution | None, list[str]] = {}
        for path, name in self.modules.items():
            if not self.install.is_test_data(self.install.binaries[path]):
                found.setdefault(self.install.layout.owners.get(path), []).append(name)
        for name, owner in self._deleted_extensions.items():
            found.setdefault(owner, []).append(name)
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
                session = Session(self.world, self.startup, self._contracts, thorough)
            self._sessions[module, thorough] = session
        return self._sessions[module, thorough]

    def owner_of(self, module: str) -> Distribution | None:
        return self.install.layout.owners.get(self.startup.path_of(module) or "")

    def _main_modules(self, distribution: Distribution) -> list[str]:
        """Those of its top modules that it is there for: the one with its name, or else all.

        Of those in a namespace, only the shallowest count: deeper ones are often stray sources.
        """
        tops = self.startup.top_modules(distribution)
        depth = min((top.count(".") for top in tops if "." in top), default=0)
        named = [top for top in tops if canonicalize_name(top) == distribution.name]
        return named or [top for top in tops if top.count(".") <= depth]

    def users_of_dropped_modules(self) -> Iterator[Distribution]:
        """Those that may import what Python or setuptools no longer has."""
        finder = self.startup.finder
        dropped = [*filter(finder.is_removed, sorted(STANDARD_LIBRARY))]
        for module in dropped if finder.find("pkg_resources") else [*dropped, "pkg_resources"]:
            yield from self.startup.owners_importing(module)

    def dependents(self, broken: Collection[Distribution]) -> list[Distribution]:
        """The installed packages that require or import one of these, however indirectly."""
        install, users = self.install, defaultdict(list)
        for distribution in install.layout.distributions.values():
            for name in distribution.dependencies(install.machine):
                users[name].append(distribution)
        found, listed = list(broken), set(broken)
        for distribution in found:
            tops = self.main_modules(distribution)
            importing = (owner for top in tops for owner in self.startup.owners_importing(top))
            near = dict.fromkeys([*users[distribution.name], *importing])
            found += (new := [user for user in near if user not in listed])
            listed.update(new)
        return found[len(broken) :]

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
