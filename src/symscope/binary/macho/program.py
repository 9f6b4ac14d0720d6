"""One slice of a Mach-O file as a `Program`."""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress

from symscope.binary.macho import constants as c
from symscope.binary.macho.header import MachFile, is_thin, slices
from symscope.binary.model import Format
from symscope.binary.program import Program, Region, entry_name_offsets
from symscope.binary.source import Buffer, MalformedBinary, Source, read_uleb, string_at

LC_DYSYMTAB, LC_FUNCTION_STARTS = 0xB, 0x26
S_NON_LAZY_SYMBOL_POINTERS, S_LAZY_SYMBOL_POINTERS, S_SYMBOL_STUBS = 6, 7, 8
S_MOD_INIT_FUNC_POINTERS, S_INIT_FUNC_OFFSETS = 9, 0x16
_CODE = c.S_ATTR_PURE_INSTRUCTIONS | c.S_ATTR_SOME_INSTRUCTIONS
_NAMES = "the string table"


def read_program(source: Source, arch: str) -> Program | None:
    files = (MachFile(part) for part in slices(source) if is_thin(part.read(0, 4, "a slice")))
    return next((MachProgram(file) for file in files if file.arch == arch and file.is_64), None)


def has_unset_slots(content: Buffer) -> bool:
    """A kind of fact: whether a slot for one of the file's own definitions begins as null."""
    files = (MachFile(part) for part in slices(Source.metered(content)))
    return any(MachProgram(file).has_unset_slots() for file in files if file.is_64)


class _Symbols:
    def __init__(self, file: MachFile) -> None:
        source, command, what = file.source, file.first(c.LC_SYMTAB), "the symbol table"
        offset, count, *strings = command.unpack("4I", 8, what) if command else (0, 0, 0, 0)
        self.name_offsets = source.integers("I", offset, 4 * count, what)[::4]
        self._types = source.read(offset, 16 * count, what)[4::16]
        self.values = source.integers("Q", offset, 2 * count, what)[1::2]
        self.strings = source.read(strings[0], strings[1], _NAMES)

    def is_defined(self, row: int) -> bool:
        return self._types[row] & (c.N_STAB | c.N_TYPE) == c.N_SECT

    def name(self, row: int) -> bytes:
        return string_at(self.strings, self.name_offsets[row], _NAMES).removeprefix(b"_")

    def defined(self, chosen: Iterator[bool]) -> Iterator[int]:
        return filter(self.is_defined, compress(range(len(self.values)), chosen))


class MachProgram(Program):
    format = Format.MACHO

    def __init__(self, file: MachFile) -> None:
        self._file = file
        self._is_chained = file.first(c.LC_DYLD_CHAINED_FIXUPS) is not None
        super().__init__(
            file.source,
            (Region(s.address, s.file_size, s.offset) for s in file.segments),
            (range(s.address, s.address + s.size) for s in file.sections if s.flags & _CODE),
        )
        self._stubs = self._sections(S_SYMBOL_STUBS)

    def _sections(self, kind: int) -> list[range]:
        chosen = (s for s in self._file.sections if s.flags & c.SECTION_TYPE == kind)
        found = [
            range(s.address, s.address + min(s.size, self._place(s.address)[1])) for s in chosen
        ]
        self._file.source.spend(sum(map(len, found)), "a section")
        return found

    def stub_sections(self) -> list[range]:
        return self._stubs

    @cached_property
    def function_starts(self) -> Sequence[int]:
        what = "the function starts"
        table = self._file.linkedit(LC_FUNCTION_STARTS, what)
        steps = table.read(0, table.size, what) if table else b""
        found, address, position = array("Q"), self._file.base_address, 0
        try:
            while position < len(steps) and steps[position]:
                step, position = read_uleb(steps, position)
                found.append(address := address + step)
        except (IndexError, OverflowError):
            raise MalformedBinary(f"{what} run past their end") from None
        return found

    @cached_property
    def _symbols(self) -> _Symbols:
        return _Symbols(self._file)

    @cached_property
    def _slots(self) -> dict[int, int]:
        """The symbol of each slot, from the indirect symbol table."""
        command, what = self._file.first(LC_DYSYMTAB), "the indirect symbol table"
        offset, count = command.unpack("II", 56, what) if command else (0, 0)
        rows, found = self._source.integers("I", offset, count, what), dict[int, int]()
        for s in self._file.sections:
            if s.flags & c.SECTION_TYPE in (S_NON_LAZY_SYMBOL_POINTERS, S_LAZY_SYMBOL_POINTERS):
                own = rows[s.first_indirect : s.first_indirect + s.size // 8]
                self._source.spend(8 * len(own), what)
                found.update(zip(range(s.address, s.address + s.size, 8), own, strict=False))
        return {slot: row for slot, row in found.items() if row < len(self._symbols.values)}

    @cached_property
    def imports(self) -> Mapping[int, bytes]:
        symbols, slots = self._symbols, self._slots.items()
        return {slot: symbols.name(row) for slot, row in slots if not symbols.is_defined(row)}

    @cached_property
    def module_entries(self) -> Mapping[int, bytes]:
        symbols = self._symbols
        wanted = set(entry_name_offsets(symbols.strings, lead=b"_"))
        rows = symbols.defined(map(wanted.__contains__, symbols.name_offsets if wanted else ()))
        return {symbols.values[row]: symbols.name(row) for row in rows}

    def initialisers(self) -> list[int]:
        found = [
            self.pointer(at) for s in self._sections(S_MOD_INIT_FUNC_POINTERS) for at in s[::8]
        ]
        for section in self._sections(S_INIT_FUNC_OFFSETS):
            offsets = (int.from_bytes(self.read(at, 4), "little") for at in section[::4])
            found += map(self._file.base_address.__add__, offsets)
        return list(filter(None, found))

    def pointer(self, address: int) -> int | None:
        if (row := self._slots.get(address)) is not None:
            return self._symbols.values[row] if self._symbols.is_defined(row) else None
        value = self.word(address)
        if self._is_chained:
            # The top bit marks an import. Otherwise the low 36 are the target.
            value = 0 if value >> 63 else value % (1 << 36)
        return value or None

    def has_unset_slots(self) -> bool:
        return any(self.own_function(slot) and not self.word(slot) for slot in self._slots)

    def own_function(self, slot: int) -> int | None:
        return self.pointer(slot) if slot in self._slots else None

    def name_of(self, function: int) -> bytes | None:
        rows = self._symbols.defined(map(function.__eq__, self._symbols.values))
        return next(map(self._symbols.name, rows), None)
