"""Reading a large member's images from only the pieces that the readers touch."""

from contextlib import suppress
from typing import NamedTuple, cast

from symscope.binary.model import Image
from symscope.binary.read import read_images
from symscope.binary.source import Buffer, MalformedBinary
from symscope.inputs.inflation import Inflation
from symscope.inputs.stream import Irregular, Piece

_MOST_HELD, _LARGEST_PIECE = 32 << 20, 64 << 20
# A file could send its reader to and fro, between more pieces than are held.
_MOST_PASSES = 3


def images_of(inflation: Inflation) -> tuple[Image, ...]:
    """Read while the rest inflates, and again if that was too soon. Raises Irregular."""
    early, images = Sparse(inflation), None
    with suppress(MalformedBinary):
        images = read_images(cast(Buffer, early))
    inflation.verify()
    if images is not None and early.was_right():
        return images
    return read_images(cast(Buffer, Sparse(inflation)))


class _Part(NamedTuple):
    start: int
    stop: int
    content: bytes


class Sparse:
    """As much of `bytes` as a `Source` uses."""

    def __init__(self, inflation: Inflation) -> None:
        self._inflation, self._size = inflation, inflation.stream.size
        self._held: list[_Part] = []
        self._latest = _Part(0, 0, b"")
        self._used: list[tuple[int, Piece]] = []
        self._allowance = _MOST_PASSES * self._size

    def was_right(self) -> bool:
        return all(self._inflation.piece_at(used[0]) == used for used in self._used)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, wanted: slice) -> bytes:
        start, stop, _ = wanted.indices(self._size)
        found = []
        while start < stop:
            first, end, content = self._part_at(start)
            found.append(content[start - first : stop - first])
            start = end
        return b"".join(found)

    def find(self, byte: bytes, start: int, stop: int) -> int:
        while start < stop:
            first, end, content = self._part_at(start)
            if (found := content.find(byte, start - first, stop - first)) >= 0:
                return first + found
            start = end
        return -1

    def _part_at(self, offset: int) -> _Part:
        if not self._latest.start <= offset < self._latest.stop:
            holding = (part for part in self._held if part.start <= offset < part.stop)
            self._latest = next(holding, None) or self._fetch(offset)
        return self._latest

    def _fetch(self, offset: int) -> _Part:
        start, piece = self._inflation.piece_at(offset)
        self._used.append((start, piece))
        self._allowance -= piece.length
        if piece.length > _LARGEST_PIECE or self._allowance < 0:
            raise Irregular
        while sum(len(part.content) for part in self._held) > _MOST_HELD:
            del self._held[0]
        part = _Part(start, start + piece.length, self._inflation.stream.content(piece))
        self._held.append(part)
        return part
