"""The libraries that a CMake build makes, and what links to them."""

import re

from symscope.commands.port.sources.cmake.interpreter import MODULE_MAKERS, Call, Trace
from symscope.commands.port.sources.cmake.variables import UNKNOWN


def libraries(trace: Trace, kind: str) -> dict[str, Call]:
    """The libraries that are `MODULE`, `SHARED` or `STATIC`, by name."""
    calls = trace.named("add_library", *MODULE_MAKERS)
    return {call.args[0]: call for call in calls if call.args and _kind(call) == kind}


def _kind(call: Call) -> str | None:
    stated = [arg for arg in call.args[1:] if arg in ("MODULE", "SHARED", "STATIC", "IMPORTED")]
    if stated:
        return stated[-1]
    is_module = call.name in MODULE_MAKERS and call.args[1:2] != [UNKNOWN]
    return "MODULE" if is_module else None


def links_to(trace: Trace, library: str) -> list[Call]:
    if UNKNOWN in library:
        return []
    return [
        call
        for call in trace.named("target_link_libraries")
        if library in (re.sub(r"^\$<BUILD_INTERFACE:(.*)>$", r"\1", arg) for arg in call.args[1:])
    ]


def shown(text: str) -> str:
    return " ".join(re.sub("[\0\1]", "…", text).split())
