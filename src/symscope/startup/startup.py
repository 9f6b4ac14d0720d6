"""The questions that the rest of symscope asks about start-up code."""

from collections.abc import Collection, Iterable
from functools import cache, cached_property

from symscope.errors import InputError
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.layout import Layout
from symscope.inputs.install.python_syntax import PARSE_ERRORS, parse
from symscope.startup.evaluator.modules import Evaluator
from symscope.startup.finder import lineage
from symscope.startup.importers import Importers
from symscope.startup.module_index import is_test_or_example
from symscope.startup.outline import Imported
from symscope.startup.site_files import site_code
from symscope.startup.sources import Sources
from symscope.startup.steps import (
    AbsentModule,
    Attempt,
    Import,
    Importer,
    Line,
    LoadExtension,
    Maybe,
    OpenLibrary,
    Step,
)
from symscope.startup.surroundings import Surroundings
from symscope.startup.syntax import Program, parse_whole, try_parse

# The module fails for the first already. Naming more only saves its user a second round.
_MOST_LACKING = 12


class Startup:
    """Reads the Python code of a layout. `extensions` are the paths of its extension modules."""

    def __init__(
        self, layout: Layout, extensions: Collection[str], surroundings: Surroundings | None = None
    ) -> None:
        self._layout = layout
        self._sources = Sources(layout, extensions, surroundings or Surroundings())
        self._steps: dict[str, tuple[Step, ...]] = {}
        self._raising: set[str] = set()  # the modules whose body surely ends in an exception
        self.depends_on = cache(self._depends_on)
        self.inert_modules = self._sources.inert_modules
        self.give_up = self._sources.give_up
        self.finder = self._sources.finder
        self.text = self._sources.text
        self.may_make_up = self._sources.absences.may_make_up
        # The damaged files met so far, with the cause. Each was taken to be empty.
        self.unreadable = self._sources.unreadable

    @property
    def unfollowed(self) -> dict[Line, str]:
        """The places met so far where a limit may have changed the answer, with that limit."""
        return self._sources.unfollowed

    def module_name(self, path: str) -> str | None:
        """The name by which a file is imported on this machine, if there is one."""
        return self._sources.finder.module_name(path)

    def find(self, module: str) -> str | None:
        """The file that an import runs or loads, or the folder of a namespace package."""
        return self._sources.finder.find(module)

    def path_of(self, module: str) -> str | None:
        """As `find`, or where it was before it was deleted."""
        return self.finder.deleted.get(module) or self.find(module)

    def steps(self, module: str) -> tuple[Step, ...]:
        """What the module's own body does, in order."""
        if module not in self._steps:
            self._steps[module] = self._evaluate(module)
        return self._steps[module]

    def _evaluate(self, module: str) -> tuple[Step, ...]:
        sources, path = self._sources, self.find(module)
        if path and sources.is_extension(path):
            return (LoadExtension(path, module=module),)
        if not (path and sources.source_of(module)):
            return ()
        loads = sources.loads_on_import(path)
        return self._run(module, path, loads, sources.program_for_steps(path))

    def _run(
        self, module: str, path: str, loads: bool, program: Program | list[Imported] | None
    ) -> tuple[Step, ...]:
        evaluator = Evaluator(self._sources, module, path, loads)
        steps = evaluator.run(program)
        if evaluator.opened_nothing and not evaluator.has_raised and module != "__main__":
            # What fails is then the first use of the handle, which a slice leaves out.
            evaluator = Evaluator(self._sources, module, path, loads)
            evaluator.run(parse_whole(self._sources.text(path)))
        if evaluator.has_raised:
            self._raising.add(module)
        # To see what else the module does and lacks, as it would once each library is installed.
        lacking: dict[str, OpenLibrary] = {}
        while (library := evaluator.lacking_library) and library.name not in lacking:
            lacking[library.name] = library
            if len(lacking) > _MOST_LACKING:
                break
            evaluator = Evaluator(self._sources, module, path, loads)
            evaluator.assumed_libraries = set(lacking)
            steps = evaluator.run(program)
        return (*steps, *lacking.values())

    def _depends_on(self, module: str, attempt: Line) -> bool:
        """Whether a module that catches a failure there goes on to raise an exception itself."""
        sources, path = self._sources, self._sources.source_of(module)
        if not path or module in self._raising or b"raise" not in sources.text(attempt.path):
            return False
        evaluator = Evaluator(sources, module, path, sources.loads_on_import(path))
        evaluator.failing_try = attempt
        evaluator.run(sources.program_for_steps(path, to_end=True))
        return evaluator.has_raised

    def site_steps(self) -> tuple[Step, ...]:
        """What runs before any script: `.pth` and `.start` files, and sitecustomize."""
        steps: list[Step] = []
        for path, index, line in site_code(self._layout, self._sources.read):
            body = try_parse(b"\n" * index + line)
            evaluator = Evaluator(self._sources, "site", path, self._sources.search.hits(line))
            steps += evaluator.run(Program(body or [], {}))
        if self.find("sitecustomize"):
            steps.append(Import("sitecustomize"))
        return tuple(steps)

    def script_steps(self, path: str, source: bytes) -> tuple[Step, ...]:
        """What a script does when it is run as `__main__`."""
        try:
            body = parse(source).body
        except PARSE_ERRORS as error:
            cause = str(error) or "it is nested too deeply"
            raise InputError(f"{path}: not valid Python: {cause}") from error
        loads = self._sources.search.hits(source)
        return self._run("__main__", path, loads, Program(body, {}))

    def loading_modules(self, distribution: Distribution) -> list[str]:
        """The modules whose own body loads a library or changes how libraries are loaded."""
        sources = self._sources
        paths = filter(sources.loads_on_import, sources.index.by_owner.get(distribution, ()))
        modules = sorted(sources.index.names[path] for path in paths)
        return [module for module in modules if _loads(self.steps(module))]

    def top_modules(self, distribution: Distribution) -> list[str]:
        """What its users import first: its outermost public modules, namespaces aside."""
        index, finder, deleted = self._sources.index, self.finder, self._layout.deleted
        names = {name for name, path in finder.deleted.items() if deleted[path] is distribution}
        names.update(map(index.names.__getitem__, index.by_owner.get(distribution, ())))

        def is_namespace(name: str) -> bool:
            return name not in names and finder.find(name) in (None, *finder.folders(name))

        outermost = (name for name in names if all(map(is_namespace, lineage(name)[:-1])))
        return sorted(n for n in outermost if "._" not in f".{n}" and not is_test_or_example(n))

    def owners_importing(self, module: str) -> list[Distribution]:
        """Those that have a module's last name in some import statement."""
        paths = self._sources.index.with_word(module.rpartition(".")[2])
        return list(dict.fromkeys(filter(None, map(self._layout.owners.get, paths))))

    def mentions_load(self, distribution: Distribution) -> bool:
        """Whether it has a call that loads a library, even one that no import runs."""
        paths = self._sources.index.by_owner.get(distribution, ())
        return any(self._sources.scan(path).mentions_load for path in paths)

    def importers(self, module: str, only_named: bool = False) -> list[Importer]:
        """The statements in an extension module's own distribution that import it.

        Unless `only_named`, also those that import a computed name which may be its.
        """
        return self._importers.of(module, self.path_of(module), only_named)

    @cached_property
    def _importers(self) -> Importers:
        return Importers(self._sources, self._sources.index)


def _loads(steps: Iterable[Step]) -> bool:
    for step in steps:
        if isinstance(step, Attempt | Maybe):
            if _loads(step.body) or (isinstance(step, Attempt) and _loads(step.fallback)):
                return True
        elif not isinstance(step, Import | AbsentModule):
            return True
    return False
