"""What the Python scripts of a build surely do: their imports, their strings and their refusals."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from symscope.commands.port.sources.cmake import variables
from symscope.commands.port.sources.expressions import UNKNOWN, facts, holds, value_of
from symscope.commands.port.sources.settings import called_name, parse_python
from symscope.commands.port.sources.source_line import SourceLine
from symscope.commands.port.sources.tree import SourceTree
from symscope.platforms.machine import Machine

_BUILD_COMMAND = re.compile(r"(?i)build(_?(ext(ension)?|py|clib))?$|bdist_wheel$")
_BUILD_METHODS = ("finalize_options", "run", "build_extensions", "build_extension")
_IMPORT_CATCHERS = re.compile(r"ImportError|ModuleNotFoundError|\b(Base)?Exception\b")


@dataclass(frozen=True)
class Import:
    module: str
    place: SourceLine
    run_by: SourceLine | None = None  # the command that runs the script


@dataclass(frozen=True)
class FatalError:
    """A fatal error that the build reaches, and the test that leads to it."""

    place: SourceLine
    test: SourceLine
    message: str


@dataclass
class Scripts:
    """The imports, strings and fatal errors of all the build scripts read so far."""

    tree: SourceTree
    machine: Machine
    imports: list[Import] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    expressions: list[tuple[str, SourceLine]] = field(default_factory=list)  # called functions
    refusals: list[FatalError] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    _seen: set[str] = field(default_factory=set)

    def read_file(
        self, path: str, run_by: SourceLine | None = None, *, is_main: bool = True
    ) -> None:
        if path in self._seen:
            return
        self._seen.add(path)
        module = parse_python(self.tree.read(path))
        if module is None:
            self.unread[path] = "it is too large, or not Python that this interpreter parses"
            return
        try:
            self.read(module, _Origin(path, run_by, is_main=is_main))
        except RecursionError:
            self.unread[path] = "it is too deeply nested to follow"

    def read_code(self, code: str, place: SourceLine) -> None:
        """Read a script that is given as the argument of `python -c`."""
        if module := parse_python(code.replace(variables.UNKNOWN, "_").strip()):
            self.read(module, _Origin(place.path, None, line=place.line))

    def read(self, module: ast.Module, origin: "_Origin") -> None:
        known = facts(self.machine) | {"__name__": "__main__" if origin.is_main else ""}
        _Walk(self, origin, known).block(module.body, _Route())

    def local_file(self, module: str, folders: Sequence[str]) -> str | None:
        stem = module.replace(".", "/")
        names = (f"{stem}.py", f"{stem}/__init__.py")
        paths = (posixpath.join(folder, name) for folder in folders for name in names)
        return next((path for path in paths if path in self.tree.paths), None)


@dataclass(frozen=True)
class _Origin:
    path: str
    run_by: SourceLine | None
    is_main: bool = True
    line: int | None = None  # of the command, for code that has no file of its own


@dataclass(frozen=True)
class _Route:
    """How the walk came to a statement."""

    test: SourceLine | None = None
    is_optional: bool = False  # a failure is caught, or an earlier `return` may skip it


@dataclass
class _Walk:
    scripts: Scripts
    origin: _Origin
    known: dict[str, Any]
    functions: dict[str, ast.FunctionDef] = field(default_factory=dict)

    def place(self, node: ast.stmt | ast.expr) -> SourceLine:
        return SourceLine(self.origin.path, self.origin.line or node.lineno)

    def block(self, statements: Sequence[ast.stmt], path: _Route) -> bool:
        """Returns whether the block surely leaves its function."""
        for statement in statements:
            if self.statement(statement, path):
                return True
            may_leave = not isinstance(statement, ast.FunctionDef | ast.ClassDef) and any(
                isinstance(node, ast.Return | ast.Continue) for node in ast.walk(statement)
            )
            if may_leave:
                path = replace(path, is_optional=True)
        return False

    def statement(self, statement: ast.stmt, path: _Route) -> bool:
        match statement:
            case ast.FunctionDef(name):
                self.functions[name] = statement
            case ast.ClassDef():
                self.build_command(statement, path)
            case ast.If(test, body, otherwise):
                result = holds(test, self.known)
                if result is not None:
                    inner = replace(path, test=self.place(statement))
                    return self.block(body if result else otherwise, inner)
                self.forget(statement)
            case ast.Try(body, handlers):
                is_caught = any(map(_forgives, handlers))
                self.block(body, replace(path, is_optional=path.is_optional or is_caught))
                self.forget(statement)
            case ast.With(managers, body):
                is_caught = any("suppress" in ast.unparse(manager) for manager in managers)
                return self.block(body, replace(path, is_optional=path.is_optional or is_caught))
            case ast.For() | ast.While():
                self.forget(statement)
                self.block(statement.body, replace(path, is_optional=True))
            case ast.Import(names):
                for alias in names:
                    self.imported(alias.name, statement, path)
            case ast.ImportFrom(str(module), _, 0):
                self.imported(module, statement, path)
            case ast.Match():
                self.forget(statement)
            case _:
                return self.simple(statement, path)
        return False

    def simple(self, statement: ast.stmt, path: _Route) -> bool:
        for node in _evaluated(statement):
            if (text := _string(node)) is not None:
                self.scripts.words.append(text)
            elif isinstance(node, ast.Call):
                self.call(node, path)
            elif isinstance(node, ast.Attribute) and (module := _sought(node.value)):
                # `find_spec` gives None for a missing module, so its attributes need the module.
                self.imported(module, node, path)
        value = UNKNOWN
        if isinstance(statement, ast.Assign):
            value = value_of(statement.value, self.known)
        self.forget(statement)
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            self.known[statement.targets[0].id] = value
        if _is_failure(statement) and path.test and not path.is_optional:
            message = next(filter(None, map(_string, ast.walk(statement))), "")
            self.scripts.refusals.append(FatalError(self.place(statement), path.test, message))
        return isinstance(statement, ast.Return)

    def call(self, call: ast.Call, path: _Route) -> None:
        name = called_name(call)
        self.scripts.expressions.append((ast.unparse(call.func), self.place(call)))
        if name in ("import_module", "__import__") and call.args:
            if module := _string(call.args[0]):
                self.imported(module, call, path)
        elif ast.unparse(call.func) in (name, f"self.{name}") and name in self.functions:
            self.enter(self.functions.pop(name), path)

    def enter(self, function: ast.FunctionDef, path: _Route) -> None:
        inner = replace(self, known=dict(self.known))
        for node in ast.walk(function.args):
            if isinstance(node, ast.arg):
                inner.known.pop(node.arg, None)
        inner.block(function.body, path)

    def build_command(self, definition: ast.ClassDef, path: _Route) -> None:
        if any(_BUILD_COMMAND.search(ast.unparse(base)) for base in definition.bases):
            methods = {m.name: m for m in definition.body if isinstance(m, ast.FunctionDef)}
            inner = replace(self, functions=self.functions | methods)
            for name in _BUILD_METHODS:
                if name in methods:
                    inner.enter(methods[name], path)

    def imported(self, module: str, node: ast.stmt | ast.expr, path: _Route) -> None:
        if path.is_optional:
            return
        local = self.scripts.local_file(module, [posixpath.dirname(self.origin.path), ""])
        if local:
            self.scripts.read_file(local, self.origin.run_by, is_main=False)
        else:
            self.scripts.imports.append(Import(module, self.place(node), self.origin.run_by))

    def forget(self, statement: ast.stmt) -> None:
        """Whatever the statement may assign, or change through a method, is no longer known."""
        for node in ast.walk(statement):
            match node:
                case ast.Name(name, ast.Store()):
                    self.known.pop(name, None)
                case ast.Attribute(ast.Name(name), "append" | "extend" | "add" | "insert"):
                    self.known.pop(name, None)


def _evaluated(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of a statement that no condition guards, in the order of the text."""
    yield node
    if not isinstance(node, ast.IfExp | ast.Lambda | ast.JoinedStr | ast.BoolOp):
        for child in ast.iter_child_nodes(node):
            yield from _evaluated(child)


def _string(node: ast.AST) -> str | None:
    if isinstance(node, ast.JoinedStr):
        return "".join(_string(part) or variables.UNKNOWN for part in node.values)
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        # A template's holes, and what is about to be added to `-DNAME=`.
        return re.sub(r"\{\w*\}|%s|(?<==)$", variables.UNKNOWN, node.value)
    return None


def _sought(node: ast.expr) -> str | None:
    if isinstance(node, ast.Call) and called_name(node) == "find_spec" and node.args:
        return _string(node.args[0])
    return None


def _is_failure(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(args=[status, *_]) as call) if called_name(call) == "exit":
            return value_of(status, {}) not in (0, None)
    return isinstance(statement, ast.Raise)


def _forgives(handler: ast.ExceptHandler) -> bool:
    catches = handler.type is None or _IMPORT_CATCHERS.search(ast.unparse(handler.type))
    return bool(catches) and not any(map(_is_failure, handler.body))
