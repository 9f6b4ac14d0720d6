"""What is inside a binary, beyond what a loader reads: all its symbols, and its data."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

from symscope.binary import dwarf
from symscope.binary.coff import constants as pe
from symscope.binary.coff.header import PeFile, signature_offset
from symscope.binary.elf import constants as elf
from symscope.binary.elf.header import ElfFile, Section
from symscope.binary.elf.symbols import SymbolColumns
from symscope.binary.linkable import Archive, ObjectFile
from symscope.binary.macho import constants as macho
from symscope.binary.macho.header import MachFile, slices
from symscope.binary.model import Format, Kind
from symscope.binary.read import read_images
from symscope.binary.read_linkable import read_linkables, read_object
from symscope.binary.source import Buffer, MalformedBinary, Source, strings_at

_SHT_PROGBITS, _SHF_ALLOC, _STT_FILE = 1, 2, 4
_SHF_COMPRESSED, _ELFCOMPRESS_ZLIB = 0x800, 1
_MOST_GROWTH = 50
_N_SO, _N_SOL = 0x64, 0x84
_PRINTABLE = re.compile(rb"[ -~\t\n]{4,}")
# Unwind tables and GPU code: large, and no place for a library's text.
_WITHOUT_TEXT = (
    ".eh_frame",
    ".gcc_except",
    ".nv",
    ".hip_fat",
    ".pdata",
    ".reloc",
    "__eh_frame",
    "__gcc_except",
    "__unwind",
)
CARGO_SECTION = ".dep-v0"


@dataclass
class Contents:
    """Names are without Mach-O's underscore."""

    defined: set[bytes] = field(default_factory=set)  # hidden and local ones too, unless stripped
    imported: set[bytes] = field(default_factory=set)
    needs: set[str] = field(default_factory=set)  # libraries
    data: list[bytes] = field(default_factory=list)
    cargo_data: bytes = b""
    source_files: set[bytes] = field(default_factory=set)  # unless stripped; some lack their folder

    def strings(self) -> bytes:
        """The runs of text in the data, joined by NUL."""
        return b"\0".join(b"\0".join(_PRINTABLE.findall(part)) for part in self.data)


def read_contents(content: Buffer) -> Contents:
    """Of an image, an object or an archive. Raises MalformedBinary."""
    found = Contents()
    if linkables := read_linkables(content):
        for linkable in linkables.values():
            _add_linkable(found, content, linkable)
    else:
        images = [image for image in read_images(content) if image.kind is not Kind.INERT]
        for image in images:
            found.defined.update(
                map(image.plain_name, image.exports.keys() - image.forwards.keys())
            )
            found.imported.update(map(image.plain_name, image.referenced))
            found.needs.update(need.name for need in image.needs)
        readers = {Format.ELF: _elf, Format.MACHO: _macho, Format.PE: _pe}
        for name, data in (
            readers[images[0].format](Source.metered(content), found) if images else ()
        ):
            if name == CARGO_SECTION:
                found.cargo_data = data.read(0, data.size, name)
            elif not name.startswith(_WITHOUT_TEXT):
                found.data.append(data.read(0, data.size, name))
    found.imported -= found.defined
    return found


def _add_linkable(found: Contents, content: Buffer, linkable: ObjectFile | Archive) -> None:
    parts = [content[:]]
    if isinstance(linkable, Archive):
        members = () if linkable.is_thin else linkable.members
        parts = [content[member.offset : member.offset + member.size] for member in members]
    for part in parts:
        read = linkable if isinstance(linkable, ObjectFile) else read_object(part)
        if read and not read.dll:
            skip = int(read.format is Format.MACHO)
            # MinGW's import libraries are made of ordinary objects, whose names come in pairs.
            own = [name for name in read.defined if b"__imp_" + name not in read.defined]
            found.defined.update(name[skip:] for name in own)
            found.imported.update(name[skip:] for name in read.undefined)
            found.data.append(part)


