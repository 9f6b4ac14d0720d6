"""A Mach-O image's data, its full symbol table, and the source files in its debug map."""

from itertools import pairwise

from symscope.binary.contents import Contents
from symscope.binary.macho import constants as c
from symscope.binary.macho.header import MachFile, slices
from symscope.binary.source import Source, strings_at

N_SO, N_SOL = 0x64, 0x84
_CODE = c.S_ATTR_PURE_INSTRUCTIONS | c.S_ATTR_SOME_INSTRUCTIONS
# Unwind tables: large, and no place for a library's text.
_WITHOUT_TEXT = ("__eh_frame", "__gcc_except", "__unwind")


def add_to(found: Contents, source: Source) -> None:
    for file in map(MachFile, slices(source)):
        for section in file.sections:
            name = section.name
            if section.offset and not section.flags & _CODE and not name.startswith(_WITHOUT_TEXT):
                found.add_section(name, file.source.window(section.offset, section.size, name))
        for command in file.all(c.LC_SYMTAB):
            _add_symbols(found, file, command)


def _add_symbols(found: Contents, file: MachFile, command: Source) -> None:
    what = "the symbol table"
    offset, count, strings_offset, strings_size = command.unpack("4I", 8, what)
    rows = [*file.source.records("IB11x" if file.is_64 else "IB7x", offset, count, what)]
    strings = file.source.read(strings_offset, strings_size, what)
    own = (at for at, kind in rows if kind & (c.N_STAB | c.N_TYPE) == c.N_SECT)
    names = strings_at(strings, own, what)
    found.defined.update(name[1:] for name in names if name.startswith(b"_"))
    # The debug map gives each source as its folder, then its name.
    parts = strings_at(strings, (at for at, kind in rows if kind in (N_SO, N_SOL)), what)
    for folder, name in pairwise([b"", *parts]):
        if name and not name.endswith(b"/"):
            found.source_files.add(folder + name if folder.endswith(b"/") else name)
