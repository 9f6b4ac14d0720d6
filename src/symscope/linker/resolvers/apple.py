"""Apple's ld. The classic one's source is public; the new one is taken to agree with it."""

from collections.abc import Iterable, Sequence

from symscope.binary.linkable import Linkage
from symscope.binary.model import Trait
from symscope.linker.files import SharedLibrary, StaticLibrary
from symscope.linker.line import Input, Line
from symscope.linker.resolvers.table import Table, forced_members


def apple(line: Line, inputs: Sequence[Input], wanted: Iterable[bytes]) -> Table:
    """All objects first. Then each undefined name is sought from the start of the line."""
    table = Table(line)
    libraries: list[Input] = []
    pending = set(wanted)

    def add_library(source: Input) -> None:
        libraries.append(source)
        if isinstance(source.content, SharedLibrary):
            table.add_shared(source, source.content)

    def take(source: Input, member: int | None) -> None:
        if unit := table.take(source, member):
            pending.update(unit.object.undefined, unit.object.common_sizes)
            asked_for.extend(
                x for option in unit.object.directives.libraries for x in line.ask_for(option)
            )

    asked_for: list[Input] = []
    for source in inputs:
        if isinstance(source.content, StaticLibrary | SharedLibrary):
            add_library(source)
        for member in forced_members(source, line):
            take(source, member)
    while pending:
        while asked_for:
            add_library(asked_for.pop(0))
        names = sorted(pending)
        pending.clear()
        for name in names:
            is_common = table.is_common(name)
            if (name not in table.definitions or is_common) and (
                found := _first_member(name, libraries, is_common)
            ):
                take(*found)
    return table


def _first_member(
    name: bytes, libraries: list[Input], for_common: bool
) -> tuple[Input, int] | None:
    """A dylib's strong export ends the search. A weak one yields to any later archive."""
    for source in libraries:
        content = source.content
        if isinstance(content, SharedLibrary):
            if not for_common and not content.image.exports.get(name, Trait.WEAK) & Trait.WEAK:
                return None
        elif (
            isinstance(content, StaticLibrary)
            and (member := content.definers.get(name)) is not None
        ):
            is_tentative = content.object(member).defined.get(name, 0) & Linkage.COMMON
            if not (for_common and is_tentative):
                return source, member
    return None
