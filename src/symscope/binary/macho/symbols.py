"""The nlist symbol table, which objects and images from before macOS 10.6 rely on."""

from typing import NamedTuple

from symscope.binary.macho import constants as c
from symscope.binary.macho.header import MachFile
from symscope.binary.source import strings_at


class Nlist(NamedTuple):
    position: int
    name: bytes
    type: int
    section: int
    description: int
    value: int


def external_symbols(file: MachFile) -> list[Nlist]:
    return _symbols(file, c.N_EXT)


def all_symbols(file: MachFile) -> list[Nlist]:
    """Local ones too, but not the debugger's."""
    return _symbols(file, 0)


def _symbols(file: MachFile, required: int) -> list[Nlist]:
    what = "the symbol table"
    command = file.first(c.LC_SYMTAB)
    if command is None:
        return []
    offset, count, strings_offset, strings_size = command.unpack("4I", 8, what)
    rows = file.source.records("IBBHQ" if file.is_64 else "IBBHI", offset, count, what)
    kept = [(i, row) for i, row in enumerate(rows) if row[1] & (c.N_STAB | required) == required]
    strings = file.source.read(strings_offset, strings_size, "the string table")
    names = strings_at(strings, (row[0] for _, row in kept), "the string table")
    return [Nlist(i, name, *row[1:]) for (i, row), name in zip(kept, names, strict=True)]
