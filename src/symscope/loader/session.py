"""A Python process: replays the steps of imports against a loader."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Self

from packaging.utils import canonicalize_name

from symscope.binary.model import Need
from symscope.inputs.install.distribution import Distribution
from symscope.loader import made_up, native_opens
from symscope.loader.contracts import Contracts
from symscope.loader.dyld import Dyld
from symscope.loader.forkable import ForkableDict
from symscope.loader.glibc import Glibc
from symscope.loader.model import (
    BrokenContract,
    Edge,
    Fault,
    Library,
    Load,
    Loaded,
    MissingModule,
    Purpose,
    Request,
)
from symscope.loader.musl import Musl
from symscope.loader.process import Process
from symscope.loader.windows import Windows
from symscope.loader.world import World
from symscope.platforms.machine import System
from symscope.startup import Startup, steps
from symscope.startup.finder import lineage
from symscope.startup.steps import Line, Mode, Step

_LOADERS: dict[System, type[Process]] = {
    System.GLIBC: Glibc,
    System.MUSL: Musl,
    System.MACOS: Dyld,
    System.WINDOWS: Windows,
}
# With its default recursion limit, Python itself can't nest imports much deeper.
_DEEPEST_IMPORT = 120


def start_process(world: World, program: Library | None = None) -> Process:
    return _LOADERS[world.platform.system](world, program)


def _escapes(fault: Fault) -> bool:
    return isinstance(fault, BrokenContract) and not fault.breach.is_import_error


class Session:
    """After a failure that nothing catches it carries on, so that one fault can't hide another.

    Unless `thorough`, it skips the modules that are not seen to lead to more native code.
    """

    def __init__(
        self, world: World, startup: Startup, contracts: Contracts, thorough: bool = False
    ) -> None:
        self.process = start_process(world)
        self.startup = startup
        self._contracts = contracts
        self.unknown_loads: dict[Distribution | None, Line] = {}  # replaced, never changed
        self.thorough = thorough
        self.imports: list[str] = []
        self.last_load = self.process.start
        self.loads_with_faults = ForkableDict[Load, None]()
        self.last_load_of = ForkableDict[str, Load]()  # by the name that was requested
        self._modules = ForkableDict[str, None]()
        self._failed = ForkableDict[str, int]()  # with how many libraries were loaded at the time
        self._dlopen_modes = [Mode()]
        self._try: Line | None = None
        self._catches_all = False
        self._condition: steps.Maybe | None = None
        self._depth = 0
        self._running = ""  # the module whose steps these are
        self.run(startup.site_steps())

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.process = self.process.fork()
        twin.imports = self.imports.copy()
        twin.loads_with_faults = self.loads_with_faults.copy()
        twin.last_load_of = self.last_load_of.copy()
        twin._modules, twin._failed = self._modules.copy(), self._failed.copy()
        twin._dlopen_modes = self._dlopen_modes.copy()
        return twin

    def then(self, *modules: str) -> Self:
        """A copy that has also imported these."""
        twin = self.fork()
        for module in modules:
            twin.imports.append(module)
            twin._import(module, None)
        return twin

    def then_script(self, body: Iterable[Step]) -> Self:
        twin = self.fork()
        for step in body:
            if isinstance(step, steps.Import):
                twin.imports.append(step.module)
            twin._step(step, None)
        return twin

    def loads(self) -> Iterator[Load]:
        """All since the interpreter's start, the last first."""
        load = self.last_load
        while load.previous:
            yield load
            load = load.previous

    def open(self, request: Request) -> Load:
        return self._record(self.process.open(request))

    def _record(self, load: Load) -> Load:
        load.previous, self.last_load = self.last_load, load
        self.last_load_of[load.request.name] = load
        if load.faults:
            self.loads_with_faults[load] = None
        return load

    def run(self, body: Iterable[Step], line: Line | None = None) -> bool:
        """False if an exception leaves the steps, on its way to a `try`."""
        for step in body:  # noqa: SIM110 - a generator would take a frame for each nested import
            if not self._step(step, line):
                return False
        return True

    def _step(self, step: Step, importer: Line | None) -> bool:
        if type(step) is steps.Import:  # `match` is slow
            return self._import(step.module, step.line)
        process = self.process
        match step:
            case steps.LoadExtension():
                mode = self._dlopen_modes[-1]
                return self._load(step, step.path, mode, step.line or importer)
            case steps.AbsentModule():
                return self._import_absent(step.module, step.line)
            case steps.OpenLibrary():
                return self._load(step, step.name, step.mode, step.line)
            case steps.Attempt(reraises=True):
                return self.run(step.body)
            case steps.Attempt():
                catches_all = self._catches_all or step.catches_all
                with self._setting("_try", step.line), self._setting("_catches_all", catches_all):
                    is_done = self.run(step.body)
                if not is_done and self.startup.depends_on(self._running, step.line):
                    return self.run(step.body)
                return is_done or self.run(step.fallback)
            case steps.Maybe():
                with self._setting("_condition", step), self._setting("_try", step.line):
                    self.run(step.body)
            case steps.UnknownLoad():
                self._assume_own_libraries(step.line)
            case steps.SetDlopenFlags(mode=None):
                del self._dlopen_modes[max(len(self._dlopen_modes) - 1, 1) :]
            case steps.SetDlopenFlags(mode=Mode() as mode):
                self._dlopen_modes.append(self._without_doubtful_global(mode))
            case steps.AddDllDirectory():
                process.dll_directories.append(step.path)
            case steps.RemoveDllDirectory() if step.path in process.dll_directories:
                process.dll_directories.remove(step.path)
            case steps.ExtendPath():
                process.path_folders.insert(0, step.path)
        return True

    @contextmanager
    def _setting(self, name: str, value: object) -> Iterator[None]:
        before = getattr(self, name)
        setattr(self, name, value)
        yield
        setattr(self, name, before)

    def _import(self, module: str, line: Line | None, asker: Loaded | None = None) -> bool:
        names = lineage(module)
        deleted = self.startup.finder.deleted
        if self.startup.find(names[0]) is None:
            return self._import_absent(names[0], line, asker)
        for name in names:
            if name in self._modules:
                continue
            if name in deleted:
                return self._import_absent(name, line, asker)
            if not self.thorough and (inert := self.startup.inert_modules(name, self._modules)):
                self._modules.update(dict.fromkeys(inert))
                continue
            if self._depth > _DEEPEST_IMPORT and line:
                self.startup.give_up(line, f"imports nest over {_DEEPEST_IMPORT} deep")
                continue
            if self._try and self._failed.get(name) == len(self.process.loaded):
                return False
            self._modules[name] = None
            importer, self._running, self._depth = self._running, name, self._depth + 1
            is_done = self.run(self.startup.steps(name), line)
            self._running, self._depth = importer, self._depth - 1
            if not is_done:
                del self._modules[name]
                self._failed[name] = len(self.process.loaded)
                return False
        return True

    def _import_absent(self, module: str, line: Line | None, asker: Loaded | None = None) -> bool:
        world, path = self.process.world, self.startup.finder.deleted.get(module)
        if not path and "." not in module:
            self.process.absent_imports.add(canonicalize_name(module))
            # A package that was merely not given is taken to be there.
            if not (world.install.is_environment and (line or asker)):
                return True
        if self._try:
            return False
        if (path or module) in self.last_load_of:
            return True
        if path or not made_up.may_be(self.process, self.startup, self._modules, module, line):
            asking = path or (asker and asker.library.name) or (line.path if line else "")
            owner = world.install.layout.owners.get(asking)
            imported = self.imports[-1] if self.imports else None
            load = Load(Request(path or module, Purpose.MODULE, Mode(), owner, imported, line))
            nothing = Loaded(world.placeholder(module, None), module, None)
            load.root = Edge(Need(module), nothing, None)
            load.faults.append(MissingModule(asker, module))
            self._record(load)
        return True

    def modules_run(self) -> Iterable[str]:
        return self._modules

    def _load(
        self,
        step: steps.LoadExtension | steps.OpenLibrary,
        name: str,
        mode: Mode,
        line: Line | None,
    ) -> bool:
        layout = self.process.world.install.layout
        owner = layout.owners.get(name) or (layout.owners.get(line.path) if line else None)
        imported = self.imports[-1] if self.imports else None
        sure_mode = self._without_doubtful_global(mode)
        before = self.process.fork() if self._try or mode.only_if_loaded else None
        is_module = isinstance(step, steps.LoadExtension)
        purpose = Purpose.MODULE if is_module else Purpose.CTYPES
        from_system = isinstance(step, steps.OpenLibrary) and step.from_system
        request = Request(name, purpose, sure_mode, owner, imported, line, self._try, from_system)
        load = self.process.open(request._replace(is_conditional=bool(self._condition)))
        opened = load.root.target
        if isinstance(step, steps.LoadExtension) and load.root.place:
            load.faults += self._contracts.faults_of(opened, step.module)
            if not (self._catches_all or self._condition) and any(map(_escapes, load.faults)):
                load.request, before = load.request._replace(guard=None), None
        if before and mode.only_if_loaded and (load.added or not load.root.place):
            self.process = before
            return not self._try
        self._record(load)
        if load.faults:
            self._report_limited_condition()
        is_stopped = not self._open_from_code(load)
        if before and (is_stopped or load.fails or not load.root.place):
            self.process = before.after_failure(self.process)
            return False
        if self._condition and sure_mode != mode:
            libraries = [load.root.target.library, *(loaded.library for loaded in load.added)]
            self.process.perhaps_global.update(dict.fromkeys(libraries, self._condition.line))
        own_imports = self._contracts.imports_of(opened) if is_module and load.root.place else ()
        return all(self._import(module, line, opened) for module in own_imports)

    def _open_from_code(self, load: Load) -> bool:
        """Follow the loads that a load's own code makes. False if one that it needs fails."""
        works, pending = True, [load]
        for done in pending:
            for request, opened in native_opens.at_load(self.process.world.install, done):
                before = None if opened.is_needed_at_load else self.process.fork()
                inner = self.process.open(request)
                if before and (inner.fails or not inner.root.place):
                    self.process = before.after_failure(self.process)
                else:
                    pending.append(self._record(inner))
                    works &= not inner.fails
        return works

    def _without_doubtful_global(self, mode: Mode) -> Mode:
        is_linux = self.process.world.platform.is_linux
        is_doubtful = self._condition and mode.is_global and is_linux
        if not is_doubtful:
            return mode
        self._report_limited_condition()
        return replace(mode, is_global=False)

    def _report_limited_condition(self) -> None:
        """Call when the answer depends on whether the current steps really run."""
        if self._condition and self._condition.limit:
            self.startup.give_up(self._condition.line, self._condition.limit)

    def _assume_own_libraries(self, line: Line) -> None:
        world = self.process.world
        owner = world.install.layout.owners.get(line.path)
        if owner not in self.unknown_loads and (self._condition or not self._try):
            self.unknown_loads = self.unknown_loads | {owner: line}
        if owner and owner not in self.process.findable:
            self.process.findable[owner] = line
            for binary in world.install.by_owner.get(owner, ()):
                library = world.library_of(binary)
                if library and not library.image.entry_points:
                    self.process.perhaps_global.setdefault(library, line)
