"""Cython's imports of C functions from another package's module, by name and signature.

Up to Cython 3.1 each is a C string, which the code passes right after the module's name. Later
ones pack a module's signatures and names into one entry of a table, which may be compressed.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby, pairwise, takewhile

from symscope.binary.constants_used import Constants
from symscope.binary.model import text
from symscope.binary.source import Buffer
from symscope.inputs.install.model import Binary
from symscope.loader.model import Breach, Library
from symscope.loader.world import World

LOST_FUNCTIONS = "lost-c-functions"
_IMPORTS_FUNCTIONS = b"does not export expected C "
_CALLED = b"PyCapsule_IsValid"
_NAME = re.compile(rb"[A-Za-z_]\w*")
_SIGNATURE = re.compile(rb"[A-Za-z_][\w *:<>,&]*\([ -~]*\)")
_PARAMETERS = re.compile(rb"[ *]\([\w *:<>,&.\[\]()]*\)\Z")
_LONGEST_NAME, _LONGEST_SIGNATURE = 200, 2000
_ONE_CALL = 56  # bytes of code
_ZLIB_START = re.compile(rb"\x78\xda")
_LZSS_START = re.compile(rb"\xff[ -~\n\t]{8}")
_IN_EVERY_TABLE = b"__main__"
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_LARGEST_TABLE = 4 << 20
_MOST_STARTS = 200

# The names, and the signatures.
_Functions = tuple[list[bytes], list[bytes]]


def _dotted_names(content: Buffer) -> frozenset[bytes]:
    """A kind of fact: the ends of strings that may name a module, if it imports C functions."""
    constants = Constants(content)
    strings = constants.data().split(b"\0") if constants.has(_IMPORTS_FUNCTIONS) else ()
    return frozenset(string[-_LONGEST_NAME:] for string in strings if b"." in string)


def _modules_named(world: World, binary: Binary) -> dict[bytes, Binary]:
    """No NUL need come before a string, so its start is unknown."""
    ends = defaultdict(list)
    for string in world.install.ask(binary, _dotted_names) or ():
        ends[string.rpartition(b".")[2]].append(string)
    return {
        name: other
        for name, other in (world.modules_by_name.items() if ends else ())
        if other is not binary
        if any(string.endswith(name) for string in ends.get(name.rpartition(b".")[2], ()))
    }


def _all_text(content: Buffer) -> bytes | None:
    """A kind of fact: its constants and its table. None if the table cannot be unpacked."""
    data = Constants(content).data()
    if _IN_EVERY_TABLE in data.replace(b"\0__main__\0", b"") or b"decompress" not in data:
        return data
    table = next((table for table in _unpacked(data) if _IN_EVERY_TABLE in table), None)
    return table and data + b"\0" + table


def _unpacked(data: bytes) -> Iterator[bytes]:
    for start in [*_ZLIB_START.finditer(data)][:_MOST_STARTS]:
        with suppress(zlib.error):
            yield zlib.decompressobj().decompress(data[start.start() :], _LARGEST_TABLE)
    if b"LZSS" in data:
        yield from (
            _from_lzss(data, s.start()) for s in [*_LZSS_START.finditer(data)][:_MOST_STARTS]
        )


def _from_lzss(data: bytes, at: int) -> bytes:
    """Only the code knows the length, so this goes on until the data makes no sense."""
    table = bytearray()
    with suppress(IndexError):
        while len(table) < _LARGEST_TABLE and any(data[at : at + 8]):
            flags, at = data[at], at + 1
            for bit in range(8):
                if flags >> bit & 1:
                    table.append(data[at])
                    at += 1
                    continue
                low, high, at = data[at], data[at + 1], at + 2
                if low < 0x80:
                    gap, length = low, high
                elif high < 0x80:
                    gap, length = low + (high >> 5 << 7), high & 0x1F
                else:
                    gap, length, at = low + ((high & 0x7F) << 7), data[at], at + 1
                if (start := len(table) - gap - length - 3) < 0:
                    return bytes(table)
                table += table[start : start + length + 3]
    return bytes(table)


def _passed_after_names(content: Buffer) -> dict[bytes, _Functions]:
    """A kind of fact: by the string that comes before them, which is the module's name."""
    constants = Constants(content)
    uses = [(use.at, constants.string_at(use.offset)) for use in constants.uses()]
    found: dict[bytes, _Functions] = {}
    for index, (_, module) in enumerate(uses[:-2]):
        first_call = [string for _, string in uses[index + 1 : index + 3]]
        if not any(map(_SIGNATURE.fullmatch, first_call)) or _SIGNATURE.fullmatch(module):
            continue
        names, signatures = found.setdefault(module, ([], []))
        for (before, _), (at, string) in pairwise(
            uses[index : index + 4096] if b"." in module else ()
        ):
            if at - before > _ONE_CALL:
                break
            if _SIGNATURE.fullmatch(string):
                signatures.append(string)
            elif _NAME.fullmatch(string):
                names.append(string)
            else:
                break
    return {module: functions for module, functions in found.items() if all(functions)}


