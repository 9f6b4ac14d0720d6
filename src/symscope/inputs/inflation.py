"""Sharing the inflating of one stream between threads.

A *run* inflates piece after piece. An idle thread starts another far ahead, whose first pieces are
wrong. The run behind replaces them, and ends at the first after which the two have the same window.
The member's checksum has the last word.
"""

from collections.abc import Callable
from contextlib import closing
from itertools import groupby, takewhile
from operator import attrgetter
from threading import Condition
from typing import TypeVar

from symscope.inputs.deflate import joined_checksum
from symscope.inputs.stream import Irregular, Piece, Stream

_T = TypeVar("_T")
# In real binaries, two runs agree within so many pieces.
_SETTLING = 8
_FEWEST_SHARED = 2 * _SETTLING


class Inflation:
    """A thread that would have to wait for it works on it."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._pieces: dict[int, Piece] = {}
        self._origins: set[int] = set()
        self._running: dict[int, int] = {}  # the next piece, by origin
        self._changed = Condition()

    @property
    def is_begun(self) -> bool:
        return bool(self._origins)

    @property
    def has_ended(self) -> bool:
        return self.is_begun and not self._running

    def work(self) -> None:
        """For as long as there is enough left to share."""
        while (origin := self._claim(2)) is not None:
            self._run(origin)

    def close(self) -> None:
        self.stream.close()
        self._pieces = {}

    def piece_at(self, offset: int) -> tuple[int, Piece]:
        """With where it starts. Before `verify`, both may be wrong. Raises Irregular."""
        # Only a third, since the caller has its reading to do afterwards.
        return self._work_until(lambda: self._placed(offset), 3)

    def verify(self) -> None:
        """Waits for the end. Raises Irregular."""
        self._work_until(lambda: self.has_ended, 2)
        stream = self.stream
        pieces, checksum = self._unbroken(range(stream.count)), 0
        for _, group in groupby(pieces, attrgetter("origin")):
            own = list(group)
            # Checksums are linear, so this takes out what their run had made before them.
            checksum ^= own[0].checksums[0]
            checksum = joined_checksum(checksum, own[-1].checksums[1], _length_of(own))
        is_whole = len(pieces) == stream.count and _length_of(pieces) == stream.size
        if not is_whole or checksum != stream.checksum:
            raise Irregular

    def _unbroken(self, numbers: range) -> list[Piece]:
        return [self._pieces[n] for n in takewhile(self._pieces.__contains__, numbers)]

    def _placed(self, offset: int) -> tuple[int, Piece] | None:
        """A piece's place is known once all those before it are there, or all those after it."""
        numbers = range(self.stream.count)
        last = self._unbroken(numbers[::-1])[::-1]
        for start, row in (0, self._unbroken(numbers)), (self.stream.size - _length_of(last), last):
            for piece in row:
                if start <= offset < start + piece.length:
                    return None if self._may_be_replaced(piece) else (start, piece)
                start += piece.length
        return None

    def _may_be_replaced(self, piece: Piece) -> bool:
        near = range(piece.number - _SETTLING, piece.number + 1) if piece.origin else ()
        return any(n not in self._pieces or n in self._running.values() for n in near)

    def _work_until(self, result: Callable[[], _T | None], parts: int) -> _T:
        while True:
            with self._changed:
                if found := result():
                    return found
                if (origin := self._claim(parts)) is None:
                    if not self._running:
                        raise Irregular
                    self._changed.wait()
                    continue
            self._run(origin)

    def _claim(self, parts: int) -> int | None:
        """The start, or else the last of so many parts of the longest stretch ahead of a run."""
        with self._changed:
            gap = max(map(self._gap_from, self._running.values()), key=len, default=range(0))
            if self.stream.is_closed or (self.is_begun and len(gap) < _FEWEST_SHARED):
                return None
            origin = gap.stop - len(gap) // parts
            self._origins.add(origin)
            self._running[origin] = origin
            return origin

    def _gap_from(self, start: int) -> range:
        ends = [*(n for n in self._pieces if n >= start), *(n for n in self._origins if n > start)]
        return range(start, min(ends, default=self.stream.count))

    def _run(self, origin: int) -> None:
        """If it fails, the run behind it carries on, or else a piece stays missing."""
        try:
            with closing(self.stream.run(origin)) as pieces:
                all(map(self._enter, pieces))
        finally:
            with self._changed:
                del self._running[origin]
                self._changed.notify_all()

    def _enter(self, piece: Piece) -> bool:
        """False once its run has been overtaken, or has met the next."""
        with self._changed:
            known = self._pieces.get(piece.number)
            if known and known.origin < piece.origin:
                return False
            self._pieces[piece.number] = piece
            self._running[piece.origin] = piece.number + 1
            self._changed.notify_all()
            return not (known and known.window == piece.window)


def _length_of(pieces: list[Piece]) -> int:
    return sum(piece.length for piece in pieces)
