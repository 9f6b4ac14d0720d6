"""What `--with` names: the user's binaries, archives and objects, as what they need and define."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from symscope.binary.coff.object import IMPORT_PREFIX
from symscope.binary.linkable import STATIC_SUFFIXES, Linkage, ObjectFile
from symscope.binary.model import Format, Image, Lookup, Use, text
from symscope.binary.source import MalformedBinary
from symscope.commands.exports.inventory import UNREADABLE, TargetBinaries, describe, not_read
from symscope.commands.exports.results import Library
from symscope.commands.exports.sides import MachineHint, selections
from symscope.errors import InputError, NothingToCheck
from symscope.findings.records import Unchecked
from symscope.findings.wording import printable
from symscope.inputs.install.environment import environment_around, is_environment
from symscope.inputs.targets import Selection
from symscope.linker.files import Files, StaticLibrary
from symscope.platforms.machine import Platform, platforms_of_tag

# Where CMake tries out the compiler.
_COMPILER_PROBES = re.compile(r"CompilerId\w+|CMakeScratch|CMakeTmp")
_SYSTEMS = {Format.ELF: "linux", Format.MACHO: "macos", Format.PE: "windows"}
_UNIVERSAL_SLICES = ("arm64", "x86_64")


class NeededNames(NamedTuple):
    """Names that a file needs, and that are all looked up in the same way."""

    names: frozenset[str]
    library: str | None = None  # the one that must have them
    version: str | None = None


@dataclass(frozen=True, eq=False)
class OwnFile:
    file: str
    format: Format | None  # None for LTO bitcode, as is `arch`
    arch: str | None
    demands: Sequence[NeededNames]
    defined: frozenset[str]
    weak: frozenset[str]  # those of `defined` that may be a library's own, or an inline
    inline: frozenset[str] = frozenset()  # those that the format itself marks as shared
    library: Library | None = None  # None for an object or an archive
    optional_needs: frozenset[str] = frozenset()

    def is_for(self, platform: Platform) -> bool:
        return self.format in (None, platform.binary_format) and self.arch in (None, platform.arch)


@dataclass
class OwnCode:
    target: str
    files: list[OwnFile] = field(default_factory=list)
    hints: list[MachineHint] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)

    @property
    def is_unlinked(self) -> bool:
        """Whether it has objects or archives, of which `check` says nothing."""
        return any(file.library is None for file in self.files)


def read_own_code(target: str, base: Selection, hints: Sequence[MachineHint] = ()) -> OwnCode:
    own, path = OwnCode(target), Path(target)
    if path.is_file() and path.suffix.lower() == ".json":
        raise InputError(f"{target}: a snapshot doesn't record the names that your code needs")
    if path.is_file() and path.suffix != ".whl":
        try:
            _add_static(own, path, target)
        except (MalformedBinary, OSError) as error:
            raise InputError(f"{target}: {error}") from None
        if own.files:
            return own
        if path.suffix.lower() in STATIC_SUFFIXES:
            raise InputError(f"{target}: not an archive or an object")
    try:
        for selection in selections(target, base, hints):
            _add_linked(own, TargetBinaries(selection))
    except NothingToCheck:
        if not any(_static_files(path)):
            raise
    if path.is_dir() and not (is_environment(path) or environment_around(path)):
        for found in _static_files(path):
            name = found.relative_to(path).as_posix()
            try:
                _add_static(own, found, name)
            except (MalformedBinary, OSError) as error:
                own.unchecked.append(not_read(UNREADABLE, name, str(error)))
    return own


def _add_linked(own: OwnCode, reading: TargetBinaries) -> None:
    for install, images in reading:
        machine = install.machine
        if images:
            own.hints.append(
                MachineHint(str(machine.platform.without_release()), str(machine.python))
            )
        own.files += [_linked(describe(install, *item), item[1]) for item in images.items()]
    own.unchecked += reading.unchecked()


def _linked(library: Library, image: Image) -> OwnFile:
    demands = [
        NeededNames(
            frozenset(map(text, group.names)),
            None if group.need is None else image.needs[group.need].name,
            group.version,
        )
        for group in image.references
        if not group.weak and group.use is not Use.OVERRIDE
        if group.lookup not in (Lookup.SELF, Lookup.EXECUTABLE)
    ]
    return OwnFile(
        library.file,
        image.format,
        image.arch,
        demands,
        frozenset(library.exports),
        frozenset(library.weak + library.unique),
        library=library,
        optional_needs=frozenset(need.name for need in image.needs if need.optional),
    )


def _static_files(tree: Path) -> Iterator[Path]:
    for folder, below, names in os.walk(tree):
        below[:] = sorted(
            name
            for name in below
            if not (_COMPILER_PROBES.fullmatch(name) or is_environment(Path(folder, name)))
        )
        yield from (Path(folder, n) for n in sorted(names) if n.lower().endswith(STATIC_SUFFIXES))


def _add_static(own: OwnCode, path: Path, name: str) -> None:
    files = Files()
    for content in dict.fromkeys(files.read(path, arch) for arch in _UNIVERSAL_SLICES):
        if not isinstance(content, StaticLibrary | ObjectFile):
            continue
        objects = [content] if isinstance(content, ObjectFile) else list(content.objects())
        # An import library's members stand for a DLL, and are nobody's own code.
        found = _unlinked(name, [member for member in objects if not member.dll])
        own.files.append(found)
        if found.format:
            platforms = platforms_of_tag(f"{_SYSTEMS[found.format]}_{found.arch}")
            own.hints += [MachineHint(str(platform), None) for platform in platforms]
        if any(member.is_lto for member in objects):
            own.unchecked.append(_bitcode(name))


def _unlinked(name: str, objects: Sequence[ObjectFile]) -> OwnFile:
    sample = next((found for found in objects if found.arch), ObjectFile(None, None))
    needed, defined, strong, inline = set(), set(), set(), set()
    for found in objects:
        for symbol, linkage in found.undefined.items():
            if not linkage & (Linkage.WEAK | Linkage.HIDDEN):
                needed.add(_as_exported(symbol, sample))
        for symbol, linkage in found.defined.items():
            defined.add(exported := _as_exported(symbol, sample))
            if not linkage & (Linkage.WEAK | Linkage.SHAREABLE):
                strong.add(exported)
            elif linkage & Linkage.SHAREABLE and not found.is_lto:
                inline.add(exported)
    return OwnFile(
        name,
        sample.format,
        sample.arch,
        [NeededNames(frozenset(needed - defined))],
        frozenset(defined),
        frozenset(defined - strong),
        frozenset(inline - strong),
    )


def _as_exported(symbol: bytes, sample: ObjectFile) -> str:
    """The name that a shared library's table has for an object's symbol."""
    if sample.format is Format.ELF:
        return text(symbol.partition(b"@")[0])
    symbol = symbol.removeprefix(IMPORT_PREFIX)
    is_decorated = sample.format is Format.PE and sample.arch == "x86" and b"@" not in symbol
    return text(symbol.removeprefix(b"_") if is_decorated else symbol)


def _bitcode(name: str) -> Unchecked:
    return Unchecked(
        id="bitcode",
        message=printable(
            f"{name} holds LTO bitcode, of which only the names in an archive's index are known"
        ),
        fix="give the linked library, or a build without LTO",
        files=(name,),
        libraries=(),
    )
