"""No module of the source declares that it runs without the GIL."""

import re
from collections.abc import Iterator

from symscope.commands.port.sources.scene import Scene
from symscope.findings.records import Finding
from symscope.findings.rule import Rule

# How C, pybind11, PyO3, Cython and nanobind declare it.
_DECLARATION = re.compile(
    r"Py_MOD_GIL_NOT_USED|mod_gil_not_used|gil_used\s*[=(]\s*false|FREE_THREADED"
    r"|(?i:freethreading_compatible\W{1,8}true)"
)
_SETTINGS = ("setup.py", "pyproject.toml", "CMakeLists.txt", "meson.build")
_BINDING_LIBRARY = re.compile(r"(^|/)(pybind11|nanobind|pythoncapi.compat|pyo3)")


def modules_needing_it(scene: Scene) -> list[str]:
    tree, cargo = scene.tree, scene.stops.cargo
    if not any(machine.python.free_threaded for machine in scene.machines):
        return []
    texts = [code for path, code in tree.code.items() if not _BINDING_LIBRARY.search(path)]
    texts += (tree.read(path) or "" for path in tree.paths if path.endswith(_SETTINGS))
    is_declared = (
        any("Free Threading" in classifier for classifier in scene.project.classifiers)
        or (cargo and cargo.pyo3_limits.get("is_gil_free"))
        or any(map(_DECLARATION.search, texts))
    )
    cython = sorted(path for path in tree.paths if path.endswith(".pyx"))
    own = [path for path in scene.stops.entries if not _BINDING_LIBRARY.search(path)]
    return [] if is_declared or not scene.project.is_native else [*own, *cython]


def check(scene: Scene) -> Iterator[Finding]:
    free = [machine for machine in scene.machines if machine.python.free_threaded]
    if (modules := modules_needing_it(scene)) and not all(map(scene.stops.on, free)):
        yield RULE.finding(
            "note",
            [scene.project.name],
            f"{scene.project.name} does not declare support for free-threading",
            why="it may build for a free-threaded Python, but its import then turns the GIL on.",
            fix=[
                "make the module thread-safe, and declare it with Py_mod_gil or your binding tool"
            ],
            files=modules[:3],
        )


RULE = Rule(
    "needs-the-gil",
    """No module of the source declares that it runs without the GIL.

    A free-threaded Python turns the GIL on, with a warning, when it imports such a module. The plan
    builds no free-threaded wheel for it, unless `--python` names one.

    Make the module thread-safe, and declare that: `Py_mod_gil` in C, `freethreading_compatible` in
    Cython, `py::mod_gil_not_used()` in pybind11 or `gil_used = false` in PyO3.
    """,
    check,
)
