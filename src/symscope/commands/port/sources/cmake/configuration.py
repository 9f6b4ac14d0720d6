"""How the wheel's build starts CMake: in which folder, with what set."""

import functools
import json
import re
from collections.abc import Sequence
from itertools import pairwise

from symscope.commands.port.sources.cmake.interpreter import Interpreter, Trace
from symscope.commands.port.sources.cmake.variables import ROOT, UNKNOWN, Values, Variables
from symscope.commands.port.sources.settings import Table, pyproject, strings, table
from symscope.commands.port.sources.tree import SourceTree
from symscope.platforms.machine import Machine, System

_DEFINITION = re.compile(r"(?:^|\s)-D\s*(\w+)(?::\w+)?=(\S*)")


def trace_cmake(tree: SourceTree, machine: Machine, script_words: Sequence[str]) -> Trace | None:
    """Follow the CMake build, if there is one. `script_words` are the strings in setup.py."""
    toml = pyproject(tree)
    backend = str(table(toml, "build-system").get("build-backend", ""))
    settings = table(toml, "tool", "scikit-build")
    folder = _top_folder(tree, backend, settings)
    if folder is None:
        return None
    words = [*script_words, *strings(table(settings, "cmake").get("args"))]
    cache: Values = {}
    if settings or backend.startswith("scikit_build") or "skbuild" in (tree.read("setup.py") or ""):
        cache["SKBUILD"] = "2"
    presets = [after for word, after in pairwise(words) if word == "--preset"]
    presets += [word.partition("=")[2] for word in words if word.startswith("--preset=")]
    unread = {}
    try:
        cache |= _preset(tree, presets[0]) if presets else {}
    except (ValueError, RecursionError) as error:
        unread["CMakePresets.json"] = str(error)
    for word in words:
        cache.update(_DEFINITION.findall(word))
    cache |= {name: _text(value) for name, value in table(settings, "cmake", "define").items()}
    trace = Interpreter(tree, Variables([_platform_variables(machine)], cache)).run(folder)
    trace.unread |= unread
    return trace


def _top_folder(tree: SourceTree, backend: str, settings: Table) -> str | None:
    if settings or backend.startswith(("scikit_build", "py_build_cmake")):
        return str(table(settings, "cmake").get("source-dir", ""))
    script = tree.read("setup.py")
    # Without a script, only a backend that we don't know can be what runs it.
    may_run_it = script is None and not backend.startswith(("maturin", "flit", "poetry"))
    if may_run_it and "CMakeLists.txt" in tree.paths:
        return ""
    if not re.search(r"(?i)cmake|skbuild", script or ""):
        return None
    if "CMakeLists.txt" in tree.paths:
        return ""
    nested = [path for path in tree.paths if path.partition("/")[2] == "CMakeLists.txt"]
    return nested[0].partition("/")[0] if len(nested) == 1 else None


def _preset(tree: SourceTree, wanted: str) -> Values:
    document = json.loads(tree.read("CMakePresets.json") or "{}")
    listed = document.get("configurePresets") if isinstance(document, dict) else None
    presets = listed if isinstance(listed, list) else []
    by_name = {str(preset.get("name")): preset for preset in presets if isinstance(preset, dict)}

    @functools.cache
    def values(name: str) -> Values:
        if name not in by_name:
            raise ValueError(f"it has no preset {name}")
        found: Values = {}
        for parent in reversed(strings(by_name[name].get("inherits"))):
            found |= values(parent)
        own = table(by_name[name], "cacheVariables")
        return found | {key: _text(value) for key, value in own.items()}

    return values(wanted)


def _text(value: object) -> str:
    if isinstance(value, dict):  # a preset's typed value, or scikit-build-core's `{env, default}`
        return _text(value.get("value", value.get("default", "")))
    if isinstance(value, bool):
        return "ON" if value else "OFF"
    text = ";".join(strings(value)) if isinstance(value, list) else str(value)
    return re.sub(r"\$\w*\{\w*\}", UNKNOWN, text.replace("${sourceDir}", ROOT))


def _platform_variables(machine: Machine) -> Values:
    platform = machine.platform
    is_windows = platform.system is System.WINDOWS
    flags = {
        "WIN32": is_windows,
        "UNIX": not is_windows,
        "APPLE": platform.system is System.MACOS,
        "LINUX": platform.is_linux,
    }
    values: Values = {
        "MSVC": "1" if is_windows else None,
        "CMAKE_VERSION": "3.31.0",
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_BINARY_DIR": "/build",
        "CMAKE_SIZEOF_VOID_P": "4" if platform.arch in ("x86", "arm") else "8",
        "CMAKE_OSX_ARCHITECTURES": platform.processor if flags["APPLE"] else None,
    }
    for unset in "CROSSCOMPILING TOOLCHAIN_FILE MODULE_PATH SCRIPT_MODE_FILE".split():
        values[f"CMAKE_{unset}"] = None
    if not is_windows:
        values["CMAKE_GENERATOR_PLATFORM"] = values["CMAKE_VS_PLATFORM_NAME"] = None
    for name, holds in flags.items():
        values[name] = values[f"CMAKE_HOST_{name}"] = "1" if holds else None
    for prefix in ("CMAKE", "CMAKE_HOST"):
        values[f"{prefix}_SYSTEM_NAME"] = machine.markers["platform_system"]
        values[f"{prefix}_SYSTEM_PROCESSOR"] = platform.processor
    return values
