"""Relocatable ELF objects. A link reads thousands, so this unpacks straight from the bytes."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from symscope.binary.elf import constants as c
from symscope.binary.linkable import Linkage, Naming, ObjectFile, Reachability
from symscope.binary.model import Format
from symscope.binary.source import Allowance, ByteOrder, MalformedBinary, strings_at

SHT_GROUP, SHT_SYMTAB_SHNDX, GRP_COMDAT = 17, 18, 1
SHN_LORESERVE, SHN_COMMON, SHN_XINDEX = 0xFF00, 0xFFF2, 0xFFFF
SHF_ALLOC, SHF_LINK_ORDER, SHF_GROUP, SHF_GNU_RETAIN = 0x2, 0x80, 0x200, 0x200000
_TABLES = frozenset((c.SHT_REL, c.SHT_RELA, SHT_GROUP))

# Relocations in code that work only at a fixed distance, and those that need a fixed address.
_DIRECT = {
    c.EM_X86_64: {2: "R_X86_64_PC32"},
    c.EM_AARCH64: {274: "R_AARCH64_ADR_PREL_LO21", 275: "R_AARCH64_ADR_PREL_PG_HI21"},
    c.EM_RISCV: {23: "R_RISCV_PCREL_HI20"},
}
_FIXED = {
    c.EM_X86_64: {10: "R_X86_64_32", 11: "R_X86_64_32S", 23: "R_X86_64_TPOFF32"},
    c.EM_AARCH64: {264: "R_AARCH64_MOVW_UABS_G0_NC", 549: "R_AARCH64_TLSLE_ADD_TPREL_HI12"},
    c.EM_RISCV: {26: "R_RISCV_HI20", 29: "R_RISCV_TPREL_HI20"},
    c.EM_ARM: {43: "R_ARM_MOVW_ABS_NC", 47: "R_ARM_THM_MOVW_ABS_NC"},
}
_VISIBILITY = (0, Linkage.HIDDEN, Linkage.HIDDEN, Linkage.PROTECTED)
_BY_INFO = [
    {c.STB_WEAK: Linkage.WEAK, c.STB_GNU_UNIQUE: Linkage.SHAREABLE}.get(info >> 4, 0)
    | (Linkage.FUNCTION if info & 15 in (c.STT_FUNC, c.STT_GNU_IFUNC) else 0)
    for info in range(256)
]
_COLLECTABLE = tuple(
    b""".text .data .rodata .bss .tdata .tbss .sdata .sbss .srodata .gcc_except_table
    .eh_frame""".split()
)

# The fields of a section header that are used here.
_NAME, _TYPE, _FLAGS, _OFFSET, _SIZE, _LINK, _INFO = range(7)
_Section = tuple[Any, ...]
_T = TypeVar("_T")
_DAMAGE = (struct.error, IndexError, ValueError, OverflowError)


class _Layout(NamedTuple):
    order: ByteOrder
    is_64: bool
    header: struct.Struct
    section: struct.Struct
    symbol: struct.Struct
    relocations: dict[int, struct.Struct]


@cache
def _layout(identity: bytes) -> _Layout:
    if identity[0] not in (1, 2) or identity[1] not in (1, 2):
        raise MalformedBinary("the ELF header names no valid word size and byte order")
    is_64 = identity[0] == 2
    order: ByteOrder = "<" if identity[1] == 1 else ">"
    forms = (
        ("18xH20xQ12xHH", "IIQ8xQQII16x", "IBBH8xQ", "8xQ", "8xQ8x")
        if is_64
        else ("18xH12xI12xHH", "III4xIIII8x", "I4xIBBH", "4xI", "4xI4x")
    )
    header, section, symbol, rel, rela = (struct.Struct(order + form) for form in forms)
    return _Layout(order, is_64, header, section, symbol, {c.SHT_REL: rel, c.SHT_RELA: rela})


def read_object(data: bytes) -> ObjectFile:
    return _checked(_read, data)


def _checked(read: Callable[[bytes], _T], data: bytes) -> _T:
    try:
        return read(data)
    except _DAMAGE:
        raise MalformedBinary("a table of the object is cut short or damaged") from None


def _sections(data: bytes, layout: _Layout) -> tuple[int, list[_Section], int]:
    machine, start, count, names = layout.header.unpack_from(data)
    if not count or names == SHN_XINDEX:  # numbers that don't fit the header are in section 0
        first = layout.section.unpack_from(data, start)
        count, names = count or first[_SIZE], first[_LINK] if names == SHN_XINDEX else names
    size = count * layout.section.size
    if start + size > len(data):
        raise IndexError
    sections = list(layout.section.iter_unpack(data[start : start + size]))
    tables = sum(section[_SIZE] for section in sections if section[_TYPE] in _TABLES)
    Allowance(len(data)).spend(tables, "a table of the object")
    return machine, sections, names


def _body(data: bytes, section: _Section) -> bytes:
    return data[section[_OFFSET] : section[_OFFSET] + section[_SIZE]]


def _symbols(
    data: bytes, layout: _Layout, table: _Section, first: int, strings: bytes
) -> Iterator[tuple[bytes, tuple[Any, ...]]]:
    """Each name, with its offset, info, other, section and size."""
    raw = layout.symbol.iter_unpack(_body(data, table)[first * layout.symbol.size :])
    rows = list(raw) if layout.is_64 else [(row[0], *row[2:], row[1]) for row in raw]
    return zip(strings_at(strings, map(itemgetter(0), rows), "the string table"), rows, strict=True)


def _read(data: bytes) -> ObjectFile:
    layout = _layout(data[4:6])
    machine, sections, _ = _sections(data, layout)
    found = ObjectFile(Format.ELF, c.ARCHITECTURES.get((machine, layout.is_64, layout.order)))
    table = next(
        (section for section in reversed(sections) if section[_TYPE] == c.SHT_SYMTAB), None
    )
    if table is None:
        return found
    strings = _body(data, sections[table[_LINK]])
    first_global, names = table[_INFO], []
    for name, (_, info, other, index, size) in _symbols(data, layout, table, first_global, strings):
        if 64 in name and (index == c.SHN_UNDEF or b"@@" in name):  # 64 is "@": a symbol version
            name = name.partition(b"@")[0]
        names.append(name)
        linkage = _BY_INFO[info] | _VISIBILITY[other & 3]
        if index == c.SHN_UNDEF:
            found.undefined[name] = linkage
        elif index == SHN_COMMON:
            found.defined[name], found.common_sizes[name] = linkage | Linkage.COMMON, size
        elif index >= SHN_LORESERVE or sections[index][_FLAGS] & SHF_GROUP:
            # Equal absolute symbols don't clash either, and only COMDATs need 65,280 sections.
            found.defined[name] = linkage | Linkage.SHAREABLE
        else:
            found.defined[name] = linkage
    if b"__gnu_lto_slim" in found.defined:
        return ObjectFile(Format.ELF, found.arch, is_lto=True)
    _note_relocations(found, data, layout, sections, machine, first_global, names)
    found.reachability = partial(_checked, _reachability, data)
    return found


def _note_relocations(
    found: ObjectFile,
    data: bytes,
    layout: _Layout,
    sections: list[_Section],
    machine: int,
    first_global: int,
    names: list[bytes],
) -> None:
    direct, fixed = _DIRECT.get(machine, {}), _FIXED.get(machine, {})
    shift = 32 if layout.is_64 else 8
    mask = (1 << shift) - 1
    for section in sections:
        form = layout.relocations.get(section[_TYPE])
        if form and sections[section[_INFO]][_FLAGS] & c.SHF_EXECINSTR:
            for (info,) in dict.fromkeys(form.iter_unpack(_body(data, section))):
                kind, position = info & mask, (info >> shift) - first_global
                if kind in direct and position >= 0:
                    found.direct[names[position]] = direct[kind]
                elif kind in fixed and not found.fixed_address:
                    found.fixed_address = fixed[kind], names[position] if position >= 0 else b""


def _reachability(data: bytes) -> Reachability:
    layout = _layout(data[4:6])
    _, sections, names_index = _sections(data, layout)
    table = next(section for section in sections if section[_TYPE] == c.SHT_SYMTAB)
    strings, titles = _body(data, sections[table[_LINK]]), _body(data, sections[names_index])
    symbols = [
        (name.partition(b"@")[0], row[3]) for name, row in _symbols(data, layout, table, 0, strings)
    ]
    sections_used: dict[int, set[int]] = defaultdict(set)
    names_used: dict[int, set[bytes]] = defaultdict(set)
    kept = []
    for number, section in enumerate(sections):
        is_collectable = titles.startswith(_COLLECTABLE, section[_NAME])
        is_retained = section[_FLAGS] & SHF_GNU_RETAIN or not is_collectable
        if section[_FLAGS] & SHF_ALLOC and not section[_FLAGS] & SHF_LINK_ORDER and is_retained:
            kept.append(number)
        form = layout.relocations.get(section[_TYPE])
        for (info,) in form.iter_unpack(_body(data, section)) if form else ():
            position = info >> (32 if layout.is_64 else 8)
            if table[_INFO] <= position < len(symbols):
                names_used[section[_INFO]].add(symbols[position][0])
            elif position < len(symbols):
                sections_used[section[_INFO]].add(symbols[position][1])
    section_of = {name: index for name, index in symbols[table[_INFO] :] if index}
    return Reachability(section_of, sections_used, names_used, kept)


def read_naming(data: bytes) -> Naming:
    try:
        return _naming(data)
    except _DAMAGE:
        raise MalformedBinary("the object's section names or groups are damaged") from None


def _naming(data: bytes) -> Naming:
    layout = _layout(data[4:6])
    _, sections, names_index = _sections(data, layout)
    titles = _body(data, sections[names_index])
    section_names = strings_at(titles, (s[_NAME] for s in sections), "the section names")
    table = next((section for section in sections if section[_TYPE] == c.SHT_SYMTAB), None)
    if table is None:
        return Naming([], [], section_names)

    def words(kind: int) -> Iterator[tuple[_Section, tuple[int, ...]]]:
        for s in sections:
            if s[_TYPE] == kind:
                yield s, struct.unpack(f"{layout.order}{s[_SIZE] // 4}I", _body(data, s))

    strings = _body(data, sections[table[_LINK]])
    large_indexes = next((row for _, row in words(SHT_SYMTAB_SHNDX)), ())
    symbols = [
        (name, large_indexes[n] if index == SHN_XINDEX else index)
        for n, (name, (_, _, _, index, _)) in enumerate(_symbols(data, layout, table, 0, strings))
    ]
    public = symbols[table[_INFO] :]
    held = defaultdict(list)
    for name, index in public:
        held[index].append(name)
    undefined = held[c.SHN_UNDEF]
    groups = [  # a section belongs to one group
        (symbols[group[_INFO]][0], [name for index in row[1:] for name in held.pop(index, ())])
        for group, row in words(SHT_GROUP)
        if row[0] & GRP_COMDAT
    ]
    defined = [name for name, index in public if index]
    return Naming(defined, undefined, section_names, groups)


def group_flags(data: bytes) -> list[slice]:
    """Where each section group has the word that says whether it is a COMDAT."""
    _, sections, _ = _sections(data, _layout(data[4:6]))
    return [slice(s[_OFFSET], s[_OFFSET] + 4) for s in sections if s[_TYPE] == SHT_GROUP]


def largest_alignment(data: bytes) -> int:
    layout = _layout(data[4:6])
    start, size = layout.header.unpack_from(data)[1], layout.section.size
    table = data[start : start + size * len(_sections(data, layout)[1])]
    rows = struct.iter_unpack(layout.order + ("48xQ8x" if layout.is_64 else "32xI4x"), table)
    return max((row[0] for row in rows), default=0)
