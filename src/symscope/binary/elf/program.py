"""An x86-64 or arm64 ELF file as a `Program`."""

import struct
from array import array
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import compress
from operator import not_

from symscope.binary.elf import constants as c
from symscope.binary.elf.contents import named_sections
from symscope.binary.elf.dynamic import Dynamic
from symscope.binary.elf.header import ElfFile
from symscope.binary.model import Format
from symscope.binary.program import Program, Region, entry_name_offsets
from symscope.binary.source import MalformedBinary, Source, string_at, strings_at

# R_X86_64_RELATIVE and R_AARCH64_RELATIVE.
_RELATIVE = (8, 1027)
_IRELATIVE = frozenset((37, 1032))
# GLOB_DAT and JUMP_SLOT, likewise.
_SLOT_TYPES = (6, 7, 1025, 1026)
# Version 1, then the encodings that every linker uses: the table's are 32-bit and relative to it.
_SEARCH_TABLE_HEADER = b"\x01\x1b\x03\x3b"
# GNU_PROPERTY_X86_ISA_1_NEEDED and its size. A bit for each level follows.
_ISA_NEEDED = struct.pack("<II", 0xC0008002, 4)
_SYMBOL_SIZE = _RELA_SIZE = 24


def read_program(source: Source, arch: str) -> Program | None:
    file = ElfFile(source)
    table = file.segment(c.PT_DYNAMIC) if file.arch == arch else None
    return ElfProgram(file, Dynamic(file, table)) if table and table.file_size else None


class _Symbols:
    def __init__(self, source: Source, offset: int, count: int) -> None:
        what = "the symbol table"
        self.name_offsets = source.integers("I", offset, 6 * count, what)[::6]
        self.infos = source.read(offset, _SYMBOL_SIZE * count, what)[4::_SYMBOL_SIZE]
        self.sections = source.integers("H", offset, 12 * count, what)[3::12]
        self.values = source.integers("Q", offset, 3 * count, what)[1::3]

    def function_at(self, address: int) -> int | None:
        """The offset of its name."""
        row = -1
        try:
            while self.infos[row := self.values.index(address, row + 1)] & 15 != c.STT_FUNC:
                pass
        except ValueError:
            return None
        return self.name_offsets[row]


