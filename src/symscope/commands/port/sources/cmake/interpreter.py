"""Follows a CMake project from its top file, and lists the commands that it can reach."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from symscope.commands.port.sources.cmake.assignments import assign
from symscope.commands.port.sources.cmake.conditions import Condition
from symscope.commands.port.sources.cmake.syntax import Statement, parse
from symscope.commands.port.sources.cmake.variables import (
    ROOT,
    UNKNOWN,
    TooLongError,
    Values,
    Variables,
    items,
    relative,
)
from symscope.commands.port.sources.logic import Truth
from symscope.commands.port.sources.source_line import SourceLine
from symscope.commands.port.sources.tree import SourceTree

_WORK_OF_A_STEP = 60
_MOST_CALLS = 24  # deep

# We know what these do, so their definitions in a vendored copy aren't entered.
MODULE_MAKERS = (
    "pybind11_add_module",
    "nanobind_add_module",
    "python_add_library",
    "python3_add_library",
)
_TARGET_MAKERS = ("add_library", "add_executable", "add_custom_target", *MODULE_MAKERS)
_RECORDED = frozenset(
    "target_link_libraries find_package find_library execute_process add_custom_command".split()
).union(_TARGET_MAKERS, ["cmake_minimum_required", "cmake_policy"])


@dataclass(frozen=True)
class Guard:
    """An `if()` on the way to a command."""

    place: SourceLine  # of the first test in its chain
    is_certain: bool
    checkout_name: str | None = None


@dataclass(frozen=True)
class Call:
    name: str
    args: list[str]
    place: SourceLine
    folder: str  # CMAKE_CURRENT_SOURCE_DIR
    guards: tuple[Guard, ...]
    following: Sequence[Statement]  # the next statements in its block


@dataclass
class Trace:
    calls: list[Call] = field(default_factory=list)  # `message` only where it is fatal
    unread: dict[str, str] = field(default_factory=dict)  # files, with the cause
    absent: dict[str, SourceLine] = field(default_factory=dict)  # files, with who wants them
    cache: Values = field(default_factory=dict)

    def named(self, *names: str) -> list[Call]:
        return [call for call in self.calls if call.name in names]


def _may_be_obstacle(statement: Statement) -> bool:
    inner = (*statement.body, *statement.otherwise)
    return statement.is_fatal or statement.name in _RECORDED or any(map(_may_be_obstacle, inner))


class Interpreter:
    def __init__(self, tree: SourceTree, variables: Variables) -> None:
        self._tree = tree
        self._variables = variables
        self._trace = Trace()
        self._files: dict[str, list[Statement]] = {}
        self._definitions: dict[str, Statement] = {}
        self._targets: dict[str, Truth] = {}
        self._guards: tuple[Guard, ...] = ()
        self._active: list[str] = []

    def run(self, folder: str) -> Trace:
        top = posixpath.join(folder, "CMakeLists.txt")
        self._variables.set("CMAKE_SOURCE_DIR", posixpath.normpath(f"{ROOT}/{folder}"))
        try:
            self._subdirectory(
                posixpath.normpath(f"{ROOT}/{folder}"), SourceLine("pyproject.toml", 1)
            )
        except (TooLongError, RecursionError):
            self._trace.unread[top] = "it is too long or too deeply nested to follow"
        self._trace.cache = self._variables.cache
        return self._trace

    def _block(self, statements: Sequence[Statement]) -> str | None:
        """Returns `return`, `break` or `continue` if the block surely ends in one."""
        for index, statement in enumerate(statements):
            self._variables.budget.spend(_WORK_OF_A_STEP)
            name, leaves = statement.name, None
            if name in ("return", "break", "continue"):
                return name
            if name == "if":
                leaves = self._if(statement, statement.place)
            elif name == "block":
                leaves = self._block(statement.body)
            else:
                args = [word.text for word in self._variables.words(statement.tokens)]
                if name in _RECORDED or statement.is_fatal:
                    following = statements[index + 1 : index + 9]
                    call = Call(name, args, statement.place, self._folder, self._guards, following)
                    self._trace.calls.append(call)
                with suppress(IndexError):  # too few arguments, perhaps for want of a value
                    leaves = self._command(statement, args)
            if leaves:
                return leaves
        return None

    @property
    def _folder(self) -> str:
        return self._variables.get("CMAKE_CURRENT_SOURCE_DIR") or ROOT

    def _command(self, statement: Statement, args: list[str]) -> str | None:
        name, variables = statement.name, self._variables
        if name in ("function", "macro"):
            self._definitions[args[0].lower()] = statement
        elif name == "foreach":
            return self._foreach(statement, args)
        elif name == "while":
            self._perhaps(statement)
        elif name in _TARGET_MAKERS:
            self._targets[args[0]] = all(guard.is_certain for guard in self._guards) or None
        elif name == "add_subdirectory":
            self._subdirectory(self._absolute(args[0]), statement.place)
        elif name == "include":
            self._include(args, statement.place)
        elif name == "project":
            variables.set("PROJECT_NAME", args[0])
            variables.set("PROJECT_SOURCE_DIR", self._folder)
            variables.cache[f"{args[0]}_SOURCE_DIR"] = self._folder
            variables.cache.setdefault("CMAKE_PROJECT_NAME", args[0])
            is_top = self._folder == variables.get("CMAKE_SOURCE_DIR")
            variables.set("PROJECT_IS_TOP_LEVEL", "ON" if is_top else "OFF")
        elif name in ("find_package", "pkg_check_modules"):
            variables.packages.add(args[0].partition("_")[0].lower())
        elif name in self._definitions:
            return self._call(name, args)
        else:
            assign(variables, name, args)
        return None

    def _if(self, statement: Statement, first: SourceLine) -> str | None:
        condition = Condition(self._variables, self._ask)
        holds = condition.evaluate(self._variables.words(statement.tokens))
        guard = Guard(first, holds is not None, condition.checkout_name)
        if holds is not None:
            return self._branch(statement, holds, guard)
        before = self._variables.copy()
        leaves = self._branch(statement, True, guard)
        after, self._variables = self._variables, before
        otherwise_leaves = self._branch(statement, False, guard)
        # No build goes on from a branch that fails.
        if any(inner.is_fatal for inner in statement.otherwise):
            self._variables = after
        elif not any(inner.is_fatal for inner in statement.body):
            self._variables.merge(after)
        return leaves if leaves == otherwise_leaves else None

    def _branch(self, statement: Statement, holds: bool, guard: Guard) -> str | None:
        body = statement.body if holds else statement.otherwise
        outer, self._guards = self._guards, (*self._guards, guard)
        if not holds and len(body) == 1 and body[0].name == "if":
            leaves = self._if(body[0], guard.place)
        else:
            leaves = self._block(body)
        self._guards = outer
        return leaves

    def _perhaps(self, statement: Statement) -> None:
        before = self._variables.copy()
        self._branch(statement, True, Guard(statement.place, False))
        self._variables.merge(before)

    def _foreach(self, statement: Statement, args: list[str]) -> str | None:
        name, *values = args
        if values[:1] == ["IN"]:
            words, values, mode = values[1:], [], ""
            for word in words:
                if word in ("LISTS", "ITEMS", "ZIP_LISTS"):
                    mode = word
                else:
                    values += [word] if mode == "ITEMS" else items(self._variables.get(word))
        if values[:1] == ["RANGE"]:
            values = [UNKNOWN]
        for value in values:
            self._variables.budget.spend(_WORK_OF_A_STEP)
            self._variables.set(name, value)
            if value == UNKNOWN:
                self._perhaps(statement)
            elif (leaves := self._block(statement.body)) in ("break", "return"):
                return leaves if leaves == "return" else None
        return None

    def _call(self, name: str, args: list[str]) -> str | None:
        definition = self._definitions[name]
        is_too_deep = len(self._active) > _MOST_CALLS
        if is_too_deep or self._active.count(name) > 1:
            if is_too_deep or _may_be_obstacle(definition):
                cause = f"{name}() at line {definition.place.line} is called too deeply to follow"
                self._trace.unread[definition.place.path] = cause
            return None
        parameters = [token.value for token in definition.tokens[1:]]
        bound: Values = {f"ARGV{number}": None for number in range(10)}
        bound |= {f"ARGV{number}": arg for number, arg in enumerate(args)}
        bound |= zip(parameters, args, strict=False)
        bound |= {"ARGV": ";".join(args), "ARGN": ";".join(args[len(parameters) :])}
        bound["ARGC"] = str(len(args))
        self._active.append(name)
        leaves = None
        if definition.name == "macro":
            leaves = self._with(bound, definition.body)
        else:
            folder = posixpath.dirname(f"{ROOT}/{definition.place.path}")
            bound["CMAKE_CURRENT_FUNCTION_LIST_DIR"] = folder
            self._variables.enter(bound)
            self._block(definition.body)
            self._variables.scopes.pop()
        self._active.pop()
        return leaves

    def _with(self, values: Values, body: Sequence[Statement]) -> str | None:
        """Run in the caller's scope, with some variables set meanwhile."""
        saved = {name: self._variables.scopes[-1].get(name) for name in values}
        self._variables.scopes[-1].update(values)
        leaves = self._block(body)
        self._variables.scopes[-1].update(saved)
        return leaves

    def _absolute(self, path: str) -> str:
        return path if UNKNOWN in path else posixpath.normpath(posixpath.join(self._folder, path))

    def _subdirectory(self, folder: str, place: SourceLine) -> None:
        self._variables.enter({})
        self._variables.set("CMAKE_CURRENT_SOURCE_DIR", folder)
        self._file(f"{folder}/CMakeLists.txt", place)
        self._variables.scopes.pop()

    def _include(self, args: list[str], place: SourceLine) -> None:
        folders = items(self._variables.get("CMAKE_MODULE_PATH"))
        self._variables.budget.spend(len(folders) * (_WORK_OF_A_STEP + len(args[0])))
        for path in (*(f"{folder}/{args[0]}.cmake" for folder in folders), args[0]):
            if relative(self._absolute(path)) in self._tree.paths:
                self._file(self._absolute(path), place)
                return
        if args[0] == "CTest":
            self._variables.cache.setdefault("BUILD_TESTING", "ON")
        elif args[0].endswith(".cmake") and "OPTIONAL" not in args:
            self._file(self._absolute(args[0]), place)

    def _file(self, absolute: str, wanted_at: SourceLine) -> None:
        path = relative(absolute)
        if path is None or path in self._active:
            return
        if path not in self._tree.paths:
            self._trace.absent.setdefault(path, wanted_at)
            return
        if path not in self._files:
            self._files[path] = self._parse(path)
        self._active.append(path)
        here: Values = {"CMAKE_CURRENT_LIST_FILE": absolute}
        here["CMAKE_CURRENT_LIST_DIR"] = posixpath.dirname(absolute)
        self._with(here, self._files[path])
        self._active.pop()

    def _parse(self, path: str) -> list[Statement]:
        text = self._tree.read(path)
        if text is None:
            self._trace.unread[path] = "it is too large, unreadable or unusually named"
        try:
            return parse(path, text or "")
        except ValueError as error:
            self._trace.unread[path] = str(error)
            return []

    def _ask(self, test: str, name: str) -> Truth:
        if test == "TARGET":
            return self._targets.get(name, None if "::" in name else False)
        if test == "COMMAND":
            return name.lower() in self._definitions or None
        if test == "POLICY":
            return True
        if test == "IS_ABSOLUTE":
            return name.startswith("/")
        if test in ("EXISTS", "IS_DIRECTORY"):
            path = relative(posixpath.normpath(name))
            if path is not None and ".git" not in path:
                is_file = test == "EXISTS" and path in self._tree.paths
                return is_file or not path or path in self._tree.folders
            return None if name else False
        return None
