"""The names that a CPython interpreter exports."""

import re
from functools import cache

from symscope.platforms import data
from symscope.platforms.machine import Python, Release

# The C API's prefix, less the libraries that imitate it. It covers the names of other builds.
API_NAME = re.compile(rb"_?Py(?!Init_|Array_|UFunc_|Side|Qt)[A-Z_]|_?PyPy|Py_")
_LIBPYTHON = re.compile(r"(libpython[23].*|python[23]\d*t?(_d)?\.dll|python3?t?)", re.IGNORECASE)


def is_libpython(library: str) -> bool:
    """Whether a needed library is an interpreter: a libpython, a DLL or a framework."""
    return bool(_LIBPYTHON.fullmatch(library.rpartition("/")[2]))


def listed_versions() -> tuple[Release, ...]:
    return _listed()[0]


def is_too_new(python: Python) -> bool:
    """Whether a CPython came after the last one that is listed."""
    return python.implementation == "cp" and python.version > listed_versions()[-1]


def _releases(remark: bytes) -> tuple[Release, ...]:
    return tuple((3, int(version[2:])) for version in remark.split())


@cache
def _listed() -> tuple[tuple[Release, ...], dict[bytes, bytes]]:
    names = dict(data.symbol_list("python"))
    return _releases(names.pop(b"*")), names


def versions_with(name: bytes) -> tuple[Release, ...]:
    """The versions that export a name, of those listed; none if the name is unknown."""
    covered, names = _listed()
    return (_releases(names[name]) or covered) if name in names else ()


@cache
def exported_and_absent(python: Python) -> tuple[frozenset[bytes], frozenset[bytes]]:
    """The listed names that this Python has, and those that only other versions have."""
    covered, names = _listed()
    if python.implementation != "cp":
        return frozenset(), frozenset()
    version = b"%d.%d" % python.version
    present = frozenset(n for n, remark in names.items() if not remark or version in remark.split())
    is_covered = python.version in covered and not python.free_threaded
    return present, frozenset(names) - present if is_covered else frozenset()
