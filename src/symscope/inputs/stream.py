"""A deflated wheel member as a row of pieces, each of the same compressed size."""

import os
import struct
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from io import FileIO
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple
from zipfile import ZipInfo

from symscope.errors import Error
from symscope.inputs.deflate import WINDOW, find_block, midway_decoder
from symscope.inputs.files import seek_compressed
from symscope.inputs.scratch import Scratch

if TYPE_CHECKING:
    from zlib import _Decompress as Decoder

_PIECE = 512 << 10
_SEARCHED_PIECES = 4
_LARGEST_CHUNK = 4 << 20
# Runs overlap, but not by this much. A bomb is larger than it says.
_MOST_PASSES = 4
_FAILURES = (zlib.error, struct.error, OSError, Error)


class Irregular(Exception):
    """The member is damaged or odd. It is left to zipfile, which knows what to say."""


class Piece(NamedTuple):
    number: int
    origin: int  # the number at which its run was started
    length: int
    checksums: tuple[int, int]  # of all that its run had made before it, and after it
    window: int  # a hash of all that the following pieces can refer back to
    way_back: "Decoder | list[range]"  # the state before it, or its places in a scratch file


class Stream:
    """Unless it `keeps` the content, a piece is inflated again for whoever wants to read it."""

    def __init__(self, wheel: str, info: ZipInfo, keeps: bool) -> None:
        self.size, self.checksum = info.file_size, info.CRC
        self.count = -(-info.compress_size // _PIECE)
        self._wheel, self._info = wheel, info
        self._scratch = Scratch() if keeps else None
        self._inflated = 0  # only a bound, so threads need not take turns at it
        self.is_closed = False

    def close(self) -> None:
        """Runs end at their next chunk."""
        self.is_closed = True
        if self._scratch:
            self._scratch.close()

    def run(self, origin: int) -> Generator[Piece, None, None]:
        """The pieces from a little after `origin`, or all from 0. At a failure they just end."""
        with suppress(Irregular, *_FAILURES), closing(self._compressed(origin)) as rest:
            decoder = self._enter(rest) if origin else zlib.decompressobj(-zlib.MAX_WBITS)
            checksum, window = 0, b""
            for number, compressed in rest:
                state, before, length, places = decoder.copy(), checksum, 0, []
                for chunk in self._chunks(decoder, compressed):
                    length, checksum = length + len(chunk), zlib.crc32(chunk, checksum)
                    window = (window + chunk[-WINDOW:])[-WINDOW:]
                    if self._scratch:
                        places.append(self._scratch.add(chunk))
                way_back = places if self._scratch else state
                yield Piece(number, origin, length, (before, checksum), hash(window), way_back)

    def content(self, piece: Piece) -> bytes:
        """Raises Irregular if the wheel has changed meanwhile."""
        if isinstance(piece.way_back, list):
            assert self._scratch
            return b"".join(map(self._scratch.read, piece.way_back))
        with suppress(*_FAILURES), closing(self._compressed(piece.number)) as rest:
            content = piece.way_back.copy().decompress(next(rest)[1], piece.length)
            if zlib.crc32(content, piece.checksums[0]) == piece.checksums[1]:
                return content
        raise Irregular

    def _enter(self, pieces: Iterator[tuple[int, bytes]]) -> "Decoder":
        """A decoder that is ready for the next of these, having used up as few as it can."""
        for _, compressed in islice(pieces, _SEARCHED_PIECES):
            if (block := find_block(compressed)) is not None:
                decoder = midway_decoder()
                for _ in self._chunks(decoder, compressed[block:]):
                    pass
                return decoder
        raise Irregular

    def _chunks(self, decoder: "Decoder", compressed: bytes) -> Iterator[bytes]:
        while not decoder.eof:
            chunk = decoder.decompress(compressed, _LARGEST_CHUNK)
            self._inflated += len(chunk)
            if self.is_closed or self._inflated > _MOST_PASSES * self.size:
                raise Irregular
            yield chunk
            if len(chunk) < _LARGEST_CHUNK:
                return
            compressed = decoder.unconsumed_tail

    def _compressed(self, first: int) -> Generator[tuple[int, bytes], None, None]:
        """The pieces from this one on, with their numbers. Each reader has a file of its own."""
        with FileIO(self._wheel) as wheel:
            seek_compressed(wheel, self._info)
            wheel.seek(first * _PIECE, os.SEEK_CUR)
            for number in range(first, self.count):
                yield number, wheel.read(min(_PIECE, self._info.compress_size - number * _PIECE))
