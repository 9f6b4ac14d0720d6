"""The questions that the rest of symscope asks about start-up code."""

from collections.abc import Collection, Iterable
from functools import cached_property

from symscope.errors import InputError
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.layout import Layout
from symscope.inputs.install.python_syntax import PARSE_ERRORS, parse
from symscope.startup.evaluator.modules import Evaluator
from symscope.startup.importers import Importers
from symscope.startup.sources import Sources
from symscope.startup.steps import Attempt, Import, Importer, Line, LoadExtension, Maybe, Step
from symscope.startup.syntax import Program, try_parse


class Startup:
    """Reads the Python code of a layout. `extensions` are the paths of its extension modules."""

    def __init__(self, layout: Layout, extensions: Collection[str]) -> None:
        self._layout = layout
        self._sources = Sources(layout, extensions)
        self._steps: dict[str, tuple[Step, ...]] = {}
        self.inert_modules = self._sources.inert_modules
        self.give_up = self._sources.give_up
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

    def steps(self, module: str) -> tuple[Step, ...]:
        """What the module's own body does, in order."""
        if module not in self._steps:
            self._steps[module] = self._evaluate(module)
        return self._steps[module]

    def _evaluate(self, module: str) -> tuple[Step, ...]:
        sources, path = self._sources, self.find(module)
        if path and sources.is_extension(path):
            return (LoadExtension(path),)
        if not (path and sources.source_of(module)):
            return ()
        evaluator = Evaluator(sources, module, path, sources.loads_on_import(path))
        return evaluator.run(sources.program_for_steps(path))

    def site_steps(self) -> tuple[Step, ...]:
        """What runs before any script: the `import` lines of `.pth` files, and sitecustomize."""
        steps: list[Step] = []
        for folder in self._layout.site_dirs:
            for name in self._layout.tree.list_dir(folder):
                if name.endswith(".pth") and not name.startswith("."):
                    steps += self._pth_steps(f"{folder}/{name}")
        if self.find("sitecustomize"):
            steps.append(Import("sitecustomize"))
        return tuple(steps)

    def _pth_steps(self, path: str) -> Iterable[Step]:
        lines = self._sources.read(path).splitlines()
        for index, line in enumerate(lines):
            if line.startswith((b"import ", b"import\t")):
                body = try_parse(b"\n" * index + line)
                evaluator = Evaluator(self._sources, "site", path, self._sources.search.hits(line))
                yield from evaluator.run(Program(body or [], {}))

    def script_steps(self, path: str, source: bytes) -> tuple[Step, ...]:
        """What a script does when it is run as `__main__`."""
        try:
            body = parse(source).body
        except PARSE_ERRORS as error:
            cause = str(error) or "it is nested too deeply"
            raise InputError(f"{path}: not valid Python: {cause}") from error
        loads = self._sources.search.hits(source)
        return Evaluator(self._sources, "__main__", path, loads).run(Program(body, {}))

    def loading_modules(self, distribution: Distribution) -> list[str]:
        """The modules whose own body loads a library or changes how libraries are loaded."""
        sources = self._sources
        paths = filter(sources.loads_on_import, sources.index.by_owner.get(distribution, ()))
        modules = sorted(sources.index.names[path] for path in paths)
        return [module for module in modules if _loads(self.steps(module))]

    def mentions_load(self, distribution: Distribution) -> bool:
        """Whether it has a call that loads a library, even one that no import runs."""
        paths = self._sources.index.by_owner.get(distribution, ())
        return any(self._sources.scan(path).mentions_load for path in paths)

    def importers(self, module: str) -> list[Importer]:
        """The statements in an extension module's own distribution that import it."""
        return self._importers.of(module)

    @cached_property
    def _importers(self) -> Importers:
        return Importers(self._sources, self._sources.index)


def _loads(steps: Iterable[Step]) -> bool:
    for step in steps:
        if isinstance(step, Attempt | Maybe):
            if _loads(step.body) or (isinstance(step, Attempt) and _loads(step.fallback)):
                return True
        elif not isinstance(step, Import):
            return True
    return False
