"""The three lld linkers, which remember every archive's names and take a member on first need."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from symscope.binary.linkable import Linkage
from symscope.binary.model import Format, Trait
from symscope.linker.files import SharedLibrary, StaticLibrary
from symscope.linker.line import Input, Line
from symscope.linker.resolvers.table import Table, Unit, forced_members, shared_references

_Member = tuple[Input, int | None]


def lld(line: Line, inputs: Sequence[Input], wanted: Iterable[bytes]) -> Table:
    """ld.lld and ld64.lld: a member is taken at once, and what it needs before anything else."""
    resolver = _Eager(line)
    # ld64.lld looks at its forced names last.
    early, late = ([], [*wanted]) if line.format is Format.MACHO else ([*wanted], [])
    resolver.named_by_objects.update(early)
    resolver.need(iter(early))
    for source in inputs:
        resolver.add(source)
    for source in resolver.asked_for:
        resolver.add(source)
    resolver.need(iter(late))
    _drop_unneeded(resolver.table)
    return resolver.table


def _drop_unneeded(table: Table) -> None:
    """--as-needed keeps a library only for an object's strong reference to it."""
    doubtful = {source for source, _ in table.shared if source.item.as_needed}
    for unit in table.units if doubtful else ():
        for name, linkage in table.references(unit).items():
            if not linkage & Linkage.WEAK and name not in table.definitions:
                doubtful -= {table.exporter(name)}
    sure = {source.content for source, _ in table.shared if source not in doubtful}
    table.unneeded = {source for source in doubtful if source.content not in sure}


class _Eager:
    def __init__(self, line: Line) -> None:
        self.table = Table(line)
        self.asked_for: list[Input] = []
        self._line = line
        self._is_macho = line.format is Format.MACHO
        self._lazy: dict[bytes, _Member] = {}
        self._referred: set[bytes] = set()
        self.named_by_objects: set[bytes] = set()

    def add(self, source: Input) -> None:
        content = source.content
        if isinstance(content, SharedLibrary):
            self._add_shared(source, content)
            return
        if isinstance(content, StaticLibrary) and not source.item.whole:
            for name, member in content.index:
                if name in self._lazy or not self._is_open(name):
                    continue
                if name in self._referred:
                    self.need(self._take(source, member))
                else:
                    self._lazy[name] = source, member
        for forced in forced_members(source, self._line):
            self.need(self._take(source, forced))

    def _is_open(self, name: bytes) -> bool:
        """Whether an archive may still supply a name."""
        table = self.table
        if name in table.definitions:
            return False
        exporter = table.exporter(name) if table.shared else None
        if exporter is None or not isinstance(exporter.content, SharedLibrary):
            return True
        return self._is_macho and bool(exporter.content.image.exports[name] & Trait.WEAK)

    def _add_shared(self, source: Input, library: SharedLibrary) -> None:
        # Its undefined symbols come first in its table, so they act before its definitions.
        # But it can't make an object's weak reference strong.
        named = self.named_by_objects
        self.need(n for n in shared_references(library) if n in self._lazy or n not in named)
        self.table.add_shared(source, library)
        if not self._is_macho:  # on ELF, a shared library displaces an earlier archive's offer
            for name in self._lazy.keys() & library.image.exports.keys():
                if name not in self.table.hidden_references:
                    del self._lazy[name]

    def _take(self, source: Input, member: int | None) -> Iterator[bytes]:
        """Link it now, and give the names that it needs one by one."""
        unit = self.table.take(source, member)
        for option in unit.object.directives.libraries if unit and self._is_macho else ():
            self.asked_for += self._line.ask_for(option)
        return self._needs_of(unit) if unit else iter(())

    def _needs_of(self, unit: Unit) -> Iterator[bytes]:
        for name, linkage in self.table.references(unit).items():
            if linkage & Linkage.HIDDEN:
                self.table.hidden_references.add(name)
            is_first = name not in self.named_by_objects
            self.named_by_objects.add(name)
            if self._is_macho or not linkage & Linkage.WEAK:
                yield name
            elif is_first:  # the first object to name it decides that it is weak
                self._referred.discard(name)

    def need(self, names: Iterator[bytes]) -> None:
        stack = [names]
        while stack:
            name = next(stack[-1], None)
            if name is None:
                stack.pop()
            elif name not in self.table.definitions:
                self._referred.add(name)
                if name in self._lazy:
                    stack.append(self._take(*self._lazy.pop(name)))


def lld_link(line: Line, inputs: Sequence[Input], wanted: Iterable[bytes]) -> Table:
    """lld-link: a needed member waits in a queue, behind the inputs of the command line."""
    table = Table(line)
    queue: deque[_Member] = deque((s, None) for s in sorted(inputs, key=lambda s: s.item.optional))
    lazy: dict[bytes, _Member] = {}
    referred: set[bytes] = set()
    promised: set[bytes] = set()

    def need(name: bytes) -> None:
        referred.add(name)
        if name in lazy and name not in table.definitions and name not in promised:
            promised.add(name)
            queue.append(lazy[name])

    def take(source: Input, member: int | None) -> None:
        if unit := table.take(source, member):
            directives = unit.object.directives
            names = [
                n for n, linkage in unit.object.undefined.items() if not linkage & Linkage.WEAK
            ]
            for name in (*names, *directives.includes, *(d for _, d in directives.alternates)):
                need(name)
            queue.extend((x, None) for option in directives.libraries for x in line.ask_for(option))

    def drain() -> None:
        while queue:
            source, member = queue.popleft()
            content = source.content
            if member is not None or not isinstance(content, StaticLibrary | SharedLibrary):
                take(source, member)
            elif isinstance(content, StaticLibrary):
                forced = forced_members(source, line)
                for position in forced:
                    take(source, position)
                for name, definer in () if forced else content.index:
                    lazy.setdefault(name, (source, definer))
                    if name in referred:
                        need(name)

    referred.update(line.command.required)
    drain()
    for name in (*wanted, *(n for unit in table.units for n in unit.object.directives.exports)):
        need(name)
    drain()
    return table
