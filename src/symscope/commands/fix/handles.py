"""How a wheel's Python uses the libraries that it opens with ctypes or cffi.

A *handle* is the object that `CDLL` or `dlopen` returns. Written as `handle.name`, a lookup is
plain to see. Once a handle is passed on, or given a computed name, any name may be looked up.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from symscope.inputs.install.python_syntax import PARSE_ERRORS, parse

# Functions that return a handle, and objects whose attributes are handles.
_OPENERS = frozenset(("CDLL", "PyDLL", "WinDLL", "OleDLL", "LoadLibrary", "load_library", "dlopen"))
_LOADERS = frozenset(("cdll", "pydll", "windll", "oledll", "LibraryLoader"))
# Functions that take a handle and a name.
_LOOKUPS = ("getattr", "hasattr", "in_dll")
_EVALUATORS = frozenset(("eval", "exec", "globals", "locals", "vars"))
_WORD = re.compile(rb"\w+")


class ComputedLookup(NamedTuple):
    """A place that may look up any name with this prefix, which is often empty."""

    place: str
    prefix: bytes = b""


def computed_lookups(
    sources: Mapping[str, bytes], compiled: Mapping[str, bytes], binaries: Collection[str]
) -> list[ComputedLookup]:
    """`compiled` is Python without source. `binaries` are the file names of the wheel's own."""
    words = {file: set(_WORD.findall(source)) for file, source in sources.items()}
    usage = cache(lambda file: _Usage(file, sources[file], binaries))

    def files_with(names: Collection[str]) -> list[str]:
        wanted = {name.encode() for name in names}
        return [file for file in sources if not wanted.isdisjoint(words[file])]

    opening = [usage(file) for file in files_with(_OPENERS | _LOADERS)]
    found = [lookup for file in opening for lookup in file.follow_openers()]
    # One module often opens the library for the others, so variables go by name in all files.
    variables = {name for file in opening for name in file.variables}
    variables.add("pythonapi")  # the handle of the process itself
    for file in files_with(variables):
        found += usage(file).follow_variables(variables)
    for file, content in compiled.items():
        if any(name.encode() in content for name in (*_OPENERS, *_LOADERS, *variables)):
            found.append(ComputedLookup(file))
    return list(dict.fromkeys(found))


class _Usage:
    """What one file does with handles."""

    def __init__(self, file: str, source: bytes, binaries: Collection[str]) -> None:
        self._file, self._binaries = file, binaries
        self.variables: set[str] = set()  # that `follow_openers` saw a handle stored in
        self._tree: ast.Module | None = None
        with suppress(*PARSE_ERRORS):
            self._tree = parse(source)
        self._parents: dict[ast.AST, ast.AST] = {}
        self._uses: dict[str, list[ast.AST]] = defaultdict(list)
        for node in ast.walk(self._tree) if self._tree else ():
            self._parents |= dict.fromkeys(ast.iter_child_nodes(node), node)
            if isinstance(node, ast.alias) and node.asname not in (None, node.name):
                self._uses[node.name].append(node)
            elif isinstance(node, ast.Constant) and node.value in (*_OPENERS, *_LOADERS):
                self._uses[str(node.value)].append(node)
            elif isinstance(getattr(node, "ctx", None), ast.Load):
                self._uses[_identifier(node)].append(node)

    def follow_openers(self) -> Iterator[ComputedLookup]:
        if self._tree is None:
            yield ComputedLookup(self._file)
        for node in (use for name in sorted(_OPENERS | _LOADERS) for use in self._uses[name]):
            user = self._parents[node]
            if _identifier(node) in _LOADERS and isinstance(user, ast.Attribute):
                if user.attr not in _OPENERS and self._may_be_the_wheels(user.attr):
                    yield from self._follow_new(user)
            elif isinstance(user, ast.Call) and user.func is node and _identifier(node) in _OPENERS:
                path = _literal_path(user)
                if path is None or self._may_be_the_wheels(path):
                    yield from self._follow_new(user)
            else:
                yield self._lookup_at(node)  # renamed, subclassed or passed on

    def follow_variables(self, variables: Collection[str]) -> Iterator[ComputedLookup]:
        if self._tree is None or any(self._uses[name] for name in _EVALUATORS):
            yield ComputedLookup(self._file)
        for name in sorted(variables):
            for node in self._uses[name]:
                yield from self._follow(node)

    def _may_be_the_wheels(self, path: str) -> bool:
        """False for a system library, such as "libc.so.6" or "kernel32"."""
        stem = re.split(r"[/\\]", path)[-1].partition(".")[0].lower().removeprefix("lib")
        own = (name.lower().removeprefix("lib") for name in self._binaries)
        return not stem or any(re.match(rf"{re.escape(stem)}(?![a-z])", name) for name in own)

    def _follow_new(self, handle: ast.AST) -> Iterator[ComputedLookup]:
        user = self._parents[handle]
        if isinstance(user, ast.Assign | ast.AnnAssign):
            targets = user.targets if isinstance(user, ast.Assign) else [user.target]
            if all(names := [_identifier(target) for target in targets]):
                self.variables.update(names)
                return
        yield from self._follow(handle)

    def _follow(self, handle: ast.AST) -> Iterator[ComputedLookup]:
        name: ast.AST | None = None
        match user := self._parents[handle]:
            case ast.Expr() | ast.Compare() | ast.If() | ast.UnaryOp():
                return
            case ast.Attribute(attr=attribute):
                if not attribute.startswith(("__get", "__dict__", "_handle")):
                    return
            case ast.Subscript():
                name = user.slice
            case ast.Call(args=[first, second, *_]) if first is handle:
                name = second if _identifier(user.func) in _LOOKUPS else None
        if not (isinstance(name, ast.Constant) and isinstance(name.value, str)):
            yield self._lookup_at(handle, _literal_start(name))

    def _lookup_at(self, node: ast.AST, prefix: str = "") -> ComputedLookup:
        place = f"{self._file}:{getattr(node, 'lineno', 1)}"
        return ComputedLookup(place, prefix.encode(errors="replace"))


def _identifier(node: ast.AST) -> str:
    """The last name of `a` or `a.b`; empty for any other expression."""
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def _literal_path(call: ast.Call) -> str | None:
    match call.args:
        case [ast.Constant(value=str(path))] | [ast.Constant(value=str(path)), _]:
            return path
        case [ast.Call() as inner, *_] if _identifier(inner.func) == "find_library":
            return _literal_path(inner)
    return None


def _literal_start(name: ast.AST | None) -> str:
    """What a string is sure to begin with: "z_" for f"z_{x}" and for "z_" + x."""
    while isinstance(name, ast.BinOp) and isinstance(name.op, ast.Add):
        name = name.left
    if isinstance(name, ast.JoinedStr) and name.values:
        name = name.values[0]
    return name.value if isinstance(name, ast.Constant) and isinstance(name.value, str) else ""
