"""The system libraries that a platform tag promises, and what is known of their exports."""

import posixpath
import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from symscope.binary.model import Trait
from symscope.platforms import data
from symscope.platforms.machine import Release, System


class Promise(NamedTuple):
    name: str
    exports: Mapping[bytes, int]
    # Names beyond `exports` that it is taken to define when nothing else does.
    claims: re.Pattern[bytes] | None = None
    needs: tuple[str, ...] = ()
    version_families: tuple[str, ...] = ()


def _promise(name: str, entry: Mapping[str, Any]) -> Promise:
    listed = data.symbol_list(entry["symbols"]) if "symbols" in entry else {}
    unique = Trait.UNIQUE | Trait.DATA
    exports = {symbol: unique if remark else 0 for symbol, remark in listed.items()}
    claims = re.compile(entry["claims"].encode()) if "claims" in entry else None
    needs, families = tuple(entry.get("needs", ())), tuple(entry.get("families", ()))
    return Promise(name, exports, claims, needs, families)


@cache
def linux_library(system: System, name: str) -> Promise | None:
    entry = data.table("linux")[system].get(name)
    return None if entry is None else _promise(name, entry)


@cache
def c_runtime_names() -> frozenset[bytes]:
    """Names that belong to a system's C or C++ runtime, so that no Python package supplies them."""
    lists = ("libc", "libm", "libgcc_s", "libstdc++", "musl")
    return frozenset().union(*(data.symbol_list(name) for name in lists))


@cache
def macos_runtimes() -> tuple[Promise, ...]:
    """libSystem, then the C++ and Objective-C runtimes."""
    return tuple(_promise(*item) for item in data.table("macos")["runtimes"].items())


def macos_library(path: str, named_directly: bool) -> Promise | None:
    """The library that the shared cache holds at a path, if it can be trusted to hold one."""
    for runtime in macos_runtimes():
        if runtime.name == path:
            return runtime
    folder, leaf = posixpath.split(path)
    if named_directly:
        is_cached = path.startswith(("/usr/lib/", "/System/Library/", "/System/iOSSupport/"))
    else:
        is_cached = (
            (folder == "/usr/lib" and leaf.partition(".")[0] in data.table("macos")["usr_lib"])
            or (folder == "/usr/lib/swift" and leaf.startswith("libswift"))
            or path.startswith("/System/Library/")
        )
    return Promise(path, {}) if is_cached else None


@cache
def windows_dlls(group: str) -> frozenset[str]:
    """The DLL names of one group of windows.toml: known, system or redistributable."""
    names = data.table("windows")[group].split()
    return frozenset(name if "." in name else f"{name}.dll" for name in names)


def is_in_system32(dll: str, arch: str | None) -> bool:
    """Whether every current Windows has a DLL, given in lower case, for this processor."""
    having = data.symbol_list("system32").get(dll.encode(errors="replace"))
    if having is None:
        return dll in windows_dlls("known") or dll in windows_dlls("system")
    return not having or not arch or arch.encode() in having.split()


@cache
def macos_arrivals() -> dict[bytes, Release]:
    """The names of libc++ and libSystem that came after macOS 10.9, each with its release."""
    return {name: _release(remark) for name, remark in data.symbol_list("macos_arrivals").items()}


@cache
def manylinux_exceptions() -> dict[bytes, Release | None]:
    """The libraries and symbols that tags promise only from some release on, or never."""
    listed = data.symbol_list("manylinux_exceptions")
    return {name: _release(remark) if remark else None for name, remark in listed.items()}


def _release(dotted: bytes) -> Release:
    major, minor = map(int, dotted.split(b"."))
    return major, minor


def is_api_set(dll: str) -> bool:
    return dll.startswith(("api-ms-", "ext-ms-"))
