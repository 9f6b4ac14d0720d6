"""What all four loaders share: a list of loaded libraries, and what to do when one is not found."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Self

from symscope.binary.model import Lookup, Need, References, Use
from symscope.components.catalogue import component_of, group
from symscope.inputs.install.distribution import Distribution
from symscope.loader import absent
from symscope.loader.forkable import ForkableDict
from symscope.loader.model import (
    Bindings,
    Edge,
    Library,
    Load,
    Loaded,
    MissingLibrary,
    MissingSymbols,
    Outcome,
    Purpose,
    Reason,
    Request,
    SearchedPath,
    Source,
    Supplier,
    Tried,
    Via,
)
from symscope.loader.world import World
from symscope.startup.steps import Line


class Found(NamedTuple):
    library: Library
    place: SearchedPath


class Process(ABC):
    """A failed load is kept as if it had worked. To undo one, go back to an earlier `fork`."""

    def __init__(self, world: World, program: Library | None = None) -> None:
        self.world = world
        self.loaded = ForkableDict[Library, Loaded]()  # in load order
        self.names = ForkableDict[str, Loaded]()  # the requests that need no search
        self.made_global: Mapping[Library, Request] = {}  # replaced, never changed: loads keep it
        self.dll_directories: list[str] = []
        self.path_folders: list[str] = []
        self.static_tls: dict[Library, int] = {}
        # What the Python code did that could not be followed.
        self.findable: dict[Distribution, Line | None] = {}
        self.perhaps_global = ForkableDict[Library, Line]()
        self.absent_imports: set[str] = set()

        program = program or world.real_interpreter() or self._promised_interpreter()
        self.start = Load(Request(program.name, Purpose.PROGRAM, owner=program.owner))
        self.main = self._add(program, program.name, None, self.start)
        self.start.root = Edge(Need(program.name), self.main, SearchedPath(program.name, Via.PATH))
        self._launch(self.start)

    def fork(self) -> Self:
        twin = copy.copy(self)
        for name, value in vars(self).items():
            if type(value) in (list, dict, set, ForkableDict) and value is not self.made_global:
                setattr(twin, name, value.copy())
        return twin

    def after_failure(self, failed: Self) -> Self:
        """This earlier fork, with the traces that the last load of `failed` leaves once undone."""
        return self

    @abstractmethod
    def open(self, request: Request) -> Load:
        """dlopen or LoadLibrary."""

    @abstractmethod
    def interposers(self) -> Iterator[tuple[Library, frozenset[bytes]]]:
        """The definitions that can capture a later load's references, whatever it depends on."""

    @abstractmethod
    def _promised_interpreter(self) -> Library: ...

    @abstractmethod
    def _launch(self, load: Load) -> None:
        """Load and bind what the program needs."""

    @abstractmethod
    def _names_of(self, loaded: Loaded) -> Iterable[str]:
        """The requests that a library answers from the moment it is loaded."""

    def _add(self, library: Library, path: str, parent: Loaded | None, load: Load) -> Loaded:
        loaded = self.loaded[library] = Loaded(library, path, parent)
        load.added.append(loaded)
        for name in self._names_of(loaded):
            self.names.setdefault(name, loaded)
        return loaded

    def _reuse(self, need: Need, key: str) -> Edge | None:
        known = self.names.get(key)
        return Edge(need, known, SearchedPath(known.path, Via.LOADED)) if known else None

    def _settle(
        self, need: Need, asker: Loaded | None, found: Found | None, tried: list[Tried], load: Load
    ) -> Edge:
        """Load what a search found, or leave a placeholder and perhaps a fault."""
        owner = (asker and asker.library.owner) or load.request.owner
        if not found and not any(attempt.binary for attempt in tried):
            found = self._made_findable(need.name, owner)
        if found:
            library, place = found
            target = self.loaded.get(library) or self._add(library, place.path, asker, load)
            return Edge(need, target, place, tuple(tried))
        supplier = None
        if not need.optional:
            install = self.world.install
            supplier = absent.supplier_of_library(
                install, need.name, owner, tried, self.absent_imports
            )
            if asker is None and load.request.from_system:
                supplier = absent.supplier_of_sought_library(install, supplier)
        placeholder = Loaded(self.world.placeholder(need.name, supplier), need.name, asker)
        edge = Edge(need, placeholder, None, tuple(tried))
        if not supplier and not need.optional:
            load.faults.append(MissingLibrary(asker, edge))
        return edge

    def _made_findable(self, name: str, owner: Distribution | None) -> Found | None:
        if owner in self.findable:
            for binary in self.world.install.binaries_named(name):
                if binary.owner is owner and (library := self.world.library_of(binary)):
                    return Found(library, SearchedPath(binary.path, Via.ASSUMED))
        return None

    def _unresolved(
        self, asker: Loaded, references: References, names: frozenset[bytes]
    ) -> Iterator[Bindings]:
        """The names of an open lookup that nothing in the process defines."""
        if references.weak:
            yield Bindings(names, references, Outcome.WEAK_NULL, Reason.WEAK)
            return
        for supplier, supplied in self._possible_suppliers(asker, references, names):
            if taken := names & supplied:
                names -= taken
                reason = Reason.OUTSIDE_INPUTS
                yield Bindings(taken, references, Outcome.UNCHECKED, reason, None, supplier)
        if names:
            yield Bindings(names, references, Outcome.MISSING, Reason.UNDEFINED)

    def _possible_suppliers(
        self, asker: Loaded, references: References, names: frozenset[bytes]
    ) -> Iterator[tuple[Supplier, frozenset[bytes]]]:
        for library, line in self.perhaps_global.items():
            yield Supplier(Source.START_UP, (), line), library.exported
        if references.need is not None and references.lookup is Lookup.SCOPE:
            return  # its version names the library that should have it
        owner, plain = asker.library.owner, asker.image.plain_name
        if supplier := absent.supplier_of_symbols(self.world.install, owner):
            open_names = {name for name in names if not absent.is_platform_name(plain(name))}
            if not self.absent_imports.intersection(supplier.names):
                # The rest of a library that the asker already holds or loads is no one else's.
                near = [asker.library, *(edge.target.library for edge in asker.edges)]
                held = {c for lib in near if lib.owner for c in group(lib.image, lib.strong)}
                open_names = {n for n in open_names if component_of(plain(n)) not in held}
            yield supplier, frozenset(open_names)

    @staticmethod
    def _note_missing(loaded: Loaded, load: Load, lazy_calls: bool) -> None:
        for bindings in loaded.bindings:
            if bindings.reason in (Reason.UNDEFINED, Reason.NOT_EXPORTED):
                is_lazy = lazy_calls and bindings.references.use is Use.CALL
                load.faults.append(MissingSymbols(loaded, bindings, is_lazy))


def from_placeholder(names: frozenset[bytes], references: References, library: Library) -> Bindings:
    """Imports that name a library which was not found."""
    outcome = Outcome.UNCHECKED if library.supplier else Outcome.MISSING
    return Bindings(names, references, outcome, Reason.LIBRARY_ABSENT, library, library.supplier)


def claimed_by(library: Library, names: frozenset[bytes]) -> frozenset[bytes]:
    return frozenset(filter(library.claims, names)) if library.claims else frozenset()
