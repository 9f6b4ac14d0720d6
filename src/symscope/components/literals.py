"""Finding which of thousands of literals occur in megabytes of data, in one pass."""

import sys
from collections import defaultdict
from collections.abc import Iterable

_BLOCK = 8


class LiteralSearch:
    """The data is cut into blocks of eight bytes, which are looked up as integers.

    Wherever a literal of 15 bytes or more lies, it covers at least one whole block. So it is only
    sought if the data has all its blocks for one of the eight ways in which it can be aligned.
    """

    def __init__(self, literals: Iterable[bytes]) -> None:
        self._short: list[bytes] = []
        self._by_first_block: dict[int, list[tuple[bytes, int]]] = defaultdict(list)
        for literal in literals:
            if len(literal) < 2 * _BLOCK - 1:
                self._short.append(literal)
                continue
            for start in range(_BLOCK):
                block = int.from_bytes(literal[start : start + _BLOCK], sys.byteorder)
                self._by_first_block[block].append((literal, start))

    def found_in(self, data: bytes) -> set[bytes]:
        blocks = set(_blocks(data)) if self._by_first_block else set()
        likely = {
            literal
            for block in self._by_first_block.keys() & blocks
            for literal, start in self._by_first_block[block]
            if blocks.issuperset(_blocks(literal[start:]))
        }
        return {literal for literal in (*self._short, *likely) if literal in data}


def _blocks(data: bytes) -> memoryview:
    return memoryview(data)[: len(data) - len(data) % _BLOCK].cast("Q")