def _elf(source: Source, found: Contents) -> Iterator[tuple[str, Source]]:
    file, sections, names = ElfFile(source), [], []
    with suppress(
        MalformedBinary, IndexError
    ):  # a loader needs no sections, so they may be cut off
        listed = file.sections()
        titles = listed[file.section_names_index]
        table = source.read(titles.offset, titles.size, "the section names")
        names = strings_at(table, (section.name for section in listed), "the section names")
        sections = listed
    debugging = {}
    for section, name in zip(sections, names, strict=False):
        title = name.decode("latin-1")
        is_data = section.flags & (_SHF_ALLOC | elf.SHF_EXECINSTR) == _SHF_ALLOC
        if section.type == _SHT_PROGBITS and (is_data or title == CARGO_SECTION):
            yield title, source.window(section.offset, section.size, title)
        elif section.type == elf.SHT_SYMTAB and section.link < len(sections):
            strings = source.read(sections[section.link].offset, sections[section.link].size, title)
            count = section.size // (24 if file.is_64 else 16)
            symbols = SymbolColumns(file, section.offset, count, strings)
            for symbol, index, info in zip(
                symbols.names, symbols.sections, symbols.infos, strict=True
            ):
                if index:
                    (found.source_files if info & 15 == _STT_FILE else found.defined).add(symbol)
        elif title in dwarf.SECTIONS:
            debugging[title] = section
    # Only a debugger needs these, so a file is whole without them.
    with suppress(MalformedBinary, KeyError, zlib.error):
        found.source_files |= dwarf.source_files(
            {title: _inflated(file, section, title) for title, section in debugging.items()}
        )
    for segment in () if sections else file.segments:
        if segment.type == elf.PT_LOAD:
            yield "a segment", source.window(segment.offset, segment.file_size, "a segment")


def _inflated(file: ElfFile, section: Section, title: str) -> Source:
    data = file.source.window(section.offset, section.size, title)
    if section.flags & _SHF_COMPRESSED and data.integer("I", 0, title) == _ELFCOMPRESS_ZLIB:
        packed = data.read(0, data.size, title)[3 * file.word_size :]
        whole = zlib.decompressobj().decompress(packed, _MOST_GROWTH * data.size)
        return Source.metered(whole).with_order(data.order)
    return data


def _macho(source: Source, found: Contents) -> Iterator[tuple[str, Source]]:
    for file in map(MachFile, slices(source)):
        code = macho.S_ATTR_PURE_INSTRUCTIONS | macho.S_ATTR_SOME_INSTRUCTIONS
        for section in file.sections:
            if section.offset and not section.flags & code:
                yield section.name, file.source.window(section.offset, section.size, section.name)
        for command in file.all(macho.LC_SYMTAB):
            what = "the symbol table"
            offset, count, strings_offset, strings_size = command.unpack("4I", 8, what)
            rows = [*file.source.records("IB11x" if file.is_64 else "IB7x", offset, count, what)]
            strings = file.source.read(strings_offset, strings_size, what)
            own = (at for at, kind in rows if kind & (macho.N_STAB | macho.N_TYPE) == macho.N_SECT)
            names = strings_at(strings, own, what)
            found.defined.update(name[1:] for name in names if name.startswith(b"_"))
            # The debug map gives each source as its folder, then its name.
            parts = strings_at(strings, (at for at, kind in rows if kind in (_N_SO, _N_SOL)), what)
            for folder, name in pairwise([b"", *parts]):
                if name and not name.endswith(b"/"):
                    found.source_files.add(folder + name if folder.endswith(b"/") else name)


def _pe(source: Source, found: Contents) -> Iterator[tuple[str, Source]]:
    for section in PeFile(source, signature_offset(source) or 0).sections:
        if section.file_size and not section.flags & pe.IMAGE_SCN_MEM_EXECUTE:
            name = section.name.rstrip(b"\0").decode("latin-1")
            yield name, source.window(section.offset, section.file_size, name)
