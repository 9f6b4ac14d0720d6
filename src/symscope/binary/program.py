"""A binary as it lies in memory, in terms common to ELF, Mach-O and PE: for reading its code."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from symscope.binary.model import Format
from symscope.binary.source import Source

_LONGEST_STRING = 1024


class Region(NamedTuple):
    address: int
    size: int
    offset: int  # in the file


class Program(ABC):
    """Addresses are those of the file's own headers. Every table is read when first needed."""

    format: Format

    def __init__(self, source: Source, regions: Iterable[Region], code: Iterable[range]) -> None:
        self._source = source
        self._regions = sorted(region for region in regions if region.size)
        self._addresses = [region.address for region in self._regions]
        for region in self._regions:
            source.require(region.offset, region.size, "a segment")
        # Headers may claim anything, so the parts are cut to what the file holds, once.
        self.code: list[range] = []
        room = source.size
        for part in sorted(code, key=lambda part: part.start):
            if size := min(part.stop - part.start, self._place(part.start)[1], room):
                self.code.append(range(part.start, part.start + size))
                room -= size
        self._code_starts = [part.start for part in self.code]

    @cached_property
    @abstractmethod
    def function_starts(self) -> Sequence[int]:
        """In order, from the unwind tables, which stripping keeps. Some functions are left out."""

    @cached_property
    @abstractmethod
    def imports(self) -> Mapping[int, bytes]:
        """The slots that the loader fills with another file's symbols, each with its plain name."""

    @cached_property
    @abstractmethod
    def module_entries(self) -> Mapping[int, bytes]:
        """The `PyInit_` functions, with their names."""

    @abstractmethod
    def initialisers(self) -> list[int]:
        """The functions that the loader itself calls."""

    @abstractmethod
    def pointer(self, address: int) -> int | None:
        """What a pointer in the data leads to once it is relocated, if that is in this file."""

    @abstractmethod
    def name_of(self, function: int) -> bytes | None: ...

    def own_function(self, slot: int) -> int | None:
        """Where a slot leads, if the loader fills it with one of the file's own exports."""
        return None

    def stub_sections(self) -> list[range]:
        """The parts of `code` that only jump through slots."""
        return []

    def has_indirect_functions(self) -> bool:
        """Whether the loader runs code of the file's to choose between versions of a function."""
        return False

    def declared_level(self) -> int:
        """The x86-64 level, from 1 to 4, that the file's notes say it needs. 0 if none does."""
        return 0

    def _place(self, address: int) -> tuple[int, int]:
        """An address's offset in the file, and how many bytes its region has from there on."""
        if after := bisect_right(self._addresses, address):
            start, size, offset = self._regions[after - 1]
            if address < start + size:
                return offset + address - start, start + size - address
        return 0, 0

    def read(self, address: int, size: int) -> bytes:
        """Fewer bytes where a region ends, and none outside all regions."""
        offset, left = self._place(address)
        return self._source.slice(offset, min(size, left))

    def has_text(self, pattern: re.Pattern[bytes]) -> bool:
        return any(pattern.search(self.read(part.address, part.size)) for part in self._regions)

    def word(self, address: int) -> int:
        return int.from_bytes(self.read(address, 8), "little")

    def string(self, address: int) -> bytes | None:
        found, end, _ = self.read(address, _LONGEST_STRING).partition(b"\0")
        return found if end else None

    def code_around(self, address: int) -> range:
        """The part of `code` that holds an address; empty if none does."""
        after = bisect_right(self._code_starts, address)
        return self.code[after - 1] if after and address in self.code[after - 1] else range(0)

    def starts_function(self, address: int) -> bool:
        starts = self.function_starts
        index = bisect_left(starts, address)
        return index < len(starts) and starts[index] == address

    def function_size(self, start: int) -> int:
        """Of a listed function."""
        return len(self.function_around(start))

    def function_around(self, address: int) -> range:
        """From the last listed start up to the next, which may take in unlisted functions."""
        starts, part = self.function_starts, self.code_around(address)
        after = bisect_right(starts, address)
        start = max(starts[after - 1], part.start) if after else part.start
        return range(start, min(starts[after], part.stop) if after < len(starts) else part.stop)


def entry_name_offsets(strings: bytes, lead: bytes = b"") -> Iterator[int]:
    """Where a string table may spell the name of a module's entry point."""
    for match in re.finditer(rb"Py(?:Init|ModExport)U?_", strings):
        if strings.endswith(lead, 0, match.start()):
            yield match.start() - len(lead)
