"""Whether a failed load always fails, or only without, or only after, some other import."""

from collections.abc import Iterator
from functools import cache

from symscope.inputs.distribution import Distribution
from symscope.loader.analysis import Failure, Impact
from symscope.loader.model import Load, MissingLibrary, MissingSymbols, Purpose
from symscope.loader.packages import Packages
from symscope.loader.session import Session
from symscope.startup.steps import Line


def is_faulty(load: Load, session: Session) -> bool:
    """A caught failure is no fault if it only probed for a library, or a retry then worked."""
    if not load.faults or not load.request.guard:
        return bool(load.faults)
    if not load.root.place and not load.root.rejected:
        return False
    return load.root.target.library not in session.process.loaded or not load.fails


def _fails(session: Session, name: str) -> bool:
    return any(load.request.name == name and is_faulty(load, session) for load in session.loads)


def _is_healthy(session: Session) -> bool:
    return not any(is_faulty(load, session) for load in session.loads)


class Judge:
    def __init__(self, packages: Packages) -> None:
        self._packages = packages
        self.best_route = cache(self._best_route)
        self._warm = cache(self._warm_session)
        self._last_help: list[str] = []

    def _best_route(self, module: str) -> Session:
        """A module's session, through the wrapper that users really import if it needs one."""
        direct = self._packages.alone(module)
        faulty = [load for load in direct.loads if is_faulty(load, direct)]
        if not any(map(self.may_be_helped, faulty)):
            return self._through_wrapper(module, direct) or direct
        routes = self._routes(module)
        return min([direct, *routes], key=lambda s: sum(is_faulty(x, s) for x in s.loads))

    def _through_wrapper(self, module: str, direct: Session) -> Session | None:
        """A private module doesn't load a dependency's libraries if all its importers did so."""
        packages = self._packages
        path = packages.startup.find(module)

        def loads_other_packages(session: Session) -> bool:
            own = (load for load in session.loads if load.request.name == path)
            return any(x.library.owner not in (None, o.request.owner) for o in own for x in o.added)

        if not module.rpartition(".")[2].startswith("_") or not loads_other_packages(direct):
            return None
        wrappers = [i.module for i in packages.startup.importers(module) if not i.deferred]
        routes = [packages.alone(wrapper).then(module) for wrapper in wrappers]
        return routes[0] if routes and not any(map(loads_other_packages, routes)) else None

    def _routes(self, module: str) -> Iterator[Session]:
        packages = self._packages
        yield (thorough := packages.alone(module, thorough=True))
        if not _is_healthy(thorough) and module in packages.modules.values():
            for importer in packages.startup.importers(module):
                if not importer.deferred:
                    yield packages.alone(importer.module, thorough=True).then(module)

    def may_be_helped(self, load: Load) -> bool:
        """Whether some installed file has what a load lacks, so that an import could bring it."""
        install = self._packages.install
        for fault in load.faults:
            if isinstance(fault, MissingLibrary):
                if install.binaries_named(fault.edge.need.name) and not fault.edge.rejected:
                    return True
            elif isinstance(fault, MissingSymbols):
                name = min(fault.bindings.names)
                if any(name in i.exports for b in install.binaries.values() for i in b.images):
                    return True
        return False

    def alone(self, distribution: Distribution, load: Load) -> Failure:
        """Judge a load that fails in a fresh process."""
        request = load.request
        if (
            request.imported
            and self.may_be_helped(load)
            and (other := self._helpful_import(distribution, request.imported, request.name))
        ):
            return Failure(load, Impact.NEEDS_IMPORT, other, request.guard)
        if not load.root.place and self._is_optional_binding(load):
            return Failure(load, Impact.UNREACHED)
        guard = request.guard or self._guard_of_all_importers(load)
        return Failure(load, Impact.CAUGHT if guard else Impact.CERTAIN, guard=guard)

    def _is_optional_binding(self, load: Load) -> bool:
        """A submodule that wraps a library which isn't shipped, often another system's."""
        packages, module = self._packages, load.request.imported or ""
        is_shipped = packages.install.binaries_named(load.request.name)
        leads_on = any(f"{name}.".startswith(f"{module}.") for name in packages.modules.values())
        return "." in module and not is_shipped and not leads_on

    def _guard_of_all_importers(self, load: Load) -> Line | None:
        module = self._packages.modules.get(load.request.name)
        if module is None or load.request.purpose is not Purpose.MODULE:
            return None
        importers = self._packages.startup.importers(module)
        return importers[0].line if importers and all(i.guarded for i in importers) else None

    def _helpers(self, distribution: Distribution) -> list[str]:
        """The healthy modules of its dependencies and its own, the simplest first."""
        packages = self._packages
        dependencies = packages.dependencies(distribution)
        modules = [top for d in dependencies for top in packages.top_levels(d)]
        modules += [entry for d in (distribution, *dependencies) for entry in packages.entries(d)]
        return [module for module in modules if _is_healthy(packages.alone(module))]

    def _warm_session(self, distribution: Distribution) -> Session:
        return self._packages.alone("").then(*self._helpers(distribution))

    def _helpful_import(self, distribution: Distribution, module: str, name: str) -> str | None:
        warm = self._warm(distribution)
        if _fails(warm.then(module), name):
            return None
        for other in [*(set(self._last_help) & set(warm.imports)), *warm.imports]:
            if not _fails(self._packages.alone(other).then(module), name):
                self._last_help = [other]
                return other
        return ", ".join(dict.fromkeys(other.partition(".")[0] for other in warm.imports))

    def working_order(self, distribution: Distribution) -> list[str]:
        """All of its modules, each by its best route, and those that need help last."""
        routes = [self.best_route(m) for m in self._packages.entries(distribution)]
        routes.sort(key=lambda session: not _is_healthy(session))
        return list(dict.fromkeys(module for session in routes for module in session.imports))

    def in_sequence(self, session: Session, load: Load) -> Failure:
        """Judge a load that fails after other imports."""
        request, packages = load.request, self._packages
        if request.guard:
            return Failure(load, Impact.CAUGHT, guard=request.guard)
        module = request.imported
        thorough = session.startup is not packages.startup
        if module is None or _fails(own := packages.alone(module, thorough), request.name):
            return Failure(load, Impact.CERTAIN)
        earlier = session.imports[: session.imports.index(module)]
        for other in earlier:
            if _fails(packages.alone(other, thorough).then(module), request.name):
                is_sibling = packages.owner_of(other) is packages.owner_of(module)
                impact = Impact.AFTER_SAME_PACKAGE if is_sibling else Impact.AFTER_OTHER_PACKAGE
                return Failure(load, impact, other, reverse_works=_is_healthy(own.then(other)))
        others = dict.fromkeys(other.partition(".")[0] for other in earlier)
        owners = {packages.owner_of(other) for other in (*earlier, module)}
        impact = Impact.AFTER_SAME_PACKAGE if len(owners) == 1 else Impact.AFTER_OTHER_PACKAGE
        return Failure(load, impact, ", ".join(others))
