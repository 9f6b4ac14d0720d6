"""A large wheel member, inflated to a scratch file."""

import mmap
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryFile
from threading import Event
from typing import cast

from symscope.binary.elf.bulk import bulk_of
from symscope.binary.source import Buffer
from symscope.errors import Error


class NotKept(Exception):
    """A part that was left out is wanted after all."""


class Scratch:
    """Unless `whole`, an ELF file's bulk is left out, since writing it is slow.

    One thread may fill it while another reads: what follows the segments is often a fifth.
    """

    def __init__(self, size: int, whole: bool) -> None:
        self._size, self._whole = size, whole
        self._holes: list[range] = []
        self._filled = 0
        self._error: Exception | None = None
        self._has_segments, self._has_ended = Event(), Event()
        self._resources = ExitStack()
        self.close = self._resources.close

    def fill(self, chunks: Iterable[bytes]) -> None:
        """What goes wrong is raised by `mapped`."""
        try:
            with _scratch_errors():
                self._file = self._resources.enter_context(TemporaryFile(buffering=0))  # noqa: SIM115
            bulk: list[range] = []
            for chunk in chunks:
                if not (self._whole or self._filled):
                    bulk = bulk_of(chunk, self._size)
                    self._holes = [span for span in bulk if span.start < span.stop]
                self._add(chunk)
                if self._holes and self._filled >= bulk[-1].start:
                    self._has_segments.set()
        except Exception as error:
            self._error = error
        finally:
            self._has_ended.set()
            self._has_segments.set()

    def _add(self, chunk: bytes) -> None:
        start, self._filled = self._filled, self._filled + len(chunk)
        if not any(start in hole and self._filled in hole for hole in self._holes):
            with _scratch_errors():
                self._file.seek(start)
                left = memoryview(chunk)
                while left:
                    left = left[self._file.write(left) :]

    @contextmanager
    def mapped(self) -> Iterator[Buffer]:
        """Reading a part that was left out raises NotKept."""
        self._has_segments.wait()
        if self._error or not self._holes:
            yield self._all()
            return
        # A damaged member is the cause of whatever its reader has found.
        try:
            yield cast(Buffer, _WithHoles(self._size, self._holes, self._so_far(), self._all))
        except Exception:
            self._wait_for_end()
            raise
        self._wait_for_end()

    def _wait_for_end(self) -> None:
        self._has_ended.wait()
        if self._error:
            raise self._error
        if self._holes and self._filled != self._size:
            raise NotKept

    def _all(self) -> Buffer:
        self._wait_for_end()
        return self._so_far() if self._filled else b""  # mmap refuses an empty file

    def _so_far(self) -> mmap.mmap:
        content = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return self._resources.enter_context(content)


class _WithHoles:
    def __init__(
        self, size: int, holes: list[range], start: Buffer, whole: Callable[[], Buffer]
    ) -> None:
        self._size, self._holes = size, holes
        self._content, self._whole = start, whole

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(self._size)
        self._require(start, stop)
        return self._up_to(stop)[start:stop]

    def find(self, wanted: bytes, start: int, stop: int) -> int:
        found = self._up_to(stop).find(wanted, start, stop)
        self._require(start, stop if found < 0 else found + len(wanted))
        return found

    def _up_to(self, stop: int) -> Buffer:
        if stop > len(self._content):
            self._content = self._whole()
        return self._content

    def _require(self, start: int, stop: int) -> None:
        if any(start < hole.stop and hole.start < stop for hole in self._holes):
            raise NotKept


@contextmanager
def _scratch_errors() -> Iterator[None]:
    """These are no fault of the wheel's."""
    try:
        yield
    except OSError as error:
        raise Error(f"cannot write a scratch file: {error.strerror} (TMPDIR moves them)") from None
