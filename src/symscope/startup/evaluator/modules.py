"""Whole modules: the one whose steps are wanted, what it imports, and the helpers that it uses."""

import ast
import posixpath
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from symscope.startup import stdlib
from symscope.startup.evaluator.statements import Statements
from symscope.startup.evaluator.values import (
    MISSING,
    UNKNOWN,
    Lazy,
    Native,
    OutOfBudget,
    Raised,
    Ref,
    Scope,
    Signal,
    Value,
    raised,
)
from symscope.startup.finder import absolute_name, is_too_long, lineage, package_of
from symscope.startup.outline import Imported, Section
from symscope.startup.sources import Sources
from symscope.startup.stdlib.imports import module_attributes
from symscope.startup.stdlib.loads import likeliest_library
from symscope.startup.steps import (
    AbsentModule,
    Attempt,
    Import,
    Line,
    LoadExtension,
    Maybe,
    OpenLibrary,
    Step,
    UnknownLoad,
)
from symscope.startup.syntax import LARGEST_PARSED_WHOLE, Program, try_parse

_FUEL = 250_000
_FUEL_FOR_A_STATEMENT = 100_000
_FUEL_WITHOUT_LOADS = 5_000  # for a simple statement that neither loads nor imports
_FUEL_FOR_A_CONSTANT = 1_000  # of that, for another module's value
# A function of a module up to this size is followed even if it shows no load.
_SMALL_HELPER = 3 << 10
# A module that loads nothing gets its constants only from modules up to this size.
_CHEAP_HELPER = 12 << 10
_DEEPEST_HELPER = 4
_SIMPLE = (ast.Expr, ast.Assign, ast.AnnAssign)
_TOO_COSTLY = "the code takes too many steps to work out"
_UNPARSABLE = "this Python cannot parse the file"


class Postponed(Lazy):
    """A function or class that has not been parsed yet."""


