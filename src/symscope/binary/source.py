"""Bounds-checked access to a binary's bytes. Every reader goes through this."""

import mmap
import struct
import sys
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal

from symscope.errors import Error

Buffer = bytes | mmap.mmap
ByteOrder = Literal["<", ">"]

_HOST_ORDER = "<" if sys.byteorder == "little" else ">"
# Tables and names may share bytes, so a small file could spell out gigabytes. Real ones are read
# less than three times over.
_MOST_PASSES = 16
_LONG_NAME = 1 << 14


class MalformedBinary(Error):
    """The message names the broken structure; the caller adds the file."""


class Allowance:
    """How much may be copied out of so many bytes."""

    def __init__(self, size: int) -> None:
        self._left = _MOST_PASSES * size + (1 << 16)

    def spend(self, size: int, what: str) -> None:
        self._left -= size
        if self._left < 0:
            raise MalformedBinary(f"{what} overlaps itself or other tables absurdly often")


class Source:
    """A window on a buffer, with a byte order. Its own windows share its allowance."""

    def __init__(
        self,
        buffer: Buffer,
        order: ByteOrder = "<",
        start: int = 0,
        size: int | None = None,
        allowance: Allowance | None = None,
    ) -> None:
        self._buffer = buffer
        self._start = start
        self.order = order
        self.size = len(buffer) - start if size is None else size
        self._allowance = allowance

    @classmethod
    def metered(cls, buffer: Buffer) -> "Source":
        """For one reading of a whole file."""
        return cls(buffer, allowance=Allowance(len(buffer)))

    def spend(self, size: int, what: str) -> None:
        if self._allowance:
            self._allowance.spend(size, what)

    def with_order(self, order: ByteOrder) -> "Source":
        return Source(self._buffer, order, self._start, self.size, self._allowance)

    def window(self, offset: int, size: int, what: str) -> "Source":
        self.require(offset, size, what)
        return Source(self._buffer, self.order, self._start + offset, size, self._allowance)

    def require(self, offset: int, size: int, what: str) -> None:
        if offset < 0 or size < 0 or offset + size > self.size:
            raise MalformedBinary(
                f"{what} (bytes {offset} to {offset + size}) lies outside "
                f"the {self.size} bytes available: the file is cut short or damaged"
            )

    def read(self, offset: int, size: int, what: str) -> bytes:
        self.require(offset, size, what)
        self.spend(size, what)
        return self._buffer[self._start + offset : self._start + offset + size]

    def slice(self, offset: int, size: int) -> bytes:
        """As `read`, for a caller that has checked the bounds and limits its own work."""
        return self._buffer[self._start + offset : self._start + offset + size]

    def unpack(self, layout: str, offset: int, what: str) -> tuple[Any, ...]:
        layout = self.order + layout
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout), what))

    def integer(self, code: str, offset: int, what: str) -> int:
        value: int = self.unpack(code, offset, what)[0]
        return value

    def records(self, layout: str, offset: int, count: int, what: str) -> Iterator[tuple[Any, ...]]:
        layout = self.order + layout
        return struct.iter_unpack(layout, self.read(offset, struct.calcsize(layout) * count, what))

    def integers(self, code: str, offset: int, count: int, what: str) -> "array[int]":
        table = array(code)
        table.frombytes(self.read(offset, table.itemsize * count, what))
        if self.order != _HOST_ORDER:
            table.byteswap()
        return table

    def string(self, offset: int, what: str) -> bytes:
        self.require(offset, 1, what)
        end = self._buffer.find(b"\0", self._start + offset, self._start + self.size)
        if end < 0:
            raise MalformedBinary(f"{what} has no end")
        self.spend(end - self._start - offset, what)
        return self._buffer[self._start + offset : end]


def strings_at(table: bytes, offsets: Iterable[int], what: str) -> list[bytes]:
    """The NUL-terminated strings at these offsets of a string table."""
    end_of, pending, allowance = table.index, iter(offsets), Allowance(len(table))
    # Checking each name would be slow, and a batch of short ones can do no harm.
    blocks = range(0, len(table) - _LONG_NAME, _LONG_NAME)
    batch = 8 if any(table.find(0, at, at + _LONG_NAME) < 0 for at in blocks) else 1024
    found: list[bytes] = []
    try:
        while names := [table[offset : end_of(0, offset)] for offset in islice(pending, batch)]:
            found += names
            allowance.spend(sum(map(len, names)) - 256 * len(names), what)
    except (ValueError, OverflowError):
        raise MalformedBinary(f"a name lies outside {what}") from None
    return found


def string_at(table: bytes, offset: int, what: str) -> bytes:
    if offset >= len(table) or (end := table.find(0, offset)) < 0:
        raise MalformedBinary(f"a name lies outside {what}")
    return table[offset:end]


def read_uleb(data: bytes, position: int) -> tuple[int, int]:
    """A LEB128 number and the position after it. Raises IndexError past the end of `data`."""
    value = shift = 0
    while True:
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
        shift += 7
        if shift > 70:
            raise MalformedBinary("a LEB128 number is longer than 64 bits")
