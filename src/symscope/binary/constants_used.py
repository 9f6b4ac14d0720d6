"""A binary's constant data, and the places in its code that take the address of some.

Nothing is disassembled: such instructions have one shape, which a search finds much sooner.
"""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from symscope.binary import elf, macho
from symscope.binary.coff import constants as pe
from symscope.binary.coff.header import PeFile, signature_offset
from symscope.binary.elf import constants as c
from symscope.binary.elf.contents import named_sections
from symscope.binary.elf.header import ElfFile
from symscope.binary.macho.header import MachFile, is_universal, slice_places
from symscope.binary.program import Region
from symscope.binary.source import Buffer, Source

_LEA = re.compile(rb"[\x48\x4c]\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d]")  # relative to rip
_MOV_CONSTANT = re.compile(rb"[\xb8-\xbf](.)\0\0\0", re.DOTALL)
_ADRP, _ADD, _MOVZ = 0x90000000, 0x91000000, 0x52800000
_NEAR = 40  # bytes of code that set up one call
_LONGEST_STRING = 4096


class Use(NamedTuple):
    at: int  # the instruction's offset in the file
    offset: int  # that of the data


class Constants:
    """Of a universal file, the first slice. Raises MalformedBinary."""

    def __init__(self, content: Buffer) -> None:
        self._content = content
        self.arch, self._code, self._data = _regions(Source(content))

    def find(self, text: bytes) -> int | None:
        places = (self._content.find(text, r.offset, r.offset + r.size) for r in self._data)
        return next((place for place in places if place >= 0), None)

    def has(self, text: bytes) -> bool:
        return self.find(text) is not None

    def data(self) -> bytes:
        return b"\0".join(self._content[r.offset : r.offset + r.size] for r in self._data)

    def tables(self) -> Iterator[tuple[int, int]]:
        """The start and end of each part that is neither code nor constant data."""
        regions = [*self._code, *self._data] if self._code != self._data else []
        regions.sort(key=lambda region: (region.offset, region.size))
        starts = [0, *(region.offset + region.size for region in regions)]
        return zip(starts, [*(r.offset for r in regions), len(self._content)], strict=True)

    def string_at(self, offset: int) -> bytes:
        return self._content[offset : offset + _LONGEST_STRING].partition(b"\0")[0]

    def uses(self) -> Iterator[Use]:
        """In the order of the code. None for processors other than x86-64 and arm64."""
        scan = {"x86_64": _x86_addresses, "arm64": _arm_addresses}.get(self.arch or "")
        for region in self._code if scan else ():
            code = self._content[region.offset : region.offset + region.size]
            for at, address in scan(code, region.address) if scan else ():
                for data in self._data:
                    if 0 <= address - data.address < data.size:
                        yield Use(region.offset + at, data.offset + address - data.address)

    def small_numbers_near(self, use: Use) -> list[int]:
        """Those that are put in a register around an instruction, the nearest first."""
        start = max(use.at - _NEAR, 0)
        code = self._content[start : use.at + _NEAR]
        if self.arch == "x86_64":
            found = [(move.start(), move[1][0]) for move in _MOV_CONSTANT.finditer(code)]
        else:
            moves = ((at, word) for at, word in _words(code) if word & 0x7FE00000 == _MOVZ)
            found = [(at, word >> 5 & 0xFFFF) for at, word in moves]
        return [number for _, number in sorted(found, key=lambda f: abs(start + f[0] - use.at))]


def _words(code: bytes) -> Iterator[tuple[int, int]]:
    words = struct.iter_unpack("<I", code[: len(code) & ~3])
    return ((4 * index, word) for index, (word,) in enumerate(words))


def _x86_addresses(code: bytes, base: int) -> Iterator[tuple[int, int]]:
    for lea in _LEA.finditer(code):
        end = lea.end() + 4
        yield lea.start(), base + end + int.from_bytes(code[lea.end() : end], "little", signed=True)


def _arm_addresses(code: bytes, base: int) -> Iterator[tuple[int, int]]:
    """`adrp` puts a page in a register, and a later `add` the place within it."""
    pages: dict[int, int] = {}
    for at, word in _words(code):
        if word & 0x9F000000 == _ADRP:
            distance = (word >> 3 & 0x1FFFFC | word >> 29 & 3) - (word >> 2 & 0x200000)
            pages[word & 31] = ((base + at) & ~0xFFF) + (distance << 12)
        elif word & 0xFFC00000 == _ADD and (page := pages.get(word >> 5 & 31)) is not None:
            yield at, page + (word >> 10 & 0xFFF)
            pages.pop(word & 31, None)


def _regions(source: Source) -> tuple[str | None, list[Region], list[Region]]:
    """The architecture, the code, and the read-only data."""
    head = source.read(0, min(source.size, 64), "the header")
    if elf.recognises(head):
        return _elf_regions(ElfFile(source))
    if macho.recognises(head):
        start, size = slice_places(source)[0][1] if is_universal(head) else (0, source.size)
        file = MachFile(source.window(start, size, "a slice"))
        named = [(s.name, Region(s.address, s.size, start + s.offset)) for s in file.sections]
        data = [region for name, region in named if name in ("__cstring", "__const")]
        return file.arch, [region for name, region in named if name == "__text"], data
    image = PeFile(source, signature_offset(source) or 0)
    sections = [(s, Region(s.address, s.file_size, s.offset)) for s in image.sections]
    return (
        image.arch,
        [region for s, region in sections if s.flags & pe.IMAGE_SCN_MEM_EXECUTE],
        [region for s, region in sections if s.name.rstrip(b"\0") in (b".rdata", b".data")],
    )


def _elf_regions(file: ElfFile) -> tuple[str | None, list[Region], list[Region]]:
    sections, names = named_sections(file)
    if not sections:
        loads = [
            Region(s.address, s.file_size, s.offset) for s in file.segments if s.type == c.PT_LOAD
        ]
        return file.arch, loads, loads
    named = [(n, Region(s.address, s.size, s.offset)) for n, s in zip(names, sections, strict=True)]
    return (
        file.arch,
        [region for name, region in named if name.startswith(".text")],
        [region for name, region in named if name.startswith(".rodata")],
    )
