"""The headers of a PE image, and reading at the addresses that they map."""

from bisect import bisect_right
from typing import NamedTuple

from symscope.binary.coff import constants as c
from symscope.binary.source import MalformedBinary, Source


class Section(NamedTuple):
    name: bytes
    memory_size: int
    address: int
    file_size: int
    offset: int
    flags: int


def signature_offset(source: Source) -> int | None:
    """Where the PE headers start. None for a DOS program, or text that begins with "MZ"."""
    if source.size < 0x40:
        return None
    offset = source.integer("I", 0x3C, "the DOS header")
    is_pe = offset + 4 <= source.size and source.read(offset, 4, "the PE header") == b"PE\0\0"
    return offset if is_pe else None


class PeFile:
    def __init__(self, source: Source, start: int) -> None:
        what = "the PE header"
        self.source = source
        machine, section_count, size, flags = source.unpack("HH12xHH", start + 4, what)
        self.arch = c.MACHINES.get(machine, f"machine {machine:#x}")
        self.is_dll = bool(flags & c.IMAGE_FILE_DLL)
        optional = source.window(start + 24, size, what)
        magic, major, minor = optional.unpack("HBB", 0, what)
        if magic not in (c.PE32, c.PE32_PLUS):
            raise MalformedBinary(f"{what} has the unknown magic {magic:#x}")
        self.is_64: bool = magic == c.PE32_PLUS
        self.linker_version: tuple[int, int] = (major, minor)
        self.entry_point = optional.integer("I", 16, what)
        self.image_base = optional.integer(*(("Q", 24) if self.is_64 else ("I", 28)), what)
        self.subsystem = optional.integer("H", 68, what)
        count_at = 108 if self.is_64 else 92
        count = min(optional.integer("I", count_at, what), 16)
        self._directories = list(optional.records("II", count_at + 4, count, what))
        rows = source.records("8s4I12xI", start + 24 + size, section_count, "the section table")
        self.sections = [Section(*row) for row in rows]
        mapped = (section for section in self.sections if section.memory_size or section.file_size)
        self._by_address = sorted(mapped, key=lambda section: section.address)
        self._starts = [section.address for section in self._by_address]

    def directory(self, index: int) -> range:
        """The addresses of a data directory; empty if there is none."""
        address, size = self._directories[index] if index < len(self._directories) else (0, 0)
        return range(address, address + max(size, 1)) if address else range(0)

    def section_at(self, address: int) -> Section | None:
        if after := bisect_right(self._starts, address):
            section = self._by_address[after - 1]
            if address - section.address < max(section.memory_size, section.file_size):
                return section
        return None

    def at(self, address: int, what: str) -> Source:
        """The bytes from an address to the end of its section."""
        section = self.section_at(address)
        if section is None or address - section.address >= section.file_size:
            raise MalformedBinary(f"{what} is at {address:#x}, which no section maps")
        skipped = address - section.address
        return self.source.window(section.offset + skipped, section.file_size - skipped, what)

    def string(self, address: int, what: str) -> bytes:
        return self.at(address, what).string(0, what)
