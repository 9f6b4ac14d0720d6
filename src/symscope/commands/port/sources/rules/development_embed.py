"""The build asks for libpython, which the images for Linux wheels lack."""

from collections.abc import Iterator

from symscope.commands.port.sources.cmake.conditions import truth
from symscope.commands.port.sources.cmake.interpreter import MODULE_MAKERS, Call, Trace
from symscope.commands.port.sources.cmake.targets import libraries, links_to, shown
from symscope.commands.port.sources.scene import Scene
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import listing

_EMBEDDING = ("Python::Python", "Python3::Python", "pybind11::embed")


def check(scene: Scene) -> Iterator[Finding]:
    if not scene.machine.platform.is_linux:
        return
    trace = scene.build.cmake
    shared = _shared_modules(trace)
    finds = [call for call in trace.named("find_package") if _requires_embed(call)]
    links = [(name, call) for name in _EMBEDDING for call in links_to(trace, name)]
    links = [(name, call) for name, call in links if all(g.is_certain for g in call.guards)]
    evidence = [f"{call.place} makes {shown(name)} SHARED" for name, call in shared.items()]
    evidence += [f"{call.place} requires {_component(call)}" for call in finds]
    evidence += [f"{call.place} links {shown(call.args[0])} to {name}" for name, call in links]
    if not evidence:
        return
    users = {name: calls for name in shared if (calls := links_to(trace, name))}
    fix = []
    if free := [shown(name) for name in shared if name not in users]:
        fix.append(f"change SHARED to MODULE for {listing(free, 8)}")
    for name, calls in users.items():
        evidence += [f"{call.place} links {shown(call.args[0])} to {name}" for call in calls]
        fix.append(
            f"{name} is linked to, so it cannot simply become a MODULE: "
            f"make it with add_library({name} SHARED …) and link it to Python::Module"
        )
    if finds:
        fix.append("ask find_package for Development.Module instead")
    if links:
        fix.append("link to Python::Module or pybind11::module instead")
    calls = [*shared.values(), *finds, *(call for _, call in links)]
    yield RULE.finding(
        "warning",
        [scene.project.name],
        "the build needs Development.Embed, which manylinux and musllinux images lack",
        evidence=dict.fromkeys(evidence),
        why="CMake links a SHARED Python library to libpython. The images have none, "
        "since an extension takes Python's symbols from the interpreter.",
        fix=fix,
        files=[call.place.location for call in calls],
    )


def _shared_modules(trace: Trace) -> dict[str, Call]:
    # pybind11's older way of finding Python never links a module to libpython.
    is_classic = truth(trace.cache.get("PYBIND11_FINDPYTHON", "ON")) is False
    return {
        name: call
        for name, call in libraries(trace, "SHARED").items()
        if call.name in MODULE_MAKERS and not (is_classic and call.name.startswith("pybind11"))
    }


def _requires_embed(call: Call) -> bool:
    is_python = call.args[:1] in (["Python"], ["Python3"])
    return is_python and "REQUIRED" in call.args and _component(call) is not None


def _component(call: Call) -> str | None:
    is_optional = False
    for arg in call.args:
        if arg in ("COMPONENTS", "OPTIONAL_COMPONENTS"):
            is_optional = arg == "OPTIONAL_COMPONENTS"
        elif arg in ("Development", "Development.Embed") and not is_optional:
            return arg
    return None


RULE = Rule(
    "development-embed",
    """A CMake build needs libpython, which manylinux and musllinux images lack.

    `pybind11_add_module(… SHARED)`, `Python_add_library(… SHARED)`, a required `Development`
    component and a link to `Python::Python` all need FindPython's `Development.Embed`.

    Build modules as `MODULE`, and ask for `Development.Module`. CMake refuses to link to a
    `MODULE`, so make a module that others link to with `add_library(… SHARED)`, and link it to
    `Python::Module`.
    """,
    check,
)
