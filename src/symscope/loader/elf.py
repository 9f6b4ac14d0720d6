"""What glibc and musl share: breadth-first loading, and lookup through a list of scopes."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Self

from symscope.binary.model import Need, References, Trait, Use
from symscope.binary.names import is_cxx
from symscope.loader.model import (
    Bindings,
    Edge,
    Library,
    Load,
    Loaded,
    Outcome,
    Reason,
    Request,
    Source,
)
from symscope.loader.process import Process, claimed_by
from symscope.loader.world import World

# Libraries in the order of search, each with the reason that a definition found there wins.
Scope = Sequence[tuple[Library, Reason]]
_LARGE_GROUP = 100


class ElfProcess(Process):
    def __init__(self, world: World, program: Library | None = None) -> None:
        # The names under which the last load found older files, which keep them even if it fails.
        self._lasting_names: list[tuple[str, Loaded]] = []
        super().__init__(world, program)

    @abstractmethod
    def _find(self, need: Need, asker: Loaded | None, load: Load) -> Edge: ...

    @abstractmethod
    def _answer_to(self, name: str, loaded: Loaded) -> None:
        """A search for this name has led to this file."""

    @abstractmethod
    def _relocate(self, load: Load, search_list: list[Loaded]) -> None: ...

    @abstractmethod
    def _defines(
        self, candidate: Library, names: frozenset[bytes], references: References, asker: Loaded
    ) -> frozenset[bytes]:
        """Those of the names for which this loader accepts the candidate's definition."""

    def _launch(self, load: Load) -> None:
        search_list = self._load_dependencies(self.main, load)
        self._make_global(search_list, load.request)
        self._relocate(load, search_list)

    def open(self, request: Request) -> Load:
        load = Load(request, made_global=self.made_global)
        self._lasting_names = []
        load.root = self._find(Need(request.name), request.caller, load)
        search_list = self._load_dependencies(load.root.target, load)
        self._relocate(load, search_list)
        if request.mode.is_global:
            self._make_global(search_list, request)
        return load

    def after_failure(self, failed: Self) -> Self:
        for name, loaded in failed._lasting_names:
            self._answer_to(name, loaded)
        return self

    def _learn_name(self, name: str, edge: Edge, load: Load) -> None:
        if edge.place:
            self._answer_to(name, edge.target)
            # A real loader gets no further than its first fault.
            if not load.faults and edge.target not in load.added:
                self._lasting_names.append((name, edge.target))

    def interposers(self) -> Iterator[tuple[Library, frozenset[bytes]]]:
        for library in self.made_global:
            yield library, library.exported

    def _make_global(self, search_list: list[Loaded], request: Request) -> None:
        added = (x.library for x in search_list if x.library not in self.made_global)
        self.made_global = {**self.made_global, **dict.fromkeys(added, request)}

    def _load_dependencies(self, root: Loaded, load: Load) -> list[Loaded]:
        """The root's search list: it and all that it needs, breadth first, old or new."""
        search_list, listed = [root], {root.library}
        for loaded in search_list:
            if len(loaded.edges) < len(loaded.image.needs):
                loaded.edges = [self._find(need, loaded, load) for need in loaded.image.needs]
            for edge in loaded.edges:
                if edge.target.library not in listed:
                    listed.add(edge.target.library)
                    search_list.append(edge.target)
        return search_list

    def _scopes(self, search_list: list[Loaded]) -> tuple[Scope, Scope]:
        """The global scope, and the load's own."""
        return (
            [(library, Reason.GLOBAL_SCOPE) for library in self.made_global],
            [(loaded.library, Reason.LOCAL_SCOPE) for loaded in search_list],
        )

    def _bind(self, asker: Loaded, scope: Scope) -> list[Bindings]:
        if not asker.image.references:
            return []
        known, key = self.world.known_bindings, lookup_key(asker, scope)
        if key not in known:
            first_places, groups = dict(reversed(scope)), asker.image.references
            scope = [(library, first_places[library]) for library in dict(scope)]
            # Most of a scope has nothing for any of the many small groups.
            few = frozenset().union(*(g.names for g in groups if len(g.names) < _LARGE_GROUP))
            near = [(x, why) for x, why in scope if not (x.binary and few.isdisjoint(x.exported))]
            known[key] = tuple(
                found
                for group in groups
                for found in self._look_up(
                    asker, group, near if len(group.names) < _LARGE_GROUP else scope
                )
            )
        found: list[Bindings] = []
        for bindings in known[key]:
            if bindings.outcome is Outcome.MISSING:
                found += self._unresolved(asker, bindings.references, bindings.names)
            else:
                found.append(bindings)
        return found

    def _offered(
        self, candidate: Library, references: References, asker: Loaded
    ) -> frozenset[bytes]:
        # What a promised library offers also depends on what the asker expects of it.
        if len(references.names) < _LARGE_GROUP or not candidate.binary:
            return self._defines(candidate, references.names, references, asker)
        known, key = self.world.known_offers, (candidate, references)
        if key not in known:
            known[key] = self._defines(candidate, references.names, references, asker)
        return known[key]

    def _look_up(self, asker: Loaded, references: References, scope: Scope) -> Iterator[Bindings]:
        """The first definition wins, weak or not."""
        # Large groups meet the same candidates in many scopes, so nothing is copied if need not be.
        bound: list[frozenset[bytes]] = []
        left = len(references.names)
        is_small, lacks_all = left < _LARGE_GROUP, references.names.isdisjoint
        for candidate, reason in scope:
            if is_small and candidate.binary and lacks_all(candidate.exported):
                continue
            if references.use is Use.COPY and candidate is asker.library:
                continue
            taken = self._offered(candidate, references, asker)
            if taken and (lost := [both for earlier in bound if (both := taken & earlier)]):
                taken = taken.difference(*lost)
            if taken:
                if candidate is asker.library and reason is not Reason.SYMBOLIC:
                    reason = Reason.OWN
                elif candidate.is_promised and references.version:
                    reason = Reason.VERSIONED
                yield Bindings(taken, references, Outcome.BOUND, reason, candidate)
                bound.append(taken)
                left -= len(taken)
                if not left:
                    return
        pending = references.names.difference(*bound)
        for candidate, _ in scope:
            if not references.version and (taken := claimed_by(candidate, pending)):
                yield Bindings(taken, references, Outcome.BOUND, Reason.SYSTEM_NAME, candidate)
                pending -= taken
        for candidate, _ in scope:
            if candidate.is_placeholder and (
                taken := _may_define(candidate, pending, references, asker)
            ):
                reason, supplier = Reason.LIBRARY_ABSENT, candidate.supplier
                yield Bindings(taken, references, Outcome.UNCHECKED, reason, candidate, supplier)
                pending -= taken
        if pending:
            yield Bindings(pending, references, Outcome.MISSING, Reason.UNDEFINED)


