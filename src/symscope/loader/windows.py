"""The Windows loader. Every import names its DLL, so what can go wrong is which file that is."""

import posixpath
from collections.abc import Iterable, Iterator

from symscope.binary.model import Need, References
from symscope.inputs.install.model import Binary, Install
from symscope.loader.model import (
    Bindings,
    Edge,
    Library,
    Load,
    Loaded,
    Outcome,
    Purpose,
    Reason,
    Request,
    SearchedPath,
    Tried,
    Verdict,
    Via,
)
from symscope.loader.process import Found, Process, from_placeholder
from symscope.platforms import python_api
from symscope.platforms.promises import Promise, is_api_set, is_in_system32, windows_dlls

LOAD_WITH_ALTERED_SEARCH_PATH = 0x8
LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR = 0x100
LOAD_LIBRARY_SEARCH_APPLICATION_DIR = 0x200
LOAD_LIBRARY_SEARCH_USER_DIRS = 0x400
LOAD_LIBRARY_SEARCH_SYSTEM32 = 0x800
LOAD_LIBRARY_SEARCH_DEFAULT_DIRS = 0x1000

_SEARCH_FLAGS = 0x1F00
_MODULE_FLAGS = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR
_SYSTEM32 = "/C:/Windows/System32"
_CONDA_FOLDERS = ("Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin")


def system32_file(install: Install, dll: str) -> Binary | None:
    """The system's own copy of a DLL, where the system is among the inputs."""
    paths = (f"{folder}/{dll}" for folder in (_SYSTEM32, _SYSTEM32[3:]) if install.has_real_system)
    return next(filter(None, map(install.binary_at, paths)), None)


