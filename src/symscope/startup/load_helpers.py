"""Which functions and classes may load a library, themselves or through others."""

import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from functools import cache

from symscope.startup.files import PythonFiles
from symscope.startup.finder import is_package_file
from symscope.startup.knowledge import known_loads
from symscope.startup.module_index import ModuleIndex
from symscope.startup.outline import scan_imports, uses
from symscope.startup.slicing import bound_names

# Signs of a load that opens a file of the installation, or that changes later loads.
_AFFECTS_OTHERS = re.compile(
    rb"__(?:file|path)__(?!['\"]| =)|resources\."
    rb"|RTLD_GLOBAL|RTLD_DEEPBIND|dlopenflags|_dll_dir|DllDirectory"
)
_LONG_STRING = re.compile(rb'""".*?"""', re.DOTALL)
_FUNCTION_START = re.compile(rb"\n[ \t]+def ")
_INNER_DEFINITION = re.compile(rb"\n(?: {2}| {4}|\t)(?:def|class) +(\w+)")
# The source of such a helper's callers, in bytes, beyond which its load is reported as unchecked.
_MOST_CALLING_SOURCE = 4 << 20
# The source that is searched for the callers of any other helper. That one typically asks the
# system for a library, as to count GPUs, and most of a large package may lead to it.
_MOST_SEARCHED_SOURCE = 1 << 20


