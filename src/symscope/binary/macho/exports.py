"""What an image exports: its trie or, without one, its symbol table."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from symscope.binary.macho import constants as c
from symscope.binary.macho.header import MachFile, Section
from symscope.binary.macho.symbols import external_symbols
from symscope.binary.model import Forward, Need, Trait
from symscope.binary.source import MalformedBinary, read_uleb

# Names share their prefixes in a trie, so a small one could spell out gigabytes.
_MOST_NAME_BYTES_PER_TRIE_BYTE = 200


def read_exports(
    file: MachFile, needs: Sequence[Need]
) -> tuple[dict[bytes, int], dict[bytes, Forward]]:
    sections = sorted(file.sections, key=lambda section: (section.address, section.size))
    starts = [section.address - file.base_address for section in sections]
    traits = [0, *map(_section_traits, sections)]
    trie = _trie(file)
    if trie is None:
        return {
            symbol.name: traits[bisect_right(starts, symbol.value - file.base_address)]
            | (Trait.WEAK if symbol.description & c.N_WEAK_DEF else 0)
            for symbol in external_symbols(file)
            if symbol.type & (c.N_TYPE | c.N_PEXT) in (c.N_SECT, c.N_ABS)
        }, {}

    exports: dict[bytes, int] = {}
    forwards: dict[bytes, Forward] = {}
    try:
        for name, position in _terminals(trie):
            flags, position = read_uleb(trie, position)
            value, position = read_uleb(trie, position)
            weak = Trait.WEAK if flags & c.EXPORT_SYMBOL_FLAGS_WEAK_DEFINITION else 0
            if flags & c.EXPORT_SYMBOL_FLAGS_REEXPORT:
                if not 0 < value <= len(needs):
                    raise MalformedBinary(f"the export trie re-exports from library {value}")
                original = trie[position : trie.index(0, position)]
                file.source.spend(len(original), "the export trie")
                forwards[name] = Forward(needs[value - 1].name, original or name)
                exports[name] = weak
            else:
                exports[name] = traits[bisect_right(starts, value)] | weak
    except (IndexError, ValueError):
        raise MalformedBinary("the export trie runs past its end") from None
    return exports, forwards


def _trie(file: MachFile) -> bytes | None:
    what = "the export trie"
    if table := file.linkedit(c.LC_DYLD_EXPORTS_TRIE, what):
        return table.read(0, table.size, what)
    if info := file.first(c.LC_DYLD_INFO, c.LC_DYLD_INFO_ONLY):
        offset, size = info.unpack("II", 40, what)
        return file.source.read(offset, size, what)
    return None


def _terminals(trie: bytes) -> Iterator[tuple[bytes, int]]:
    """Each exported name, with the position of its flags."""
    pending = [(0, b"")] if trie else []
    visited = set()
    budget = _MOST_NAME_BYTES_PER_TRIE_BYTE * len(trie)
    while pending:
        position, name = pending.pop()
        if position in visited:
            raise MalformedBinary("the export trie has a loop")
        visited.add(position)
        size, position = read_uleb(trie, position)
        if size:
            yield name, position
            position += size
        children = trie[position]
        budget -= len(name) * children
        if budget < 0:
            raise MalformedBinary("the export trie spells out absurdly long names")
        position += 1
        for _ in range(children):
            end = trie.index(0, position)
            edge = trie[position:end]
            child, position = read_uleb(trie, end + 1)
            pending.append((child, name + edge))


def _section_traits(section: Section) -> int:
    if section.flags & (c.S_ATTR_PURE_INSTRUCTIONS | c.S_ATTR_SOME_INSTRUCTIONS):
        return 0
    if section.flags & c.SECTION_TYPE == c.S_THREAD_LOCAL_VARIABLES:
        return Trait.DATA | Trait.MUTABLE | Trait.TLS
    is_constant = section.segment == "__DATA_CONST" or section.name.startswith("__const")
    return Trait.DATA | (Trait.MUTABLE if section.writable and not is_constant else 0)
