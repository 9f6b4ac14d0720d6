"""Rebinding in the three streams of bind opcodes."""

import struct
from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from symscope.binary.macho import constants as c
from symscope.binary.macho.binds import SLOT_OPERANDS
from symscope.binary.source import read_uleb
from symscope.commands.fix.macho.commands import Slice
from symscope.findings.edits import UnsafeEdit

_WHAT = "the bind opcodes"
_POINTER = 8
_SETS_ORDINAL = (
    c.BIND_OPCODE_SET_DYLIB_ORDINAL_IMM,
    c.BIND_OPCODE_SET_DYLIB_ORDINAL_ULEB,
    c.BIND_OPCODE_SET_DYLIB_SPECIAL_IMM,
)
_SEARCHES = {
    bytes([c.BIND_OPCODE_SET_DYLIB_SPECIAL_IMM | ordinal & 15])
    for ordinal in (c.BIND_SPECIAL_DYLIB_FLAT_LOOKUP, c.BIND_SPECIAL_DYLIB_WEAK_LOOKUP)
}


class _Place(NamedTuple):
    offset: int
    size: int


class _Step(NamedTuple):
    opcode: int
    operands: list[int]
    raw: bytes
    name: bytes  # the current symbol

    @property
    def binds(self) -> bool:
        return self.opcode >= c.BIND_OPCODE_DO_BIND

    @property
    def advance(self) -> int:
        """How far it moves the current address."""
        if self.opcode == c.BIND_OPCODE_DO_BIND_ULEB_TIMES_SKIPPING_ULEB:
            return self.operands[0] * (self.operands[1] + _POINTER)
        if self.opcode == c.BIND_OPCODE_DO_BIND_ADD_ADDR_IMM_SCALED:
            return ((self.raw[0] & 15) + 1) * _POINTER
        return sum(self.operands) + _POINTER * self.binds


def rebind(part: Slice, ordinals: Mapping[bytes, int]) -> None:
    """Tie each name to a library, where 0 is the image itself."""
    info = part.command(c.LC_DYLD_INFO, c.LC_DYLD_INFO_ONLY) or bytearray(48)
    regular, weak, lazy = map(_Place._make, struct.iter_unpack("<II", info[16:40]))

    def steps(place: _Place, is_lazy: bool = False) -> list[_Step]:
        return list(_steps(part.file.source.read(*place, _WHAT), is_lazy))

    part.overwrite(*weak, _without(steps(weak), ordinals.keys()), _WHAT)
    if changed := _regular_redirected(steps(regular), ordinals):
        part.overwrite(*regular, changed, _WHAT)
    part.overwrite(*lazy, _lazy_redirected(steps(lazy, is_lazy=True), ordinals), _WHAT)


def _without(steps: list[_Step], names: Set[bytes]) -> bytes:
    """A slot is filled before its weak bind overrides it, so it is enough to leave that out."""
    kept, distance = bytearray(), 0
    for step in steps:
        is_dropped = step.name in names
        if step.opcode == c.BIND_OPCODE_ADD_ADDR_ULEB or (step.binds and is_dropped):
            distance = (distance + step.advance) % (1 << 64)
            continue
        if step.opcode == c.BIND_OPCODE_SET_SYMBOL_TRAILING_FLAGS_IMM and is_dropped:
            continue
        if step.opcode == c.BIND_OPCODE_SET_SEGMENT_AND_OFFSET_ULEB:
            distance = 0
        elif step.binds and distance:
            kept += bytes([c.BIND_OPCODE_ADD_ADDR_ULEB]) + _uleb(distance)
            distance = 0
        kept += step.raw
    return bytes(kept)


def _regular_redirected(steps: list[_Step], ordinals: Mapping[bytes, int]) -> bytes | None:
    """None if nothing changes. An ordinal holds until the next, so it is set again as needed."""
    result, stated, written, is_changed = bytearray(), b"", b"", False
    for step in steps:
        if step.opcode in _SETS_ORDINAL:
            stated = step.raw
            continue
        if step.binds:
            is_aimed_at = stated in _SEARCHES and step.name in ordinals
            is_changed |= is_aimed_at
            wanted = _set_ordinal(ordinals[step.name]) if is_aimed_at else stated
            if wanted != written:
                result += (written := wanted)
        result += step.raw
    return bytes(result) if is_changed else None


def _lazy_redirected(steps: list[_Step], ordinals: Mapping[bytes, int]) -> bytes:
    """Code holds the offset of each entry, so none may move."""
    pieces, latest = [step.raw for step in steps], 0
    for index, step in enumerate(steps):
        if step.opcode in _SETS_ORDINAL:
            latest = index
        elif step.binds and step.name in ordinals and pieces[latest] in _SEARCHES:
            pieces[latest] = _set_ordinal(ordinals[step.name])
            if len(pieces[latest]) > 1:
                raise UnsafeEdit(f"{_WHAT} would not fit in place")
    return b"".join(pieces)


def _steps(stream: bytes, is_lazy: bool) -> Iterator[_Step]:
    position, name = 0, b""
    counts = {**SLOT_OPERANDS, c.BIND_OPCODE_SET_DYLIB_ORDINAL_ULEB: 1}
    while position < len(stream):
        start, opcode, operands = position, stream[position] & 0xF0, []
        position += 1
        if opcode == c.BIND_OPCODE_DONE and not is_lazy:
            return
        if opcode == c.BIND_OPCODE_THREADED:
            raise UnsafeEdit("it has threaded binds, which cannot be edited")
        if opcode == c.BIND_OPCODE_SET_SYMBOL_TRAILING_FLAGS_IMM:
            position = stream.index(0, position) + 1
            name = stream[start + 1 : position - 1]
        for _ in range(counts.get(opcode, 0)):
            value, position = read_uleb(stream, position)
            operands.append(value)
        yield _Step(opcode, operands, stream[start:position], name)


def _set_ordinal(ordinal: int) -> bytes:
    if ordinal > 15:
        return bytes([c.BIND_OPCODE_SET_DYLIB_ORDINAL_ULEB]) + _uleb(ordinal)
    if ordinal:
        return bytes([c.BIND_OPCODE_SET_DYLIB_ORDINAL_IMM | ordinal])
    return bytes([c.BIND_OPCODE_SET_DYLIB_SPECIAL_IMM])


def _uleb(value: int) -> bytes:
    result = bytearray()
    while value > 0x7F:
        result.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*result, value])
