"""Names that a shared library supplies, though an archive on the line defines them too."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from symscope.binary.linkable import Linkage
from symscope.binary.names import is_cxx
from symscope.components.catalogue import Component, belongs_to_no_library, group
from symscope.linker.files import SharedLibrary
from symscope.linker.line import Input
from symscope.linker.link import Link
from symscope.linker.liveness import liveness


class Split(NamedTuple):
    component: Component
    shared: Input
    archive: Input
    imported: set[bytes]
    linked: set[bytes]
    shadowed: set[bytes]  # of the imported, those that the archive has too


@lru_cache(maxsize=1)
def shadowed(link: Link) -> dict[tuple[Input, Input], set[bytes]]:
    """By archive and shared library."""
    found = defaultdict(set)
    plain = link.names.plain_name
    archives = [(source, archive) for source, archive in link.archives if not source.is_system]
    for name, shared in link.imported.items():
        source, archive = next(
            (pair for pair in archives if name in pair[1].definers), (None, None)
        )
        if source is None or archive is None:
            continue
        linkage = archive.object(archive.definers[name]).defined.get(name, 0)
        is_inline = linkage & Linkage.VAGUE and is_cxx(plain(name))
        if is_direct(link, name) or not (is_inline or belongs_to_no_library(plain(name))):
            found[source, shared].add(name)
    return dict(found)


def is_direct(link: Link, name: bytes) -> bool:
    """Whether some code needs an imported name to be in its own image, on Apple's systems."""
    if not link.command.linker.is_apple:
        return False
    users = [unit for unit in link.external[name] if name in unit.object.direct]
    live = liveness(link) if users else None
    return any(not live or (unit, name) in live.references for unit in users)


@lru_cache(maxsize=1)
def splits(link: Link) -> list[Split]:
    """Libraries of which the link takes one part from archives and another from a shared copy."""
    by_library = defaultdict(set)
    for name, shared in link.imported.items():
        if not shared.is_system:
            by_library[shared].add(name)
    if not by_library or not link.members:
        return []
    table = link.table
    used = {name for unit in table.units for name in unit.object.undefined}
    linked = {
        name
        for name, unit in table.definitions.items()
        if unit.member is not None
        and name in used
        and not unit.object.defined[name] & Linkage.VAGUE
    }
    found = []
    for shared, imported in by_library.items():
        assert isinstance(shared.content, SharedLibrary)
        both = linked & shared.content.image.exports.keys()
        lost = {
            n: pair[0] for pair, names in shadowed(link).items() if pair[1] is shared for n in names
        }
        # Without a name in common, these are two parts of one project, not two copies.
        if not both and not lost:
            continue
        linked_groups = group(link.names, linked)
        for component, theirs in group(link.names, imported).items():
            ours = linked_groups.get(component, set())
            if ours and (evidence := theirs & lost.keys() or ours & both):
                first = min(evidence)
                archive = lost.get(first) or table.definitions[first].input
                found.append(Split(component, shared, archive, theirs, ours, theirs & lost.keys()))
    return found
