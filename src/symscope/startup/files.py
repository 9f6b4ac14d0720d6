"""The text of a layout's Python files, and what a quick scan of each one shows."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from symscope.inputs.install.files import READ_ERRORS
from symscope.inputs.install.layout import Layout
from symscope.platforms.machine import System
from symscope.startup.finder import Finder, absolute_name, package_of
from symscope.startup.outline import Imported, LoadSearch, Outline, import_lines, scan_imports
from symscope.startup.steps import Line

_LARGEST_SOURCE = 16 << 20


class Scan(NamedTuple):
    mentions_load: bool
    import_lines: bytes  # of functions and strings too


class ModuleUse(NamedTuple):
    """What an import statement takes from one module."""

    module: str
    names: list[tuple[str, str]]  # each with its alias, if it has one
    is_whole: bool  # the name is the module's own


class PythonFiles:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.finder = Finder(layout)
        self.search = LoadSearch(layout.machine.platform.system is System.WINDOWS)
        self.unreadable: dict[str, str] = {}  # the files that `read` failed on, with the cause
        self._unfollowed: dict[str, tuple[int, str]] = {}
        self.text = lru_cache(512)(self._text)
        self.outline = lru_cache(512)(lambda path: Outline(self.text(path)))
        self.scan = cache(self._scan)
        self.source_of = cache(self._source_of)
        self.uses_anywhere = cache(self._uses_anywhere)

    def give_up(self, line: Line, limit: str) -> None:
        """Record that a limit may have changed the answer. One line of a file is enough."""
        self._unfollowed.setdefault(line.path, (line.number, limit))

    @property
    def unfollowed(self) -> dict[Line, str]:
        return {Line(path, line): limit for path, (line, limit) in self._unfollowed.items()}

    def read(self, path: str) -> bytes:
        """Nothing, for a file that is missing, damaged or too large to hold in memory."""
        file = self.layout.tree.file(path)
        try:
            if file and file.size > _LARGEST_SOURCE:
                self.give_up(Line(path, 1), f"the file is over {_LARGEST_SOURCE >> 20} MB")
                return b""
            return file.read().removeprefix(BOM_UTF8) if file else b""
        except READ_ERRORS as error:
            self.unreadable[path] = getattr(error, "strerror", None) or str(error)
            return b""

    def _text(self, path: str) -> bytes:
        """With every line ending as `\\n`, which is how Python reads source."""
        source = self.read(path)
        return source.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in source else source

    def _scan(self, path: str) -> Scan:
        text = self.text(path)
        return Scan(self.search.hits(text), import_lines(text))

    def first_load(self, path: str) -> Line:
        """The first line that mentions a load, or else the first line."""
        text = self.text(path)
        found = self.search.find(text)
        return Line(path, text.count(b"\n", 0, found.start()) + 1 if found else 1)

    def _source_of(self, module: str) -> str | None:
        path = self.finder.find(module)
        return path if path and path.endswith(".py") else None

    def _uses_anywhere(self, path: str) -> list[ModuleUse]:
        """Of all the file's import statements, whether or not importing it runs them."""
        return list(self.resolve(path, scan_imports(self.scan(path).import_lines)))

    def resolve(self, path: str, statements: Iterable[Imported]) -> Iterator[ModuleUse]:
        """The modules that some import statements of a file name."""
        package = package_of(self.finder.module_name(path) or "", path)
        for origin, names, _ in statements:
            if not origin:
                yield from [ModuleUse(pair[0], [pair], True) for pair in names]
            elif module := absolute_name(origin, package):
                if below := self.finder.submodules(module, dict(names)):
                    modules = (pair for pair in names if pair[0] in below)
                    yield from (ModuleUse(f"{module}.{pair[0]}", [pair], True) for pair in modules)
                    names = [pair for pair in names if pair[0] not in below]
                yield ModuleUse(module, names, False)
