"""Every Python module that a user may import, found by the words of its import statements."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from packaging.utils import canonicalize_name

from symscope.inputs.install.distribution import Distribution
from symscope.startup.files import PythonFiles
from symscope.startup.finder import is_package_file, is_too_long, lineage
from symscope.startup.outline import scan_imports, words_in
from symscope.startup.steps import Line

_TESTS_AND_EXAMPLES = re.compile(
    r"(?:^|\.)(?:tests?|_?examples?|docs?|benchmarks?|setup|conftest|__main__|test_\w*|\w*_test)"
    r"(?:\.|$)"
)
_FROM_DOTS_ALONE = re.compile(rb"from *\.+ *import")


def is_test_or_example(module: str) -> bool:
    return bool(_TESTS_AND_EXAMPLES.search(module))


class ModuleIndex:
    """Tests, examples and the like count only if something shows that they are imported.

    That is an import in a module that counts, an extension module below them, or a distribution
    that is named after them or has nothing else.
    """

    def __init__(self, files: PythonFiles, native_packages: Collection[str]) -> None:
        self._files = files
        self.names: dict[str, str] = {}  # of the modules that count, by path
        self.by_owner: dict[Distribution | None, list[str]] = defaultdict(list)
        self._by_word: dict[bytes, list[str]] = defaultdict(list)
        self._relative_importers: dict[str, list[str]] = defaultdict(list)  # by top-level package
        modules: dict[Distribution | None, dict[str, str]] = defaultdict(dict)
        for path, owner in files.layout.owners.items():
            if path.endswith(".py") and (module := files.finder.module_name(path)):
                modules[owner][path] = module
        counted, left_out = [], set[str]()
        for distribution, own in modules.items():
            public = _public_modules(distribution, own, native_packages)
            counted += public
            left_out.update(own[path] for path in own.keys() - public)
        self._left_out_words = {
            part.encode()
            for part in {part for module in left_out for part in module.split(".")}
            if is_test_or_example(part)
        }
        self._add(counted)

    def _add(self, waiting: list[str]) -> None:
        files = self._files
        for path in waiting:
            if path in self.names or not (module := files.finder.module_name(path)):
                continue
            if is_too_long(module):
                files.give_up(Line(path, 1), "its packages nest too deeply")
                continue
            self.names[path] = module
            self.by_owner[files.layout.owners.get(path)].append(path)
            lines = files.scan(path).import_lines
            words = set(words_in(lines))
            for word in words:
                self._by_word[word].append(path)
            if _FROM_DOTS_ALONE.search(lines):
                self._relative_importers[module.partition(".")[0]].append(path)
            if is_test_or_example(module) or not self._left_out_words.isdisjoint(words):
                waiting += self._tests_imported(path, module, lines)

    def _tests_imported(self, path: str, module: str, lines: bytes) -> Iterable[str]:
        if not is_test_or_example(module):
            # Resolving is slow, so it is kept for the statements that name such a module.
            words = self._left_out_words
            statements = re.split(rb"\n(?=[ \t]*(?:from|import)\b)", lines)
            lines = b"\n".join(s for s in statements if not words.isdisjoint(words_in(s)))
        for use in self._files.resolve(path, scan_imports(lines)):
            names = filter(is_test_or_example, lineage(use.module))
            yield from filter(None, map(self._files.source_of, names))

    def with_word(self, word: str) -> list[str]:
        """The paths of the modules that have this word in an import statement."""
        return self._by_word.get(word.encode(), [])

    def possible_importers(self, path: str, module: str) -> Iterable[str]:
        """The paths of all the modules that take names from one, and of some that don't.

        Packages come first.
        """
        top = module.partition(".")[0]
        within = self._relative_importers.get(top, ()) if is_package_file(path) else ()
        folder = path.rpartition("/")[0]
        named = self.with_word(module.rpartition(".")[2])
        found = dict.fromkeys([*(p for p in within if p.startswith(folder)), *named])
        return sorted(found, key=lambda importer: not importer.endswith("/__init__.py"))


def _public_modules(
    owner: Distribution | None, modules: dict[str, str], native_packages: Collection[str]
) -> list[str]:
    def is_public(module: str) -> bool:
        if not is_test_or_example(module) or module in native_packages:
            return True
        top, _, rest = module.partition(".")
        is_main = has_nothing_else or (owner and canonicalize_name(top) == owner.name)
        return bool(is_main) and not is_test_or_example(rest)

    has_nothing_else = all(map(is_test_or_example, modules.values()))
    return [path for path, module in modules.items() if is_public(module)]
