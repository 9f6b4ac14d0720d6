"""The lines that glibc's ld.so writes under LD_DEBUG, as records."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

# The value of LD_DEBUG that yields every kind of record.
CATEGORIES = "bindings,files,reloc,scopes"


class Bound(NamedTuple):
    """A lookup that succeeded. One that finds nothing for a weak reference leaves no line."""

    asker: str
    target: str
    name: bytes
    version: str | None
    # False for dlsym and for a lazy call, which look alike. LD_BIND_NOW leaves only dlsym.
    is_relocation: bool


class Requested(NamedTuple):
    """A name that no loaded object answers to, so that a search begins."""

    name: str
    asker: str
    is_dlopen: bool


class Relocating(NamedTuple):
    """An object is being relocated. That happens once, after its dependencies."""

    path: str


class Initialising(NamedTuple):
    path: str


class MadeGlobal(NamedTuple):
    path: str


class Opened(NamedTuple):
    """A dlopen succeeded, perhaps on an object that was loaded already."""

    path: str


class Unloaded(NamedTuple):
    """An object was unloaded, by dlclose or because the dlopen that brought it failed."""

    path: str


class Failed(NamedTuple):
    """A load or a lookup failed. That includes a dlsym whose failure the program expects."""

    path: str
    message: str


Record = Bound | Requested | Relocating | Initialising | MadeGlobal | Opened | Unloaded | Failed

_PREFIX = re.compile(rb" *\d+:\t")
_FILE = rb"(.*?) \[\d+\]"  # the number is its namespace
_BOUND = re.compile(rb"binding file %b to %b: \w+ symbol `(.*?)'(?: \[(.*?)\])?" % (_FILE, _FILE))
_REQUESTED = re.compile(rb"file=%b;  (needed|dynamically loaded) by %b$" % (_FILE, _FILE))
_FAILED = re.compile(rb"(.*?): error: (.*) \((?:fatal|continued)\)$")
_ABOUT_ONE_FILE = (
    (re.compile(rb"relocation processing: (.*?)(?: \(lazy\))?$"), Relocating),
    (re.compile(rb"calling init: (.*)"), Initialising),
    (re.compile(rb"add %b to global scope" % _FILE), MadeGlobal),
    (re.compile(rb"opening file=%b; direct_opencount" % _FILE), Opened),
    (re.compile(rb"file=%b;  destroying link map" % _FILE), Unloaded),
)

_decode = lru_cache(maxsize=1024)(os.fsdecode)


def read_trace(lines: Iterable[bytes]) -> Iterator[Record]:
    """One process's trace. Lines of any other kind, such as the program's own, are skipped.

    Paths are spelt as the loader opened them, and the program goes by its `argv[0]`.
    """
    relocating = None
    for line in lines:
        prefix = _PREFIX.match(line)
        if prefix is None:
            continue
        message = line[prefix.end() :].rstrip(b"\n")
        if bound := _BOUND.match(message):
            asker, version = _decode(bound[1]), _decode(bound[4]) if bound[4] else None
            yield Bound(asker, _decode(bound[2]), bound[3], version, asker == relocating)
        elif record := _other_record(message):
            relocating = record.path if isinstance(record, Relocating) else None
            yield record


def _other_record(message: bytes) -> Record | None:
    for pattern, kind in _ABOUT_ONE_FILE:
        if found := pattern.match(message):
            return kind(_decode(found[1]))
    if found := _REQUESTED.match(message):
        return Requested(_decode(found[1]), _decode(found[3]), found[2] != b"needed")
    if found := _FAILED.match(message):
        return Failed(_decode(found[1]), _decode(found[2]))
    return None
