"""The file header and the two tables that it points to."""

from functools import cached_property
from typing import NamedTuple

from symscope.binary.elf import constants as c
from symscope.binary.source import MalformedBinary, Source

# Addresses are sought through all of them. Real files have about a dozen.
_MOST_SEGMENTS = 256

_PAGE = 4096


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int
    alignment: int


class Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


class ElfFile:
    def __init__(self, source: Source) -> None:
        width, encoding = source.unpack("BB", 4, "the ELF header")
        if width not in (1, 2) or encoding not in (1, 2):
            raise MalformedBinary("the ELF header names no valid word size and byte order")
        self.is_64 = width == 2
        self.word = "Q" if self.is_64 else "I"
        self.word_size = 8 if self.is_64 else 4
        self.source = source.with_order("<" if encoding == 1 else ">")
        fields = self.source.unpack(f"HHI3{self.word}I6H", 16, "the ELF header")
        self.type: int = fields[0]
        self.machine: int = fields[1]
        self.flags: int = fields[6]
        self._segment_table: tuple[int, int] = (fields[4], fields[9])
        self._section_table: tuple[int, int] = (fields[5], fields[11])
        self.section_names_index: int = fields[12]

    @property
    def arch(self) -> str | None:
        """None for what no Python runs on: GPUs, DSPs, BPF."""
        return c.ARCHITECTURES.get((self.machine, self.is_64, self.source.order))

    @cached_property
    def segments(self) -> list[Segment]:
        layout = "II6Q" if self.is_64 else "8I"
        rows = self.source.records(layout, *self._segment_table, "the program header table")
        if (count := self._segment_table[1]) > _MOST_SEGMENTS:
            raise MalformedBinary(f"it has {count} program headers, more than {_MOST_SEGMENTS}")
        if self.is_64:
            return [Segment(r[0], r[1], r[2], r[3], r[5], r[6], r[7]) for r in rows]
        return [Segment(r[0], r[6], r[1], r[2], r[4], r[5], r[7]) for r in rows]

    def sections(self) -> list[Section]:
        offset, count = self._section_table
        if not offset:
            return []
        layout = f"II4{self.word}II2{self.word}"
        what = "the section header table"
        # A count that doesn't fit the header is kept in the first entry.
        count = count or Section(*self.source.unpack(layout, offset, what)).size
        return list(map(Section._make, self.source.records(layout, offset, count, what)))

    def segment(self, kind: int) -> Segment | None:
        """Loaders keep the last one that they meet."""
        return next((s for s in reversed(self.segments) if s.type == kind), None)

    def offset_of(self, address: int, what: str) -> int:
        # Later segments are mapped over earlier ones.
        for s in reversed(self.segments):
            if s.type == c.PT_LOAD and 0 <= address - s.address < s.file_size:
                return s.offset + address - s.address
        # Whole pages are mapped, and patchelf has left tables in the rest of a segment's last one.
        for s in reversed(self.segments):
            is_rest = 0 <= address - s.address - s.file_size < -(s.address + s.file_size) % _PAGE
            if s.type == c.PT_LOAD and s.memory_size == s.file_size and is_rest:
                return s.offset + address - s.address
        raise MalformedBinary(f"{what} is at {address:#x}, which no segment maps")
