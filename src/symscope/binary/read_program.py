"""Recognise a binary by its bytes, and lay it out as in memory."""

from symscope.binary import coff, elf, macho
from symscope.binary.coff import program as coff_program
from symscope.binary.elf import program as elf_program
from symscope.binary.macho import program as macho_program
from symscope.binary.program import Program
from symscope.binary.read import SNIFF_LENGTH
from symscope.binary.source import Buffer, Source


def read_program(content: Buffer, arch: str) -> Program | None:
    """The slice for `x86_64` or `arm64`, if there is one. Raises MalformedBinary."""
    for recognises, read in (
        (elf.recognises, elf_program.read_program),
        (macho.recognises, macho_program.read_program),
        (coff.recognises, coff_program.read_program),
    ):
        if recognises(content[:SNIFF_LENGTH]):
            return read(Source.metered(content), arch)
    return None
