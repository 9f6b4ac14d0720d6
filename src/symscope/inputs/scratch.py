"""A large wheel member, inflated to a scratch file."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import cast

from symscope.binary.elf.bulk import bulk_of
from symscope.binary.source import Buffer
from symscope.errors import Error


class NotKept(Exception):
    """A part that was left out is wanted after all."""


class Scratch:
    """`mapped` closes it. Unless `whole`, an ELF file's bulk is left out: writing it is slow."""

    def __init__(self, chunks: Iterable[bytes], size: int, whole: bool) -> None:
        self._holes: list[range] = []
        self._size = 0
        with _scratch_errors():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        try:
            for chunk in chunks:
                if not (whole or self._size):
                    self._holes = [span for span in bulk_of(chunk, size) if span.start < span.stop]
                self._add(chunk)
        except BaseException:
            self.close()
            raise

    def _add(self, chunk: bytes) -> None:
        start, self._size = self._size, self._size + len(chunk)
        if not any(start in hole and self._size in hole for hole in self._holes):
            with _scratch_errors():
                self._file.seek(start)
                left = memoryview(chunk)
                while left:
                    left = left[self._file.write(left) :]

    def close(self) -> None:
        self._file.close()

    @contextmanager
    def mapped(self) -> Iterator[Buffer]:
        """Reading a part that was left out raises NotKept."""
        with self._file:
            if not self._size:
                yield b""  # mmap refuses an empty file
                return
            with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                yield cast(Buffer, _WithHoles(content, self._holes)) if self._holes else content


class _WithHoles:
    def __init__(self, content: mmap.mmap, holes: list[range]) -> None:
        self._content, self._holes = content, holes

    def __len__(self) -> int:
        return len(self._content)

    def __getitem__(self, part: slice) -> bytes:
        self._require(*part.indices(len(self))[:2])
        return self._content[part]

    def find(self, wanted: bytes, start: int, stop: int) -> int:
        found = self._content.find(wanted, start, stop)
        self._require(start, stop if found < 0 else found + len(wanted))
        return found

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
