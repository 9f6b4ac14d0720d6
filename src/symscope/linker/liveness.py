"""What survives `--gc-sections` or `-dead_strip`. A linker reports only that."""

from collections.abc import Iterator
from functools import lru_cache

from symscope.binary.linkable import Linkage, Reachability
from symscope.binary.source import MalformedBinary
from symscope.linker.command import Linker, Output
from symscope.linker.link import Link
from symscope.linker.resolvers.table import Unit, shared_references


class Liveness:
    """Marks the sections, or Mach-O's atoms, that the roots of a link reach."""

    def __init__(self, link: Link, graphs: dict[Unit, Reachability]) -> None:
        self._definitions = link.table.definitions
        self._graphs = graphs
        self.names: set[bytes] = set()  # that a root or kept code refers to
        self.references: set[tuple[Unit, bytes]] = set()
        self._kept: set[tuple[Unit, int]] = set()
        self._pending: list[tuple[Unit, int]] = []
        for unit, graph in graphs.items():
            undivided = graph.undivided if link.command.linker is Linker.APPLE else ()
            # A definition that lost to another is gone, whatever its attributes ask.
            lost = self._lost(unit) if link.command.linker is Linker.APPLE else set()
            for section in {*graph.always_kept, *undivided} - lost:
                self._keep(unit, section)
        for name in _roots(link):
            self._use(name)
        while self._pending:
            unit, section = self._pending.pop()
            for other in graphs[unit].sections_used.get(section, ()):
                self._keep(unit, other)
            for name in graphs[unit].names_used.get(section, ()):
                self.references.add((unit, name))
                self._use(name)

    def keeps(self, unit: Unit, name: bytes) -> bool:
        """Whether a unit's definition of a name is in the output."""
        graph = self._graphs.get(unit)
        return graph is None or (unit, graph.section_of.get(name)) in self._kept

    def _lost(self, unit: Unit) -> set[int]:
        graph = self._graphs[unit]
        if graph.undivided:
            return set()
        return {at for name, at in graph.section_of.items() if self._definitions[name] is not unit}

    def _keep(self, unit: Unit, section: int | None) -> None:
        if section is not None and (unit, section) not in self._kept:
            self._kept.add((unit, section))
            self._pending.append((unit, section))

    def _use(self, name: bytes) -> None:
        self.names.add(name)
        if (unit := self._definitions.get(name)) and unit in self._graphs:
            self._keep(unit, self._graphs[unit].section_of.get(name))


@lru_cache(maxsize=1)
def liveness(link: Link) -> Liveness | None:
    """None if the linker keeps everything, or if the objects' format doesn't tell what it drops."""
    if not link.command.drops_unused_code:
        return None
    graphs = {}
    for unit in link.table.units:
        if unit.object.reachability:
            try:
                graphs[unit] = unit.object.reachability()
            except MalformedBinary as error:
                raise MalformedBinary(f"{unit.name}: {error}") from None
        elif unit.object.undefined:
            return None
    return Liveness(link, graphs)


def _roots(link: Link) -> Iterator[bytes]:
    command, table = link.command, link.table
    yield from (b"main", b"_start", *link.required, *command.wanted)
    yield from (name for _, library in table.shared for name in shared_references(library))
    exports_all = command.kind is not Output.PROGRAM or command.exports_all
    for name, unit in table.definitions.items():
        is_listed = link.export_lists.names(name)
        # Apple's linker hides such a definition only after it has marked what is alive.
        may_be_hidden = unit.object.defined[name] & Linkage.MAY_BE_HIDDEN
        is_optional = may_be_hidden and command.linker is not Linker.APPLE
        is_root = (is_listed and command.linker.is_apple) or (exports_all and not is_optional)
        if is_root and link.is_exported(name):
            yield name
