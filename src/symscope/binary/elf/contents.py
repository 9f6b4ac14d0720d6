"""An ELF image's data, its full symbol table, and the source files in its debug information."""

import zlib
from collections.abc import Mapping, Sequence

from symscope.binary import dwarf
from symscope.binary.contents import CARGO_SECTION, Contents
from symscope.binary.elf import constants as c
from symscope.binary.elf.header import ElfFile, Section
from symscope.binary.elf.symbols import SymbolColumns
from symscope.binary.source import MalformedBinary, Source, strings_at

SHT_PROGBITS, SHF_ALLOC, STT_FILE = 1, 2, 4
SHF_COMPRESSED, ELFCOMPRESS_ZLIB = 0x800, 1
# Real debug information inflates to less than ten times its size.
_MOST_GROWTH = 50
# Unwind tables and GPU code: large, and no place for a library's text.
_WITHOUT_TEXT = (".eh_frame", ".gcc_except", ".nv", ".hip_fat")


def add_to(found: Contents, source: Source) -> None:
    file = ElfFile(source)
    sections, names = named_sections(file)
    for section, name in zip(sections, names, strict=True):
        is_data = section.flags & (SHF_ALLOC | c.SHF_EXECINSTR) == SHF_ALLOC
        if section.type == SHT_PROGBITS and (is_data or name == CARGO_SECTION):
            if not name.startswith(_WITHOUT_TEXT):
                found.add_section(name, source.window(section.offset, section.size, name))
        elif section.type == c.SHT_SYMTAB and section.link < len(sections):
            _add_symbols(found, file, section, sections[section.link])
    debugging = {n: s for n, s in zip(names, sections, strict=True) if n in dwarf.SECTIONS}
    if dwarf.LINES in debugging:
        _add_source_files(found, file, debugging)
    for segment in () if sections else file.segments:
        if segment.type == c.PT_LOAD:
            found.data.append(source.read(segment.offset, segment.file_size, "a segment"))


def named_sections(file: ElfFile) -> tuple[Sequence[Section], list[str]]:
    """A loader needs no sections, so a sound file may have them cut off."""
    what = "the section names"
    try:
        sections = file.sections()
        table = sections[file.section_names_index]
        strings = file.source.read(table.offset, table.size, what)
        names = strings_at(strings, (section.name for section in sections), what)
    except (MalformedBinary, IndexError):
        return (), []
    return sections, [name.decode("latin-1") for name in names]


def _add_symbols(found: Contents, file: ElfFile, table: Section, names: Section) -> None:
    strings = file.source.read(names.offset, names.size, "the symbol names")
    symbols = SymbolColumns(file, table.offset, table.size // (24 if file.is_64 else 16), strings)
    for name, index, info in zip(symbols.names, symbols.sections, symbols.infos, strict=True):
        if index:
            (found.source_files if info & 15 == STT_FILE else found.defined).add(name)


def _add_source_files(found: Contents, file: ElfFile, sections: Mapping[str, Section]) -> None:
    """Only a debugger needs these sections, so the file is sound even if they are not."""
    try:
        inflated = {name: _inflated(file, section, name) for name, section in sections.items()}
        found.source_files |= dwarf.source_files(inflated)
    except (MalformedBinary, zlib.error):
        found.unread.add("debug information that is damaged, or not compressed with zlib")


def _inflated(file: ElfFile, section: Section, name: str) -> Source:
    data = file.source.window(section.offset, section.size, name)
    if not section.flags & SHF_COMPRESSED:
        return data
    if data.integer("I", 0, name) == ELFCOMPRESS_ZLIB:
        inflater, packed = zlib.decompressobj(), data.read(0, data.size, name)[3 * file.word_size :]
        whole = inflater.decompress(packed, _MOST_GROWTH * data.size)
        if inflater.eof:
            return Source.metered(whole).with_order(data.order)
    raise MalformedBinary(f"{name} cannot be inflated")
