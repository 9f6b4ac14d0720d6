"""glibc's ld.so."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Set
from itertools import takewhile
from typing import Self

from symscope.binary.model import Need, References, SymbolVersion, Trait, Use, VersionNeed
from symscope.loader import glibc_paths
from symscope.loader.elf import (
    ElfProcess,
    Scope,
    expected_in,
    lookup_key,
    static_tls_holders,
    usable_exports,
)
from symscope.loader.forkable import ForkableDict
from symscope.loader.model import (
    Bindings,
    Edge,
    Library,
    Load,
    Loaded,
    MissingVersion,
    NoStaticTls,
    Outcome,
    Purpose,
    Reason,
    SearchedPath,
    Tried,
    Verdict,
    Via,
)
from symscope.loader.process import Found
from symscope.loader.world import World
from symscope.platforms.machine import System
from symscope.platforms.promises import linux_library
from symscope.platforms.versioned_names import names_in, never_defines

_SPARE_TLS = 1664
_LIBC_TLS = 144
_TLS_GROWS_DOWN = ("x86_64", "x86", "s390x")
# What dlopen may typically take for initial-exec TLS: the spare bytes, and padding after libc's.
STATIC_TLS_SURPLUS = _SPARE_TLS + 48

_PYTHON_NEEDS = ("libpthread.so.0", "libdl.so.2", "libutil.so.1", "libm.so.6", "libc.so.6")
_TOKEN = re.compile(r"\$(?:(ORIGIN|LIB|PLATFORM)\b|\{(ORIGIN|LIB|PLATFORM)\})")


class Glibc(ElfProcess):
    def __init__(self, world: World, program: Library | None = None) -> None:
        self._unique = ForkableDict[bytes, Library]()
        # What the last load had added to the table when it met its first fault.
        self._unique_at_fault: dict[bytes, Library] = {}
        self._newly_unique: list[bytes] = []  # the names that the last load added, in order
        super().__init__(world, program)

    def _promised_interpreter(self) -> Library:
        return self.world.promised_python(needs=_PYTHON_NEEDS)

    def interposers(self) -> Iterator[tuple[Library, frozenset[bytes]]]:
        yield from super().interposers()
        for library in dict.fromkeys(self._unique.values()):
            yield library, library.with_traits(Trait.UNIQUE) & library.with_traits(Trait.MUTABLE)

    def after_failure(self, failed: Self) -> Self:
        entered = failed._unique_at_fault.items()
        self._unique.update((name, lib) for name, lib in entered if lib in self.loaded)
        return super().after_failure(failed)

    def _names_of(self, loaded: Loaded) -> Iterable[str]:
        return filter(None, (loaded.path, loaded.image.name))

    def _find(self, need: Need, asker: Loaded | None, load: Load) -> Edge:
        name = self._expand(need.name, asker or self.main)
        if known := self._reuse(need, name):
            return known
        tried: list[Tried] = []
        edge = self._settle(need, asker, self._search(name, asker, load, tried), tried, load)
        self._learn_name(name, edge, load)
        return edge

    def _answer_to(self, name: str, loaded: Loaded) -> None:
        self.names.setdefault(name, loaded)

    def _search(
        self, name: str, asker: Loaded | None, load: Load, tried: list[Tried]
    ) -> Found | None:
        for place in self._places(name, asker, load):
            seen = self.world.look_at(place)
            if isinstance(seen, Library):
                if not seen.image.refuses_dlopen or seen in self.loaded:
                    return Found(seen, place)
                seen = Tried(place, Verdict.NOT_A_LIBRARY, seen.binary)
            tried.append(seen)
            # A file for another machine is passed over; any other bad file ends the search.
            if seen.verdict in (Verdict.UNREADABLE, Verdict.NOT_A_LIBRARY):
                return None
        if "/" in name or self.world.install.has_real_system:
            return None
        place = SearchedPath(name, Via.SYSTEM)
        if promise := linux_library(System.GLIBC, name):
            return Found(self.world.promised(promise), place)
        tried.append(Tried(place, Verdict.NOT_PROMISED))
        return None

    def _places(self, name: str, asker: Loaded | None, load: Load) -> Iterator[SearchedPath]:
        if "/" in name:
            yield SearchedPath(name, Via.PATH)
            return
        # ctypes calls dlopen from its own module, which the program's RUNPATH does not serve.
        has_caller = asker is not None or load.request.purpose is not Purpose.CTYPES
        asker = asker or self.main
        runpaths = asker.image.runpaths if has_caller else None
        if runpaths is None:
            for holder in self._rpath_holders(asker):
                yield from self._along(holder.image.rpaths, name, Via.RPATH, holder)
        for folder in self.world.install.library_path:
            yield SearchedPath(f"{folder}/{name}", Via.LIBRARY_PATH)
        yield from self._along(runpaths or (), name, Via.RUNPATH, asker)
        if self.world.install.has_real_system:
            yield from glibc_paths.system_places(self.world, name, asker.image.skips_default_paths)

    def _rpath_holders(self, asker: Loaded) -> Iterator[Loaded]:
        """The asker, those that led to it, and the program. A RUNPATH cancels its file's RPATH."""
        chain = [asker]
        while chain[-1].parent:
            chain.append(chain[-1].parent)
        if chain[-1] is not self.main:
            chain.append(self.main)
        return (holder for holder in chain if holder.image.runpaths is None)

    def _along(
        self, entries: Iterable[str], name: str, via: Via, holder: Loaded
    ) -> list[SearchedPath]:
        return [
            SearchedPath(
                posixpath.join(self._expand(entry, holder), name), via, entry, holder.library
            )
            for entry in entries
        ]

    def _expand(self, path: str, holder: Loaded) -> str:
        if "$" not in path:
            return path
        values = {
            "ORIGIN": posixpath.dirname(holder.path),  # links are not followed
            "LIB": "lib",
            "PLATFORM": self.world.platform.processor,
        }
        return _TOKEN.sub(lambda token: values[token[1] or token[2]], path)

    def _relocate(self, load: Load, search_list: list[Loaded]) -> None:
        global_scope, local_scope = self._scopes(search_list)
        mode = load.request.mode
        scope = [*local_scope, *global_scope] if mode.deepbind else [*global_scope, *local_scope]
        new = set(load.added)
        # Versions are checked for the whole load before anything is relocated.
        load.faults += [fault for loaded in load.added for fault in _missing_versions(loaded)]
        self._unique_at_fault, self._newly_unique = {}, []
        for loaded in _dependencies_first(search_list) if len(new) > 1 else load.added:
            if loaded not in new:
                continue
            is_symbolic = loaded.image.symbolic and not mode.deepbind and loaded is not self.main
            own = [(loaded.library, Reason.SYMBOLIC)] if is_symbolic else []
            self._relocate_one(loaded, [*own, *scope], load)

    def _relocate_one(self, loaded: Loaded, scope: Scope, load: Load) -> None:
        settled, key = self.world.settled_bindings, lookup_key(loaded, scope)
        if key in settled:
            loaded.bindings = settled[key]
            return
        bindings = self._bind(loaded, scope)
        load.faults += _stripped_of_versions(loaded, bindings)
        was_sound, entered_before = not load.fails, len(self._newly_unique)
        if any(unique := list(map(_unique_names, bindings))):
            bindings = [b for split in map(self._share_unique, bindings, unique) for b in split]
        if loaded.library.with_traits(Trait.PROTECTED):
            bindings = [b for found in bindings for b in _keep_protected(loaded, found)]
        loaded.bindings = tuple(_explain_missing(loaded, bindings))
        is_lazy = load.request.mode.lazy or load is self.start
        self._note_missing(loaded, load, is_lazy and not loaded.image.binds_now)
        holders = static_tls_holders(loaded)
        if load is not self.start:
            self._reserve_static_tls(loaded, holders, load)
        if was_sound and load.fails:
            self._unique_at_fault = self._unique_until_missing(loaded, entered_before)
        is_complete = all(found.outcome in (Outcome.BOUND, Outcome.WEAK_NULL) for found in bindings)
        if is_complete and not (load.faults or holders or any(unique)):
            settled[key] = loaded.bindings

    def _unique_until_missing(self, asker: Loaded, entered_before: int) -> dict[bytes, Library]:
        """Relocation stops at the first name that is missing."""
        missing = {n for b in asker.bindings if b.outcome is Outcome.MISSING for n in b.names}
        bound = takewhile(lambda name: name not in missing, asker.image.relocation_order())
        names = [*self._newly_unique[:entered_before], *bound]
        return {name: self._unique[name] for name in names if name in self._unique}

    def _defines(
        self, candidate: Library, names: frozenset[bytes], references: References, asker: Loaded
    ) -> frozenset[bytes]:
        wanted = references.version
        if candidate.is_promised and wanted:
            if candidate is expected_in(asker, references):
                arch = candidate.image.arch
                if never_defines(wanted, candidate.name, arch):
                    return frozenset()
                floor = self.world.install.floor_for(asker.library.owner)
                listed = names_in(wanted, candidate.name, arch, floor)
                return names if listed is None else names & listed
            if not wanted.startswith(candidate.version_families):
                return frozenset()
        found = usable_exports(candidate, names, references.use)
        versions = candidate.image.versions
        if not versions or not found:
            return found  # so a version is no protection against an unversioned rival
        # Thousands of names share a few versions.
        tagged = found.intersection(versions) if len(versions) < len(found) else found
        refused = {v for v in set(map(versions.get, tagged)) if v and not _accepted(v, wanted)}
        return found - {n for n in tagged if versions.get(n) in refused} if refused else found

    def _share_unique(self, found: Bindings, unique: Set[bytes]) -> Iterator[Bindings]:
        if not (unique and (target := found.target)):
            yield found
            return
        elsewhere: dict[Library, set[bytes]] = {}
        for name in unique:
            if (first := self._unique.get(name)) is None:
                self._unique[name] = target
                self._newly_unique.append(name)
            elif first is not target:
                elsewhere.setdefault(first, set()).add(name)
        for first in sorted(elsewhere, key=lambda library: library.name):
            names = frozenset(elsewhere[first])
            yield found._replace(names=names, target=first, reason=Reason.UNIQUE)
            found = found._replace(names=found.names - names)
        if found.names:
            yield found

    def _reserve_static_tls(self, asker: Loaded, holders: list[Library], load: Load) -> None:
        """Initial-exec TLS takes its module's whole block from a small fixed surplus."""
        for holder in holders:
            if holder in self.static_tls or self.loaded[holder] in self.start.added:
                continue
            size = self._static_tls_cost(holder)
            if size is None:
                load.faults.append(NoStaticTls(asker, holder, self.static_tls.copy()))
            self.static_tls[holder] = size or 0

    def _static_tls_cost(self, holder: Library) -> int | None:
        """The block with its padding, or None if it doesn't fit."""
        arch = self.world.platform.arch
        first = [loaded.image for loaded in self.start.added]
        at_start = sum(image.tls_size for image in first) or _LIBC_TLS
        area_alignment = max(32 if arch == "riscv64" else 64, *(i.tls_alignment for i in first))
        used = at_start + sum(self.static_tls.values())
        size, alignment = holder.image.tls_size, max(holder.image.tls_alignment, 1)
        if arch in _TLS_GROWS_DOWN:
            end = _round_up(used + size, alignment)
        else:
            end = _round_up(used, alignment) + size
        limit = _round_up(at_start + _SPARE_TLS, area_alignment)
        return end - used if end <= limit and alignment <= area_alignment else None


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def _accepted(versions: tuple[SymbolVersion, ...], wanted: str | None) -> SymbolVersion | None:
    """Which of a file's definitions of one name a reference gets."""
    if wanted:
        fitting = (v for v in versions if v.name == wanted or (v.name is None and not v.hidden))
        return next(fitting, None)
    # An old program gets the oldest version; failing that, the only default one.
    defaults = [v for v in versions if not v.hidden]
    return next((v for v in versions if v.oldest), defaults[0] if len(defaults) == 1 else None)


