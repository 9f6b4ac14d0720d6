"""A 64-bit PE file as a `Program`. Its addresses are relative to the image's base."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cached_property

from symscope.binary.coff import constants as c
from symscope.binary.coff.exports import Exports
from symscope.binary.coff.header import PeFile, signature_offset
from symscope.binary.coff.imports import import_slots
from symscope.binary.model import MODULE_ENTRY_PREFIXES, Format
from symscope.binary.program import Program, Region
from symscope.binary.source import Source

EXCEPTION_TABLE, TLS_TABLE = 3, 9
UNW_FLAG_CHAININFO = 4
_MOST_TLS_CALLBACKS = 64


def read_program(source: Source, arch: str) -> Program | None:
    start = signature_offset(source)
    file = None if start is None else PeFile(source, start)
    return PeProgram(file) if file and file.arch == arch and file.is_64 else None


class PeProgram(Program):
    format = Format.PE

    def __init__(self, file: PeFile) -> None:
        self._file = file
        super().__init__(
            file.source,
            (Region(s.address, s.file_size, s.offset) for s in file.sections),
            (
                range(s.address, s.address + (s.memory_size or s.file_size))
                for s in file.sections
                if s.flags & c.IMAGE_SCN_MEM_EXECUTE
            ),
        )

    @cached_property
    def _unwind_entries(self) -> Sequence[int]:
        table, what = self._file.directory(EXCEPTION_TABLE), "the exception table"
        return (
            self._file.at(table.start, what).integers("I", 0, len(table) // 4, what)
            if table
            else []
        )

    @cached_property
    def function_starts(self) -> Sequence[int]:
        words = self._unwind_entries
        if self._file.arch == "arm64":
            return words[::2]
        # Visual C++ lists a function in several parts, of which the later ones are chained.
        infos = words[2::3]
        heads = ((at, self.read(at, 1)) for at in set(infos))
        chained = {at for at, head in heads if not head or head[0] >> 3 & UNW_FLAG_CHAININFO}
        return [start for start, at in zip(words[::3], infos, strict=False) if at not in chained]

    @cached_property
    def _ends(self) -> Sequence[int]:
        return self._unwind_entries[1::3]

    def function_size(self, start: int) -> int:
        around = self.function_around(start)
        if self._file.arch == "arm64":
            # The number of instructions is packed into the entry, or else begins its unwind data.
            row = 2 * bisect_right(self.function_starts, start) - 1
            info = self._unwind_entries[row] if 0 < row < len(self._unwind_entries) else 0
            return len(around[: 4 * (info >> 2 & 0x7FF if info & 3 else self.word(info) & 0x3FFFF)])
        last = bisect_right(self._ends, around.stop)
        return len(around[: max(self._ends[last - 1] - start, 0)] if last else around)

    @cached_property
    def imports(self) -> Mapping[int, bytes]:
        return dict(import_slots(self._file))

    @cached_property
    def _exports(self) -> dict[int, bytes]:
        return Exports(self._file).names_by_address

    @cached_property
    def module_entries(self) -> Mapping[int, bytes]:
        exports = self._exports.items()
        return {at: name for at, name in exports if name.startswith(MODULE_ENTRY_PREFIXES)}

    def initialisers(self) -> list[int]:
        """The entry point, if there is one, comes last."""
        found: list[int] = []
        tls = self._file.directory(TLS_TABLE)
        if table := tls and self.pointer(tls.start + 24):
            while len(found) < _MOST_TLS_CALLBACKS and (at := self.pointer(table + 8 * len(found))):
                found.append(at)
        return list(filter(None, [*found, self._file.entry_point]))

    def pointer(self, address: int) -> int | None:
        relative = self.word(address) - self._file.image_base
        return relative if 0 < relative < 1 << 32 and address not in self.imports else None

    def name_of(self, function: int) -> bytes | None:
        return self._exports.get(function)
