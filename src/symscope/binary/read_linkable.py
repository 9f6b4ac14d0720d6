"""Recognise a linker's input by its bytes, and read it."""

from symscope.binary import archive
from symscope.binary.coff import object as coff_object
from symscope.binary.elf import object as elf_object
from symscope.binary.linkable import Archive, ObjectFile
from symscope.binary.macho import object as macho_object
from symscope.binary.macho.header import is_thin, is_universal, slice_places
from symscope.binary.source import Buffer, Source

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


def read_object(data: bytes) -> ObjectFile | None:
    """None if it is no relocatable object. Raises MalformedBinary."""
    if data[:4] == b"\x7fELF":
        return elf_object.read_object(data) if data[16:18] in (b"\1\0", b"\0\1") else None
    if data.startswith(_BITCODE):
        return ObjectFile(None, None, is_lto=True)
    if is_thin(data):
        return macho_object.read_object(data)
    return (
        coff_object.read_object(Source.metered(data)) if coff_object.is_object(data[:20]) else None
    )


def read_linkables(content: Buffer) -> dict[str | None, ObjectFile | Archive]:
    """By architecture for a universal file, else under None. Empty for any other kind of file."""
    places: dict[str | None, tuple[int, int]] = {None: (0, len(content))}
    if is_universal(content[:8]):
        places = dict(slice_places(Source(content)))
    found: dict[str | None, ObjectFile | Archive] = {}
    for arch, (start, size) in places.items():
        head = content[start : start + 32]
        if head.startswith((archive.MAGIC, archive.THIN_MAGIC)):
            found[arch] = archive.read_archive(content, start, size)
        elif may_be_object(head) and (read := read_object(content[start : start + size])):
            found[arch] = read
    return found


def may_be_object(head: bytes) -> bool:
    """So that a large library is not copied only to be turned down."""
    if head[:4] == b"\x7fELF":
        return head[16:18] in (b"\1\0", b"\0\1")
    if is_thin(head):
        return head[12:16] in (b"\1\0\0\0", b"\0\0\0\1")
    return head.startswith(_BITCODE) or coff_object.is_object(head)
