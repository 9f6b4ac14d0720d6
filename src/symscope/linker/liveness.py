"""Which references survive `--gc-sections`. A linker reports only those."""

from symscope.binary.linkable import Reachability
from symscope.binary.source import MalformedBinary
from symscope.linker.command import Output
from symscope.linker.link import Link
from symscope.linker.resolvers.table import shared_references


def live_references(link: Link) -> set[bytes] | None:
    """The references in sections that are kept. None where the objects' format doesn't tell."""
    table = link.table
    graphs: dict[int, Reachability] = {}
    for unit in table.units:
        if unit.object.reachability:
            try:
                graphs[id(unit)] = unit.object.reachability()
            except MalformedBinary as error:
                raise MalformedBinary(f"{unit.name}: {error}") from None
        elif unit.object.undefined:
            return None
    roots = [b"main", b"_start", *link.required, *link.command.wanted]
    roots += [name for _, library in table.shared for name in shared_references(library)]
    if link.command.kind is not Output.PROGRAM:
        roots += filter(link.is_exported, table.definitions)
    names: set[bytes] = set()
    sections = {(key, section) for key, graph in graphs.items() for section in graph.always_kept}
    pending = list(sections)

    def keep(key: int, section: int | None) -> None:
        if section is not None and (key, section) not in sections:
            sections.add((key, section))
            pending.append((key, section))

    def use(name: bytes) -> None:
        names.add(name)
        if (key := id(table.definitions.get(name))) in graphs:
            keep(key, graphs[key].section_of.get(name))

    for name in roots:
        use(name)
    while pending:
        key, section = pending.pop()
        for other in graphs[key].sections_used.get(section, ()):
            keep(key, other)
        for name in graphs[key].names_used.get(section, set()) - names:
            use(name)
    return names
