"""glibc as the judge of a real environment: every binding in its trace must be predicted."""

import os
from dataclasses import dataclass
from functools import cache

from symscope.commands.run import glibc_trace as trace
from symscope.inputs.gather import Inputs
from symscope.inputs.targets import Selection
from symscope.loader.model import Outcome, Purpose, Request
from symscope.loader.scenarios import analyse
from symscope.loader.session import start_process
from symscope.loader.world import World
from symscope.startup.steps import Mode
from tests.support.tools import run

_IMPORT = "import importlib, sys\nfor name in sys.argv[1:]: importlib.import_module(name)"
_real_path = cache(os.path.realpath)


@dataclass
class Comparison:
    files: int
    bindings: int
    disagreements: list[str]

    def __str__(self):
        return (
            f"{self.files} files, {self.bindings} bindings, {len(self.disagreements)} disagreements"
        )


def try_environment(prefix, modules, scratch):
    opens, real = _observe(prefix, modules, scratch)
    real = {binding for binding in real if binding[0].startswith(f"{prefix}/")}
    assert real, "these imports load none of the environment's binaries"
    (install,) = Inputs(Selection(targets=(str(prefix),)))

    process = start_process(World(install))
    for path, is_global in opens:
        process.open(Request(path, Purpose.CTYPES, Mode(is_global=is_global)))

    names = (_module_name(install, path) for path, _ in opens)
    # The modules that were asked for come last, for what pure Python loads through ctypes.
    imports = list(dict.fromkeys([*filter(None, names), *modules]))
    (scenario,) = analyse(install, imports=imports).scenarios
    return {
        "opened in order": _compare(real, process),
        "imported in order": _compare(real, scenario.process),
    }


def _observe(prefix, modules, scratch):
    """Each dlopen with whether it made anything global, and each relocation's binding."""
    variables = {"LD_BIND_NOW": "1", "LD_DEBUG": trace.CATEGORIES}
    variables["LD_DEBUG_OUTPUT"] = str(scratch / "trace")
    script = f"import os; print(os.getpid())\n{_IMPORT}"
    done = run(
        prefix / "bin/python", "-c", script, *modules, env=os.environ | variables, cwd=scratch
    )
    opens, bindings = [], set()
    with open(scratch / f"trace.{done.stdout.split()[0]}", "rb") as lines:
        made_global = set()
        for record in trace.read_trace(lines):
            match record:
                case trace.Bound(asker, target, name, version, is_relocation=True):
                    bindings.add((_real_path(asker), name, version, _real_path(target)))
                case trace.Unloaded(path):
                    opens = [opened for opened in opens if opened[0] != path]
                    bindings = {b for b in bindings if b[0] != _real_path(path)}
                case trace.Opened(path):
                    opens.append((path, path in made_global))
                # A new object joins the global scope before its `Opened`, an old one after it.
                case trace.MadeGlobal(path) if opens and opens[-1][0] == path:
                    opens[-1] = (path, True)
                case trace.MadeGlobal(path):
                    made_global.add(path)
    return opens, bindings


def _module_name(install, path):
    binary = install.binary_at(path)
    for site in install.layout.site_dirs:
        if path.startswith(f"{site}/"):
            name = path[len(site) + 1 :].partition(".")[0].replace("/", ".")
            if name.rpartition(".")[2] in install.image_of(binary).entry_points:
                return name
    return None


def _compare(real, process):
    predicted = {
        (_real_path(library.name), name, found.references.version, _real_path(found.target.name))
        for library, loaded in process.loaded.items()
        for found in loaded.bindings
        if found.outcome is Outcome.BOUND
        for name in found.names
    }
    askers = {binding[0] for binding in real}
    predicted = {binding for binding in predicted if binding[0] in askers}
    disagreements = [
        f"{side}: {asker} binds {name.decode()}{f'@{version}' if version else ''} to {target}"
        for side, only in (("only real", real - predicted), ("only predicted", predicted - real))
        for asker, name, version, target in only
    ]
    return Comparison(len(askers), len(real), sorted(disagreements))
