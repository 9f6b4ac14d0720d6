"""macOS's dyld, from version 4 (macOS 12) on: finding and loading images."""

import posixpath
from collections.abc import Iterable, Iterator

from symscope.binary.model import Kind, Need, Trait
from symscope.binary.names import is_cxx
from symscope.components.catalogue import is_standard
from symscope.loader.dyld_binding import Binder
from symscope.loader.forkable import ForkableDict
from symscope.loader.model import (
    Bindings,
    Edge,
    Library,
    Load,
    Loaded,
    Outcome,
    Reason,
    Request,
    SearchedPath,
    Source,
    Supplier,
    Tried,
    Verdict,
    Via,
)
from symscope.loader.process import Found, Process
from symscope.loader.world import World
from symscope.platforms import promises, python_api

_RPATH = "@rpath/"
_FALLBACK_FOLDERS = ("/usr/local/lib", "/usr/lib")
_FIRST_SDK_WITHOUT_FALLBACKS = (14, 0)


class Dyld(Process):
    def __init__(self, world: World, program: Library | None = None) -> None:
        self._hidden = ForkableDict[Library, None]()
        self._coalescing = ForkableDict[Library, None]()  # in load order
        super().__init__(world, program)

    def _promised_interpreter(self) -> Library:
        return self.world.promised_python(needs=(promises.macos_runtimes()[0].name,))

    def _names_of(self, loaded: Loaded) -> Iterable[str]:
        return filter(None, (loaded.path, loaded.image.name))

    def _launch(self, load: Load) -> None:
        self._load_dependents(load)
        self._bind_new(load, lazy_calls=True)

    def open(self, request: Request) -> Load:
        load = Load(request)
        load.root = self._find(Need(request.name), None, load)
        library = load.root.target.library
        # Only the direct target of its first dlopen can be hidden; its dependencies never are.
        if request.mode.is_global is not False:
            self._hidden.pop(library, None)
        elif load.added:
            self._hidden[library] = None
        self._load_dependents(load)
        self._bind_new(load, request.mode.lazy)
        return load

    def interposers(self) -> Iterator[tuple[Library, frozenset[bytes]]]:
        for library in self._visible():
            yield library, library.strong
            yield library, library.with_traits(Trait.WEAK) & library.with_traits(Trait.MUTABLE)

    def _visible(self) -> list[Library]:
        return [library for library in self.loaded if library not in self._hidden]

    def _load_dependents(self, load: Load) -> None:
        """All of an image's direct dependencies, and then each of theirs in turn."""
        pending = load.added.copy()
        while pending:
            loaded = pending.pop()
            if len(loaded.edges) < len(loaded.image.needs):
                # Its rpath chain is the one along which this walk first reaches it.
                loaded.edges = [self._find(need, loaded, load) for need in loaded.image.needs]
                for edge in reversed(loaded.edges):
                    if len(edge.target.edges) < len(edge.target.image.needs):
                        edge.target.parent = loaded
                        pending.append(edge.target)

    def _find(self, need: Need, asker: Loaded | None, load: Load) -> Edge:
        name = need.name
        is_bare = asker is None and "/" not in name
        caller = asker or load.request.caller or self.main
        key = _RPATH + name if is_bare else name
        is_absolute = name.startswith("/") and (asker or not self.world.install.library_path)
        if (key.startswith(_RPATH) or is_absolute) and (known := self._reuse(need, key)):
            return known
        tried: list[Tried] = []
        found = None
        for place in self._places(name, caller, is_dlopen=asker is None):
            if known := self._reuse(need, place.path):
                return known._replace(place=place, tried=tuple(tried))
            if found := self._look_at(place, asker, tried):
                break
        return self._settle(need, asker or load.request.caller, found, tried, load)

    def _look_at(
        self, place: SearchedPath, asker: Loaded | None, tried: list[Tried]
    ) -> Found | None:
        is_named = place.via is Via.PATH and asker is not None
        if promise := promises.macos_library(posixpath.normpath(place.path), is_named):
            return Found(self.world.promised(promise), place._replace(via=Via.SYSTEM))
        seen = self.world.look_at(place)
        if isinstance(seen, Library):
            if seen.image.os not in (None, "macOS"):
                seen = Tried(place, Verdict.OTHER_MACHINE, seen.binary)
            elif asker and seen.image.kind is not Kind.LIBRARY:
                seen = Tried(place, Verdict.NOT_A_LIBRARY, seen.binary)
            else:
                return Found(seen, place)
        tried.append(seen)  # no rejected file ends the search
        return None

    def _places(self, name: str, asker: Loaded, is_dlopen: bool) -> Iterator[SearchedPath]:
        leaf = posixpath.basename(name)
        # Frameworks have variables and fallback folders of their own.
        is_framework = f"/{leaf}.framework/" in f"/{name}"
        for folder in () if is_framework else self.world.install.library_path:
            yield SearchedPath(f"{folder}/{leaf}", Via.LIBRARY_PATH)
        is_relative = not name.startswith(("/", "@"))
        if name.startswith(_RPATH) or (is_dlopen and is_relative):
            for holder in self._rpath_holders(asker):
                for entry in holder.image.rpaths:
                    path = posixpath.join(self._expand(entry, holder), name.removeprefix(_RPATH))
                    yield SearchedPath(path, Via.RPATH, entry, holder.library)
        if is_dlopen and is_relative:
            yield SearchedPath(f"/usr/lib/{name}", Via.DEFAULT)
        if not name.startswith(_RPATH):
            yield SearchedPath(self._expand(name, asker), Via.PATH)
        is_old = (asker.image.sdk or _FIRST_SDK_WITHOUT_FALLBACKS) < _FIRST_SDK_WITHOUT_FALLBACKS
        if is_old and not is_framework and not (is_dlopen and "/" in name):
            yield from (
                SearchedPath(f"{folder}/{leaf}", Via.DEFAULT) for folder in _FALLBACK_FOLDERS
            )

    def _rpath_holders(self, asker: Loaded) -> Iterator[Loaded]:
        holder: Loaded | None = asker
        while holder and holder is not self.main:
            yield holder
            holder = holder.parent
        yield self.main

    def _expand(self, path: str, holder: Loaded) -> str:
        token, slash, rest = path.partition("/")
        base = {"@loader_path": holder, "@executable_path": self.main}.get(token)
        if base is None:
            return path
        if base.library.binary is None:
            return self.world.install.layout.scripts_dir + slash + rest
        return posixpath.dirname(self.world.tree.real_path(base.path)) + slash + rest

    def _bind_new(self, load: Load, lazy_calls: bool) -> None:
        """Nothing is bound until the whole closure is loaded."""
        self._coalescing.update((x.library, None) for x in load.added if x.image.coalesces)
        binder = Binder(self.world, self.loaded, self._coalescing, self._hidden, self.main)
        for loaded in load.added:
            settled: list[Bindings] = []
            for found in binder.bind(loaded):
                is_open = found.reason is Reason.UNDEFINED
                settled += self._undefined(loaded, found) if is_open else [found]
            loaded.bindings = tuple(settled)
            self._note_missing(loaded, load, lazy_calls)

    def _undefined(self, asker: Loaded, found: Bindings) -> Iterator[Bindings]:
        """System libraries can't be listed, so only a name that can't be theirs is missing."""
        for bindings in self._unresolved(asker, found.references, found.names):
            if bindings.outcome is Outcome.MISSING:
                theirs = frozenset(n for n in bindings.names if _may_be_apples(n[1:]))
                if theirs:
                    supplier = Supplier(Source.SYSTEM, ("macOS",))
                    reason = Reason.OUTSIDE_INPUTS
                    yield Bindings(
                        theirs, found.references, Outcome.UNCHECKED, reason, None, supplier
                    )
                bindings = bindings._replace(names=bindings.names - theirs)
            if bindings.names:
                yield bindings


def _may_be_apples(name: bytes) -> bool:
    return is_standard(name) if is_cxx(name) else not python_api.versions_with(name)
