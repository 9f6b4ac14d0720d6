"""The questions that the rest of symscope asks about start-up code."""

from collections.abc import Collection, Iterable

from symscope.errors import InputError
from symscope.inputs.distribution import Distribution
from symscope.inputs.layout import Layout
from symscope.inputs.python_syntax import PARSE_ERRORS, parse
from symscope.startup.evaluator.modules import Evaluator
from symscope.startup.finder import is_package_file
from symscope.startup.importers import find_importers
from symscope.startup.sources import Sources
from symscope.startup.steps import Attempt, Import, Importer, LoadExtension, Maybe, Step
from symscope.startup.syntax import Program, try_parse


class Startup:
    """Reads the Python code of a layout. `extensions` are the paths of its extension modules.

    If `thorough`, every import is followed, not only those seen to lead to native code.
    """

    def __init__(self, layout: Layout, extensions: Collection[str], thorough: bool = False) -> None:
        self._layout = layout
        self._sources = Sources(layout, extensions, thorough)
        self.known_steps: dict[str, tuple[Step, ...]] = {}
        self.extensions = self._sources.extensions
        # The damaged files met so far, with the cause. Each was taken to be empty.
        self.unreadable = self._sources.unreadable

    def module_name(self, path: str) -> str | None:
        """The name by which a file is imported on this machine, if there is one."""
        return self._sources.finder.module_name(path)

    def find(self, module: str) -> str | None:
        """The file that an import runs or loads, or the folder of a namespace package."""
        return self._sources.finder.find(module)

    def steps(self, module: str) -> tuple[Step, ...]:
        """What the module's own body does, in order."""
        if module not in self.known_steps:
            path = self.find(module)
            if path is None or not self._sources.matters(module):
                self.known_steps[module] = ()
            elif self._sources.is_extension(path):
                self.known_steps[module] = (LoadExtension(path),)
            else:
                program = self._sources.program_for_steps(path)
                loads = self._sources.loads_on_import(path)
                evaluator = Evaluator(self._sources, module, path, loads)
                self.known_steps[module] = evaluator.run(program)
        return self.known_steps[module]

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
        modules, hits = sources.suspects(distribution), self.mentioning_loads(distribution)
        candidates = set(hits)
        if hits and sources.is_small(distribution):
            candidates.update(modules)
        else:
            # Of a large distribution, only a package is suspected of calling its helpers.
            parents = {hit.rpartition(".")[0] for hit in hits} & modules.keys()
            candidates.update(parent for parent in parents if is_package_file(modules[parent]))
        return [
            module
            for module in sorted(candidates)
            if sources.loads_on_import(modules[module]) and _loads(self.steps(module))
        ]

    def mentioning_loads(self, distribution: Distribution) -> list[str]:
        """Its modules with a call that loads a library, even one that no import runs."""
        modules = self._sources.suspects(distribution)
        return [module for module, path in modules.items() if self._sources.mentions_load(path)]

    def importers(self, module: str) -> list[Importer]:
        """The statements in an extension module's own distribution that import it."""
        owner = self._layout.owners.get(self.find(module) or "")
        last_name = module.rpartition(".")[2].encode()
        found: list[Importer] = []
        for name, path in self._sources.modules_of(owner):
            source = self._sources.read(path)
            if last_name in source:
                found += find_importers(module, name, path, try_parse(source) or [])
        return sorted(found)


def _loads(steps: Iterable[Step]) -> bool:
    for step in steps:
        if isinstance(step, Attempt | Maybe):
            if _loads(step.body) or (isinstance(step, Attempt) and _loads(step.fallback)):
                return True
        elif not isinstance(step, Import):
            return True
    return False
