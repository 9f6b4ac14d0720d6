"""From dotted names to files and back, as the import system sees a layout."""

import posixpath
import sys
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache, partial
from itertools import accumulate

from symscope.inputs.install.layout import Layout
from symscope.inputs.install.record import UNLISTED, recorded_files
from symscope.inputs.install.tree import is_within
from symscope.platforms.suffixes import extension_suffixes

# These came or went between versions, so the host's own list may lack them.
_STANDARD_IN_SOME_VERSIONS = """
    __builtin__ __main__ _interpreters _zstd aifc annotationlib asynchat asyncore audioop cgi
    cgitb chunk compression crypt distutils imghdr imp lib2to3 mailcap msilib nis nntplib
    ossaudiodev pipes smtpd sndhdr spwd sunau telnetlib uu xdrlib
"""
STANDARD_LIBRARY = sys.stdlib_module_names | frozenset(_STANDARD_IN_SOME_VERSIONS.split())
_REMOVED_IN = {
    (3, 12): "asynchat asyncore distutils imp smtpd".split(),
    (3, 13): """aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap msilib nis nntplib
        ossaudiodev pipes sndhdr spwd sunau telnetlib uu xdrlib""".split(),
}
# A smaller `__init__.py` holds no more than a licence, or the lines that declare a namespace.
_SMALLEST_NEEDED_INIT = 1000
# Longer dotted names are not looked for, since the work grows with the square of their parts.
MOST_NAME_PARTS = 40
LONGEST_NAME = 4096


@lru_cache(1 << 14)
def lineage(module: str) -> tuple[str, ...]:
    """`a.b` gives `a` and `a.b`."""
    parts = module.split(".", MOST_NAME_PARTS)
    return tuple(accumulate(parts, "{}.{}".format))


def is_too_long(module: str) -> bool:
    return len(module) > LONGEST_NAME or module.count(".") > MOST_NAME_PARTS


def is_package_file(path: str) -> bool:
    return path.rpartition("/")[2].startswith("__init__.")


def package_of(module: str, path: str) -> str:
    return module if is_package_file(path) else module.rpartition(".")[0]


@lru_cache(1 << 12)
def absolute_name(name: str, package: str) -> str | None:
    """Resolve leading dots. None if they lead out of the top package."""
    bare = name.lstrip(".")
    level = len(name) - len(bare)
    if not level:
        return name
    parts = package.split(".") if package else []
    if level > len(parts):
        return None
    return ".".join(filter(None, [*parts[: len(parts) - level + 1], bare]))


def _is_name(part: str) -> bool:
    # It may begin with a digit: mypyc imports such modules through importlib.
    return bool(part) and f"_{part}".isidentifier()


@cache
def removed_in(module: str) -> tuple[int, int] | None:
    """The Python that dropped a module from the standard library."""
    return next((version for version, names in _REMOVED_IN.items() if module in names), None)


class Finder:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._suffixes = (*extension_suffixes(layout.machine), ".py", ".pyc")
        self._search = cache(self._search_uncached)
        self.installed_lineage = cache(lambda name: tuple(filter(self.find, lineage(name))))
        self._package_name = cache(self._package_name_uncached)
        self._names = cache(lambda folder: frozenset(layout.tree.list_dir(folder)))
        self._stems = cache(lambda folder: {n.partition(".")[0] for n in self._names(folder)})
        self._stems_in = cache(lambda name: set().union(*map(self._stems, self.folders(name))))

    def find(self, module: str) -> str | None:
        return self._search(module)[0]

    def source_of_package(self, module: str) -> str | None:
        """Its `__init__.py`."""
        path = self.find(module)
        return path if path and path.endswith("/__init__.py") else None

    def is_removed(self, top: str) -> bool:
        """Whether this Python has lost a standard module, and no package stands in for it."""
        version = removed_in(top)
        if not version or version > self._layout.machine.python.version:
            return False
        return not (self.find(top) or (top == "distutils" and self.find("_distutils_hack")))

    @cached_property
    def deleted(self) -> dict[str, str]:
        """The modules that were installed and can no longer be imported, each with its path."""
        found = {}
        records = cache(partial(recorded_files, self._layout))
        for path, owner in self._layout.deleted.items():
            if not (name := self.module_name(path)):
                continue
            # Without its `__init__.py`, a folder still imports, as an empty namespace.
            is_hollow = self.find(name) in self.folders(name) and (
                (records(owner).get(path, UNLISTED).size or 0) >= _SMALLEST_NEEDED_INIT
            )
            if self.find(name) is None or is_hollow:
                found[name] = path
        return found

    def folders(self, module: str) -> tuple[str, ...]:
        """A package's `__path__`; empty for anything else."""
        return self._search(module)[1]

    def submodules(self, package: str, names: Iterable[str]) -> set[str]:
        """Those of the names that are modules within a package."""
        if not self._layout.redirects:  # most names are ruled out at once
            names = self._stems_in(package).intersection(names)
        return {name for name in names if self.find(f"{package}.{name}")}

    def module_name(self, path: str) -> str | None:
        folder, _, file = path.rpartition("/")
        stem, dot, suffix = file.partition(".")
        if path in self._layout.redirects.values():
            return next(name for name, file in self._layout.redirects.items() if file == path)
        package = self._package_name(folder)
        if package is None or dot + suffix not in self._suffixes or not _is_name(stem):
            return None
        if stem == "__init__":
            return package or None
        return f"{package}.{stem}" if package else stem

    def _package_name_uncached(self, folder: str) -> str | None:
        """Empty for a folder of `sys.path`."""
        layout = self._layout
        roots = [*layout.redirects.items(), *(("", entry) for entry in layout.import_path)]
        # The deepest root gives the name that was meant, where one lies inside another.
        for prefix, root in sorted(roots, key=lambda pair: -len(pair[1])):
            if is_within(folder, root):
                parts = folder[len(root) :].split("/")[1:]
                if all(map(_is_name, parts)):
                    return ".".join(filter(None, [prefix, *parts]))
        return None

    def _search_uncached(self, module: str) -> tuple[str | None, tuple[str, ...]]:
        if is_too_long(module):
            return None, ()
        if target := self._layout.redirects.get(module):
            if self._layout.tree.is_dir(target):
                return self._file(target, "__init__") or target, (target,)
            found = target if self._layout.tree.is_file(target) else None
            if found and is_package_file(found):
                return found, (posixpath.dirname(found),)
            return found or self._file(*posixpath.split(target)), ()
        parent, _, name = module.rpartition(".")
        return self.search_in(self.folders(parent) if parent else self._layout.import_path, name)

    def search_in(self, folders: Iterable[str], name: str) -> tuple[str | None, tuple[str, ...]]:
        """The file and the `__path__` of the module `name` in the first folder that has it."""
        portions = []
        for folder in folders:
            if name not in self._stems(folder):  # as for most names that follow `import`
                continue
            below = f"{folder}/{name}"
            is_folder = name in self._names(folder) and self._layout.tree.is_dir(below)
            if is_folder and (file := self._file(below, "__init__")):
                return file, (below,)
            if file := self._file(folder, name):
                return file, ()
            if is_folder:
                portions.append(below)
        return (portions[0] if portions else None), tuple(portions)

    def _file(self, folder: str, stem: str) -> str | None:
        # Import compares case exactly, even where the file system does not.
        names = self._names(folder)
        for suffix in self._suffixes:
            if stem + suffix in names and self._layout.tree.is_file(f"{folder}/{stem}{suffix}"):
                return f"{folder}/{stem}{suffix}"
        return None