class LoadHelpers:
    """Works back from each load in the text to its callers, and to theirs, by name."""

    def __init__(self, files: PythonFiles, index: ModuleIndex) -> None:
        self._files = files
        self._index = index
        # By path. A package also has the dotted names of its submodules' helpers.
        self._helpers: dict[str, set[str]] = defaultdict(set)
        self._users: set[str] = set()
        self._unindexed: set[str] = set()
        self.defined_in = cache(self._defined_in)
        for path in index.names:
            if files.scan(path).mentions_load:
                own = self._own_helpers(path)
                important = self._affecting_others(path, own)
                self._trace(path, important, affects_others=True)
                self._trace(path, own - important, affects_others=False)

    def may_use_one(self, path: str) -> bool:
        """Whether a module has a load or a helper's name in its text."""
        if path not in self._index.names:
            return self._files.scan(path).mentions_load or bool(self.visible_in(path))
        return path in self._users or self._files.scan(path).mentions_load

    def _defined_in(self, path: str) -> frozenset[str]:
        """The names that a module defines or passes on, whose use may load something."""
        if path not in self._index.names and path not in self._unindexed:
            self._add_unindexed(path)
        return frozenset(self._helpers.get(path, ()))

    def visible_in(self, path: str) -> set[str]:
        """The names by which the module's own code can use a helper."""
        names = set(self.defined_in(path))
        for use in self._files.uses_anywhere(path):
            if (source := self._files.source_of(use.module)) and source in self._helpers:
                names.update(_taken(use.names, use.is_whole, self._helpers[source]))
        return names

    def _add_unindexed(self, path: str) -> None:
        """A script, a test that was asked for, or a module that no distribution lists."""
        files, found = self._files, [path]
        self._unindexed.add(path)
        for each in found:
            for use in files.uses_anywhere(each):
                source = files.source_of(use.module)
                if source and source not in self._index.names and source not in self._unindexed:
                    self._unindexed.add(source)
                    found.append(source)
        is_growing = True
        while is_growing:
            is_growing = False
            for each in reversed(found):
                names = self._own_helpers(each) if files.scan(each).mentions_load else set()
                for use in files.uses_anywhere(each):
                    offered = self._helpers.get(files.source_of(use.module) or "", ())
                    names.update(_taken(use.names, use.is_whole, offered))
                if new := self._passed_on(each, names) - self._helpers.get(each, set()):
                    self._helpers[each] |= new
                    is_growing = True

    def _own_helpers(self, path: str) -> set[str]:
        files, search = self._files, self._files.search.find
        sections = files.outline(path).sections
        loading = [s for s in sections if search(s.text) and search(_code(s.text))]
        names = {s.name for s in loading if s.name}
        for section in (s for s in loading if s.is_code):  # as under a test of the system
            _, *parts = _INNER_DEFINITION.split(_code(section.text))
            pairs = zip(parts[::2], parts[1::2], strict=True)
            names.update(name.decode() for name, body in pairs if search(body))
        statements = scan_imports(files.scan(path).import_lines)
        taken = (pair for statement in statements if statement.origin for pair in statement.names)
        return names | {alias or name for name, alias in taken if search(name.encode())}

    def _affecting_others(self, path: str, names: set[str]) -> set[str]:
        """Those of a module's definitions that show such a sign, or use a variable that does."""
        sections, has_load = self._files.outline(path).sections, self._files.search.find
        code = (s.text for s in sections if s.is_code and _AFFECTS_OTHERS.search(s.text))
        variables = {name.decode() for text in code for name in bound_names(text)}
        return {
            section.name
            for section in sections
            if section.name in names
            for text in (
                _FUNCTION_START.split(_code(section.text))
                if section.is_class
                else [_code(section.text)]
            )
            if (_AFFECTS_OTHERS.search(text) or uses(text, variables)) and has_load(text)
        }

    def _trace(self, start: str, names: set[str], affects_others: bool) -> None:
        """Add the callers of some names of a module, the nearest first."""
        files = self._files
        budget = _MOST_CALLING_SOURCE if affects_others else _MOST_SEARCHED_SOURCE
        traced: dict[str, set[str]] = defaultdict(set)
        waiting = deque([(start, names)])
        users, direct_users = set[str](), set[str]()
        while waiting:
            path, names = waiting.popleft()
            if not (new := self._passed_on(path, names - traced[path]) - traced[path]):
                continue
            traced[path] |= new
            for importer in self._importers(path, new) if budget >= 0 else ():
                if taken := self._taken_by(importer, path, new):
                    (direct_users if path == start else users).add(importer)
                    waiting.append((importer, taken))
                if taken or not affects_others:
                    budget -= len(files.text(importer))
                if budget < 0:
                    break
        if budget < 0:
            traced, users = {start: traced[start]}, set()
            if affects_others:
                files.give_up(files.first_load(start), "too much code leads to this load")
        self._users |= users | direct_users
        for path, found in traced.items():
            self._helpers[path] |= found

    def _passed_on(self, path: str, names: set[str]) -> set[str]:
        """What a module offers to its importers, given the helpers that it can name."""
        if not names:
            return names
        module = self._files.finder.module_name(path) or ""
        found = self._files.outline(path).with_users(names)
        return {
            name
            for name in found
            # A call of a known load is seen where it stands, whatever else its object does.
            if not any(known.startswith(f"{module}.{name}.") for known in known_loads())
            and ("." not in name or self._files.finder.find(f"{module}.{name.rpartition('.')[0]}"))
        }

    def _importers(self, path: str, names: Collection[str]) -> Iterator[str]:
        """Those of its own distribution first. Private names stay within that."""
        owners = self._files.layout.owners
        owner, others = owners.get(path), []
        for importer in self._index.possible_importers(path, self._index.names[path]):
            if owners.get(importer) is not owner:
                others.append(importer)
            elif importer != path:
                yield importer
        if not all(name.startswith("_") or "._" in name for name in names):
            yield from others

    def _taken_by(self, importer: str, path: str, names: set[str]) -> set[str]:
        """The names under which one module has some helpers of another, if it uses them."""
        files = self._files
        has_star = b"import *" in files.scan(importer).import_lines
        is_above = path.startswith(importer.rpartition("/")[0]) and is_package_file(importer)
        passes_on = is_above or (has_star and not all(name.startswith("_") for name in names))
        if not passes_on and not files.outline(importer).perhaps_used(names):
            return set()
        own = (use for use in files.uses_anywhere(importer) if files.source_of(use.module) == path)
        return {name for use in own for name in _taken(use.names, use.is_whole, names)}


def _code(text: bytes) -> bytes:
    return _LONG_STRING.sub(b"", text)


def _taken(
    imported: list[tuple[str, str]], is_whole: bool, helpers: Collection[str]
) -> Iterator[str]:
    """What an import statement calls those helpers of a module that it brings."""
    for name, alias in imported:
        if is_whole:
            yield from (f"{alias or name}.{helper}" for helper in helpers)
        elif name in helpers:
            yield alias or name
        elif name == "*":
            yield from helpers