def _unique_names(found: Bindings) -> Set[bytes]:
    """Those for which the process's table of unique symbols has the last word."""
    names, target, wanted = found.names, found.target, found.references.version
    is_shared = found.outcome is Outcome.BOUND and found.references.use is not Use.COPY
    if not (target and is_shared) or target.perhaps_unique.isdisjoint(names):
        return frozenset()
    unique = set(names & target.with_traits(Trait.UNIQUE))
    versions = target.image.versions
    for name in names & target.with_several_versions:
        if accepted := _accepted(versions[name], wanted):
            (unique.add if accepted.unique else unique.discard)(name)
    return unique


def _keep_protected(asker: Loaded, found: Bindings) -> Iterator[Bindings]:
    """Only a reference to the protected definition itself, not to another version of its name."""
    if found.references.need is not None or found.target is asker.library:
        yield found
        return
    versions, wanted = asker.image.versions, found.references.version
    own = frozenset(
        name
        for name in found.names & asker.library.with_traits(Trait.PROTECTED)
        if wanted in ([v.name for v in versions.get(name, ())] or [None])
    )
    if own:
        yield Bindings(own, found.references, Outcome.BOUND, Reason.PROTECTED, asker.library)
        found = found._replace(names=found.names - own)
    if found.names:
        yield found


