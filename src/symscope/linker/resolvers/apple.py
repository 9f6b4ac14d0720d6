"""Apple's ld. The classic one, ld64, is public; the new one is taken to agree with it."""

from collections.abc import Iterable, Sequence

from symscope.binary.linkable import Linkage
from symscope.binary.model import Trait
from symscope.linker.files import SharedLibrary, StaticLibrary
from symscope.linker.line import Input, Line
from symscope.linker.resolvers.table import Table, Unit, forced_members


def apple(line: Line, inputs: Sequence[Input], wanted: Iterable[bytes]) -> Table:
    """All objects first. Then each undefined name is sought from the start of the line."""
    resolver = _Resolver(line, wanted)
    for source in inputs:
        resolver.add(source)
    resolver.resolve()
    return resolver.table


class _Resolver:
    def __init__(self, line: Line, wanted: Iterable[bytes]) -> None:
        self.table = Table(line)
        self._line = line
        self._libraries: list[Input] = []
        self._asked_for: list[Input] = []
        self._pending = set(wanted)
        self._known = set(self._pending)
        self._places: dict[Input, int] = {}  # on the line
        self._commons: set[bytes] = set()

    def add(self, source: Input) -> None:
        self._places[source] = len(self._places)
        if isinstance(source.content, StaticLibrary | SharedLibrary):
            self._libraries.append(source)
        if isinstance(source.content, SharedLibrary):
            self.table.add_shared(source, source.content)
        for member in forced_members(source, self._line):
            self._take(source, member)

    def resolve(self) -> None:
        """As ld64's `resolveAllUndefines`, which goes on for as long as new names turn up."""
        forced = len(self.table.duplicates)
        known = None
        while known != len(self._known):
            while self._pending or self._asked_for:
                self._resolve_pending()
            known = len(self._known)
            # Only then does it look for data to replace the tentative definitions.
            for name in sorted(self._commons):
                if self.table.is_common(name) and (found := self._first_data(name)):
                    self._take(*found)
        if self._line.command.drops_unused_code:
            self._forgive(self.table.duplicates[forced:])

    def _resolve_pending(self) -> None:
        while self._asked_for:
            self.add(self._asked_for.pop(0))
        names, self._pending = sorted(self._pending), set()
        for name in names:
            if name not in self.table.definitions and (found := self._first_member(name)):
                self._take(*found)

    def _take(self, source: Input, member: int | None) -> None:
        if unit := self.table.take(source, member):
            self._pending.update(unit.object.undefined)
            self._known.update(unit.object.undefined, unit.object.defined)
            self._commons.update(unit.object.common_sizes)
            for option in unit.object.directives.libraries:
                self._asked_for += self._line.ask_for(option)

    def _first_member(self, name: bytes) -> tuple[Input, int] | None:
        """A dylib's strong export ends the search. A weak one yields to any later archive."""
        for source in self._libraries:
            content = source.content
            if isinstance(content, SharedLibrary):
                if not content.image.exports.get(name, Trait.WEAK) & Trait.WEAK:
                    return None
            elif isinstance(content, StaticLibrary) and name in content.definers:
                return source, content.definers[name]
        return None

    def _first_data(self, name: bytes) -> tuple[Input, int] | None:
        for source in self._libraries:
            content = source.content
            if isinstance(content, StaticLibrary) and name in content.definers:
                member = content.definers[name]
                linkage = content.object(member).defined.get(name, 0)
                if not linkage & (Linkage.COMMON | Linkage.FUNCTION):
                    return source, member
        return None

    def _forgive(self, duplicates: list[tuple[bytes, Unit, Unit]]) -> None:
        """With -dead_strip, a member's duplicate only warns, and the later on the line wins."""

        def place(unit: Unit) -> tuple[int, int]:
            return self._places[unit.input], unit.member or 0

        table = self.table
        for name, _, unit in duplicates:
            table.definitions[name] = max(table.definitions[name], unit, key=place)
            table.forgiven.add((name, unit))
