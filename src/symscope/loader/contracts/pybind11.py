"""pybind11's table of C++ types, which all the modules with one kind of internals share."""

import re
from collections.abc import Iterator
from string import ascii_letters, digits
from typing import NamedTuple

from symscope.binary.constants_used import Constants
from symscope.binary.source import Buffer
from symscope.inputs.install.model import Install
from symscope.loader.model import Library

_CALLED = b"PyInstanceMethod_New"
_INTERNALS = b"__pybind11_internals_v"
# A symbol of `class_<T>` or `enum_<T>`, up to where T begins.
_BINDER = re.compile(rb"_ZN8pybind11(?:6class_|5enum_)I(?=N?[1-9])([^\0]*)")
_CONSTRUCTOR = re.compile(rb"EC[125]I")
_TYPE_NAME = re.compile(rb"N?[1-9]\w{3,200}")
_WORD = (ascii_letters + digits + "_").encode()
_LENGTH = re.compile(rb"[1-9]\d{0,2}")


class Types(NamedTuple):
    """Each as the parts of its qualified name."""

    registered: frozenset[tuple[bytes, ...]]  # for the whole process, as a symbol shows
    local: frozenset[tuple[bytes, ...]]
    # Without symbols: it has the type's information, and its bare name as a string.
    perhaps_registered: frozenset[tuple[bytes, ...]]


def _internals(content: Buffer) -> bytes:
    """A kind of fact."""
    constants = Constants(content)
    place = constants.find(_INTERNALS)
    return constants.string_at(place) if place else b""


def _types(content: Buffer) -> tuple[frozenset[tuple[bytes, ...]], ...]:
    """A kind of fact: the fields of `Types`."""
    made, local, bound = (set[tuple[bytes, ...]]() for _ in range(3))
    constants = Constants(content)
    for binder in (m for part in constants.tables() for m in _BINDER.finditer(content, *part)):
        if name := _qualified_name(binder[1]):
            bound.add(name)
            if _CONSTRUCTOR.search(binder[1]):
                (local if b"12module_local" in binder[1] else made).add(name)
    data = b"" if bound else constants.data()
    strings = set(data.split(b"\0"))
    named = {name for name in _named_types(strings) if name[-1] in strings}
    return frozenset(made - local), frozenset(local), frozenset(bound or named)


def _named_types(strings: set[bytes]) -> Iterator[tuple[bytes, ...]]:
    # Other data may come right before a name, with no NUL between.
    ends = (string[len(string.rstrip(_WORD)) :] for string in strings)
    names = filter(None, map(_qualified_name, filter(_TYPE_NAME.fullmatch, ends)))
    return (name for name in names if name[0] != b"pybind11")


def _qualified_name(mangled: bytes) -> tuple[bytes, ...]:
    """Empty for a template's instance, and for a type that is private to its file."""
    is_nested = mangled.startswith(b"N")
    parts, at = list[bytes](), int(is_nested)
    while (length := _LENGTH.match(mangled, at)) and (is_nested or not parts):
        at = length.end() + int(length[0])
        parts.append(mangled[length.end() : at])
    following = mangled[at : at + 1]
    is_whole = following == b"E" if is_nested else following != b"I" and at <= len(mangled)
    return tuple(parts) if is_whole and not any(p.startswith(b"_GLOBAL__N") for p in parts) else ()


def internals_of(install: Install, library: Library) -> bytes | None:
    is_alike = library.image.raw_name(_CALLED) in library.image.referenced
    return install.ask(library.binary, _internals) if is_alike and library.binary else None


def types_of(install: Install, library: Library) -> Types:
    facts = install.ask(library.binary, _types) if library.binary else None
    return Types(*(facts or [frozenset()] * 3))