def _missing_versions(asker: Loaded) -> Iterator[MissingVersion]:
    """A library that defines versions at all must define each one that is needed from it."""
    providers = {edge.need.name: edge.target.library for edge in asker.edges}
    for need in asker.image.version_needs:
        provider = providers.get(need.library)
        defined = provider.image.defined_versions if provider else ()
        is_lacking = bool(defined) and need.version not in defined
        if provider and provider.is_promised:
            is_lacking = never_defines(need.version, provider.name, asker.image.arch)
        if provider and is_lacking and not need.optional:
            yield MissingVersion(asker, need, provider)


def _stripped_of_versions(asker: Loaded, bindings: list[Bindings]) -> list[MissingVersion]:
    """ld.so aborts on finding a versioned name in its own library, if that has no version table."""
    faults = []
    for found in bindings:
        target, need, version = found.target, found.references.need, found.references.version
        if target and target.binary and version and need is not None:
            has_table = target.image.defined_versions or target.image.version_needs
            if not has_table and target is expected_in(asker, found.references):
                needed = VersionNeed(asker.image.needs[need].name, version, optional=False)
                faults.append(MissingVersion(asker, needed, target))
    return list(dict.fromkeys(faults))


def _explain_missing(asker: Loaded, bindings: list[Bindings]) -> Iterator[Bindings]:
    for found in bindings:
        if found.outcome is Outcome.MISSING:
            expected, version = expected_in(asker, found.references), found.references.version
            is_lacking = any(
                fault.provider is expected and fault.need.version == version
                for fault in _missing_versions(asker)
            )
            found = found._replace(
                target=expected, reason=Reason.NO_VERSION if is_lacking else found.reason
            )
        yield found


def _dependencies_first(search_list: list[Loaded]) -> list[Loaded]:
    """The order of relocation, which decides whose unique symbol is entered first."""
    root, done = search_list[0], []
    visited = {root}  # it comes last, and a cycle is not followed through it
    pending = [(loaded, False) for loaded in search_list]
    while pending:
        loaded, is_expanded = pending.pop()
        if is_expanded:
            done.append(loaded)
        elif loaded not in visited:
            visited.add(loaded)
            pending.append((loaded, True))
            pending += [(edge.target, False) for edge in reversed(loaded.edges)]
    return [*done, root]
