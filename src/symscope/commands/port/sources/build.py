"""One reading of a project's build files for one machine."""

from dataclasses import dataclass

from symscope.commands.port.sources.cmake.configuration import trace_cmake
from symscope.commands.port.sources.cmake.interpreter import Trace
from symscope.commands.port.sources.cmake.python_runs import read_python_runs
from symscope.commands.port.sources.meson import read_meson
from symscope.commands.port.sources.scripts import FatalError, Scripts
from symscope.commands.port.sources.settings import pyproject, table
from symscope.commands.port.sources.tree import SourceTree
from symscope.platforms.machine import Machine


@dataclass(frozen=True)
class Build:
    scripts: Scripts
    cmake: Trace
    refusals: list[FatalError]  # each follows from a test whose outcome is certain
    unread: dict[str, str]


def read_scripts(tree: SourceTree, machine: Machine) -> Scripts:
    system = table(pyproject(tree), "build-system")
    scripts = Scripts(tree, machine)
    # An in-tree back end nearly always wraps setuptools.
    runs_setup = (
        "setuptools" in str(system.get("build-backend", "setuptools")) or "backend-path" in system
    )
    if "setup.py" in tree.paths and runs_setup:
        scripts.read_file("setup.py")
    return scripts


def read_build(tree: SourceTree, machine: Machine) -> Build:
    backend = table(pyproject(tree), "build-system").get("build-backend")
    scripts = read_scripts(tree, machine)
    refusals, unread = list(scripts.refusals), {}
    if backend == "mesonpy":
        meson = read_meson(tree, machine)
        refusals += meson.refusals
        unread = meson.unread
    cmake = (None if backend == "mesonpy" else trace_cmake(tree, machine, scripts.words)) or Trace()
    read_python_runs(cmake, scripts)
    for call in cmake.named("message"):
        if call.guards:
            test = call.guards[-1].place
            # Every clause of the chain counts: an `else()` is only as sure as the tests before it.
            if all(guard.is_certain for guard in call.guards if guard.place == test):
                refusals.append(FatalError(call.place, test, "".join(call.args[1:])))
    return Build(scripts, cmake, refusals, unread | scripts.unread | cmake.unread)
