"""The predicted result of one link. Rules read only this."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from symscope.binary.coff.object import IMPORT_PREFIX
from symscope.binary.linkable import Linkage
from symscope.binary.model import Format, Image, Kind
from symscope.linker import system
from symscope.linker.command import Command, Linker, Output
from symscope.linker.files import Files, StaticLibrary
from symscope.linker.line import Input, Line
from symscope.linker.resolvers import apple, lazy, scanning
from symscope.linker.resolvers.table import Unit

_RESOLVERS = {
    Linker.GNU: scanning.gnu,
    Linker.MSVC: scanning.microsoft,
    Linker.APPLE: apple.apple,
    Linker.LLD: lazy.lld,
    Linker.LLD_MACHO: lazy.lld,
    Linker.LLD_COFF: lazy.lld_link,
}
_ENTRY_POINTS = {Format.PE: [b"main", b"wmain", b"WinMain", b"wWinMain"]}


class Link:
    """One predicted link. Raises MalformedBinary or InputError for an input that is damaged."""

    def __init__(self, command: Command, files: Files, order: Sequence[int] | None = None) -> None:
        self.command = command
        self._files = files
        self.line = Line(command, files)
        self.format = self.line.format
        self.inputs = self.line.inputs if order is None else [self.line.inputs[i] for i in order]
        self.export_lists = self.line.export_lists
        self.required = [*command.required, *self.export_lists.required]
        if command.kind is Output.PROGRAM and command.entry:
            self.required.append(command.entry)
        wanted = [*self.required, *command.wanted]
        # The start-up code that a driver adds calls main, which may be in an archive.
        has_start_up = command.runtimes or self.format is not Format.ELF
        if command.kind is Output.PROGRAM and has_start_up and not command.linker.is_apple:
            wanted += _ENTRY_POINTS.get(self.format or Format.ELF, [b"main"])
        self.table = _RESOLVERS[command.linker](self.line, self.inputs, wanted)
        # An image of this format, for the code that spells and groups names.
        self.names = Image(self.format or Format.ELF, self.line.arch or "", Kind.LIBRARY)

    def reordered(self, moved: Input, place: Input, after: bool) -> "Link":
        """The same link with one input moved beside another."""
        if moved is place or not {moved, place} <= set(self.inputs):
            return self  # a library that an object asked for has no place on the line
        order = [source for source in self.inputs if source is not moved]
        order.insert(order.index(place) + after, moved)
        return Link(self.command, self._files, [self.line.inputs.index(x) for x in order])

    @property
    def output(self) -> str:
        return self.command.output or "a.out"

    @cached_property
    def members(self) -> list[Unit]:
        return [unit for unit in self.table.units if unit.member is not None]

    @cached_property
    def taken(self) -> set[tuple[Input, int | None]]:
        return {(unit.input, unit.member) for unit in self.members}

    @cached_property
    def archives(self) -> list[tuple[Input, StaticLibrary]]:
        return [(x, x.content) for x in self.inputs if isinstance(x.content, StaticLibrary)]

    @cached_property
    def external(self) -> dict[bytes, list[Unit]]:
        """The names that no linked object defines, each with those that refer to it."""
        definitions, found = self.table.definitions, defaultdict(list)
        for unit in self.table.units:
            for name in self.table.references(unit):
                if name not in definitions:
                    found[name].append(unit)
        return dict(found)

    @cached_property
    def imported(self) -> dict[bytes, Input]:
        """The names that come from a shared library."""
        exporters = ((name, self.table.exporter(name)) for name in self.external)
        return {name: exporter for name, exporter in exporters if exporter}

    @cached_property
    def unresolved(self) -> dict[bytes, list[Unit]]:
        """Strong references that neither the line nor the toolchain satisfies."""
        alternates = {n for unit in self.table.units for n, _ in unit.object.directives.alternates}
        found = {}
        for name in dict.fromkeys([*self.external, *self.required]):
            users = self.external.get(name, [])
            if name in self.imported or name in alternates or self._is_supplied_otherwise(name):
                continue
            if self.command.linker.is_apple and self.table.exporter(name):
                continue  # only -u or an export list asks for it
            strong = [u for u in users if not self.table.references(u)[name] & Linkage.WEAK]
            # Apple's linkers insist on a definition even for a weak import.
            if strong or not users or self.format is Format.MACHO:
                found[name] = strong or users
        return found

    def _is_supplied_otherwise(self, name: bytes) -> bool:
        definitions, line = self.table.definitions, self.line
        if name in definitions or name in line.provided or system.is_linker_made(name):
            return True
        if self.format is not Format.PE:
            return system.runtime_supplies(line.runtimes, self.format, name)
        plain = name.removeprefix(IMPORT_PREFIX)
        is_decorated = line.arch == "x86" and b"_" + name in definitions
        if plain in definitions or is_decorated or self.table.exporter(plain):
            return True
        # MinGW's linker imports data that was not declared dllimport.
        stub = IMPORT_PREFIX + name
        return not self.command.linker.is_microsoft and any(
            stub in a.definers for _, a in self.archives
        )

    @property
    def allows_undefined(self) -> bool:
        command = self.command
        if command.allows_undefined is not None or command.kind is Output.OBJECT:
            return command.kind is Output.OBJECT or bool(command.allows_undefined)
        return command.kind is Output.SHARED and self.format is Format.ELF

    def supplier_of(self, name: bytes) -> str | None:
        supplier: Unit | Input | None = self.table.definitions.get(name)
        # ld.lld imports nothing for the sake of `-u` alone.
        if supplier is None and (name in self.external or self.command.linker is not Linker.LLD):
            supplier = self.table.exporter(name)
        return supplier.name if supplier else None

    def is_exported(self, name: bytes) -> bool:
        """Whether a shared output exports a name that it defines. For ELF and Mach-O."""
        unit = self.table.definitions[name]
        hidden = self.command.hidden_archives
        leaf = unit.input.path.name
        is_excluded = unit.member is not None and (
            unit.input.item.hidden or not hidden.isdisjoint(("ALL", leaf, leaf.removesuffix(".a")))
        )
        return not (
            unit.object.defined[name] & Linkage.HIDDEN
            or is_excluded
            or name in self.table.hidden_references
            or self.export_lists.hides(name)
        )
