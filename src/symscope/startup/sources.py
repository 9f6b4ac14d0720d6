"""The Python files of a layout, and which of them are worth evaluating."""

import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from symscope.inputs.distribution import Distribution
from symscope.inputs.files import READ_ERRORS
from symscope.inputs.layout import Layout
from symscope.platforms.machine import System
from symscope.startup.finder import Finder, absolute_name, is_package_file, lineage, package_of
from symscope.startup.outline import Imported, LoadSearch, Outline, Section, class_level_text, uses
from symscope.startup.slicing import needed_for_name, needed_for_steps
from symscope.startup.syntax import (
    LARGEST_PARSED_WHOLE,
    Program,
    parse_sections,
    parse_whole,
    try_parse,
)

_LARGEST_SOURCE = 16 << 20
# Up to this many files, all of a distribution's imports are scanned for a way to native code.
_MOST_FILES_SCANNED = 300
# How many modules may lie between a call and the load that it makes.
_HELPER_DEPTH = 3
_LONG_MODULE = 16 << 10
_LIBRARY_ENDING = re.compile(r"\.(?:so[.\d]*|dylib|dll|pyd)$")
_ASIDE = re.compile(
    r"(?:^|\.)(?:tests?|_?examples?|docs?|benchmarks?|setup|conftest|__main__|test_\w*|\w*_test)"
    r"(?:\.|$)"
)


class _Use(NamedTuple):
    """What an import statement takes from one module."""

    module: str
    names: list[tuple[str, str]]  # each with its alias, if it has one
    is_whole: bool  # the name is the module's own


