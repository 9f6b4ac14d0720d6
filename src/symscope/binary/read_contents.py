"""Recognise an image, an object or an archive by its bytes, and read its contents."""

from symscope.binary.coff import contents as coff
from symscope.binary.contents import Contents
from symscope.binary.elf import contents as elf
from symscope.binary.linkable import Archive, ObjectFile
from symscope.binary.macho import contents as macho
from symscope.binary.model import Format, Kind
from symscope.binary.read import read_images
from symscope.binary.read_linkable import read_linkables, read_object
from symscope.binary.source import Buffer, Source

_READERS = {Format.ELF: elf.add_to, Format.MACHO: macho.add_to, Format.PE: coff.add_to}


def strings(content: Buffer) -> bytes:
    """A kind of fact: the text that a binary's data holds."""
    return read_contents(content).strings()


def read_contents(content: Buffer) -> Contents:
    """Raises MalformedBinary."""
    found = Contents()
    if linkables := read_linkables(content):
        for linkable in linkables.values():
            _add_linkable(found, content, linkable)
    elif images := [image for image in read_images(content) if image.kind is not Kind.INERT]:
        for image in images:
            own = image.exports.keys() - image.forwards.keys()
            found.defined.update(map(image.plain_name, own))
            found.imported.update(map(image.plain_name, image.referenced))
            found.needs.update(need.name for need in image.needs)
        _READERS[images[0].format](found, Source.metered(content))
    found.imported -= found.defined
    return found


def _add_linkable(found: Contents, content: Buffer, linkable: ObjectFile | Archive) -> None:
    if isinstance(linkable, ObjectFile):
        _add_object(found, linkable, content[:])
    elif linkable.is_thin:
        found.unread.add("the members of a thin archive")
    else:
        for member in linkable.members:
            part = content[member.offset : member.offset + member.size]
            if read := read_object(part):
                _add_object(found, read, part)


def _add_object(found: Contents, read: ObjectFile, content: bytes) -> None:
    if read.is_lto:
        found.unread.add("code that was compiled for link-time optimisation")
    if not read.dll:
        skip = int(read.format is Format.MACHO)
        # MinGW's import libraries are made of ordinary objects, whose names come in pairs.
        own = [name for name in read.defined if b"__imp_" + name not in read.defined]
        found.defined.update(name[skip:] for name in own)
        found.imported.update(name[skip:] for name in read.undefined)
        found.data.append(content)
