"""Whether a failed load always fails, or only without, or only after, some other import."""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

from symscope.components.system_libraries import bare_name, system_library
from symscope.inputs.install.distribution import Distribution
from symscope.loader.absent import absent_requirement, usual_supplier
from symscope.loader.analysis import Failure, Impact
from symscope.loader.contracts.operators import operator_user
from symscope.loader.model import (
    BrokenContract,
    Fault,
    Load,
    MissingLibrary,
    MissingModule,
    MissingSymbols,
    Purpose,
)
from symscope.loader.packages import Packages
from symscope.loader.session import Session
from symscope.startup.module_index import is_test_or_example
from symscope.startup.steps import Line


def _is_faulty(load: Load, session: Session) -> bool:
    """A caught failure is no fault if it only probed for a library, or a retry then worked."""
    if not load.faults or not load.request.guard:
        return bool(load.faults)
    if not load.root.place and not load.root.rejected:
        return False
    return load.root.target.library not in session.process.loaded or not load.fails


class _Faults(NamedTuple):
    """The faulty loads of one session."""

    loads: list[Load]
    names: frozenset[str]  # that they requested
    may_be_helped: bool


class Judge:
    def __init__(self, packages: Packages) -> None:
        self._packages = packages
        self.best_route = cache(self._best_route)
        self._warm = cache(self._warm_session)
        self._last_help: str | None = None
        self._known_faults: dict[Load, _Faults] = {}
        self.may_be_helped = cache(self._may_be_helped)

    def _faults(self, session: Session) -> _Faults:
        # An import that loads nothing more leaves the answer as it was.
        if session.last_load not in self._known_faults:
            loads = [load for load in session.loads_with_faults if _is_faulty(load, session)]
            names = frozenset(load.request.name for load in loads)
            faults = _Faults(loads, names, any(map(self.may_be_helped, loads)))
            self._known_faults[session.last_load] = faults
        return self._known_faults[session.last_load]

    def faulty_loads(self, session: Session) -> list[Load]:
        return self._faults(session).loads

    def _fails(self, session: Session, name: str) -> bool:
        return name in self._faults(session).names

    def _is_healthy(self, session: Session) -> bool:
        return not self.faulty_loads(session)

    def _best_route(self, module: str) -> Session:
        """A module's session, through the wrapper that users really import if it needs one."""
        direct = self._packages.alone(module)
        if not self._faults(direct).may_be_helped:
            return self._through_wrapper(module, direct) or direct
        routes = self._routes(module)
        return min([direct, *routes], key=lambda s: len(self.faulty_loads(s)))

    def _through_wrapper(self, module: str, direct: Session) -> Session | None:
        """A private module doesn't load a dependency's libraries if all its importers did so."""
        packages = self._packages
        path = packages.startup.find(module)

        def loads_other_packages(session: Session) -> bool:
            load = session.last_load_of.get(path or "")
            added = load.added if load else ()
            return any(x.library.owner not in (None, load.request.owner) for x in added)

        if not module.rpartition(".")[2].startswith("_") or not loads_other_packages(direct):
            return None
        wrappers = [i.module for i in packages.startup.importers(module) if not i.deferred]
        routes = [packages.alone(wrapper).then(module) for wrapper in wrappers]
        return routes[0] if routes and not any(map(loads_other_packages, routes)) else None

    def _routes(self, module: str) -> Iterator[Session]:
        packages = self._packages
        yield (thorough := packages.alone(module, thorough=True))
        if not self._is_healthy(thorough) and packages.startup.find(module) in packages.modules:
            for importer in packages.startup.importers(module):
                if not importer.deferred:
                    yield packages.alone(importer.module, thorough=True).then(module)

    def _may_be_helped(self, load: Load) -> bool:
        """Whether some installed file has what a load lacks, so that an import could bring it."""
        install = self._packages.install
        for fault in load.faults:
            if isinstance(fault, MissingLibrary):
                if install.binaries_named(fault.edge.need.name) and not fault.edge.rejected:
                    return True
            elif isinstance(fault, MissingSymbols) and not self._all_exports.isdisjoint(
                fault.bindings.names
            ):
                return True
        return False

    @cached_property
    def _all_exports(self) -> frozenset[bytes]:
        binaries = self._packages.install.binaries.values()
        return frozenset().union(*(image.exports for binary in binaries for image in binary.images))

    def alone(self, distribution: Distribution, load: Load) -> Failure:
        """Judge a load that fails in a fresh process."""
        request = load.request
        if missing := next((f for f in load.faults if isinstance(f, MissingModule)), None):
            return Failure(load, self._impact_of_absence(load, missing))
        if (
            request.imported
            and self.may_be_helped(load)
            and (other := self._helpful_import(distribution, request.imported, request.name))
        ):
            return Failure(load, Impact.NEEDS_IMPORT, other, request.guard)
        if not load.root.place and self._is_optional_binding(load):
            return Failure(load, self._impact_on_binding(load))
        if guard := request.guard or self._guard_of_all_importers(load):
            return self._caught(load, guard)
        is_optional = self._lacks_an_option(load) or self._is_unused_alternative(load)
        return Failure(load, Impact.OPTIONAL if is_optional else Impact.CERTAIN)

    def _is_unused_alternative(self, load: Load) -> bool:
        """A private module that no import leads to, such as one that is only for NumPy 2."""
        imported, packages = load.request.imported or "", self._packages
        is_about_others = all(isinstance(f, BrokenContract) for f in load.faults)
        if not (
            is_about_others and imported.rpartition(".")[2].startswith("_") and "." in imported
        ):
            return False
        importers = (i.module for i in packages.startup.importers(imported) if not i.deferred)
        routes = (packages.alone(importer) for importer in importers)
        return not any(self._fails(route, load.request.name) for route in routes)

    def _caught(self, load: Load, guard: Line) -> Failure:
        packages, module = self._packages, load.request.imported
        dependent = operator_user(packages.alone(module), load) if module else None
        return Failure(
            load, Impact.CERTAIN if dependent else Impact.CAUGHT, None, guard, dependent=dependent
        )

    def _is_main(self, module: str | None) -> bool:
        owner = self._packages.owner_of(module) if module else None
        return bool(owner and module in self._packages.main_modules(owner))

    def _impact_of_absence(self, load: Load, missing: MissingModule) -> Impact:
        """Most submodules that import something absent are bindings to an optional package."""
        packages, request = self._packages, load.request
        imported, install = request.imported or "", packages.install
        if request.name in install.layout.deleted:
            importers = packages.startup.importers(missing.module)
            is_guarded = (
                not request.line and importers and all(importer.guarded for importer in importers)
            )
            return Impact.CAUGHT if is_guarded else Impact.CERTAIN
        is_own = missing.module.partition(".")[0] == imported.partition(".")[0]
        is_required = request.owner and absent_requirement(install, request.owner, missing.module)
        if missing.asker and not is_required:
            # A package that does not require cffi has such modules only as an alternative.
            is_spare = "._" in imported and not self._is_main(imported)
            return Impact.OPTIONAL if is_spare else Impact.CERTAIN
        is_native = imported in packages.leading_to_extensions and not is_test_or_example(imported)
        is_needed = self._is_main(imported) or (is_native and (is_own or is_required))
        return Impact.CERTAIN if is_needed else Impact.UNREACHED

    def _impact_on_binding(self, load: Load) -> Impact:
        """A package that is named after the library is of no use without it."""
        request, install = load.request, self._packages.install
        is_foreign = ".framework/" in request.name and install.machine.platform.is_linux
        if is_foreign or not (install.has_real_system and system_library(request.name)):
            return Impact.UNREACHED
        if request.owner and bare_name(request.name).partition("-")[0] in request.owner.name:
            return Impact.CERTAIN
        return Impact.OPTIONAL

    def _lacks_an_option(self, load: Load) -> bool:
        """Whether a submodule lacks only what its package leaves to an extra or to the machine."""
        install, request = self._packages.install, load.request
        if not install.is_environment or self._is_main(request.imported):
            return False
        # conda splits a project, and leaves out of the smaller package what some modules need.
        is_conda = request.owner and install.conda.package_of(request.owner)

        def is_option(fault: Fault) -> bool:
            if not isinstance(fault, MissingLibrary) or fault.edge.rejected:
                return False
            name, tried = fault.edge.need.name, fault.edge.tried
            if usual_supplier(install, name, request.owner, tried):
                return True
            own = f"{install.layout.prefix}/lib/{name}"
            is_left_out = not (install.binaries_named(name) or install.conda.owner_of(own))
            return bool(is_conda) and is_left_out and not system_library(name)

        return all(map(is_option, load.faults))

    def _is_optional_binding(self, load: Load) -> bool:
        """A submodule that wraps a library which isn't shipped, often another system's."""
        packages, module = self._packages, load.request.imported or ""
        is_shipped = packages.install.binaries_named(load.request.name)
        leads_on = module in packages.leading_to_extensions
        return "." in module and not (is_shipped or leads_on or self._is_main(module))

    def _guard_of_all_importers(self, load: Load) -> Line | None:
        module = self._packages.modules.get(load.request.name)
        # Where Python code led to it, the evaluator has seen whether a `try` really ends well.
        if module is None or load.request.purpose is not Purpose.MODULE or load.request.line:
            return None
        importers = self._packages.startup.importers(module)
        return importers[0].line if importers and all(i.guarded for i in importers) else None

    def _helpers(self, distribution: Distribution) -> list[str]:
        """The healthy modules of its dependencies and its own, the simplest first."""
        packages = self._packages
        dependencies = packages.dependencies(distribution)
        modules = [top for d in dependencies for top in packages.top_levels(d)]
        modules += [entry for d in (distribution, *dependencies) for entry in packages.entries(d)]
        return [module for module in modules if self._is_healthy(packages.alone(module))]

    def _warm_session(self, distribution: Distribution) -> Session:
        return self._packages.alone("").then(*self._helpers(distribution))

    def _helpful_import(self, distribution: Distribution, module: str, name: str) -> str | None:
        warm = self._warm(distribution)
        if self._fails(warm.then(module), name):
            return None
        recent = [self._last_help] if self._last_help in warm.imports else []
        for other in chain(recent, warm.imports):
            if not self._fails(self._packages.alone(other).then(module), name):
                self._last_help = other
                return other
        return ", ".join(dict.fromkeys(other.partition(".")[0] for other in warm.imports))

    def working_order(self, distribution: Distribution) -> list[str]:
        """All of its modules, each by its best route, and those that need help last."""
        routes = [self.best_route(m) for m in self._packages.entries(distribution)]
        routes.sort(key=lambda session: not self._is_healthy(session))
        return list(dict.fromkeys(module for session in routes for module in session.imports))

    def in_sequence(self, session: Session, load: Load) -> Failure:
        """Judge a load that fails after other imports."""
        request, packages = load.request, self._packages
        if request.guard:
            return self._caught(load, request.guard)
        module = request.imported
        thorough = session.thorough
        if module is None or self._fails(own := packages.alone(module, thorough), request.name):
            return Failure(load, Impact.CERTAIN)
        earlier = session.imports[: session.imports.index(module)]
        for other in earlier:
            if self._fails(packages.alone(other, thorough).then(module), request.name):
                is_sibling = packages.owner_of(other) is packages.owner_of(module)
                impact = Impact.AFTER_SAME_PACKAGE if is_sibling else Impact.AFTER_OTHER_PACKAGE
                return Failure(load, impact, other, reverse_works=self._is_healthy(own.then(other)))
        others = dict.fromkeys(other.partition(".")[0] for other in earlier)
        owners = {packages.owner_of(other) for other in (*earlier, module)}
        impact = Impact.AFTER_SAME_PACKAGE if len(owners) == 1 else Impact.AFTER_OTHER_PACKAGE
        return Failure(load, impact, ", ".join(others))