class Evaluator(Statements):
    """Good for one run. Runs share no values, so that their order cannot matter."""

    def __init__(self, sources: Sources, module: str, path: str, loads: bool) -> None:
        super().__init__(sources, module, path, loads)
        self._finder = sources.finder
        self._scope = self._new_scope(module, path)
        self._modules = {module: self._scope}
        self._may_load = loads or module == "__main__"
        self._helper_depth = 0
        self._reserve = _FUEL
        self.has_raised = False
        # The library for want of which the module's body ends in an exception.
        self.lacking_library: OpenLibrary | None = None

    def run(self, program: Program | list[Imported] | None) -> tuple[Step, ...]:
        if program is None:
            self._follow_unparsable()
            return tuple(self.steps)
        try:
            if isinstance(program, Program):
                actions = (partial(self._top_statement, node, program) for node in program.body)
                self.in_sequence(actions, self._scope)
            else:
                self._only_import(program)
        except Signal as signal:
            self.has_raised = True
            failed = signal.failed if isinstance(signal, Raised) else None
            if self.sought_in_vain and not isinstance(failed, AbsentModule):
                self.lacking_library = likeliest_library(self, self.sought_in_vain)
            elif failed:
                self.steps.append(failed)
        return tuple(_without_repeats(self.steps, set()))

    def _only_import(self, statements: list[Imported]) -> None:
        """Nothing will use the names that these bind."""
        path = self._scope.path
        package = package_of(self.module, path)
        self.fuel = sys.maxsize  # there is no loop to run away
        for origin, pairs, line in statements:
            self.line, names = Line(path, line), [name for name, _ in pairs]
            if not origin:
                for name in names:
                    self.import_module(name)
                continue
            if (absolute := absolute_name(origin, package)) is None:
                raise raised("ImportError")
            module, below = self.import_module(absolute), self._finder.submodules(absolute, names)
            is_standard = stdlib.is_standard(absolute)  # then it is known which names it lacks
            for name in names:
                if is_standard or name in below:
                    self._import_from(module, name)
                elif step := self._absent_member(absolute, name):
                    self.steps.append(step)

    def _follow_unparsable(self) -> None:
        """Its syntax may be a later Python's, or too deeply nested. Plain imports still show."""
        path = self._scope.path
        outline = self.sources.outline(path)
        plain = [section.lone_import for section in outline.sections if section.lone_import]
        with suppress(Signal):
            self._only_import(plain)
        if self.loads or self.sources.scan(path).mentions_load:
            self.line = self.sources.first_load(path)
            self.exceed(_UNPARSABLE)
            self.unknown_load()
        elif others := [statement for statement in outline.imports if statement not in plain]:
            self.sources.give_up(Line(path, others[0].line), _UNPARSABLE)

    def _top_statement(self, node: ast.stmt, program: Program) -> None:
        self.fuel = granted = max(min(_FUEL_FOR_A_STATEMENT, self._reserve), 20)
        try:
            self._within_budget(node, partial(self._module_statement, node, program, self._scope))
        finally:
            self._reserve -= granted - self.fuel

    def statement(self, node: ast.stmt, scope: Scope) -> None:
        run = partial(super().statement, node, scope)
        is_at_module_level = scope is self._scope and not (self._may_load or self.asides)
        if is_at_module_level and isinstance(node, _SIMPLE) and not self._statement_may_act(node):
            spared = max(self.fuel - _FUEL_WITHOUT_LOADS, 0)
            self.fuel -= spared
            try:
                self._within_budget(node, run)
            finally:
                self.fuel += spared
        else:
            run()

    def _within_budget(self, node: ast.stmt, run: Callable[[], None]) -> None:
        """Run a statement of the module's body, so that giving up on it loses no other."""
        try:
            run()
        except (OutOfBudget, RecursionError):
            self.line = Line(self._scope.path, node.lineno)
            self.exceed(_TOO_COSTLY)
            if self._statement_may_act(node):
                self.sources.give_up(self.line, _TOO_COSTLY)
            if self.loads:
                self.steps.append(UnknownLoad(self.line))
            for inner in ast.walk(node):
                if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
                    self._scope.names[inner.id] = UNKNOWN
            for value in self._scope.names.values():  # it may have been filling one of these
                if isinstance(value, list | set):
                    self.mark_vague(value)

    def _statement_may_act(self, node: ast.stmt) -> bool:
        return self.module == "__main__" or self.sources.may_act(self._scope.path, node)

    def _module_statement(self, node: ast.stmt, program: Program, scope: Scope) -> None:
        if isinstance(node, ast.Pass) and (section := program.postponed.get(node.lineno)):
            define = partial(self._define, section, node.lineno, scope)
            self.bind(section.name, Postponed(define), scope)
        else:
            self.statement(node, scope)

    def _define(self, section: Section, line: int, scope: Scope) -> Value:
        body = self.sources.parse_section(b"\n" * (line - 1) + section.text)
        if body is None:
            loads = self.sources.search.find(section.text)
            return self._unfollowed_load(_UNPARSABLE) if loads else self.exceed(_UNPARSABLE)
        self.statement(body[0], scope)
        return self.look_up(section.name, scope)

    def look_up(self, name: str, scope: Scope) -> Value:
        found = super().look_up(name, scope)
        # A postponed definition, unlike another module's value, is needed once it is named.
        return self.force(found) if isinstance(found, Postponed) else found

    def run_text(self, text: str | bytes, scope: Scope) -> None:
        self.spend(len(text) >> 3)
        line, start = self.line, len(self.steps)
        try:
            self.block(try_parse(text) or [], scope)
        finally:
            self.steps[start:] = [replace(step, line=line) for step in self.steps[start:]]
            self.line = line

    def _new_scope(self, module: str, path: str) -> Scope:
        return Scope(path, module_attributes(self, module, path))

    def import_statement(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                module = self.import_module(alias.name)
                top = alias.name.partition(".")[0]
                is_whole = alias.asname or top == alias.name
                self.bind(alias.asname or top, module if is_whole else Ref(top), scope)
            return
        own = scope.module.names.get("__name__")
        package = package_of(str(own if self.is_plain(own) else None), scope.path)
        origin = absolute_name("." * node.level + (node.module or ""), package)
        if origin is None:
            raise raised("ImportError")
        module = self.import_module(origin)
        for alias in node.names:
            if alias.name == "*":
                scope.module.star_imports.append(origin)
            else:
                self.bind(alias.asname or alias.name, self._import_from(module, alias.name), scope)

    def _import_from(self, module: Value, name: str) -> Value:
        if isinstance(module, Ref) and not stdlib.is_standard(module.name):
            if self._finder.find(f"{module.name}.{name}"):
                self.import_module(f"{module.name}.{name}")
            elif self.guards and self._surely_lacks(module.name, name):
                raise raised("ImportError", self._absent_member(module.name, name))
            elif step := self._absent_member(module.name, name):
                self.steps.append(step)
        found = self.attribute(module, name)
        if found is MISSING:
            raise raised("ImportError")
        return found

    def _absent_member(self, package: str, name: str) -> AbsentModule | None:
        """Only a package's own code, or a script, is held to the names that it has."""
        owners, module = self.layout.owners, f"{package}.{name}"
        is_own = owners.get(self._finder.find(package) or "") is owners.get(self.line.path)
        is_asked = is_own or self.module == "__main__" or module in self._finder.deleted
        is_absent = is_asked and self.sources.absences.absent_member(package, name, *self.line)
        return AbsentModule(module, self.line) if is_absent else None

    def _surely_lacks(self, module: str, name: str) -> bool:
        if module == self.module and self.line.path == self._scope.path:
            scope = self._scope
            return self.find_name(name, scope) is MISSING and "__getattr__" not in scope.names
        if path := self.sources.source_of(module):
            clues = (name.encode(), b"import *", b"__getattr__", b"globals()", b"sys.modules")
            return not any(clue in self.sources.text(path) for clue in clues)
        return bool(self._finder.folders(module)) and not self.sources.is_extension(
            self._finder.find(module)
        )

    def import_module(self, name: str) -> Value:
        if is_too_long(name):
            self.sources.give_up(self.line, "a module's name is too long")
            return UNKNOWN
        names = lineage(name)
        if stdlib.is_standard(name) and not self._finder.is_removed(names[0]):
            if stdlib.is_absent(self, names[0]):
                raise raised("ModuleNotFoundError")
            return stdlib.look_up(self, name) if len(names) > 1 else Ref(name)
        if path := self._find_on_added_path(names[0]):
            if self.sources.is_extension(path):
                self.steps.append(LoadExtension(path, self.line))
                return UNKNOWN
            if usual := self._finder.module_name(path):
                name = usual + name.removeprefix(names[0])
                names = lineage(name)
        installed = self._finder.installed_lineage(name)
        if not installed and self.guards and self._is_surely_absent(names[0]):
            raise raised("ModuleNotFoundError", AbsentModule(names[0], self.line))
        if not installed:
            self.steps.append(Import(names[0], self.line))
            self.uncertain_steps += 1
            return Ref(name)
        self._emit_import(installed)
        absent = self.sources.absences.first_absent(name)
        step = AbsentModule(absent, self.line) if absent else None
        if name not in installed and self.guards:
            last = names[len(installed)].rpartition(".")[2]
            if self._finder.folders(installed[-1]) and not self._makes_up(installed[-1], last):
                raise raised("ModuleNotFoundError", step)
        elif step:
            self.steps.append(step)
        return Ref(name)

    def _is_surely_absent(self, top: str) -> bool:
        """Among wheels, only a pure one's compiled companion is, if none is required."""
        owner = self.layout.owners.get(self.line.path)
        if self.sources.surroundings.is_environment or not (owner and owner.is_pure):
            return self.sources.surroundings.is_environment
        family = self.module.partition(".")[0]
        is_required = any(family in name for name in owner.dependencies(self.layout.machine))
        return (top.startswith("_") or family in top) and not is_required

    def _makes_up(self, package: str, name: str) -> bool:
        """Whether a package may provide a submodule that has no file."""
        path = self.sources.source_of(package)
        source = self.sources.text(path) if path else b""
        return b"__path__" in source or (b"sys.modules[" in source and name.encode() in source)

    def _emit_import(self, installed: tuple[str, ...]) -> None:
        if not self.asides and installed[-1] not in lineage(self.module):
            self.steps.append(Import(installed[-1], self.line))

    def _find_on_added_path(self, top: str) -> str | None:
        """The file of a top-level module, if a change of `sys.path` decides which it is."""
        entries = self.attributes.get("sys.path")
        is_running = top == self.module.partition(".")[0]
        if not isinstance(entries, list) or (is_running and top not in self.forgotten_modules):
            return None
        self.spend(len(entries))
        folders = [self.located(path) for path in map(self.text_path, entries) if path]
        found = self._finder.search_in(filter(posixpath.isabs, folders), top)[0]
        return found if found != self._finder.find(top) else None

    def _split(self, name: str) -> tuple[str, list[str]]:
        """The longest installed module that a dotted name begins with, and the rest."""
        module, *rest = name.split(".")
        while rest and self._finder.find(f"{module}.{rest[0]}"):
            path = self.sources.source_of(module)
            # `from .load import load` puts the function in the place of its module.
            shadowing = f".{rest[0]} import {rest[0]}\n".encode()
            if path and shadowing in self.sources.text(path):
                break
            module = f"{module}.{rest.pop(0)}"
        return module, rest

    def may_act(self, name: str) -> bool:
        module, rest = self._split(name)
        path = self.sources.source_of(module)
        if not (path and rest):
            return False
        if module in self._modules or len(self.sources.text(path)) <= _SMALL_HELPER:
            return True
        if self.sources.may_import(path, rest[0]):
            return True
        if not self._may_load:
            return False
        helpers = self.sources.helpers.defined_in(path)
        return rest[0] in helpers or bool(helpers and rest[1:])

    def resolve(self, name: str) -> Value:
        self.spend(4)
        module, rest = self._split(name)
        path = self._finder.find(module)
        if path is None:
            return UNKNOWN
        if not rest:
            return Ref(module)
        value = module_attributes(self, module, path).get(rest[0], MISSING)
        if value is MISSING:
            scope = self._helper(module, rest[0])
            value = self.look_up(rest[0], scope) if scope else UNKNOWN
        for attribute in rest[1:]:
            value = self.attribute(value, attribute)
        is_circular = isinstance(value, Ref) and value.name == name
        return UNKNOWN if value is MISSING or is_circular else self.force(value)

    def _unfollowed_load(self, limit: str) -> Native:
        """Stands for a function that may load something, and that a limit keeps out of reach."""

        def load(*_: Value, **__: Value) -> Value:
            self.exceed(limit)
            return self.unknown_load()

        return Native(load)

    def _unfollowed_helper(self, path: str, name: str, limit: str) -> Scope:
        if name in self.sources.helpers.defined_in(path):
            return Scope(path, {name: self._unfollowed_load(limit)})
        if self.sources.may_import(path, name) and not self.asides:
            self.sources.give_up(self.line, limit)
        return Scope(path, {name: self.exceed(limit)})

    def _helper(self, module: str, name: str) -> Scope | None:
        """Another module's variables, or at least one. Its own steps belong to its import."""
        if scope := self._modules.get(module) or self._modules.get(f"{module}:{name}"):
            return scope
        path = self.sources.source_of(module)
        if path is None:
            return None
        if self._helper_depth >= _DEEPEST_HELPER:
            return self._unfollowed_helper(path, name, "a value passes through too many modules")
        size, imports = len(self.sources.text(path)), self.sources.may_import(path, name)
        if size > _CHEAP_HELPER and not (self._may_load or imports):
            return self._unfollowed_helper(path, name, "a value comes from a large module")
        # The functions that load may share state, so they get one scope.
        is_whole = size <= LARGEST_PARSED_WHOLE or name in self.sources.helpers.defined_in(path)
        program = self.sources.program_for_name(path, None if is_whole else name)
        if program is None:
            return self._unfollowed_helper(path, name, _UNPARSABLE)
        scope = self._new_scope(module, path)
        self._modules[module if is_whole else f"{module}:{name}"] = scope
        self._helper_depth += 1
        spared = 0 if self._may_load or imports else max(self.fuel - _FUEL_FOR_A_CONSTANT, 0)
        self.fuel -= spared
        try:
            with self.aside():
                for node in program.body:
                    self._module_statement(node, program, scope)
        except Signal:
            pass  # what it defined before it stopped is all that can be known
        except OutOfBudget:
            if not spared:
                raise
            self.exceed(_TOO_COSTLY)
            scope.names.clear()  # so the asker carries on, with both sides of its condition
        finally:
            self._helper_depth -= 1
            self.fuel += spared
        return scope


def _without_repeats(steps: Iterable[Step], done: set[str | Step]) -> Iterator[Step]:
    """Drop the imports and loads that have surely happened, and what that leaves empty."""
    for step in steps:
        if isinstance(step, Import):
            if step.module not in done:
                done.update(lineage(step.module))
                yield step
        elif isinstance(step, Attempt | Maybe):
            body = tuple(_without_repeats(step.body, set(done)))
            if body:
                yield replace(step, body=body)
            if isinstance(step, Attempt) and step.reraises:
                done.update(inner for inner in body if isinstance(inner, OpenLibrary | UnknownLoad))
        elif step not in done:
            if isinstance(step, OpenLibrary | UnknownLoad):
                done.add(step)
            yield step
