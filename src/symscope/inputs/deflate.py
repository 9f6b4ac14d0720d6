"""What it takes to start inflating in the middle of a stream (RFC 1951), which zlib lacks."""

import re
import zlib
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from zlib import _Decompress as Decoder

WINDOW = 32 << 10
_UNKNOWN_PAST = bytes(WINDOW)
# A block that starts at a whole byte, is not the last, has codes of its own, and uses all 30
# distances. In a binary there is one every few hundred kilobytes.
_BLOCK = re.compile(
    b"[%b](?=[%b])" % (re.escape(bytes(range(4, 240, 8))), re.escape(bytes(range(29, 256, 32))))
)
_LONGEST_BLOCK_HEADER = 320
_MOST_TRIES = 10_000
# CRC-32's polynomials have the highest power in the lowest bit.
_POLYNOMIAL, _X_TO_THE_8 = 0xEDB88320, 1 << 23


def midway_decoder() -> "Decoder":
    """It takes what came before for zeros, and errs until nothing repeats that."""
    return zlib.decompressobj(-zlib.MAX_WBITS, _UNKNOWN_PAST)


def find_block(compressed: bytes) -> int | None:
    """Where a block seems to start: other bytes hardly ever spell complete Huffman codes."""
    for match in islice(_BLOCK.finditer(compressed), _MOST_TRIES):
        start = match.start()
        with suppress(zlib.error):
            if midway_decoder().decompress(compressed[start : start + _LONGEST_BLOCK_HEADER], 1):
                return start
    return None


def joined_checksum(first: int, second: int, second_length: int) -> int:
    """The CRC-32 of two strings together, from that of each."""
    for bit in range(second_length.bit_length()):
        if second_length >> bit & 1:
            first = _product(first, _shift(bit))
    return first ^ second


@cache
def _shift(bit: int) -> int:
    """The factor by which 2**bit more bytes multiply a checksum."""
    return _product(_shift(bit - 1), _shift(bit - 1)) if bit else _X_TO_THE_8


def _product(first: int, second: int) -> int:
    product = 0
    for bit in reversed(range(32)):
        if first >> bit & 1:
            product ^= second
        second = second >> 1 ^ _POLYNOMIAL * (second & 1)
    return product