class Sources:
    def __init__(self, layout: Layout, extensions: Collection[str], thorough: bool) -> None:
        self.layout = layout
        self.extensions = frozenset(extensions)
        self.finder = Finder(layout)
        self.search = LoadSearch(layout.machine.platform.system is System.WINDOWS)
        self.unreadable: dict[str, str] = {}  # the files that `read` failed on, with the cause
        self._thorough = thorough
        self.text = lru_cache(512)(self.read)
        self.outline = lru_cache(512)(lambda path: Outline(self.text(path)))
        self.program_for_name = lru_cache(256)(self._program_for_name)
        self.parse_section = lru_cache(1024)(try_parse)
        self.suspects = cache(self._suspects)
        self.mentions_load = cache(self._mentions_load)
        self._loaders_within = cache(self._find_loaders)
        self._loaders_used = cache(self._find_loaders_used)
        self.loads_on_import = cache(self._loads_on_import)
        self.matters = cache(self._matters)
        self.source_of = cache(self._source_of)
        self._uses = cache(lambda path: list(self._find_uses(path)))
        self._imported = cache(self._imported_modules)

    def read(self, path: str) -> bytes:
        """Nothing, for a file that is missing, damaged or too large to be hand-written."""
        file = self.layout.tree.file(path)
        try:
            source = file.read() if file and file.size <= _LARGEST_SOURCE else b""
        except READ_ERRORS as error:
            self.unreadable[path] = getattr(error, "strerror", None) or str(error)
            return b""
        return source.removeprefix(BOM_UTF8)

    def _source_of(self, module: str) -> str | None:
        path = self.finder.find(module)
        return path if path and path.endswith(".py") else None

    def is_extension(self, path: str | None) -> bool:
        """Whether a file that the finder gave is native code."""
        return path is not None and (path in self.extensions or path.endswith((".so", ".pyd")))

    def modules_of(self, distribution: Distribution | None) -> Iterator[tuple[str, str]]:
        """The names and paths of its Python modules, without tests, examples and the like."""
        for path in self._python_files.get(distribution, ()):
            module = self.finder.module_name(path)
            if module and not _ASIDE.search(module):
                yield module, path

    def _suspects(self, distribution: Distribution) -> dict[str, str]:
        """The modules worth searching for a load, with their paths.

        Reading all of a large distribution takes longer than the rest of the analysis. Its long
        modules with no library in or below their folder are passed over.
        """
        modules = dict(self.modules_of(distribution))
        if self._thorough or self.is_small(distribution):
            return modules

        def is_suspect(path: str) -> bool:
            if is_package_file(path) or path.rpartition("/")[0] in self._folders_above_libraries:
                return True
            file = self.layout.tree.file(path)
            return file is not None and file.size <= _LONG_MODULE

        return {module: path for module, path in modules.items() if is_suspect(path)}

    @cached_property
    def _folders_above_libraries(self) -> frozenset[str]:
        folders = set()
        others = (path for path in self.layout.owners if not path.endswith((".py", ".pyc", ".h")))
        for path in filter(_LIBRARY_ENDING.search, others):
            while (path := path.rpartition("/")[0]) and path not in folders:
                folders.add(path)
        return frozenset(folders)

    def is_small(self, distribution: Distribution | None) -> bool:
        return len(self._python_files.get(distribution, ())) <= _MOST_FILES_SCANNED

    @cached_property
    def _python_files(self) -> dict[Distribution | None, list[str]]:
        files: dict[Distribution | None, list[str]] = defaultdict(list)
        for path, owner in self.layout.owners.items():
            if path.endswith(".py") and "/tests/" not in path.rpartition("-packages/")[2]:
                files[owner].append(path)
        return files

    @cached_property
    def _native_packages(self) -> frozenset[str]:
        """The extension modules and the packages above them."""
        names: set[str] = set()
        for path in self.extensions:
            # A file that has no name of its own is loaded by the package around it.
            while path and not (name := self._name_at(path)):
                path = path.rpartition("/")[0]
            if path and name:
                names.update(lineage(name))
        return frozenset(names)

    def _name_at(self, path: str) -> str | None:
        name_of = self.finder.module_name
        return name_of(path) or name_of(f"{path}/__init__.py")

    def program_for_steps(self, path: str) -> Program | list[Imported] | None:
        """Most modules only import and define, and need no parsing."""
        outline = self.outline(path)
        is_short = len(outline.source) <= LARGEST_PARSED_WHOLE
        if is_short and (outline.calls_something or self.loads_on_import(path)):
            return parse_whole(outline.source)
        loads = self._section_test(path)
        sections = outline.sections if self.loads_on_import(path) else outline.opening
        needed = needed_for_steps(sections, loads)
        imports = [section.lone_import for section in needed if section.lone_import]
        if len(imports) == len(needed):
            return imports
        sliced = None if is_short else parse_sections(needed, loads)
        return sliced or parse_whole(outline.source)

    def _program_for_name(self, path: str, name: str | None) -> Program | None:
        """The part of a module that defines a name, or all of it."""
        outline = self.outline(path)
        if len(outline.source) <= LARGEST_PARSED_WHOLE:
            return parse_whole(outline.source)
        needed = needed_for_name(outline.sections, name) if name else outline.sections
        return parse_sections(needed, lambda section: False) or parse_whole(outline.source)

    def _section_test(self, path: str) -> Callable[[Section], bool]:
        """Tells which sections may load something as the module's body runs."""
        mentions_load, loaders = self.mentions_load(path), self._loaders_used(path)

        def loads(section: Section) -> bool:
            if section.lone_import or not (mentions_load or loaders):
                return False
            text = section.text if section.is_code else class_level_text(section)
            return bool(text) and (bool(self.search.find(text)) or uses(text, loaders))

        return loads

    def _mentions_load(self, path: str) -> bool:
        return self.search.hits(self.text(path))

    def loaders(self, path: str) -> frozenset[str]:
        """The names in a module whose use may load something."""
        return self._loaders_within(path, _HELPER_DEPTH)

    def _find_loaders_used(self, path: str) -> list[str]:
        """Most modules that import a package with a loader never name it."""
        loaders = self.loaders(path)
        return self.outline(path).perhaps_used(loaders) if loaders else []

    def _find_loaders(self, path: str, depth: int) -> frozenset[str]:
        names: set[str] = set()
        if self.mentions_load(path):
            outline, search = self.outline(path), self.search.find
            names = {s.name for s in outline.sections if s.name and search(s.text)}
            taken = (pair for each in outline.imports if each.origin for pair in each.names)
            names.update(alias or name for name, alias in taken if search(name.encode()))
        if not self.is_small(self.layout.owners.get(path)):
            depth = int(depth == _HELPER_DEPTH and is_package_file(path))
        if depth:
            names.update(self._borrowed_loaders(path, depth - 1))
        return frozenset(self.outline(path).with_users(names) if names else ())

    def _borrowed_loaders(self, path: str, depth: int) -> Iterator[str]:
        for used in self._uses(path):
            helper = self.source_of(used.module)
            if helper and helper != path and (loaders := self._loaders_within(helper, depth)):
                for name, alias in used.names:
                    if name in loaders:
                        yield alias or name
                    elif name == "*":
                        yield from loaders
                    elif used.is_whole:
                        yield from (f"{alias or name}.{loader}" for loader in loaders)

    def _loads_on_import(self, path: str) -> bool:
        """False if the module's own body surely loads nothing."""
        if not (self.mentions_load(path) or self._loaders_used(path)):
            return False
        return any(map(self._section_test(path), self.outline(path).sections))

    def _matters(self, module: str) -> bool:
        """Whether running the module may lead to native code."""
        path = self.source_of(module)
        if path is None:
            return self.is_extension(self.finder.find(module))
        if self._thorough or module in self._native_packages or self.loads_on_import(path):
            return True
        # The packages above it have run, or are running, by the time that it does.
        seen, waiting = set(lineage(module)), [path]
        if not self.is_small(self.layout.owners.get(path)):
            names = (name for used in self._find_uses(path) for name in lineage(used.module))
            return any(name in self._native_packages and name not in seen for name in names)
        while waiting:
            for name in self._imported(waiting.pop()) - seen:
                seen.add(name)
                if name in self._native_packages:
                    return True
                if source := self.source_of(name):
                    if self.loads_on_import(source):
                        return True
                    if self.is_small(self.layout.owners.get(source)):
                        waiting.append(source)
        return False

    def _imported_modules(self, path: str) -> frozenset[str]:
        return frozenset().union(*(lineage(used.module) for used in self._uses(path)))

    def _find_uses(self, path: str) -> Iterator[_Use]:
        package = package_of(self.finder.module_name(path) or "", path)
        for origin, names, _ in self.outline(path).imports:
            if not origin:
                yield from [_Use(pair[0], [pair], True) for pair in names]
            elif module := absolute_name(origin, package):
                if below := self.finder.submodules(module, dict(names)):
                    yield from (_Use(f"{module}.{p[0]}", [p], True) for p in names if p[0] in below)
                    names = [pair for pair in names if pair[0] not in below]
                yield _Use(module, names, False)
