"""Imports that find nothing, as opposed to those of modules that are made up at run time."""

import re
from collections.abc import Iterable
from functools import cache

from symscope.startup.files import ModuleUse, PythonFiles
from symscope.startup.finder import STANDARD_LIBRARY, is_package_file, lineage
from symscope.startup.outline import scan_imports, words_in

_SETS_ANY_NAME = re.compile(
    rb"import +\(?\*|__getattr__|(?:globals|locals|vars|exec|setattr)\(|sys\.modules|__dict__|lazy"
)
# Such a call may fill the namespace of its caller.
_CALLS_ANOTHER_MODULE = re.compile(rb"^\w+\.[\w.]+\(", re.MULTILINE)
_ADDS_ANY_MODULE = re.compile(rb"meta_path|__path__ *(?:\+?=|\.|\[:)|path_hooks|declare_namespace")


class Absences:
    def __init__(self, files: PythonFiles) -> None:
        self._files = files
        self._finder = files.finder
        self._names_in = cache(self._find_names_in)
        self.first_absent = cache(self._first_absent)

    def _first_absent(self, module: str) -> str | None:
        """The first part of a dotted name that its package lacks, or that was deleted."""
        finder, parent = self._finder, None
        for name in lineage(module):
            if name in finder.deleted:
                return name
            if not finder.find(name):
                # Another package may add to a namespace, and a module may make up its own.
                path = parent and finder.source_of_package(parent)
                return name if path and not self.may_make_up([path], name) else None
            parent = name
        return None

    def absent_member(self, package: str, name: str, asker: str, line: int) -> bool:
        """Whether `from package import name`, at a line of the file `asker`, finds nothing."""
        module, path = f"{package}.{name}", self._finder.source_of_package(package)
        if module in self._finder.deleted:
            return True
        if not path or name.startswith(("__", "*")):
            return False
        # A package that imports from itself has only what its earlier lines set.
        names = self._names_in(path, line if path == asker else None)
        return not (names is None or name.encode() in names or self._finder.find(module))

    def _find_names_in(self, path: str, before_line: int | None) -> frozenset[bytes] | None:
        """None if the file may set names that are not in its text."""
        text = self._files.text(path)
        if not text and path in self._files.unreadable:
            return None
        if before_line is not None:
            text = b"\n".join(text.split(b"\n", before_line)[: before_line - 1])
        is_open = _SETS_ANY_NAME.search(text) or _ADDS_ANY_MODULE.search(text)
        is_open = is_open or (None if before_line else _CALLS_ANOTHER_MODULE.search(text))
        return None if is_open else frozenset(words_in(text))

    def may_make_up(self, paths: Iterable[str], module: str) -> bool:
        """Whether one of these files may provide a module that has no file of its own."""
        word = module.rpartition(".")[2].encode()
        for text in map(self._files.text, paths):
            registers = b"modules[" in text or b"sys.modules." in text
            if (registers and word in text) or _ADDS_ANY_MODULE.search(text):
                return True
        return False

    def may_stop(self, path: str, used: Iterable[ModuleUse], is_environment: bool) -> bool:
        """Whether one of a file's imports may find nothing, so that it is worth evaluating."""
        finder, owners = self._finder, self._files.layout.owners
        lacks_a_top = False
        for module, names, is_whole in used:
            top = module.partition(".")[0]
            if top in STANDARD_LIBRARY:
                if is_environment and finder.is_removed(top):
                    return True
            elif self.first_absent(module):
                return True
            elif (found := finder.find(module)) is None:
                lacks_a_top |= not finder.find(top)
            elif not is_whole and is_package_file(found):
                is_own = owners.get(found) is owners.get(path)
                for name, _ in names if is_own or finder.deleted else ():
                    if self.absent_member(module, name, path, 1):
                        return True
        return is_environment and lacks_a_top and self._plainly_imports_an_absent_top(path)

    def _plainly_imports_an_absent_top(self, path: str) -> bool:
        """Most such imports are optional, and stand in a `try` or a function."""
        sections = self._files.outline(path).opening
        plain = [s.lone_import for s in sections if s.lone_import]
        for backport in (s for s in sections if s.text.startswith(b"if sys.version_info")):
            plain += scan_imports(backport.text)
        tops = {use.module.partition(".")[0] for use in self._files.resolve(path, plain)}
        return not all(map(self._finder.find, tops - STANDARD_LIBRARY))
