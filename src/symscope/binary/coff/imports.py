"""The import and delay-import tables. An import by ordinal is named like `#7`."""

from collections.abc import Iterator
from itertools import count

from symscope.binary.coff import constants as c
from symscope.binary.coff.header import PeFile
from symscope.binary.model import Lookup, Need, References, Use, text
from symscope.binary.source import MalformedBinary


def read_imports(file: PeFile) -> tuple[tuple[Need, ...], tuple[References, ...]]:
    names: dict[Need, set[bytes]] = {}
    # Tables may overlap, but honest ones can't hold more entries than the file has words.
    budget = file.source.size // 4
    for need, table, base, _ in _descriptors(file):
        imported = list(_names(file, table, base))
        budget -= len(imported) + 1
        if budget < 0:
            raise MalformedBinary("the import tables have more entries than the file can hold")
        names.setdefault(need, set()).update(imported)
    return tuple(names), tuple(
        References(
            frozenset(symbols),
            Lookup.LIBRARY,
            Use.CALL if need.delayed else Use.ADDRESS,
            need=index,
        )
        for index, (need, symbols) in enumerate(names.items())
    )


def import_slots(file: PeFile) -> Iterator[tuple[int, bytes]]:
    """The address at which the loader puts each import of a 64-bit file."""
    for _, table, base, slots in _descriptors(file):
        yield from zip(count(slots, 8), _names(file, table, base))


def _descriptors(file: PeFile) -> Iterator[tuple[Need, int, int, int]]:
    """Each DLL, its name table, the base to take off that table's entries, and its first slot."""
    if directory := file.directory(c.IMPORT_TABLE):
        what = "the import table"
        table = file.at(directory.start, what)
        for offset in count(0, 20):
            lookups, _, _, name, addresses = table.unpack("5I", offset, what)
            if not name or not addresses:
                break
            yield Need(text(file.string(name, what))), lookups or addresses, 0, addresses
    if directory := file.directory(c.DELAY_IMPORT_DESCRIPTOR):
        what = "the delay-import table"
        table = file.at(directory.start, what)
        for offset in count(0, 32):
            attributes, name, _, addresses, lookups = table.unpack("5I", offset, what)
            if not name:
                break
            # Visual C++ 6 wrote absolute addresses here.
            base = 0 if attributes & 1 or name < file.image_base else file.image_base
            need = Need(text(file.string(name - base, what)), delayed=True)
            yield need, lookups - base, base, addresses - base


def _names(file: PeFile, address: int, base: int) -> Iterator[bytes]:
    what = "a table of imported names"
    code, width = ("Q", 8) if file.is_64 else ("I", 4)
    table = file.at(address, what)
    for offset in count(0, width):
        entry = table.integer(code, offset, what)
        if not entry:
            return
        if entry >> (8 * width - 1):
            yield b"#%d" % (entry & 0xFFFF)
        else:
            yield file.string(entry - base + 2, what)