def lookup_key(asker: Loaded, scope: Scope) -> tuple[object, ...]:
    """All that decides which definitions a search finds."""
    return (asker.library, *(edge.target.library for edge in asker.edges), *scope)


def usable_exports(candidate: Library, names: frozenset[bytes], use: Use) -> frozenset[bytes]:
    """A call can't go to the PLT slot that stands for a function's address in a program."""
    found = names & candidate.exported
    if found and use is Use.CALL and candidate.image.interpreter:
        return found - candidate.with_traits(Trait.ADDRESS_ONLY)
    return found


def expected_in(asker: Loaded, references: References) -> Library | None:
    """The library that a reference's version belongs to."""
    return None if references.need is None else asker.edges[references.need].target.library


def static_tls_holders(asker: Loaded) -> list[Library]:
    """The files whose thread-local data the asker reaches at a fixed offset."""
    holders = [asker.library] if asker.image.uses_own_static_tls else []
    for found in asker.bindings:
        if found.references.use is Use.STATIC_TLS and found.target and found.target.binary:
            holders += [found.target] if found.outcome is Outcome.BOUND else []
    return list(dict.fromkeys(holders))


def _may_define(
    placeholder: Library, names: frozenset[bytes], references: References, asker: Loaded
) -> frozenset[bytes]:
    if expected := expected_in(asker, references):
        return names if expected is placeholder else frozenset()
    if references.weak:
        return frozenset()
    supplier = placeholder.supplier
    if supplier is None or supplier.source is Source.DEPENDENCY:
        return names
    # A driver or a desktop library must not hide what a package's own libraries lack.
    if all(edge.target.library is not placeholder for edge in asker.edges):
        return frozenset()
    is_plain_c = supplier.source is Source.DESKTOP
    return frozenset(name for name in names if not (is_plain_c and is_cxx(name)))