def _packed_entries(table: bytes) -> Iterator[_Functions]:
    """An entry is its signatures, where a repeated one is empty, and then as many names.

    Nothing parts it from the entries beside it, so only what is surely its own is given.
    """
    slots = groupby(table.split(b"\0"), lambda slot: not slot or _is_signature(slot))
    runs = [(are_signatures, [*run]) for are_signatures, run in slots]
    for (are_signatures, signatures), (_, after) in pairwise(runs):
        names = [*takewhile(_NAME.fullmatch, after)] if are_signatures else []
        if names and len(names) <= len(signatures):
            own = [slot for slot in signatures[-len(names) :] if slot]
            first = _PARAMETERS.search(own[0][-_LONGEST_SIGNATURE:]) if own else None
            yield names[:-1], [first[0], *own[1:]] if first else []


def _is_signature(piece: bytes) -> bool:
    return piece.endswith(b")") and bool(_PARAMETERS.search(piece[-_LONGEST_SIGNATURE:]))


def breaches_of(world: World, library: Library, is_module: bool) -> list[Breach]:
    install, image, binary = world.install, library.image, library.binary
    if not (is_module and binary and image.raw_name(_CALLED) in image.referenced):
        return []
    named = _modules_named(world, binary) if len(install.by_owner) > 1 else {}
    providers = {name: other for name, other in named.items() if other.owner is not binary.owner}
    found = []
    for name, provider in providers.items():
        offered = install.ask(provider, _all_text)
        if not offered:
            continue
        whole = _strings_in(offered)  # it answers most questions without a search
        for names, signatures in _wanted(world, library, name, whole):
            lost = [n for n in names if n not in whole and not _has_name(offered, n)]
            changed = [s for s in signatures if s not in whole and s not in offered]
            if lost or changed:
                details = (text(name), *map(text, lost or changed))
                found.append(
                    Breach(LOST_FUNCTIONS, provider.owner, details, is_import_error=bool(lost))
                )
    return found


@lru_cache(maxsize=8)
def _strings_in(offered: bytes) -> frozenset[bytes]:
    return frozenset(offered.split(b"\0"))


def _wanted(
    world: World, library: Library, module: bytes, offered: frozenset[bytes]
) -> list[_Functions]:
    install, binary = world.install, library.binary
    own_text = install.ask(binary, _all_text) if binary else None
    if not (binary and own_text):
        return []
    if b"\0" + _IN_EVERY_TABLE + b"\0" in own_text and own_text.count(_IN_EVERY_TABLE) == 1:
        passed = (install.ask(binary, _passed_after_names) or {}).get(module)
        return [passed] if passed else []
    # The entries follow the sorted names, and end where the tables of line numbers begin. Beyond
    # those, unpacking has run past the table's end, and makes up entries from pieces of real ones.
    table = _NOT_ASCII.split(own_text[own_text.find(_IN_EVERY_TABLE + b"__") :], maxsplit=1)[0]
    # An entry may also be of its own exports, or of another module's.
    entries = [entry for entry in _packed_entries(table) if any(entry)]
    may_export = library.image.raw_name(b"PyCapsule_New") in library.image.referenced
    if len(_modules_named(world, binary)) == 1 and not may_export:
        return entries if len(entries) == 1 else []
    return [e for e in entries if 3 * len(offered.intersection(e[0])) > 2 * len(e[0])]


def _has_name(offered: bytes, name: bytes) -> bool:
    """A linker may merge a string into the end of another, and a table ends no entry with NUL."""
    return name + b"\0" in offered or b"\0" + name in offered