class ElfProgram(Program):
    format = Format.ELF

    def __init__(self, file: ElfFile, dynamic: Dynamic) -> None:
        self._file, self._dynamic = file, dynamic
        loads = [segment for segment in file.segments if segment.type == c.PT_LOAD]
        self._sections, names = named_sections(file)
        code = [
            (name, range(section.address, section.address + section.size))
            for section, name in zip(self._sections, names, strict=True)
            if section.flags & c.SHF_EXECINSTR
        ]
        self._stubs = [part for name, part in code if name.startswith(".plt")]
        super().__init__(
            file.source,
            (Region(s.address, s.file_size, s.offset) for s in loads),
            [part for _, part in code]
            or [range(s.address, s.address + s.file_size) for s in loads if s.flags & c.PF_X],
        )

    def stub_sections(self) -> list[range]:
        return [part for part in self.code if part in self._stubs]

    @cached_property
    def _unwind_index(self) -> tuple[int, Sequence[int]]:
        """Its address, and relative to that, each function followed by its unwind entry."""
        header, what = self._file.segment(c.PT_GNU_EH_FRAME), "the unwind index"
        if not header or self.read(header.address, 4) != _SEARCH_TABLE_HEADER:
            return 0, []
        count = self._source.integer("I", header.offset + 8, what)
        return header.address, self._source.integers("i", header.offset + 12, 2 * count, what)

    @cached_property
    def function_starts(self) -> Sequence[int]:
        base, entries = self._unwind_index
        return array("q", map((base % (1 << 62)).__add__, entries[::2]))

    def function_size(self, start: int) -> int:
        base, entries = self._unwind_index
        row = min(2 * bisect_left(self.function_starts, start) + 1, len(entries) - 1)
        # The size follows the entry's length, its CIE and its start, of 32 bits each.
        size = int.from_bytes(self.read(base + entries[row] + 12, 4), "little")
        return len(self.function_around(start)[: size or None])

    def _relocations(self, tag: int, size_tag: int) -> "array[int]":
        """Three words each: the address, the symbol with the type, and the addend."""
        what, values = "a relocation table", self._dynamic.values
        count = values.get(size_tag, 0) // _RELA_SIZE if tag in values else 0
        offset = self._dynamic.offset(tag, what) if count else 0
        return self._source.integers("Q", offset, 3 * count, what)

    @cached_property
    def _tables(self) -> tuple[Sequence[int], Sequence[int], "array[int]"]:
        """The addresses and addends of the leading relative relocations, and all the others."""
        table = self._relocations(c.DT_RELA, c.DT_RELASZ)
        end = 3 * self._dynamic.values.get(c.DT_RELACOUNT, 0)
        others = table[end:] + self._relocations(c.DT_JMPREL, c.DT_PLTRELSZ)
        return table[:end:3], table[2:end:3], others

    @cached_property
    def _rows(self) -> dict[int, int]:
        """Where each of the other relocations begins, by its address."""
        others = self._tables[2]
        return dict(zip(others[::3], range(0, len(others), 3), strict=True))

    @cached_property
    def _symbols(self) -> _Symbols:
        highest = max(self._tables[2][1::3], default=0) >> 32
        count = max(self._dynamic.hashed_symbols().stop, highest + 1)
        return _Symbols(self._source, self._dynamic.offset(c.DT_SYMTAB, "the symbol table"), count)

    @cached_property
    def imports(self) -> Mapping[int, bytes]:
        symbols, others = self._symbols, self._tables[2]
        rows = list(compress(range(len(symbols.sections)), map(not_, symbols.sections)))[1:]
        offsets = (symbols.name_offsets[row] for row in rows)
        spelt = strings_at(self._dynamic.strings, offsets, "the string table")
        names = dict(zip(rows, spelt, strict=True))
        slots = zip(others[::3], others[1::3], strict=True)
        return {slot: names[info >> 32] for slot, info in slots if info >> 32 in names}

    @cached_property
    def module_entries(self) -> Mapping[int, bytes]:
        symbols, strings = self._symbols, self._dynamic.strings
        wanted = set(entry_name_offsets(strings))
        is_wanted = map(wanted.__contains__, symbols.name_offsets if wanted else ())
        return {
            symbols.values[row]: string_at(strings, symbols.name_offsets[row], "the string table")
            for row in compress(range(len(symbols.values)), is_wanted)
            if symbols.sections[row]
        }

    def initialisers(self) -> list[int]:
        values = self._dynamic.values
        start = values.get(c.DT_INIT_ARRAY, 0)
        size = len(self.read(start, values.get(c.DT_INIT_ARRAYSZ, 0)))
        listed = map(self.pointer, range(start, start + size, 8))
        return list(filter(None, [values.get(c.DT_INIT), *listed]))

    def pointer(self, address: int) -> int | None:
        addresses, addends, others = self._tables
        index = bisect_left(addresses, address)  # linkers sort them
        if index < len(addresses) and addresses[index] == address:
            return addends[index]
        if (row := self._rows.get(address)) is None:
            return self.word(address) or None  # packed relocations keep the addend in place
        symbol, kind = divmod(others[row + 1], 1 << 32)
        if kind in _RELATIVE:
            return others[row + 2]
        symbols = self._symbols
        # An indirect function is chosen at load, usually by the processor.
        is_own = symbols.sections[symbol] and symbols.infos[symbol] & 15 != c.STT_GNU_IFUNC
        return symbols.values[symbol] + others[row + 2] if is_own else None

    def own_function(self, slot: int) -> int | None:
        row = self._rows.get(slot)
        is_slot = row is not None and self._tables[2][row + 1] % (1 << 32) in _SLOT_TYPES
        return self.pointer(slot) if is_slot else None

    def name_of(self, function: int) -> bytes | None:
        for symbols, strings in self._symbol_tables:
            if (offset := symbols.function_at(function)) is not None:
                return self._source.string(strings + offset, "a symbol's name")
        return None

    @cached_property
    def _symbol_tables(self) -> list[tuple[_Symbols, int]]:
        """Each with the file offset of its names."""
        found = [(self._symbols, self._dynamic.offset(c.DT_STRTAB, "the string table"))]
        with suppress(StopIteration, IndexError, MalformedBinary):  # no loader needs the full one
            table = next(s for s in self._sections if s.type == c.SHT_SYMTAB)
            symbols = _Symbols(self._source, table.offset, table.size // _SYMBOL_SIZE)
            found.append((symbols, self._sections[table.link].offset))
        return found

    def has_indirect_functions(self) -> bool:
        is_exported = any(info & 15 == c.STT_GNU_IFUNC for info in set(self._symbols.infos))
        return is_exported or not _IRELATIVE.isdisjoint(self._tables[2][1::3])

    def declared_level(self) -> int:
        for segment in self._file.segments:
            if segment.type == c.PT_NOTE and segment.alignment == 8:
                notes = self._source.read(segment.offset, segment.file_size, "the notes")
                if bits := notes.partition(_ISA_NEEDED)[2][:1]:
                    return (bits[0] & 15).bit_length()
        return 0
