"""ELF, read through program headers as a loader does."""

from symscope.binary.elf.image import read_images, recognises

__all__ = ["read_images", "recognises"]
