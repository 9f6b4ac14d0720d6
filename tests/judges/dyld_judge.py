"""macOS's dyld as a judge: the same dlopen calls, made for real and in the model."""

import platform
import shutil
from pathlib import Path

from symscope.loader.model import Purpose, Request
from symscope.startup.steps import Mode
from tests.judges import dyld_graph
from tests.judges.outcome import Outcome, Slot, modelled_process, predict, read_outcomes
from tests.support.tools import run

DRIVER = Path(__file__).with_name("dyld_driver.c")


class Dyld:
    """Builds with Apple's own compiler and linker, whatever else is on the PATH."""

    def __init__(self, scratch):
        self.arch = platform.machine()
        self.driver = scratch / "driver"
        self.compile(DRIVER, "-o", self.driver)

    def compile(self, *arguments):
        run("/usr/bin/clang", "-arch", self.arch, "-mmacosx-version-min=12.0", *arguments)

    def generate(self, seed):
        return dyld_graph.generate(seed)

    def try_graph(self, graph, root):
        """The real outcomes, and the predicted ones."""
        self.build(graph, root)
        return self.observe(graph, root), self.predict(graph, root)

    def build(self, graph, root):
        for library in graph.libraries:
            output = root / library.path
            output.parent.mkdir(parents=True, exist_ok=True)
            output.with_suffix(".c").write_text(dyld_graph.source_of(library))
            needs = [root / need.path for need in library.needs]
            self.compile(output.with_suffix(".c"), "-o", output, *self.options(library), *needs)
        shutil.copy(self.driver, root / "driver")

    def options(self, library):
        return [
            *("-dynamiclib", "-install_name", f"@rpath/{library.leaf}"),
            "-Wl,-undefined,dynamic_lookup",
            "-Wl,-fixup_chains" if library.is_chained else "-Wl,-no_fixup_chains",
            *(f"-Wl,-rpath,{entry}" for entry in library.rpaths),
        ]

    def observe(self, graph, root):
        arguments = [part for mode, path in graph.opens for part in (mode, root / path)]
        done = run(root / "driver", *arguments, check=False, env={})
        (root.parent / "driver.log").write_text(done.stdout + done.stderr)
        real = read_outcomes(done.stdout, lambda path: path or None)
        assert (done.returncode, len(real)) == (0, len(graph.opens)), done
        # Constructors run in an order of their own.
        return [Outcome(one.succeeded, None, sorted(one.files), one.slots) for one in real]

    def predict(self, graph, root):
        process = modelled_process(root, root / "driver", platform=f"macosx_14_0_{self.arch}")
        libraries = {library.path: library for library in graph.libraries}
        predicted = []
        for mode, path in graph.opens:
            flags = Mode(is_global=dyld_graph.MODES[mode])
            request = Request(str(root / path), Purpose.PLUG_IN, flags)
            outcome, process = predict(process, request, root)
            slots = {slot for file in outcome.files for slot in _slots(libraries[file], outcome)}
            predicted.append(Outcome(outcome.succeeded, None, sorted(outcome.files), slots))
        return predicted


def _slots(library, outcome):
    """A reference that the linker settled has no binding, and stays in its own library."""
    for name in (f"_{name}" for name in library.references):
        targets = {s.target for s in outcome.slots if (s.asker, s.name) == (library.path, name)}
        yield from (Slot(library.path, name, False, end) for end in targets or {library.path})
