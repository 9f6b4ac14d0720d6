"""musl's dynamic linker."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator

from symscope.binary.model import Need, References, Trait
from symscope.loader.elf import ElfProcess, static_tls_holders, usable_exports
from symscope.loader.model import (
    Edge,
    Library,
    Load,
    Loaded,
    NoStaticTls,
    SearchedPath,
    Tried,
    Verdict,
    Via,
)
from symscope.loader.process import Found
from symscope.platforms.machine import System
from symscope.platforms.promises import linux_library

_LIBC = "libc.so"
_MEANS_LIBC = re.compile(r"lib(c|pthread|rt|m|dl|util|xnet)\.|(/lib/)?ld-musl-\w+\.so\.1$")
_ORIGIN = re.compile(r"\$ORIGIN|\$\{ORIGIN\}")
_DEFAULT_FOLDERS = ("/lib", "/usr/local/lib", "/usr/lib")
_LOADER_ARCH = {"x86": "i386", "arm": "armhf", "ppc64le": "powerpc64le"}


class Musl(ElfProcess):
    def _promised_interpreter(self) -> Library:
        return self.world.promised_python(needs=(_LIBC,))

    def _names_of(self, loaded: Loaded) -> Iterable[str]:
        return ()  # SONAME is never read: only a search under a name makes that name known

    def _find(self, need: Need, asker: Loaded | None, load: Load) -> Edge:
        name = _LIBC if _MEANS_LIBC.match(need.name) else need.name
        if known := self._reuse(need, name):
            return known
        tried: list[Tried] = []
        found = self._libc() if name == _LIBC else self._search(name, asker or self.main, tried)
        edge = self._settle(need, asker, found, tried, load)
        if "/" not in name:
            self._learn_name(name, edge, load)
        return edge

    def _answer_to(self, name: str, loaded: Loaded) -> None:
        """It goes by the name of the file as first opened, even if this search came by a link."""
        name = name if name == _LIBC else posixpath.basename(loaded.path)
        if (rival := self.names.setdefault(name, loaded)) is not loaded:
            self.names[name] = next(x for x in self.loaded.values() if x in (loaded, rival))

    def _libc(self) -> Found | None:
        if self.world.install.has_real_system:
            place = SearchedPath(
                self.main.image.interpreter or f"/lib/{self._loader}.so.1", Via.SYSTEM
            )
            if isinstance(real := self.world.look_at(place), Library):
                return Found(real, place)
        return self._promised(_LIBC)

    def _promised(self, name: str) -> Found | None:
        promise = linux_library(System.MUSL, name)
        return promise and Found(self.world.promised(promise), SearchedPath(name, Via.SYSTEM))

    @property
    def _loader(self) -> str:
        platform = self.world.platform
        return f"ld-musl-{_LOADER_ARCH.get(platform.arch, platform.processor)}"

    def _search(self, name: str, asker: Loaded, tried: list[Tried]) -> Found | None:
        for place in self._places(name, asker):
            seen = self.world.look_at(place)
            if isinstance(seen, Library):
                return Found(seen, place)
            tried.append(seen)
            if seen.binary:
                return None  # the first file that opens is final
        if "/" in name or self.world.install.has_real_system:
            return None
        if not (found := self._promised(name)):
            tried.append(Tried(SearchedPath(name, Via.SYSTEM), Verdict.NOT_PROMISED))
        return found

    def _places(self, name: str, asker: Loaded) -> Iterator[SearchedPath]:
        if "/" in name:
            yield SearchedPath(name, Via.PATH)
            return
        for folder in self.world.install.library_path:
            yield SearchedPath(f"{folder}/{name}", Via.LIBRARY_PATH)
        holder: Loaded | None = asker
        while holder:
            yield from _run_path_places(holder, name)
            holder = holder.parent or (None if holder is self.main else self.main)
        if self.world.install.has_real_system:
            file = self.world.tree.file(f"/etc/{self._loader}.path")
            listed = re.findall(r"[^:\n]+", os.fsdecode(file.read())) if file else _DEFAULT_FOLDERS
            yield from (SearchedPath(f"{folder}/{name}", Via.DEFAULT) for folder in listed)

    def _relocate(self, load: Load, search_list: list[Loaded]) -> None:
        global_scope, local_scope = self._scopes(search_list)
        for loaded in load.added:
            loaded.bindings = tuple(self._bind(loaded, [*global_scope, *local_scope]))
            is_lazy = load.request.mode.lazy and not loaded.image.binds_now
            self._note_missing(loaded, load, is_lazy)
            # Only the program's own libraries get static TLS; there is no surplus.
            for holder in static_tls_holders(loaded):
                if self.loaded[holder] not in self.start.added:
                    load.faults.append(NoStaticTls(loaded, holder, {}))

    def _defines(
        self, candidate: Library, names: frozenset[bytes], references: References, asker: Loaded
    ) -> frozenset[bytes]:
        found = usable_exports(candidate, names, references.use)
        found -= candidate.with_traits(Trait.IFUNC)
        versions = candidate.image.versions
        return found - {n for n in found if n in versions and all(v.hidden for v in versions[n])}


def _run_path_places(holder: Loaded, name: str) -> list[SearchedPath]:
    """RUNPATH replaces RPATH, and is inherited just the same."""
    image = holder.image
    via, entries = (
        (Via.RPATH, image.rpaths) if image.runpaths is None else (Via.RUNPATH, image.runpaths)
    )
    if any("$" in _ORIGIN.sub("", entry) for entry in entries):
        return []  # one unknown token discards them all
    origin = posixpath.dirname(holder.path)
    return [
        SearchedPath(f"{_ORIGIN.sub(lambda _: origin, entry)}/{name}", via, entry, holder.library)
        for entry in entries
        if entry
    ]
