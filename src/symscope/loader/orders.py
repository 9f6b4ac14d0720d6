"""Which pairs of distributions can change each other's loading, and so need trying in order."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache

from symscope.binary.model import Lookup
from symscope.binary.names import is_cxx
from symscope.components.catalogue import is_standard
from symscope.inputs.install.distribution import Distribution
from symscope.loader.glibc import STATIC_TLS_SURPLUS
from symscope.loader.model import Library
from symscope.loader.session import Session


def interacting_pairs(
    whole: Mapping[Distribution, Session], subjects: Collection[Distribution]
) -> Iterator[tuple[Distribution, Distribution]]:
    """Each (first, second) for which the first leaves behind something that the second asks for."""
    if len(whole) < 2:
        return
    left_names: dict[str, dict[Library | None, list[Distribution]]] = defaultdict(dict)
    offers: dict[Library, frozenset[bytes]] = {}
    offered_by: dict[Library, list[Distribution]] = defaultdict(list)
    for first, session in whole.items():
        for name, answer in _names_left(session):
            left_names[name].setdefault(answer, []).append(first)
        for library, names in session.process.interposers():
            if names and session.process.loaded.get(library) not in session.process.start.added:
                if offers.setdefault(library, names) is not names:
                    offers[library] |= names
                offered_by[library].append(first)

    position = {distribution: index for index, distribution in enumerate(whole)}
    with_tls = {d: own.process.static_tls for d, own in whole.items() if own.process.static_tls}
    open_references = cache(_open_references)

    @cache
    def may_capture(library: Library, asker: Library) -> bool:
        plain, offered = library.image.plain_name, offers[library]
        asked = (name for names in open_references(asker) for name in names & offered)
        return not all(map(is_standard, map(plain, asked)))

    for second, session in whole.items():
        met = {
            first
            for name, library in _names_asked(session)
            for other, firsts in left_names.get(name, {}).items()
            if other is not library
            for first in firsts
        }
        own_interposers = {library for library, _ in session.process.interposers()}
        for library in offers:
            if library not in own_interposers and any(
                may_capture(library, asker) for asker in session.process.loaded
            ):
                met.update(offered_by[library])
        tls = session.process.static_tls
        met.update(
            first
            for first, taken in with_tls.items()
            if sum((tls | taken).values()) > STATIC_TLS_SURPLUS
        )
        for first in sorted(met, key=position.__getitem__):
            if first is not second and (first in subjects or second in subjects):
                yield first, second


def _names_left(session: Session) -> Iterator[tuple[str, Library | None]]:
    """The library names that a later request would have answered by this session's doing."""
    process = session.process
    for name, loaded in process.names.items():
        yield name.lower(), loaded.library
    world = process.world
    for folder in process.dll_directories:
        for leaf in world.tree.list_dir(folder):
            if binary := world.install.binaries.get(posixpath.join(folder, leaf)):
                yield leaf.lower(), world.library_of(binary)


def _names_asked(session: Session) -> set[tuple[str, Library]]:
    edges = [load.root for load in session.loads()]
    edges += [edge for loaded in session.process.loaded.values() for edge in loaded.edges]
    return {(edge.need.name.lower(), edge.target.library) for edge in edges}


def _open_references(library: Library) -> list[frozenset[bytes]]:
    """The references that don't name the library that must define them.

    Where weak names coalesce, its own C++ definitions count too: a rival copy shares its templates.
    """
    if library.owner is None:
        return []
    image, lookups = library.image, (Lookup.SCOPE, Lookup.COALESCE)
    strong = library.strong if image.coalesces else ()
    own = frozenset(name for name in strong if is_cxx(image.plain_name(name)))
    references = (group.names for group in image.references if group.lookup in lookups)
    return [own, *references]
