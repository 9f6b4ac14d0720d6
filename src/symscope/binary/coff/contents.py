"""A PE image's data. Its other symbols and its source files are in a separate .pdb file."""

from symscope.binary.coff import constants as c
from symscope.binary.coff.header import PeFile, signature_offset
from symscope.binary.contents import Contents
from symscope.binary.source import Source

# Unwind tables, relocations and GPU code: large, and no place for a library's text.
_WITHOUT_TEXT = (".pdata", ".reloc", ".nv", ".hip_fat")


def add_to(found: Contents, source: Source) -> None:
    for section in PeFile(source, signature_offset(source) or 0).sections:
        name = section.name.rstrip(b"\0").decode("latin-1")
        is_data = section.file_size and not section.flags & c.IMAGE_SCN_MEM_EXECUTE
        if is_data and not name.startswith(_WITHOUT_TEXT):
            found.add_section(name, source.window(section.offset, section.file_size, name))
