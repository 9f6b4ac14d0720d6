"""What a file's relocations refer to.

A set of symbols is a mask, with one byte for each row of the symbol table.
"""

from collections import defaultdict
from itertools import compress

from symscope.binary.elf import constants as c
from symscope.binary.elf.dynamic import Dynamic
from symscope.binary.elf.symbols import DynamicSymbols
from symscope.binary.elf.versions import Versions
from symscope.binary.model import Lookup, References, Use

# Tables for `bytes.translate`, from `st_info` and from `st_other`.
_IS_WEAK = bytes(info >> 4 == c.STB_WEAK for info in range(256))
_IS_LOCAL = bytes(info >> 4 == c.STB_LOCAL for info in range(256))
_IS_HIDDEN = bytes(other & 3 not in (c.STV_DEFAULT, c.STV_PROTECTED) for other in range(256))


class Relocations:
    def __init__(self, dynamic: Dynamic) -> None:
        self._machine = dynamic.file.machine
        self._tables = list(dynamic.relocations())
        self.highest_symbol = max((max(indexes) for indexes, _ in self._tables), default=0)

    def packed_symbols(self) -> bytes:
        return b"".join(indexes for indexes, _ in self._tables)

    def references(
        self, symbols: DynamicSymbols, versions: Versions, needed: list[str]
    ) -> tuple[tuple[References, ...], bool]:
        """Those that are looked up, and whether another one uses the file's own static TLS."""
        table, uses_own_static_tls = symbols.table, False
        count, positions = len(table.names), {name: index for index, name in enumerate(needed)}
        own = _mask(table.infos, _IS_LOCAL) | _mask(table.others, _IS_HIDDEN)
        weak_ones, found = _mask(table.infos, _IS_WEAK), []
        for use, used in sorted(self._symbols_by_use(count).items()):
            uses_own_static_tls |= use is Use.STATIC_TLS and bool(used & own)
            for weak, rows in ((False, used & ~own & ~weak_ones), (True, used & ~own & weak_ones)):
                for entry, names in _by_version(symbols, rows) if rows else ():
                    need = positions.get(versions.libraries.get(entry, ""))
                    version = versions.names.get(entry)
                    found.append(References(names, Lookup.SCOPE, use, weak, need, version))
        return tuple(found), uses_own_static_tls

    def _symbols_by_use(self, count: int) -> dict[Use, int]:
        special = c.RELOCATION_TYPES[self._machine]
        uses: dict[int, Use | None] = dict.fromkeys(special.static_tls, Use.STATIC_TLS)
        uses |= {0: None, special.copy: Use.COPY, special.jump_slot: Use.CALL}
        found: dict[Use | None, bytearray] = defaultdict(lambda: bytearray(count))
        for indexes, types in self._tables:
            masks = {kind: found[uses.get(kind, Use.ADDRESS)] for kind in set(types)}
            for index, kind in zip(indexes, types, strict=True):
                masks[kind][index] = 1
        return {use: int.from_bytes(mask) for use, mask in found.items() if use}


def _mask(column: bytes, test: bytes) -> int:
    """As a number, so that `&` and `|` work on all rows at once."""
    return int.from_bytes(column.translate(test))


def _by_version(symbols: DynamicSymbols, rows: int) -> list[tuple[int, frozenset[bytes]]]:
    """The names of some rows, by the number of their version. That of none is -1."""
    names, groups = symbols.table.names, defaultdict(list)
    is_left = bytearray(rows.to_bytes(len(names)))
    for row, entry in symbols.versioned.items():
        if is_left[row]:
            is_left[row] = False
            groups[entry].append(names[row])
    plain = [(-1, frozenset(compress(names, is_left)))] if True in is_left else []
    return plain + [(entry, frozenset(groups[entry])) for entry in sorted(groups)]
