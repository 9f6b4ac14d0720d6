"""Recognise a binary by its bytes, and read it."""

from symscope.binary import coff, elf, macho
from symscope.binary.model import Image
from symscope.binary.source import Buffer, Source

SNIFF_LENGTH = 8

_READERS = (elf, macho, coff)


def looks_native(head: bytes) -> bool:
    """Whether a file that starts with these bytes is worth reading."""
    return any(reader.recognises(head) for reader in _READERS)


def read_images(content: Buffer) -> tuple[Image, ...]:
    """One image for each slice, or none if this is no loadable format. Raises MalformedBinary."""
    head = content[:SNIFF_LENGTH]
    for reader in _READERS:
        if reader.recognises(head):
            images: tuple[Image, ...] = reader.read_images(Source.metered(content))
            return images
    return ()
