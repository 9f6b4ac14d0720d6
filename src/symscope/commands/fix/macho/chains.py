"""Rebinding in chained fixups: a bind to the image's own definition becomes a rebase."""

import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from symscope.binary.macho import constants as c
from symscope.binary.macho.header import MachFile
from symscope.binary.model import text
from symscope.binary.source import Source
from symscope.commands.fix.macho.commands import Slice
from symscope.findings.edits import UnsafeEdit

DYLD_CHAINED_PTR_64, DYLD_CHAINED_PTR_64_OFFSET, DYLD_CHAINED_PTR_START_NONE = 2, 6, 0xFFFF

_WHAT = "the chained fixups"
_IS_BIND, _NEXT, _IMPORT, _TARGET_BITS = 1 << 63, 0xFFF << 51, 0xFFFFFF, 36
# An entry's layout, the width of its library ordinal, and where its name's offset starts.
_IMPORT_FORMS = {
    c.DYLD_CHAINED_IMPORT: ("I", 8, 9),
    c.DYLD_CHAINED_IMPORT_ADDEND: ("Ii", 8, 9),
    c.DYLD_CHAINED_IMPORT_ADDEND64: ("Qq", 16, 32),
}
_SEARCHES = (c.BIND_SPECIAL_DYLIB_FLAT_LOOKUP, c.BIND_SPECIAL_DYLIB_WEAK_LOOKUP)


class _Slot(NamedTuple):
    offset: int
    value: int
    base: int  # what a rebase in this segment adds to an offset in the image


def rebind(part: Slice, own: Mapping[bytes, int | None], ordinals: Mapping[bytes, int]) -> None:
    """`own` has the addresses of the image's definitions, and `ordinals` names dependencies."""
    start, size = struct.unpack_from("<II", part.command(c.LC_DYLD_CHAINED_FIXUPS) or b"", 8)
    table = part.file.source.window(start, size, _WHAT)
    _, starts, imports, names, count, form = table.unpack("6I", 0, _WHAT)
    layout, bits, name_shift = _IMPORT_FORMS[form]
    mask = (1 << bits) - 1
    searches = {ordinal & mask for ordinal in _SEARCHES}
    targets: dict[int, int] = {}
    # dyld resolves every import, used or not, so those that become rebases leave the table.
    kept: dict[int, bytes] = {}
    for index, (entry, *addend) in enumerate(table.records(layout, imports, count, _WHAT)):
        name = table.string(names + (entry >> name_shift), _WHAT)
        if name in own and entry & mask in (*searches, c.BIND_SPECIAL_DYLIB_SELF):
            if (address := own[name]) is None:
                raise UnsafeEdit(f"{text(name)} has no fixed place in it")
            targets[index] = address + sum(addend)
            continue
        if name in ordinals and entry & mask in searches:
            entry = entry & ~mask | ordinals[name]
        kept[index] = struct.pack(f"<{layout}", entry, *addend)
    positions = {old: new for new, old in enumerate(kept)}
    for slot in _binds(part.file, table, starts) if targets else ():
        struct.pack_into("<Q", part.data, slot.offset, _rewritten(slot, targets, positions))
    room = count * struct.calcsize(f"<{layout}")
    part.overwrite(start + imports, room, b"".join(kept.values()), _WHAT)
    struct.pack_into("<I", part.data, start + 16, len(kept))


def _rewritten(slot: _Slot, targets: Mapping[int, int], positions: Mapping[int, int]) -> int:
    index = slot.value & _IMPORT
    if index in positions:
        return slot.value & ~_IMPORT | positions[index]
    if index not in targets:
        raise UnsafeEdit(f"{_WHAT} use import {index}, which does not exist")
    # An addend may set the top byte, which libc++ does to mark a type's name as not unique.
    pointer = (slot.base + targets[index] + (slot.value >> 24 & 0xFF)) % (1 << 64)
    top, target = divmod(pointer, 1 << 56)
    if target >> _TARGET_BITS:
        raise UnsafeEdit(f"{_WHAT} cannot express the address {pointer:#x}")
    return slot.value & _NEXT | top << _TARGET_BITS | target


def _binds(file: MachFile, table: Source, starts: int) -> Iterator[_Slot]:
    count = table.integer("I", starts, _WHAT)
    for at in filter(None, table.integers("I", starts + 4, count, _WHAT)):
        _, page_size, form, segment, _, pages = table.unpack("IHHQIH", starts + at, _WHAT)
        if form not in (DYLD_CHAINED_PTR_64, DYLD_CHAINED_PTR_64_OFFSET):
            raise UnsafeEdit(f"{_WHAT} have pointer format {form}, which cannot be edited")
        base = file.base_address if form == DYLD_CHAINED_PTR_64 else 0
        for page, first in enumerate(table.integers("H", starts + at + 22, pages, _WHAT)):
            if first == DYLD_CHAINED_PTR_START_NONE:
                continue
            offset = file.offset_of(file.base_address + segment + page * page_size + first, _WHAT)
            while True:
                value = file.source.integer("Q", offset, _WHAT)
                if value & _IS_BIND:
                    yield _Slot(offset, value, base)
                if not value & _NEXT:
                    break
                offset += 4 * ((value & _NEXT) >> 51)
