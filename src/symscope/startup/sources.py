"""Which Python modules are worth evaluating, and which of their statements."""

import ast
import re
from collections.abc import Callable, Collection, Container
from functools import cache, cached_property, lru_cache

from symscope.inputs.install.layout import Layout
from symscope.startup.absences import Absences
from symscope.startup.files import ModuleUse, PythonFiles
from symscope.startup.finder import lineage
from symscope.startup.load_helpers import LoadHelpers
from symscope.startup.module_index import ModuleIndex
from symscope.startup.outline import (
    IMPORT_CALL,
    Imported,
    Section,
    called_names,
    called_on,
    import_lines,
    scan_imports,
    text_run_on_import,
    uses,
)
from symscope.startup.slicing import needed_for_name, needed_for_steps
from symscope.startup.surroundings import Surroundings
from symscope.startup.syntax import (
    LARGEST_PARSED_WHOLE,
    Program,
    parse_sections,
    parse_whole,
    try_parse,
)

_INDENTED = re.compile(rb"^[ \t].*", re.MULTILINE)


class Sources(PythonFiles):
    def __init__(
        self, layout: Layout, extensions: Collection[str], surroundings: Surroundings
    ) -> None:
        super().__init__(layout)
        self.surroundings = surroundings
        self.absences = Absences(self)
        self.extensions = frozenset(extensions)
        self.program_for_name = lru_cache(256)(self._program_for_name)
        self.parse_section = lru_cache(1024)(try_parse)
        self.loads_on_import = cache(self._loads_on_import)
        self._helpers_used = cache(self._find_helpers_used)
        self._importing_calls = cache(self._find_importing_calls)
        self._lines = lru_cache(16)(lambda path: self.text(path).split(b"\n"))
        self.may_import = cache(self._may_import)
        self._importing_functions = cache(self._find_importing_functions)
        self._imports = cache(self._find_imports)

    @cached_property
    def index(self) -> ModuleIndex:
        return ModuleIndex(self, self._native_packages)

    @cached_property
    def helpers(self) -> LoadHelpers:
        return LoadHelpers(self, self.index)

    def is_extension(self, path: str | None) -> bool:
        """Whether a file that the finder gave is native code."""
        return path is not None and (path in self.extensions or path.endswith((".so", ".pyd")))

    @cached_property
    def _native_packages(self) -> frozenset[str]:
        """The extension modules and the packages above them."""
        names: set[str] = set()
        for path in self.extensions:
            # A file that has no name of its own is loaded by the package around it.
            while path and not (name := self._name_at(path)):
                path = path.rpartition("/")[0]
            if path and name:
                names.update(lineage(name))
        return frozenset(names)

    def _name_at(self, path: str) -> str | None:
        name_of = self.finder.module_name
        return name_of(path) or name_of(f"{path}/__init__.py")

    def program_for_steps(self, path: str, to_end: bool = False) -> Program | list[Imported] | None:
        """Most modules only import and define, and need no parsing.

        Unless `to_end`, what follows the last import or load may be left out.
        """
        outline = self.outline(path)
        if len(outline.source) <= LARGEST_PARSED_WHOLE and (
            outline.calls_something or self.loads_on_import(path)
        ):
            return parse_whole(outline.source)
        loads, importing = self._section_test(path), self._importing_calls(path)
        is_whole = to_end or importing or self.loads_on_import(path)
        sections = outline.sections if is_whole else outline.opening

        def acts(section: Section) -> bool:
            return loads(section) or (
                bool(importing) and uses(text_run_on_import(section), importing)
            )

        needed = needed_for_steps(sections, acts)
        imports = [section.lone_import for section in needed if section.lone_import]
        if len(imports) == len(needed):
            return imports
        return parse_sections(needed, acts) or parse_whole(outline.source)

    def may_act(self, path: str, node: ast.stmt | ast.Lambda) -> bool:
        """Whether a statement, or a call of a function, may load something or import it."""
        text = b"\n".join(self._lines(path)[node.lineno - 1 : node.end_lineno])
        is_function = isinstance(node, ast.FunctionDef | ast.Lambda)
        names = [
            *self._helpers_used(path),
            *self._importing_functions(path),
            *self._importing_calls(path),
        ]
        return bool(
            self.search.find(text)
            or IMPORT_CALL.search(text)
            or (not is_function and scan_imports(text))
            or uses(text, names)
        )

    def _find_importing_calls(self, path: str) -> list[str]:
        """The functions of other modules that a module's body calls, and that `may_import`."""
        outline = self.outline(path)
        code = b"\n".join(text_run_on_import(s) for s in outline.sections if not s.lone_import)
        called = {name.decode() for name in called_names(code)}
        found = []
        for use in self.resolve(path, outline.imports) if called else ():
            for name, alias in use.names if (source := self.source_of(use.module)) else ():
                local = alias or name
                if use.is_whole:
                    own = called_on(local, code)
                    found += [f"{local}.{f}" for f in own if self.may_import(source, f)]
                elif local in called and self.may_import(source, name):
                    found.append(local)
        return found

    def _may_import(self, path: str, name: str) -> bool:
        """Whether a module's function, or one that it passes on, is seen to import native code."""
        waiting = [(path, name)]
        for path, name in waiting:
            if name in self._importing_functions(path):
                return True
            if name.encode() in self.scan(path).import_lines:
                for use in self.uses_anywhere(path):
                    source = None if use.is_whole else self.source_of(use.module)
                    taken = (own for own, alias in use.names if name == (alias or own))
                    waiting += [(source, n) for n in taken if source and (source, n) not in waiting]
        return False

    def _find_importing_functions(self, path: str) -> set[str]:
        """Those that import a computed name, an extension module or a module that loads."""

        running = lineage(self.finder.module_name(path) or "")

        def is_native(use: ModuleUse) -> bool:
            found = self.finder.find(use.module) or ""
            if use.module in running:
                return False
            return (
                self.loads_on_import(found) if found.endswith(".py") else self.is_extension(found)
            )

        def imports(text: bytes) -> bool:
            statements = scan_imports(text)
            return bool(IMPORT_CALL.search(text)) or any(
                map(is_native, self.resolve(path, statements))
            )

        if not imports(b"\n".join(_INDENTED.findall(self.scan(path).import_lines))):
            return set()
        outline = self.outline(path)
        functions = (s for s in outline.sections if s.name and not s.is_class)
        return outline.with_users(s.name for s in functions if imports(import_lines(s.text)))

    def _program_for_name(self, path: str, name: str | None) -> Program | None:
        """The part of a module that defines a name, or all of it."""
        outline = self.outline(path)
        if len(outline.source) <= LARGEST_PARSED_WHOLE:
            return parse_whole(outline.source)
        needed = needed_for_name(outline.sections, name) if name else outline.sections
        return parse_sections(needed, lambda section: False) or parse_whole(outline.source)

    def _section_test(self, path: str) -> Callable[[Section], bool]:
        """Tells which sections may load something as the module's body runs."""
        mentions_load, helpers = self.scan(path).mentions_load, self._helpers_used(path)

        def loads(section: Section) -> bool:
            if section.lone_import or not (mentions_load or helpers):
                return False
            text = text_run_on_import(section)
            return bool(text) and (bool(self.search.find(text)) or uses(text, helpers))

        return loads

    def _find_helpers_used(self, path: str) -> list[str]:
        """Most modules that import a package with a load helper never name it."""
        if not self.helpers.may_use_one(path):
            return []
        return self.outline(path).perhaps_used(self.helpers.visible_in(path))

    def _loads_on_import(self, path: str) -> bool:
        """False if the module's own body surely loads nothing."""
        if not self.helpers.may_use_one(path):
            return False
        return any(map(self._section_test(path), self.outline(path).sections))

    def inert_modules(self, module: str, imported: Container[str]) -> set[str]:
        """A module and all that it imports, if none of them brings more native code; else nothing.

        The search stops at the modules that are `imported`, since they don't run again.
        """
        found, waiting = {module}, [module]
        while waiting:
            if (imports := self._imports(waiting.pop())) is None:
                return set()
            new = [name for name in imports if name not in found and name not in imported]
            found.update(new)
            waiting += new
        return found

    def _find_imports(self, module: str) -> tuple[str, ...] | None:
        """The installed modules that a module's body imports. None if it must be evaluated."""
        path = self.source_of(module)
        if module in self.finder.deleted:
            return None
        if path is None:
            return None if self.is_extension(self.finder.find(module)) else ()
        if module in self._native_packages or self.loads_on_import(path):
            return None
        outline = self.outline(path)
        if outline.imports_computed_names:
            return None
        used = list(self.resolve(path, outline.imports))
        if self.absences.may_stop(path, used, self.surroundings.is_environment):
            return None
        named = {use.module for use in used}
        return tuple(sorted(set().union(*map(self.finder.installed_lineage, named))))
