"""Symbol versions: those that a file defines, and those that it needs from others."""

from collections.abc import Iterator
from typing import Any

from symscope.binary.elf import constants as c
from symscope.binary.elf.dynamic import Dynamic
from symscope.binary.model import SymbolVersion, VersionNeed
from symscope.binary.source import MalformedBinary

_OLDEST_INDEX = 2


class Versions:
    def __init__(self, dynamic: Dynamic) -> None:
        self._dynamic = dynamic
        self._budget = 2 * c.VERSYM_VERSION
        self.defined: list[str] = []
        self.needed: list[VersionNeed] = []
        self.names: dict[int, str] = {}
        self.libraries: dict[int, str] = {}
        if c.DT_VERNEED in dynamic.values:
            self._read_needs()
            self.needed = list(dict.fromkeys(self.needed))  # each will list its symbols
        if c.DT_VERDEF in dynamic.values:
            self._read_definitions()

    def describe(self, entry: int) -> SymbolVersion:
        index = entry & c.VERSYM_VERSION
        hidden = bool(entry & c.VERSYM_HIDDEN)
        return SymbolVersion(self.names.get(index), hidden, index <= _OLDEST_INDEX)

    def _read_needs(self) -> None:
        what = "the table of needed versions"
        start = self._dynamic.offset(c.DT_VERNEED, what)
        for offset, (_, _, file, first, _) in self._chain("HHIII", start, what):
            library = self._dynamic.string(file)
            for _, (_, flags, entry, name, _) in self._chain("IHHII", offset + first, what):
                version = self._dynamic.string(name)
                self.needed.append(VersionNeed(library, version, bool(flags & c.VER_FLG_WEAK)))
                self.names[entry & c.VERSYM_VERSION] = version
                self.libraries[entry & c.VERSYM_VERSION] = library

    def _read_definitions(self) -> None:
        what = "the table of defined versions"
        start = self._dynamic.offset(c.DT_VERDEF, what)
        for offset, (_, flags, entry, _, _, first, _) in self._chain("4HIII", start, what):
            name = self._dynamic.file.source.integer("I", offset + first, what)
            self.defined.append(self._dynamic.string(name))
            if not flags & c.VER_FLG_BASE:
                self.names[entry & c.VERSYM_VERSION] = self.defined[-1]

    def _chain(self, layout: str, offset: int, what: str) -> Iterator[tuple[int, tuple[Any, ...]]]:
        """Records whose last field is the distance to the next."""
        while True:
            self._budget -= 1
            if self._budget < 0:
                raise MalformedBinary(f"{what} has more entries than there are version numbers")
            record = self._dynamic.file.source.unpack(layout, offset, what)
            yield offset, record
            if not record[-1]:
                return
            offset += record[-1]
