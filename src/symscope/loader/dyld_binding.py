"""macOS's dyld: which definition each import gets."""

from collections.abc import Collection, Iterator, Mapping

from symscope.binary.model import Lookup, References, Trait, Use
from symscope.loader.model import Bindings, Library, Loaded, Outcome, Reason
from symscope.loader.process import claimed_by, from_placeholder
from symscope.loader.world import World
from symscope.platforms.promises import macos_runtimes


class Binder:
    """Binds among the images that are loaded at one moment."""

    def __init__(
        self,
        world: World,
        loaded: Mapping[Library, Loaded],
        coalescing: Collection[Library],
        hidden: Collection[Library],
        main: Loaded,
    ) -> None:
        self._world = world
        self._loaded = loaded
        self._hidden = hidden
        self._main = main
        # A single weak export enters all of an image's exports, strong ones too.
        self._rivals = [lib for lib in coalescing if lib not in hidden]

    def bind(self, asker: Loaded) -> list[Bindings]:
        groups = asker.image.references
        overrides = [b for g in groups if g.use is Use.OVERRIDE for b in self._coalesce(asker, g)]
        overridden = frozenset().union(*(bindings.names for bindings in overrides))
        found = []
        for references in groups:
            if references.use is Use.OVERRIDE:
                continue
            for bindings in self._look_up(asker, references):
                # The ordinary bind comes first and must succeed; a weak bind then replaces it.
                if bindings.outcome is Outcome.BOUND:
                    bindings = bindings._replace(names=bindings.names - overridden)
                if bindings.names:
                    found.append(bindings)
        return found + overrides

    def _look_up(self, asker: Loaded, references: References) -> Iterator[Bindings]:
        if references.lookup is Lookup.COALESCE:
            return self._coalesce(asker, references)
        if references.lookup is Lookup.SCOPE:
            return self._flat(asker, references)
        if references.need is not None:
            return self._two_level(references, asker.edges[references.need].target)
        if references.lookup is Lookup.SELF:
            return self._two_level(references, asker)
        return self._two_level(references, self._main)

    def _two_level(self, references: References, named: Loaded) -> Iterator[Bindings]:
        """One image and those that it re-exports. Load order and RTLD_LOCAL play no part."""
        pending = references.names
        family = _with_reexported(named)
        for loaded in family:
            reason = Reason.NAMED_LIBRARY if loaded is named else Reason.REEXPORTED
            taken = pending & loaded.library.exported
            yield from self._take(taken, references, loaded.library, reason)
            pending -= taken
        for library in (loaded.library for loaded in family):
            if not pending or library.binary:
                continue
            if library.is_promised:
                taken = claimed_by(library, pending) if library is self._main.library else pending
                if taken:
                    yield Bindings(taken, references, Outcome.BOUND, Reason.NAMED_LIBRARY, library)
                pending -= taken
            elif library.supplier or not references.weak:
                is_skipped = named.parent and any(
                    e.target is named and e.need.optional for e in named.parent.edges
                )
                if not is_skipped:
                    yield from_placeholder(pending, references, library)
                    return
        if pending and references.weak:
            yield Bindings(pending, references, Outcome.WEAK_NULL, Reason.WEAK)
        elif pending:
            yield Bindings(pending, references, Outcome.MISSING, Reason.NOT_EXPORTED, named.library)

    def _flat(self, asker: Loaded, references: References) -> Iterator[Bindings]:
        """The first exporter wins, weak or not."""
        pending = references.names
        for library in self._loaded:
            is_visible = library is asker.library or library not in self._hidden
            if is_visible and (taken := pending & library.exported):
                yield from self._take(taken, references, library, Reason.FLAT)
                if not (pending := pending - taken):
                    return
        yield from self._from_unknown_exports(pending, references, asker)

    def _coalesce(self, asker: Loaded, references: References) -> Iterator[Bindings]:
        """The first strong export wins, else the first weak one. The asker has no priority."""
        pending = references.names
        candidates = [(lib, self._strong(lib), Reason.STRONG_BEATS_WEAK) for lib in self._rivals]
        candidates += [(lib, lib.exported, Reason.FIRST_WEAK) for lib in self._rivals]
        if asker.library in self._hidden:
            candidates.append((asker.library, asker.library.exported, Reason.OWN))
        for library, offered, reason in candidates:
            if taken := pending & offered:
                yield from self._take(taken, references, library, reason)
                if not (pending := pending - taken):
                    return
        if references.use is not Use.OVERRIDE:
            yield from self._from_unknown_exports(pending, references, asker)

    def _strong(self, library: Library) -> frozenset[bytes]:
        """An export that is passed on is as weak as the definition that it stands for."""
        ends = {name: _trace(name, self._loaded[library]) for name in library.image.forwards}
        weak = [n for n, (end, at) in ends.items() if at.image.exports.get(end, 0) & Trait.WEAK]
        return library.strong.difference(weak) if weak else library.strong

    def _from_unknown_exports(
        self, pending: frozenset[bytes], references: References, asker: Loaded
    ) -> Iterator[Bindings]:
        # libSystem itself brings the C++ and Objective-C runtimes into every process.
        for library in (self._main.library, *map(self._world.promised, macos_runtimes())):
            if taken := claimed_by(library, pending):
                yield Bindings(taken, references, Outcome.BOUND, Reason.SYSTEM_NAME, library)
                pending -= taken
        if not pending:
            return
        absent = [e.target.library for e in asker.edges if not e.place and not e.need.optional]
        if absent:
            reason, supplier = Reason.LIBRARY_ABSENT, absent[0].supplier
            yield Bindings(pending, references, Outcome.UNCHECKED, reason, absent[0], supplier)
        else:
            yield Bindings(pending, references, Outcome.MISSING, Reason.UNDEFINED)

    def _take(
        self, names: frozenset[bytes], references: References, library: Library, reason: Reason
    ) -> Iterator[Bindings]:
        forwards = library.image.forwards
        passed_on = names & forwards.keys() if forwards else frozenset()
        if kept := names - passed_on if passed_on else names:
            yield Bindings(kept, references, Outcome.BOUND, reason, library)
        for name in sorted(passed_on):
            yield self._follow(name, references, self._loaded[library])

    def _follow(self, name: bytes, references: References, holder: Loaded) -> Bindings:
        """An export that stands for one of a dependency's, perhaps under another name."""
        names = frozenset([name])
        name, holder = _trace(name, holder)
        library = holder.library
        if library.is_placeholder:
            return from_placeholder(names, references, library)
        if name not in library.image.forwards and (library.is_promised or name in library.exported):
            return Bindings(names, references, Outcome.BOUND, Reason.REEXPORTED, library)
        if references.weak:
            return Bindings(names, references, Outcome.WEAK_NULL, Reason.WEAK)
        return Bindings(names, references, Outcome.MISSING, Reason.NOT_EXPORTED, library)


def _trace(name: bytes, holder: Loaded) -> tuple[bytes, Loaded]:
    """The name and the image at which a chain of single re-exports ends."""
    visited = set()
    while (name, holder) not in visited:
        visited.add((name, holder))
        if (forward := holder.image.forwards.get(name)) is None:
            break
        named = next(e.target for e in holder.edges if e.need.name == forward.library)
        name = forward.name
        family = _with_reexported(named)
        holder = next(
            (m for m in family if name in m.library.exported or not m.library.binary), named
        )
    return name, holder


def _with_reexported(root: Loaded) -> list[Loaded]:
    """Depth first, in the order of the load commands."""
    found: list[Loaded] = []
    pending = [root]
    while pending:
        if (loaded := pending.pop()) not in found:
            found.append(loaded)
            pending += [edge.target for edge in reversed(loaded.edges) if edge.need.reexported]
    return found
