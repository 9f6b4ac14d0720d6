"""Choosing the scenarios: each module alone, each package whole, and the orders that matter."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from symscope.binary.model import Kind
from symscope.errors import NoSuchModule
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.model import Binary, Install
from symscope.inputs.install.tree import is_within, tree_path
from symscope.loader import orders
from symscope.loader.analysis import Analysis, Failure, Impact, Scenario
from symscope.loader.model import Library, Load, Purpose, Request
from symscope.loader.packages import Packages
from symscope.loader.session import Session, start_process
from symscope.loader.verdicts import Judge
from symscope.loader.world import World
from symscope.platforms.suffixes import extension_suffixes
from symscope.startup.steps import Import


def analyse(
    install: Install, imports: Sequence[str] = (), scripts: Sequence[Path] = ()
) -> Analysis:
    packages = Packages(World(install))
    planner = _Planner(packages)
    if imports or scripts:
        planner.follow(imports, scripts)
    else:
        planner.explore()
    analysis = planner.analysis
    analysis.unreadable_sources = packages.startup.unreadable
    analysis.unfollowed = packages.startup.unfollowed
    analysis.deleted_modules = packages.startup.finder.deleted
    analysis.owner_of_module = packages.owner_of
    analysis.try_imports = lambda modules: _scenario(packages.alone("").then(*modules), False)
    return analysis


class _Planner:
    def __init__(self, packages: Packages) -> None:
        self._install = packages.install
        self._world = packages.world
        self._packages = packages
        self._judge = Judge(self._packages)
        # Not those that only carry another system's programs, as pip does.
        holders = self._install.by_owner.items()
        self._native = [d for d, own in holders if not all(map(self._is_foreign_program, own))]
        self._judged: set[Load] = set()
        self._states_judged: set[Load] = set()  # sessions, each by its last load
        self._loads_seen: set[Load] = set()
        self._seen: set[Library] = set()
        self._owners_seen: set[Distribution | None] = set()
        self._whole: dict[Distribution, Session] = {}
        self._ordered: set[tuple[Distribution, Distribution]] = set()
        self.analysis = Analysis(self._world, modules=self._packages.modules)

    def follow(self, imports: Sequence[str], scripts: Sequence[Path]) -> None:
        """Exactly what the user asked for."""
        self.analysis.is_explicit = True
        startup = self._packages.startup
        for module in imports:
            if (
                startup.path_of(module) is None
                and module.partition(".")[0] not in sys.stdlib_module_names
            ):
                raise NoSuchModule(module)
        session = self._packages.alone("", thorough=True).then(*imports)
        steps = [startup.script_steps(tree_path(path), path.read_bytes()) for path in scripts]
        for step in (step for script in steps for step in script if isinstance(step, Import)):
            if step.line and not (self._install.is_environment or startup.path_of(step.module)):
                self.analysis.not_given.setdefault(step.module, step.line)
        for run in [session.then_script(script) for script in steps] or [session]:
            self._add(_scenario(run, is_plain=len(run.imports) < 2))
            self.analysis.unknown_loads |= run.unknown_loads
            self._note(self._judge.in_sequence(run, load) for load in self._new_faults(run))
            alone = (self._packages.alone(module, thorough=True) for module in run.imports)
            self.analysis.baselines += [_scenario(own, is_plain=True) for own in alone]

    def explore(self) -> None:
        install = self._install
        subjects = [d for d in self._native if any(map(install.is_subject, install.by_owner[d]))]
        self._try_imports(subjects)
        # A pure package can load a library too.
        native, everyone = set(self._native), install.layout.distributions.values()
        pure = (d for d in everyone if d not in native and d in install.asked_for)
        if loaders := list(filter(self._packages.entries, pure)):
            subjects += loaders
            self._try_imports(subjects)
        for distribution in subjects:
            self._try_named_and_installed(distribution)
        for distribution in subjects:
            self._try_unreached(distribution)
        self._try_main_modules(subjects)

    def _try_main_modules(self, subjects: list[Distribution]) -> None:
        """A package's own import may die in Python code, or in another package."""
        install, layout = self._install, self._install.layout
        asked = install.asked_for
        if len(asked) < len(layout.distributions) or not install.is_environment:
            suspects = {*subjects, *asked}
        else:  # trying every pure package of an environment would take far longer
            lacking = (
                d
                for d in asked
                if d.dependencies(install.machine).keys() - layout.distributions.keys()
            )
            suspects = {*subjects, *layout.deleted.values(), *lacking}
            suspects.update(self._packages.users_of_dropped_modules())
        for distribution in layout.distributions.values():
            if distribution in suspects and distribution in asked:
                self._try_main_modules_of(distribution)
        failing = (f.load.request for f in self.analysis.failures if f.impact is Impact.CERTAIN)
        broken = {request.owner: None for request in failing if request.owner}
        for distribution in self._packages.dependents(broken) if broken else ():
            if distribution not in suspects and distribution in asked:
                self._try_main_modules_of(distribution)

    def _try_main_modules_of(self, distribution: Distribution) -> None:
        self.analysis.top_modules[distribution] = self._packages.main_modules(distribution)
        for module in self.analysis.top_modules[distribution]:
            session = self._judge.best_route(module)
            self.analysis.unknown_loads |= session.unknown_loads
            if faults := self._new_faults(session):
                self._add(_scenario(session, is_plain=True))
                self._note(self._judge.alone(distribution, load) for load in faults)

    def _is_foreign_program(self, binary: Binary) -> bool:
        kinds = {image.kind for image in binary.images}
        return kinds == {Kind.EXECUTABLE} and not self._install.image_of(binary)

    def _try_imports(self, subjects: list[Distribution]) -> None:
        """Alone, whole and in pairs, but not those that were tried with fewer subjects."""
        for distribution in subjects:
            if distribution not in self._whole:
                self._try_each_module(distribution)
        wanted = set(subjects)
        for distribution in [*subjects, *self._native] if subjects else ():
            if distribution not in self._whole:
                self._try_whole(distribution, is_subject=distribution in wanted)
        for pair in orders.interacting_pairs(self._whole, wanted):
            if pair not in self._ordered:
                self._ordered.add(pair)
                self._try_order(*pair)

    def _try_each_module(self, distribution: Distribution) -> None:
        for module in self._packages.entries(distribution):
            session = self._judge.best_route(module)
            self._add(_scenario(session, is_plain=True))
            # A private module that nothing leads to is mostly another system's.
            is_private = "._" in module or ".testing." in module
            if not is_private or module in self._packages.leading_to_extensions:
                self.analysis.unknown_loads |= session.unknown_loads
            faults = self._new_faults(session)
            self._note(self._judge.alone(distribution, load) for load in faults)

    def _try_whole(self, distribution: Distribution, is_subject: bool) -> None:
        """Its dependencies, and then all of its modules."""
        packages = self._packages
        tops = [top for d in packages.dependencies(distribution) for top in packages.top_levels(d)]
        order = self._judge.working_order(distribution) if is_subject else None
        session = packages.alone("").then(*tops, *(order or packages.entries(distribution)))
        self._whole[distribution] = session
        scenario = _scenario(session, is_plain=False)
        self.analysis.footprints[distribution] = scenario
        if is_subject:
            self._add(scenario)
            self._note_new_clashes(session, self._new_faults(session))

    def _try_order(self, first: Distribution, second: Distribution) -> None:
        before, own = self._whole[first], self._whole[second]
        session = before.then(*own.imports)
        scenario = replace(_scenario(session, is_plain=False), after=before.last_load)
        self.analysis.scenarios.append(scenario)
        failed_anyway = {load.request.name for load in own.loads_with_faults}
        faulty = (x for x in self._judge.faulty_loads(session) if x not in before.loads_with_faults)
        self._note_new_clashes(session, [x for x in faulty if x.request.name not in failed_anyway])

    def _note_new_clashes(self, session: Session, loads: Iterable[Load]) -> None:
        """Of loads that fail in a combination, those that work without the earlier imports."""
        found = (self._judge.in_sequence(session, load) for load in loads)
        clashes = (Impact.AFTER_SAME_PACKAGE, Impact.AFTER_OTHER_PACKAGE)
        self._note(failure for failure in found if failure.impact in clashes)

    def _try_named_and_installed(self, distribution: Distribution) -> None:
        """What counts as reached though no import leads to it."""
        install, layout = self._install, self._install.layout
        # A folder of libraries with no Python in it is a build tree, where all are meant to work.
        is_build_tree = not distribution.metadata and not self._packages.modules
        for library in self._not_yet_loaded(distribution):
            is_program = library.image.kind is Kind.EXECUTABLE
            is_script = is_program and is_within(library.name, layout.scripts_dir)
            if is_script or is_build_tree or library.name in install.named_paths:
                self._open_by_itself(distribution, library, Impact.CERTAIN)

    def _try_unreached(self, distribution: Distribution) -> None:
        main_libraries = self._main_libraries(distribution)
        main_libraries += self._variants_that_all_fail(distribution)
        for library in self._not_yet_loaded(distribution):
            impact = Impact.UNSEEN if library in main_libraries else Impact.UNREACHED
            self._open_by_itself(distribution, library, impact)

    def _main_libraries(self, distribution: Distribution) -> list[Library]:
        """What a package is there for, though no import is seen to load any of its files.

        That is its extension modules, which a change to `sys.path` may expose, or else the one
        library that its Python code must open in some function.
        """
        if distribution in self._owners_seen:
            return []
        libraries = list(self._not_yet_loaded(distribution))
        needed = _needed_names(libraries)
        roots = [x for x in libraries if _leaf(x.name) not in needed]
        roots = [x for x in roots if x.image.kind is not Kind.EXECUTABLE]
        if modules := [x for x in roots if x.image.entry_points]:
            builds = Counter(x.image.entry_points for x in modules)
            suffixes = extension_suffixes(self._install.machine)
            # Of several builds of one module, only one is meant for this Python.
            single = (x for x in modules if builds[x.image.entry_points] == 1)
            return [x for x in single if "." + _leaf(x.name).partition(".")[2] in suffixes]
        is_opened = len(roots) == 1 and self._packages.startup.mentions_load(distribution)
        return roots if is_opened else []

    def _variants_that_all_fail(self, distribution: Distribution) -> list[Library]:
        """An import hook may choose among builds such as `MPI.mpich.so`. One of them must load."""
        suffixes = extension_suffixes(self._install.machine)
        builds: dict[str, list[Library]] = defaultdict(list)
        for library in self._not_yet_loaded(distribution):
            stem, _, rest = library.name.rpartition("/")[2].partition(".")
            if stem in library.image.entry_points and "." + rest.partition(".")[2] in suffixes:
                builds[library.name.removesuffix(rest)] += [library] * (f".{rest}" not in suffixes)

        for path in self._packages.modules if builds else ():  # Python's own choice comes first
            builds.pop(path.removesuffix(path.rpartition("/")[2].partition(".")[2]), None)

        def fails(library: Library) -> bool:
            load = self._whole[distribution].fork().open(Request(library.name, Purpose.PLUG_IN))
            return load.fails and not self._judge.may_be_helped(load)

        return [x for own in builds.values() if len(own) > 1 and all(map(fails, own)) for x in own]

    def _not_yet_loaded(self, distribution: Distribution) -> Iterable[Library]:
        """Those that nothing needs come first: a bundled library may rely on its user's rpath."""
        install = self._install
        binaries = install.by_owner.get(distribution, [])
        wanted = [b for b in binaries if install.is_subject(b) and not install.is_test_data(b)]
        libraries = list(filter(None, map(self._world.library_of, wanted)))
        needed = _needed_names(libraries)
        libraries.sort(key=lambda library: _leaf(library.name) in needed)
        return (library for library in libraries if library not in self._seen)

    def _open_by_itself(self, owner: Distribution, library: Library, impact: Impact) -> None:
        is_reached = impact is not Impact.UNREACHED
        if library.image.kind is Kind.EXECUTABLE:
            process = start_process(self._world, library)
            load = process.start
        else:
            session = self._whole[owner].fork()
            if impact is not Impact.CERTAIN:
                session.process.findable.setdefault(owner, None)
            load = session.open(Request(library.name, Purpose.PLUG_IN, owner=owner))
            process = session.process
        self._add(Scenario((), load, process, is_reached, after=load.previous))
        if load.faults:
            # Code that was not followed may load first what the file lacks.
            is_excused = impact is Impact.UNSEEN and self._judge.may_be_helped(load)
            self._note([Failure(load, Impact.UNREACHED if is_excused else impact)])

    def _add(self, scenario: Scenario) -> None:
        self.analysis.scenarios.append(scenario)
        loads = scenario.loads_not_in(self._loads_seen)
        self._loads_seen.update(loads)
        libraries = [loaded.library for load in loads for loaded in load.added]
        self._seen.update(libraries)
        self._owners_seen.update(library.owner for library in libraries)

    def _new_faults(self, session: Session) -> list[Load]:
        if session.last_load in self._states_judged:
            return []
        self._states_judged.add(session.last_load)
        loads = [load for load in self._judge.faulty_loads(session) if load not in self._judged]
        self._judged.update(loads)
        return loads

    def _note(self, failures: Iterable[Failure]) -> None:
        self.analysis.failures += failures


def _leaf(path: str) -> str:
    return path.rpartition("/")[2].lower()


def _needed_names(libraries: Iterable[Library]) -> set[str]:
    return {_leaf(need.name) for library in libraries for need in library.image.needs}


def _scenario(session: Session, is_plain: bool) -> Scenario:
    return Scenario(tuple(session.imports), session.last_load, session.process, is_plain=is_plain)