class Windows(Process):
    def _promised_interpreter(self) -> Library:
        needs = (self._python_dlls()[0], "vcruntime140.dll")
        return self.world.promised(Promise("python.exe", {}, needs=needs))

    def _python_dlls(self) -> tuple[str, ...]:
        python = self.world.install.machine.python
        (major, minor), threading = python.version, "t" if python.free_threaded else ""
        if python.implementation != "cp":
            return (f"libpypy{major}.{minor}-c.dll",)
        own = f"python{major}{minor}{threading}.dll", f"python{major}{threading}.dll"
        return (*own, "python3t.dll") if python.has_abi3t else own

    def _names_of(self, loaded: Loaded) -> Iterable[str]:
        return (posixpath.basename(loaded.path).lower(),)

    def interposers(self) -> Iterator[tuple[Library, frozenset[bytes]]]:
        return iter(())

    def _launch(self, load: Load) -> None:
        self._load_imports(self.main, load)

    def open(self, request: Request) -> Load:
        load = Load(request)
        if self._has_invalid_flags(request):
            refusal = Tried(SearchedPath(request.name, Via.PATH), Verdict.NOT_A_LIBRARY)
            load.root = self._settle(Need(request.name), None, None, [refusal], load)
        else:
            load.root = self._find(Need(request.name), request.caller, load)
        if load.added:
            self._load_imports(load.root.target, load)
        return load

    def _flags(self, request: Request) -> int:
        if request.purpose not in (Purpose.MODULE, Purpose.PLUG_IN):
            return request.mode.windows_flags
        is_old = self.world.install.machine.python.version < (3, 8)
        return LOAD_WITH_ALTERED_SEARCH_PATH if is_old else _MODULE_FLAGS

    def _has_invalid_flags(self, request: Request) -> bool:
        """These fail the call even if the DLL is loaded already."""
        flags = self._flags(request)
        if flags & LOAD_WITH_ALTERED_SEARCH_PATH:
            return bool(flags & _SEARCH_FLAGS)
        return bool(flags & LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR) and not request.name.startswith("/")

    def _load_imports(self, root: Loaded, load: Load) -> None:
        """Depth first: a DLL's own imports are loaded before its importer's next one."""
        pending = [root]
        while pending:
            loaded = pending[-1]
            if len(loaded.edges) < len(loaded.image.needs):
                count = len(load.added)
                loaded.edges.append(self._find(loaded.image.needs[len(loaded.edges)], loaded, load))
                pending += load.added[count:]
            else:
                pending.pop()
                groups = loaded.image.references
                loaded.bindings = tuple(b for g in groups for b in self._bind(loaded, g, load))
                self._note_missing(loaded, load, lazy_calls=True)

    def _find(self, need: Need, asker: Loaded | None, load: Load) -> Edge:
        name = need.name.replace("\\", "/")
        name = name if "." in posixpath.basename(name) else f"{name}.dll"
        # Two DLLs with one name can coexist only if the second is asked for by its path.
        if "/" not in name and (known := self._reuse(need, name.lower())):
            return known
        tried: list[Tried] = []
        found = self._search(name, load, tried)
        if need.delayed:
            # It is not loaded now, and the search at its first call may be another one.
            library = found.library if found else self.world.placeholder(name, None)
            target = self.loaded.get(library) or Loaded(library, library.name, asker)
            return Edge(need, target, found and found.place, tuple(tried))
        return self._settle(need, asker, found, tried, load)

    def _search(self, name: str, load: Load, tried: list[Tried]) -> Found | None:
        dll = name.lower()
        is_python = load is not self.start or self.main.library.owner is None
        if dll in self._python_dlls() and is_python:
            return Found(self.world.promised_python(dll), SearchedPath(dll, Via.SYSTEM))
        if is_api_set(dll) or dll in windows_dlls("known"):
            return self._system_dll(dll)
        for place in [SearchedPath(name, Via.PATH)] if "/" in name else self._places(name, load):
            if place.via is Via.SYSTEM:
                if self._is_in_system32(dll):
                    return self._system_dll(dll)
                tried.append(Tried(place, Verdict.NOT_PROMISED))
            elif isinstance(seen := self.world.look_at(place), Library):
                return Found(seen, place._replace(path=self.world.tree.locate(place.path) or name))
            else:
                tried.append(seen)
                if seen.verdict is Verdict.UNREADABLE:
                    break
        return None

    def _system_dll(self, dll: str) -> Found:
        return Found(self.world.promised(Promise(dll, {})), SearchedPath(dll, Via.SYSTEM))

    def _is_in_system32(self, dll: str) -> bool:
        if is_in_system32(dll, self.world.platform.arch) or dll in windows_dlls("redistributable"):
            return True
        return self.world.install.has_real_system and any(
            self.world.tree.is_file(f"{folder}/{dll}") for folder in (_SYSTEM32, _SYSTEM32[3:])
        )

    def _places(self, name: str, load: Load) -> Iterator[SearchedPath]:
        """One list, fixed by the call, serves its whole closure."""
        request = load.request
        flags = self._flags(request)
        if flags & LOAD_LIBRARY_SEARCH_DEFAULT_DIRS:
            flags |= 0xE00
        own = [posixpath.dirname(request.name)] if request.name.startswith("/") else []
        system = [(name, Via.SYSTEM)]

        def inside(folders: Iterable[str], via: Via) -> list[tuple[str, Via]]:
            return [(f"{folder}/{name}", via) for folder in folders]

        beside_dll = inside(own, Via.DLL_FOLDER)
        beside_program = inside(self._program_folder(), Via.PROGRAM_FOLDER)
        if flags & _SEARCH_FLAGS:
            # Windows leaves the order of added folders open; in practice the latest comes first.
            added = inside([*reversed(self.dll_directories), *self._conda()], Via.DLL_DIRECTORY)
            stages = [
                (LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR, beside_dll),
                (LOAD_LIBRARY_SEARCH_APPLICATION_DIR, beside_program),
                (LOAD_LIBRARY_SEARCH_USER_DIRS, added),
                (LOAD_LIBRARY_SEARCH_SYSTEM32, system),
            ]
            places = [place for flag, stage in stages if flags & flag for place in stage]
        else:
            first = beside_dll if flags & LOAD_WITH_ALTERED_SEARCH_PATH and own else beside_program
            on_path = inside([*self.path_folders, *self._conda()], Via.PATH_VARIABLE)
            places = [*first, *system, *on_path]
        return (SearchedPath(*place) for place in places)

    def _program_folder(self) -> list[str]:
        install = self.world.install
        if self.main.library.binary:
            return [posixpath.dirname(self.main.path)]
        return [install.layout.base_prefix] if install.is_environment else []

    def _conda(self) -> list[str]:
        """conda's Python adds these folders itself."""
        prefix = self.world.install.layout.base_prefix
        is_conda = self.world.tree.is_dir(f"{prefix}/conda-meta")
        return [f"{prefix}/{folder}" for folder in _CONDA_FOLDERS if is_conda]

    def _bind(self, asker: Loaded, references: References, load: Load) -> Iterator[Bindings]:
        assert references.need is not None
        edge = asker.edges[references.need]
        library, names = edge.target.library, references.names
        if not names:
            return
        if library.is_placeholder and edge.need.delayed:
            yield Bindings(names, references, Outcome.UNCHECKED, Reason.DELAYED, library)
            return
        if library.is_placeholder:
            yield from_placeholder(names, references, library)
            return
        if library.is_promised:
            absent = python_api.exported_and_absent(self.world.install.machine.python)[1]
            odd = names & absent if library.name == self._python_dlls()[0] else frozenset()
        else:
            odd = (names - library.exported) | (names & library.image.forwards.keys())
        if plain := names - odd:
            yield Bindings(plain, references, Outcome.BOUND, Reason.NAMED_LIBRARY, library)
        grouped: dict[Bindings, set[bytes]] = {}
        for name in sorted(odd):
            grouped.setdefault(self._follow(name, references, edge.target, load), set()).add(name)
        yield from (found._replace(names=frozenset(same)) for found, same in grouped.items())

    def _follow(self, name: bytes, references: References, holder: Loaded, load: Load) -> Bindings:
        """An import by ordinal, or of a forwarder, which loads the DLL that it points to."""
        no_names: frozenset[bytes] = frozenset()
        reason = Reason.NAMED_LIBRARY
        visited = set()
        while (name, holder.library) not in visited:
            visited.add((name, holder.library))
            library = holder.library
            name = library.image.ordinals.get(name, name)
            if library.is_placeholder:
                return from_placeholder(no_names, references, library)
            if name not in library.exported and (library.binary or reason is Reason.NAMED_LIBRARY):
                break
            if (forward := library.image.forwards.get(name)) is None:
                return Bindings(no_names, references, Outcome.BOUND, reason, library)
            count = len(load.added)
            holder = self._find(Need(forward.library), holder, load).target
            for added in load.added[count:]:
                self._load_imports(added, load)
            name, reason = forward.name, Reason.REEXPORTED
        return Bindings(no_names, references, Outcome.MISSING, Reason.NOT_EXPORTED, holder.library)
