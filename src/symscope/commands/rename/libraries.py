"""The archives to rename, read whole."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from symscope.binary.archive import MAGIC, THIN_MAGIC
from symscope.binary.elf.object import largest_alignment, read_naming
from symscope.binary.linkable import Archive, Linkage, Naming, ObjectFile
from symscope.binary.macho.header import is_universal
from symscope.binary.model import Format
from symscope.binary.read_linkable import read_linkables, read_object
from symscope.binary.source import MalformedBinary
from symscope.commands.rename import coff
from symscope.commands.rename.spelling import Decoration, spelling_of
from symscope.components.catalogue import is_emitted_by_its_users
from symscope.errors import InputError

# Also in "fat" objects, whose machine code the linker passes over when it does LTO.
_LTO_SECTIONS = (b".gnu.lto_", b".llvm.lto")
# The most that GCC allows. objcopy would pad its output to any alignment, however absurd.
_LARGEST_ALIGNMENT = 1 << 28
# Bitcode has its target's triple in plain text.
_APPLE_TRIPLE = re.compile(rb"-apple-(darwin|macos|ios|tvos|watchos|xros)")
_X86_WINDOWS_TRIPLE = re.compile(rb"i[3-6]86-\w+-windows")


@dataclass(frozen=True, kw_only=True, eq=False)
class Unit:
    """An archive's member. One that is no object has no names, and is only carried along."""

    name: str
    label: str
    data: bytes
    facts: ObjectFile
    naming: Naming
    decoration: Decoration

    @property
    def is_lto(self) -> bool:
        return self.facts.is_lto or any(s.startswith(_LTO_SECTIONS) for s in self.naming.sections)


@dataclass(frozen=True, kw_only=True, eq=False)
class Library:
    path: Path
    slices: list[list[Unit]]  # one, unless the file is universal
    universal_head: bytes  # its table of slices, or empty
    sources: list[Path]  # the file, and the members of a thin archive

    @property
    def units(self) -> list[Unit]:
        return [unit for units in self.slices for unit in units]


def read_library(path: Path) -> Library:
    return library_from(_bytes_of(path, str(path)), path)


def library_from(content: bytes, path: Path) -> Library:
    try:
        found = list(read_linkables(content).values())
    except MalformedBinary as error:
        raise InputError(f"{path}: {error}") from None
    archives = [archive for archive in found if isinstance(archive, Archive)]
    if not found or len(archives) < len(found):
        advice = "; put the object in one with `ar rcs`" if found else ""
        raise InputError(f"{path}: not a static library{advice}")
    head = b""
    if is_universal(content[:8]):
        count = int.from_bytes(content[4:8], "big")
        if count != len(archives):
            raise InputError(f"{path}: not each of its slices is a static library")
        head = content[: 8 + 32 * count]
    outside = [path.parent / m.name for one in archives if one.is_thin for m in one.members]
    return Library(
        path=path,
        slices=[list(_units(content, archive, path)) for archive in archives],
        universal_head=head,
        sources=[path, *outside],
    )


def _bytes_of(path: Path, label: str) -> bytes:
    try:
        if not path.is_file():
            raise InputError(f"{label}: {'not a file' if path.exists() else 'no such file'}")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{label}: {error.strerror}") from None


def _units(content: bytes, archive: Archive, path: Path) -> Iterator[Unit]:
    indexed: dict[int, list[bytes]] = {}
    for symbol, position in archive.index or ():
        indexed.setdefault(position, []).append(symbol)
    for position, (name, offset, size) in enumerate(archive.members):
        label = f"{path}({name})"
        if archive.is_thin:
            data, name = _bytes_of(path.parent / name, label), Path(name).name
        else:
            data = content[offset : offset + size]
        try:
            yield unit_from(data, name, label, indexed.get(position, []))
        except MalformedBinary as error:
            raise InputError(f"{label}: {error}") from None


def unit_from(data: bytes, name: str, label: str, indexed: list[bytes]) -> Unit:
    """Read a member.

    `indexed` is what the archive's index says it defines. Raises MalformedBinary.
    """
    facts = read_object(data)
    if facts is None:
        if indexed or data.startswith((MAGIC, THIN_MAGIC)):
            raise MalformedBinary("it holds symbols, but is no ELF, Mach-O or COFF object")
        facts = ObjectFile(None, None)
    decoration = _decoration(facts, data)
    is_coff = facts.format is Format.PE and not facts.is_lto and not facts.dll
    sections = coff.section_names(data) if is_coff else []
    if facts.dll or any(section.startswith(b".idata$") for section in sections):
        raise MalformedBinary("this is an import library, and its names are the DLL's")
    if facts.is_lto or any(n.endswith(b"__gnu_lto_slim") for n in facts.defined):
        facts.is_lto, facts.defined = True, _from_index(indexed, decoration)
    if facts.format is Format.ELF and not facts.is_lto:
        naming = read_naming(data)
        if largest_alignment(data) > _LARGEST_ALIGNMENT:
            raise MalformedBinary("a section's alignment is damaged")
    else:
        naming = Naming(list(facts.defined), list(facts.undefined), sections)
    return Unit(
        name=name, label=label, data=data, facts=facts, naming=naming, decoration=decoration
    )


def _from_index(names: list[bytes], decoration: Decoration) -> dict[bytes, int]:
    """Definitions from an archive's index, which doesn't mark weak ones: their spelling decides."""
    return {
        name: Linkage.WEAK * is_emitted_by_its_users(spelling_of(name, decoration).core)
        for name in names
        if b"__gnu_lto_" not in name
    }


def _decoration(facts: ObjectFile, data: bytes) -> Decoration:
    is_bitcode = facts.is_lto and facts.format is None
    if facts.format is Format.MACHO or (is_bitcode and _APPLE_TRIPLE.search(data)):
        return Decoration.UNDERSCORE
    if (facts.format, facts.arch) == (Format.PE, "x86") or (
        is_bitcode and _X86_WINDOWS_TRIPLE.search(data)
    ):
        return Decoration.X86_WINDOWS
    return Decoration.NONE
