"""The statements of a distribution that import a given module."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from symscope.inputs.install.distribution import Distribution
from symscope.startup.files import PythonFiles
from symscope.startup.finder import absolute_name, lineage, package_of
from symscope.startup.module_index import ModuleIndex
from symscope.startup.outline import import_lines, words_in
from symscope.startup.steps import Importer, Line
from symscope.startup.syntax import try_parse

_CATCH_IMPORT_ERRORS = {"ImportError", "Exception", "BaseException"}
_IMPORT_FUNCTIONS = ("import_module", "__import__")


class _Imports(NamedTuple):
    """The imports in one top-level statement."""

    by_last_name: dict[str, list[tuple[str, Importer]]]  # each with its target's whole name
    guarded_computed: list[Importer]


class Importers:
    """Parses only the top-level statements that may hold such an import, and each of them once."""

    def __init__(self, files: PythonFiles, index: ModuleIndex) -> None:
        self._files = files
        self._index = index
        self._by_target = cache(self._find_by_target)
        self._sections_by_word = cache(self._find_sections_by_word)
        self._imports_in = cache(self._find_imports_in)
        self._tables = cache(self._find_tables)

    def of(self, module: str, path: str | None, only_named: bool) -> list[Importer]:
        owner = self._files.layout.owners.get(path or "")
        last = module.rpartition(".")[2]
        found = set(self._by_target(owner, last).get(module, ()))
        for spelling in () if only_named else (module, last, f".{last}"):
            found.update(self._tables(owner).get(spelling, ()))
        return sorted(found)

    def _own_paths(self, owner: Distribution | None, word: str) -> Iterator[str]:
        owners = self._files.layout.owners
        return (path for path in self._index.with_word(word) if owners.get(path) is owner)

    def _find_by_target(self, owner: Distribution | None, last: str) -> dict[str, list[Importer]]:
        """The imports of all the modules whose names end alike."""
        found = defaultdict(list)
        for path in self._own_paths(owner, last):
            for section in self._sections_by_word(path).get(last.encode(), ()):
                for target, importer in self._imports_in(path, *section).by_last_name.get(last, ()):
                    found[target].append(importer)
        return found

    def _find_tables(self, owner: Distribution | None) -> dict[str, list[Importer]]:
        """Guarded imports of computed names, by each string in their file: it may list them."""
        found: dict[str, list[Importer]] = defaultdict(list)
        for function in _IMPORT_FUNCTIONS:
            for path in self._own_paths(owner, function):
                sections = self._sections_by_word(path).get(function.encode(), ())
                guarded = (s for s in sections if b"try" in s[0] or b"suppress" in s[0])
                computed = [i for s in guarded for i in self._imports_in(path, *s).guarded_computed]
                for text in _strings(self._files.text(path)) if computed else ():
                    found[text] += computed
        return found

    def _find_sections_by_word(self, path: str) -> dict[bytes, list[tuple[bytes, int]]]:
        found = defaultdict(list)
        for section in self._files.outline(path).sections:
            if b"import" in section.text:
                for word in set(words_in(import_lines(section.text))):
                    found[word].append((section.text, section.line))
        return found

    def _find_imports_in(self, path: str, text: bytes, first_line: int) -> _Imports:
        module = self._index.names[path]
        package, found = package_of(module, path), _Imports(defaultdict(list), [])
        for node, guarded, deferred in _possible_imports(try_parse(text) or []):
            line = Line(path, first_line + node.lineno - 1)
            importer = Importer(module, line, guarded, deferred)
            names = filter(None, (absolute_name(name, package) for name in _imported_names(node)))
            for target in {target for name in names for target in lineage(name)}:
                found.by_last_name[target.rpartition(".")[2]].append((target, importer))
            if guarded and _imports_a_computed_name(node):
                found.guarded_computed.append(importer)
        return found


def _possible_imports(
    body: list[ast.stmt],
) -> Iterator[tuple[ast.Import | ast.ImportFrom | ast.Call, bool, bool]]:
    """Each import, with whether it is guarded and whether it is in a function."""
    waiting: list[tuple[ast.AST, bool, bool]] = [(node, False, False) for node in body]
    while waiting:
        node, guarded, deferred = waiting.pop()
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield node, guarded, deferred
            continue
        if isinstance(node, ast.Call) and _last_name(node.func) in _IMPORT_FUNCTIONS:
            yield node, guarded, deferred
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            guarded, deferred = False, True
        is_for_checkers = isinstance(node, ast.If) and _last_name(node.test) == "TYPE_CHECKING"
        children = node.orelse if isinstance(node, ast.If) and is_for_checkers else None
        protected = set(_protected_statements(node))
        for child in ast.iter_child_nodes(node) if children is None else children:
            waiting.append((child, guarded or child in protected, deferred))


def _imported_names(node: ast.Import | ast.ImportFrom | ast.Call) -> list[str]:
    match node:
        case ast.Import():
            return [alias.name for alias in node.names]
        case ast.ImportFrom():
            origin = "." * node.level + (f"{node.module}." if node.module else "")
            return [origin + alias.name for alias in node.names]
        case ast.Call(args=[ast.Constant(value=str(name)), *_]):
            return [name]
    return []


def _imports_a_computed_name(node: ast.AST) -> bool:
    arguments = node.args if isinstance(node, ast.Call) else []
    return bool(arguments) and not isinstance(arguments[0], ast.Constant)


def _strings(source: bytes) -> set[str]:
    nodes = (node for statement in try_parse(source) or [] for node in ast.walk(statement))
    return {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}


def _protected_statements(node: ast.AST) -> list[ast.stmt]:
    """The statements in which this node lets an import fail and carries on."""
    if isinstance(node, ast.Try):
        for handler in node.handlers:
            if handler.type is None or _catches(handler.type):
                return [] if isinstance(handler.body[-1], ast.Raise) else node.body
    elif isinstance(node, ast.With):
        for call in (item.context_expr for item in node.items):
            is_suppress = isinstance(call, ast.Call) and _last_name(call.func) == "suppress"
            if isinstance(call, ast.Call) and is_suppress and any(map(_catches, call.args)):
                return node.body
    return []


def _catches(kinds: ast.expr) -> bool:
    listed = kinds.elts if isinstance(kinds, ast.Tuple) else [kinds]
    return any(_last_name(kind) in _CATCH_IMPORT_ERRORS for kind in listed)


def _last_name(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""
