"""The symbol table that every linker builds as it takes objects."""

from typing import NamedTuple

from symscope.binary.linkable import Linkage, ObjectFile
from symscope.binary.model import Format, Trait
from symscope.linker.command import Linker
from symscope.linker.files import SharedLibrary, StaticLibrary
from symscope.linker.line import Input, Line


class Unit(NamedTuple):
    """An object in the link."""

    input: Input
    member: int | None
    object: ObjectFile

    @property
    def name(self) -> str:
        content = self.input.content
        if self.member is None or not isinstance(content, StaticLibrary):
            return self.input.name
        return f"{self.input.name}({content.members[self.member].name})"


class Table:
    def __init__(self, line: Line) -> None:
        self.line = line
        self.units: list[Unit] = []
        self.definitions: dict[bytes, Unit] = {}
        self.duplicates: list[tuple[bytes, Unit, Unit]] = []
        self.forgiven: set[tuple[bytes, Unit]] = (
            set()
        )  # second definitions that draw only a warning
        self.shared: list[tuple[Input, SharedLibrary]] = []
        self._first_mentions: dict[SharedLibrary, Input] = {}  # later ones can supply nothing
        # With a hidden reference, an ELF name can't come from a shared library.
        self.hidden_references: set[bytes] = set()
        # Libraries that lld leaves out for --as-needed, along with the names that they had won.
        self.unneeded: set[Input] = set()
        self._taken: set[tuple[object, int | None]] = set()
        self._wrapped = line.command.wrapped
        # Only Apple's linkers prefer a weak definition to a tentative one.
        self._common_rank = 0 if line.format is Format.MACHO else 2

    def add_shared(self, source: Input, library: SharedLibrary) -> None:
        self.shared.append((source, library))
        self._first_mentions.setdefault(library, source)

    def take(self, source: Input, member: int | None = None) -> Unit | None:
        """Link an object or a member. None if it is linked already."""
        content = source.content
        # ELF's linkers take a file that is named twice for two files. Apple's do so for objects.
        linker = self.line.command.linker
        is_once = linker.is_microsoft or (linker.is_apple and member is not None)
        key = (content if is_once else source, member)
        if key in self._taken:
            return None
        self._taken.add(key)
        found = content.object(member or 0) if isinstance(content, StaticLibrary) else content
        assert isinstance(found, ObjectFile)
        unit = Unit(source, member, found)
        self.units.append(unit)
        definitions = self.definitions
        for name in found.defined:
            if (rival := definitions.setdefault(name, unit)) is not unit:
                self._contest(name, rival, unit)
        return unit

    def _contest(self, name: bytes, rival: Unit, unit: Unit) -> None:
        old, new = rival.object.defined[name], unit.object.defined[name]
        # In COFF, a COMDAT gives way only to another COMDAT.
        is_coff = self.line.format is Format.PE and not (rival.object.is_lto or unit.object.is_lto)
        shareable = (old & new if is_coff else old | new) & Linkage.SHAREABLE
        if not shareable and not (old | new) & (Linkage.WEAK | Linkage.COMMON):
            self.duplicates.append((name, rival, unit))
        elif self._rank(name, unit) > self._rank(name, rival):
            self.definitions[name] = unit

    def _rank(self, name: bytes, unit: Unit) -> tuple[int, int]:
        linkage = unit.object.defined[name]
        if linkage & Linkage.COMMON:
            return self._common_rank, unit.object.common_sizes[name]
        if linkage & Linkage.WEAK and self.line.command.linker is Linker.APPLE:
            # Of two weak definitions, it prefers the more visible.
            is_hidden = linkage & Linkage.HIDDEN or self.line.export_lists.hides(name)
            return 1, 0 if linkage & Linkage.MAY_BE_HIDDEN else 1 if is_hidden else 2
        return 1 if linkage & Linkage.WEAK else 3, 0

    def references(self, unit: Unit) -> dict[bytes, int]:
        """What a unit needs, after `--wrap`."""
        undefined = unit.object.undefined
        if self._wrapped:
            undefined = {self._unwrapped(name): linkage for name, linkage in undefined.items()}
        return undefined

    def _unwrapped(self, name: bytes) -> bytes:
        if name in self._wrapped:
            return b"__wrap_" + name
        return name[7:] if name.startswith(b"__real_") and name[7:] in self._wrapped else name

    def is_common(self, name: bytes) -> bool:
        unit = self.definitions.get(name)
        return unit is not None and bool(unit.object.defined[name] & Linkage.COMMON)

    def exporter(self, name: bytes) -> Input | None:
        """The shared library that supplies a name, if no object does."""
        if name in self.hidden_references:
            return None
        found = None
        for library, source in self._first_mentions.items():
            traits = library.image.exports.get(name)
            # On macOS a weak export holds its place only until a strong one comes.
            if traits is not None and not (
                traits & Trait.WEAK and self.line.format is Format.MACHO
            ):
                return None if source in self.unneeded else source
            found = found or (None if traits is None else source)
        return found


def is_taken_whole(source: Input, line: Line) -> bool:
    return isinstance(source.content, StaticLibrary) and (
        source.item.whole or line.command.loads_all
    )


def forced_members(source: Input, line: Line) -> list[int | None]:
    """What an input adds whether or not it is needed. None stands for a plain object."""
    content = source.content
    if not isinstance(content, StaticLibrary):
        return [None] if isinstance(content, ObjectFile) else []
    if is_taken_whole(source, line):
        return list(range(len(content.members)))
    if line.command.loads_objc:
        return [position for position, found in enumerate(content.objects()) if found.has_objc]
    return []


def shared_references(library: SharedLibrary) -> list[bytes]:
    """On ELF, what a shared library leaves undefined takes archive members too."""
    image = library.image
    groups = image.references if image.format is Format.ELF else ()
    return sorted(
        {n for g in groups if not g.weak and not g.version for n in g.names} - image.exports.keys()
    )
