"""ELF, read through program headers as a loader does."""

from symscope.binary.elf.image import dynamic_strings, read_images, recognises

__all__ = ["dynamic_strings", "read_images", "recognises"]
