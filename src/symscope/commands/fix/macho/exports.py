"""Taking names out of the export trie, and marking them private in the symbol table."""

import struct
from collections.abc import Set
from typing import NamedTuple

from symscope.binary.macho import constants as c
from symscope.binary.macho.symbols import external_symbols
from symscope.binary.source import read_uleb
from symscope.commands.fix.macho.commands import Slice
from symscope.findings.edits import UnsafeEdit

EXPORT_SYMBOL_FLAGS_KIND_ABSOLUTE, EXPORT_SYMBOL_FLAGS_STUB_AND_RESOLVER = 0x02, 0x10
_NO_PLAIN_ADDRESS = (
    EXPORT_SYMBOL_FLAGS_KIND_ABSOLUTE
    | EXPORT_SYMBOL_FLAGS_STUB_AND_RESOLVER
    | c.EXPORT_SYMBOL_FLAGS_REEXPORT
)
_NLIST_SIZE = 16


class _Node(NamedTuple):
    start: int
    end: int
    name: bytes
    terminal: bytes  # with its size; a single zero if no name ends here
    edges: list[tuple[int, bytes]]  # each child's place, and the edge as it is written


class Trie:
    """The reader has already walked it, so it is known to be sound."""

    def __init__(self, part: Slice) -> None:
        self._part = part
        if command := part.command(c.LC_DYLD_EXPORTS_TRIE):
            self._command, self._field = command, 8
        elif command := part.command(c.LC_DYLD_INFO, c.LC_DYLD_INFO_ONLY):
            self._command, self._field = command, 40
        else:
            raise UnsafeEdit("it has no export trie: build it for macOS 10.6 or later")
        self._offset, size = struct.unpack_from("<II", command, self._field)
        self._nodes = _nodes(part.file.source.read(self._offset, size, "the export trie"))
        self._terminals = {node.name: node.terminal for node in self._nodes if node.terminal[0]}
        self.names = frozenset(self._terminals)

    def address_of(self, name: bytes) -> int | None:
        """From the start of the image. None for what dyld has to compute."""
        terminal = self._terminals[name]
        flags, position = read_uleb(terminal, read_uleb(terminal, 0)[1])
        return None if flags & _NO_PLAIN_ADDRESS else read_uleb(terminal, position)[0]

    def remove(self, names: Set[bytes]) -> None:
        """Every node stays where it is and can only shrink, so the trie always fits."""
        dead: set[int] = set()
        for node in reversed(self._nodes) if names else ():
            terminal = b"\0" if node.name in names else node.terminal
            edges = [edge for child, edge in node.edges if child not in dead]
            if not (edges or terminal[0]):
                dead.add(node.start)
            content = terminal + bytes([len(edges)]) + b"".join(edges)
            self._part.overwrite(
                self._offset + node.start, node.end - node.start, content, "the export trie"
            )
        if 0 in dead:  # LLVM's tools refuse a root without children
            struct.pack_into("<I", self._command, self._field + 4, 0)


def _nodes(trie: bytes) -> list[_Node]:
    """Parents come before their children."""
    found, pending = [], [(0, b"")] if trie else []
    while pending:
        start, name = pending.pop()
        size, position = read_uleb(trie, start)
        terminal, children = trie[start : position + size], trie[position + size]
        position += size + 1
        edges = []
        for _ in range(children):
            label_end = trie.index(0, position)
            child, end = read_uleb(trie, label_end + 1)
            edges.append((child, trie[position:end]))
            pending.append((child, name + trie[position:label_end]))
            position = end
        found.append(_Node(start, position, name, terminal, edges))
    return found


def make_private(part: Slice, names: Set[bytes]) -> None:
    """dyld reads only the trie, but `nm` and debuggers should tell the same story."""
    if command := part.command(c.LC_SYMTAB):
        (offset,) = struct.unpack_from("<I", command, 8)
        for symbol in external_symbols(part.file):
            if symbol.name in names and symbol.type & c.N_TYPE == c.N_SECT:
                part.data[offset + symbol.position * _NLIST_SIZE + 4] |= c.N_PEXT
