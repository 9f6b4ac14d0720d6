"""How a library is sought by name, for the evaluator of start-up code."""

import posixpath
from collections.abc import Iterator
from functools import cached_property

from symscope.components.system_libraries import system_library
from symscope.loader import glibc_paths
from symscope.loader.model import Purpose, Request
from symscope.loader.process import Process
from symscope.loader.session import start_process
from symscope.loader.world import World
from symscope.platforms import promises
from symscope.platforms.machine import System
from symscope.startup.stdlib.loads import LOAD_LIBRARY_SEARCH_DEFAULT_DIRS
from symscope.startup.steps import Mode
from symscope.startup.surroundings import Surroundings

_MUSL_FOLDERS = ("/lib", "/usr/local/lib", "/usr/lib")
# Those that ctypes searches on macOS. Homebrew's Python adds its own.
_MACOS_FOLDERS = ("/usr/local/lib", "/usr/lib")
_HOMEBREW = "/opt/homebrew"
# What follows a library's name in the files that a tag promises.
_PROMISED_ENDINGS = (".so.6", ".so.2", ".so.1", ".so.0", ".so")


class SystemSearch(Surroundings):
    can_search = True

    def __init__(self, world: World) -> None:
        self._world = world
        self._install = install = world.install
        self.is_environment = install.is_environment
        self.is_real_system = install.has_real_system

    @cached_property
    def _fresh_process(self) -> Process:
        return start_process(self._world)

    @cached_property
    def _own_names(self) -> set[str | None]:
        """What the installed libraries answer to once they are loaded."""
        return {i.name for binary in self._install.binaries.values() for i in binary.images}

    def has_library(self, name: str) -> bool | None:
        is_windows = self._world.platform.system is System.WINDOWS
        file = f"{name}.dll" if is_windows and "." not in name else name
        mode = Mode(windows_flags=LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
        root = self._fresh_process.fork().open(Request(name, Purpose.CTYPES, mode)).root
        if root.place:
            return True
        is_installed = self._install.binaries_named(file) or name in self._own_names
        return None if root.rejected or is_installed else False

    def find_library(self, name: str) -> str | None:
        found = next(filter(self.has_library, self._candidates(name)), None)
        if found is None and self._world.platform.system is System.WINDOWS:
            # Start-up code may have put a package's own folder on PATH.
            own = self._install.binaries_named(name) or self._install.binaries_named(f"{name}.dll")
            return own[0].path if own else None
        return found

    def _candidates(self, name: str) -> Iterator[str]:
        install, system = self._install, self._world.platform.system
        tree, prefix = install.layout.tree, install.layout.prefix
        if install.conda.packages:  # conda's Python looks in its own folders first
            files = (f"lib/{name}", f"lib/lib{name}.so", f"lib/lib{name}.dylib")
            paths = (f"{prefix}/{file}" for file in (*files, f"Library/bin/{name}.dll"))
            yield from filter(tree.is_file, paths)
        if system is System.WINDOWS:
            yield name if name.lower().endswith(".dll") else f"{name}.dll"
        elif system is System.MACOS:
            yield from self._on_macos(name)
        else:
            is_glibc = system is System.GLIBC
            listed = [*glibc_paths.cached_paths(tree)] if is_glibc else []
            for folder in (*install.library_path, *(() if is_glibc else _MUSL_FOLDERS)):
                listed += tree.list_dir(folder)
            yield from (file for file in listed if file.startswith(f"lib{name}."))
            spellings = (f"lib{name}{ending}" for ending in _PROMISED_ENDINGS)
            yield from (file for file in spellings if promises.linux_library(system, file))

    def _on_macos(self, name: str) -> Iterator[str]:
        install = self._install
        own = [f"{_HOMEBREW}/lib"] if install.layout.base_prefix.startswith(_HOMEBREW) else []
        for folder in (*install.library_path, *own, *_MACOS_FOLDERS):
            for file in (f"lib{name}.dylib", f"{name}.dylib"):
                path = posixpath.join(folder, file)
                if install.layout.tree.is_file(path) or promises.macos_library(path, False):
                    yield path
        if name[:1].isupper() and not system_library(name):  # the system's frameworks are no files
            yield f"/System/Library/Frameworks/{name}.framework/{name}"
