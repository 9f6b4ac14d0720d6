"""The result of loading an install in every way that matters. Rules and views read only this."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cache, cached_property

from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.model import Install
from symscope.loader.model import Library, Load, Loaded
from symscope.loader.process import Process
from symscope.loader.world import World
from symscope.startup.steps import Line


class Impact(IntEnum):
    """How sure a failed load is to hurt, from least to most."""

    UNREACHED = auto()  # nothing is known to load the file
    UNSEEN = auto()  # no load was found, but the package has no other native code
    CAUGHT = auto()  # a `try` swallows it
    OPTIONAL = auto()  # a submodule lacks an extra or a driver, and its package does without
    NEEDS_IMPORT = auto()  # it works once `Failure.other` is imported
    AFTER_SAME_PACKAGE = auto()  # it fails once `Failure.other`, of the same package, is imported
    AFTER_OTHER_PACKAGE = auto()  # it fails once `Failure.other` is imported
    CERTAIN = auto()


@dataclass(frozen=True)
class Failure:
    load: Load
    impact: Impact
    other: str | None = None
    guard: Line | None = None
    reverse_works: bool | None = None
    # Later code that needs what a guarded load would have brought.
    dependent: Line | None = None


@dataclass(frozen=True, eq=False)
class Scenario:
    """One process, from its start."""

    imports: tuple[str, ...]
    last_load: Load
    process: Process
    is_reached: bool = True
    # Whether it shows one module or program by itself, as opposed to a combination.
    is_plain: bool = True
    # The last load that only prepared the process, and is no part of the scenario.
    after: Load | None = None

    def loads_not_in(self, known: Container[Load]) -> list[Load]:
        """Its loads in order, from the point where it departs from the known ones."""
        found = []
        load: Load | None = self.last_load
        while load and load is not self.after and load not in known:
            found.append(load)
            load = load.previous
        return found[::-1]


def loads_of(scenarios: Iterable[Scenario]) -> dict[Load, Scenario]:
    """Every load, with the first scenario that has it. Scenarios share their beginnings."""
    found: dict[Load, Scenario] = {}
    for scenario in scenarios:
        found |= dict.fromkeys(scenario.loads_not_in(found), scenario)
    return found


@dataclass(eq=False)
class Analysis:
    world: World
    scenarios: list[Scenario] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    # Each distribution's importable native modules, by path.
    modules: dict[str, str] = field(default_factory=dict)
    # A process for each distribution, holding all that it and its dependencies load.
    footprints: dict[Distribution, Scenario] = field(default_factory=dict)
    # Each import in a process of its own, when the user named the imports.
    baselines: list[Scenario] = field(default_factory=list)
    # The Python files that were wanted and could not be read, with the cause.
    unreadable_sources: dict[str, str] = field(default_factory=dict)
    # Where Python code was not followed because it exceeds a limit, with a description of that.
    unfollowed: dict[Line, str] = field(default_factory=dict)
    # Whether the user named the imports, so that nothing else is asked about.
    is_explicit: bool = False
    # The imports of a script that no target supplies.
    not_given: dict[str, Line] = field(default_factory=dict)
    # The first load of each package that an import runs, and that could not be worked out.
    unknown_loads: dict[Distribution | None, Line] = field(default_factory=dict)
    # The modules that were installed and are gone, each with its path.
    deleted_modules: dict[str, str] = field(default_factory=dict)
    # What users import first from each package that was tried.
    top_modules: dict[Distribution, list[str]] = field(default_factory=dict)
    owner_of_module: Callable[[str], Distribution | None] = lambda _: None
    # A fresh process after some imports, so that advice can be tried before it is given.
    try_imports: Callable[[Sequence[str]], Scenario] = field(init=False)

    @cached_property
    def install(self) -> Install:
        return self.world.install

    @cached_property
    def loads(self) -> dict[Load, Scenario]:
        return loads_of(self.scenarios)

    def each_loaded(self) -> Iterator[tuple[Loaded, Load, Scenario]]:
        for load, scenario in self.loads.items():
            for loaded in load.added:
                yield loaded, load, scenario

    @cached_property
    def distinctly_bound(self) -> list[tuple[Loaded, Load, Scenario]]:
        """`each_loaded`, without the many that bind as an earlier one did, in a like setting."""
        found: dict[object, tuple[Loaded, Load, Scenario]] = {}
        met = set()  # most share their very bindings, which are slow to hash
        for load, scenario in self.loads.items():
            setting = (load.request.purpose, load.fails, scenario.is_reached, scenario.is_plain)
            for loaded in load.added:
                if (identity := (loaded.library, id(loaded.bindings), setting)) not in met:
                    met.add(identity)
                    key = (loaded.library, loaded.bindings, setting)
                    found.setdefault(key, (loaded, load, scenario))
        return list(found.values())

    @cached_property
    def reached(self) -> frozenset[Library]:
        """What imports and installed scripts load. The rest are plug-ins and tools."""
        return frozenset(loaded.library for loaded, _, s in self.each_loaded() if s.is_reached)

    @cached_property
    def coexisting(self) -> tuple[Loaded, ...]:
        """Every library that some import brings, placeholders too, as if all were imported."""
        found: dict[Library, Loaded] = {}
        scenarios = (*self.scenarios, *self.footprints.values())
        for load in loads_of(s for s in scenarios if s.imports or self.is_explicit):
            if load.fails and load.request.guard:
                continue
            for loaded in load.added:
                found.setdefault(loaded.library, loaded)
                for edge in loaded.edges:
                    if edge.target.library.supplier:
                        found.setdefault(edge.target.library, edge.target)
        return tuple(found.values())

    @cached_property
    def subjects(self) -> list[Library]:
        """The loadable files that the user asked about, reached or not."""
        install = self.install
        found = filter(None, map(self.world.library_of, dict.fromkeys(install.binaries.values())))
        return [
            library
            for library in filter(self.is_subject, found)
            if library in self.reached
            or not (self.is_explicit or (library.binary and install.is_test_data(library.binary)))
        ]

    @cached_property
    def needed(self) -> list[Library]:
        """`subjects`, and the other packages' files that their imports cannot do without."""
        others = (
            loaded.library
            for loaded, load, scenario in self.each_loaded()
            if scenario.is_reached and loaded.library.owner and not load.request.guard
            if self.is_asked_for(load.request.imported)
        )
        return list(dict.fromkeys([*self.subjects, *others]))

    def is_asked_for(self, module: str | None) -> bool:
        """Whether the user named an import, or the package that it belongs to."""
        owner = self.owner_of_module(module) if module else None
        return self.is_explicit or owner in self.install.asked_for

    @cached_property
    def imports_that_load(self) -> dict[Library, set[str]]:
        found = defaultdict(set)
        for load in loads_of((*self.scenarios, *self.footprints.values())):
            for loaded in load.added if load.request.imported else ():
                found[loaded.library].add(load.request.imported or "")
        return found

    def import_that_brings(self, library: Library) -> str:
        """The simplest import that loads a library."""
        top = self.display(library).partition("/")[0].partition(".")[0]
        return min(
            self.imports_that_load.get(library) or [top],
            key=lambda module: (module.partition(".")[0] != top, len(module), module),
        )

    @cached_property
    def is_subject(self) -> Callable[[Library], bool]:
        install = self.install
        return cache(lambda library: bool(library.binary and install.is_subject(library.binary)))

    def display(self, library: Library) -> str:
        return self.install.layout.display(library.name) if library.binary else library.name
