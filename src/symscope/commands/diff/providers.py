"""Looking up libraries and names in one side of a comparison."""

from collections import defaultdict
from collections.abc import Iterable

from symscope.binary.model import Format, Kind
from symscope.binary.names import library_stem
from symscope.commands.exports.results import Library
from symscope.commands.exports.spelling import Spelling


class Providers:
    def __init__(self, libraries: Iterable[Library], spelling: Spelling) -> None:
        self._spelling = spelling
        self.libraries = [x for x in libraries if x.kind != Kind.EXECUTABLE]
        self._exports = {library.file: frozenset(library.exports) for library in self.libraries}
        self._by_name: dict[str, list[Library]] = defaultdict(list)
        for library in self.libraries:
            # Windows goes by the file's name alone.
            alias = library.name if spelling.format is not Format.PE else None
            for key in {spelling.library_key(name) for name in (library.file, alias) if name}:
                self._by_name[key].append(library)

    def named(self, request: str) -> list[Library]:
        return self._by_name.get(self._spelling.library_key(request), [])

    def reached(self, roots: Iterable[Library], *, by_reexport: bool) -> list[Library]:
        """The roots and all that they need, or else only all that they re-export."""
        found = {library.file: library for library in roots}
        pending = list(found.values())
        for library in pending:
            for request in library.reexports if by_reexport else library.needs:
                fresh = [x for x in self.named(request) if x.file not in found]
                found |= {x.file: x for x in fresh}
                pending += fresh
        return pending

    def supplied(
        self, names: frozenset[str], libraries: Iterable[Library], version: str | None = None
    ) -> dict[str, Library]:
        """The first library that has each name. The empty version asks for a default one."""
        found: dict[str, Library] = {}
        for library in libraries:
            for name in names & self._exports.get(library.file, frozenset()):
                if version is None or _has_version(library, name, version):
                    found.setdefault(name, library)
        return found


def cause_key(library: Library) -> str:
    """A key for a library that is the same for its links' copies, and in every release."""
    return ":".join(filter(None, (library.package, library_stem(library.file))))


def _has_version(library: Library, name: str, version: str) -> bool:
    own = library.versions.get(name, ())
    if not version:
        return not own or any(found.startswith("@@") for found in own)
    spellings = {f"@{version}", f"@@{version}"}
    if own or not library.versions:
        return not own or not spellings.isdisjoint(own)
    # An unversioned name will do, as long as the library still defines the version.
    return any(not spellings.isdisjoint(others) for others in library.versions.values())
