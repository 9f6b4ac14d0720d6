"""The linkers that scan an archive's index when they come to it: GNU ld and link.exe."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, islice

from symscope.binary.linkable import Linkage
from symscope.binary.model import Format, Trait
from symscope.linker.files import SharedLibrary, StaticLibrary
from symscope.linker.line import Input, Line
from symscope.linker.resolvers.table import Table, Unit, forced_members, shared_references


def gnu(line: Line, inputs: Sequence[Input], wanted: Iterable[bytes]) -> Table:
    """One pass. An archive is never returned to, except within a group."""
    scanner = _Scanner(line, wanted)
    for group, members in groupby(inputs, key=lambda source: source.item.group):
        if group is None:
            for source in members:
                scanner.visit(source)
        else:
            scanner.repeat(list(members))
    return scanner.table


def microsoft(line: Line, inputs: Sequence[Input], wanted: Iterable[bytes]) -> Table:
    """Objects first. What a member needs is sought in its own library, then onward, then before."""
    scanner = _Scanner(line, wanted)
    for source in inputs:
        for member in forced_members(source, line):
            scanner.take(source, member)
    ordered = sorted(inputs, key=lambda source: source.item.optional)
    scanner.repeat([source for source in ordered if isinstance(source.content, StaticLibrary)])
    return scanner.table


class _Scanner:
    def __init__(self, line: Line, wanted: Iterable[bytes]) -> None:
        self.table = Table(line)
        self._line = line
        self._pending = set(wanted)  # strongly referred to, and not defined
        self._only_forced = set(self._pending)  # by -u, which doesn't make a library needed
        self._commons: set[bytes] = set()
        self._kept: set[Input] = set()
        self._asked_for: list[Input] = []
        self._is_microsoft = line.command.linker.is_microsoft

    def repeat(self, sources: list[Input]) -> None:
        progress = None
        while progress != (
            progress := (len(self.table.units), len(self.table.shared), len(sources))
        ):
            for source in sources:
                self.visit(source)
            sources += self._asked_for
            self._asked_for.clear()

    def visit(self, source: Input) -> None:
        content = source.content
        if isinstance(content, SharedLibrary):
            self._add_shared(source, content)
            return
        for member in forced_members(source, self._line):
            self.take(source, member)
        if isinstance(content, StaticLibrary):
            self._scan(source, content)

    def take(self, source: Input, member: int | None) -> list[bytes]:
        """Link an object or a member, and return the names that are newly needed."""
        table = self.table
        count = len(table.definitions)
        unit = table.take(source, member)
        if unit is None:
            return []
        self._pending.difference_update(unit.object.defined)
        needed = []
        for name, linkage in table.references(unit).items():
            if linkage & Linkage.HIDDEN:
                table.hidden_references.add(name)
            if not linkage & Linkage.WEAK and name not in table.definitions:
                needed.append(name)
        if unit.object.format is Format.PE:
            needed += self._obey_directives(unit)
        elif unit.object.common_sizes:
            self._commons.update(unit.object.common_sizes)
            # Only where no object has defined the name before. New names are at the end.
            fresh = islice(reversed(table.definitions), len(table.definitions) - count)
            self._yield_commons(unit.object.common_sizes.keys() & fresh)
        if table.shared:
            needed = [name for name in needed if not table.exporter(name)]
        self._pending.update(needed)
        self._only_forced.difference_update(needed)
        return [*needed, *unit.object.common_sizes]

    def _obey_directives(self, unit: Unit) -> list[bytes]:
        directives = unit.object.directives
        if self._is_microsoft:
            self._asked_for += [
                x for name in directives.libraries for x in self._line.ask_for(name)
            ]
        names = (*directives.includes, *directives.exports, *(d for _, d in directives.alternates))
        return [name for name in names if name not in self.table.definitions]

    def _add_shared(self, source: Input, library: SharedLibrary) -> None:
        table = self.table
        supplied = (self._pending & library.image.exports.keys()) - table.hidden_references
        supplied |= {
            n for n in self._commons if table.is_common(n) and _overrides_common(source, n)
        }
        # With --as-needed, a library that nothing has asked for so far is forgotten.
        if source in self._kept or (source.item.as_needed and supplied <= self._only_forced):
            return
        self._kept.add(source)
        table.add_shared(source, library)
        self._pending -= supplied
        self._yield_commons(self._commons & library.image.exports.keys())
        needed = shared_references(library)
        self._pending.update(
            n for n in needed if n not in table.definitions and not table.exporter(n)
        )

    def _yield_commons(self, names: Iterable[bytes]) -> None:
        """A tentative definition gives way to a shared library's initialised data."""
        table = self.table
        for name in filter(table.is_common, names):
            exporter = table.exporter(name)
            if exporter and _overrides_common(exporter, name):
                del table.definitions[name]

    def _scan(self, source: Input, archive: StaticLibrary) -> None:
        """Pass over the index until a pass takes nothing, visiting only the entries that matter."""
        definers = archive.definers
        first = [name for name in (*self._pending, *self._commons) if name in definers]
        if not first:
            return
        index, entries = archive.index, _entries_by_name(archive)
        due = [(0, entry) for name in first for entry in entries[name]]
        heapq.heapify(due)
        while due:
            sweep, entry = heapq.heappop(due)
            name, member = index[entry]
            if name in self._pending or (
                name in self._commons and self._replaces_common(name, archive, member)
            ):
                for needed in self.take(source, member):
                    for later in entries.get(needed, ()):
                        # An entry is struck out once its name is seen defined, even if a hidden
                        # reference then discards that shared definition.
                        is_passed = sweep or later <= entry
                        if not (is_passed and self._has_shared_definition(needed)):
                            heapq.heappush(due, (sweep + (later <= entry), later))

    def _has_shared_definition(self, name: bytes) -> bool:
        shared = (library.image.exports for _, library in self.table.shared)
        return name in self.table.hidden_references and any(name in exports for exports in shared)

    def _replaces_common(self, name: bytes, archive: StaticLibrary, member: int) -> bool:
        linkage = archive.object(member).defined.get(name, Linkage.COMMON)
        return self.table.is_common(name) and not linkage & (
            Linkage.COMMON | Linkage.WEAK | Linkage.FUNCTION
        )


def _overrides_common(source: Input, name: bytes) -> bool:
    content = source.content
    traits = content.image.exports.get(name, 0) if isinstance(content, SharedLibrary) else 0
    return traits & (Trait.DATA | Trait.WEAK | Trait.ZEROED) == Trait.DATA


def _entries_by_name(archive: StaticLibrary) -> dict[bytes, list[int]]:
    entries = defaultdict(list)
    for entry, (name, _) in enumerate(archive.index):
        entries[name].append(entry)
    return entries
