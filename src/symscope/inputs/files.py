"""The two places where a file's bytes can be: on disk, or inside a wheel."""

import mmap
import os
import zlib
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import dataclass, field
from io import FileIO
from itertools import takewhile
from threading import Event
from typing import Protocol, cast
from zipfile import BadZipFile, ZipExtFile, ZipFile, ZipInfo

from symscope.binary.source import Buffer
from symscope.inputs.scratch import Scratch

# What reading either kind of file can raise.
READ_ERRORS = (OSError, BadZipFile)

LARGEST_IN_MEMORY = 8 << 20
_CHUNK = 2 << 20
_CHUNKS_AHEAD = 4


@contextmanager
def zip_errors() -> Iterator[None]:
    """Raise only READ_ERRORS: zipfile lets the errors of every codec and decompressor through."""
    try:
        yield
    except (OSError, MemoryError):
        raise
    except Exception as error:
        raise BadZipFile(str(error) or "it is cut short") from error


def stamp_from(info: os.stat_result) -> str:
    return f"{info.st_ino}:{info.st_size}:{info.st_mtime_ns}:{info.st_ctime_ns}"


class File(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def stamp(self) -> str:
        """Changes whenever the content does, and costs no reading."""

    def read(self, limit: int = -1) -> bytes: ...

    def checksum(self) -> int:
        """The CRC-32 of the content."""

    @contextmanager
    def mapped(self) -> Iterator[Buffer]:
        """The content, without holding a large file in memory."""
        yield b""


@dataclass(frozen=True)
class DiskFile:
    path: str
    known_size: int | None = field(default=None, compare=False)

    @property
    def size(self) -> int:
        return os.path.getsize(self.path) if self.known_size is None else self.known_size

    @property
    def stamp(self) -> str:
        return f"{self.path}:{stamp_from(os.stat(self.path))}"

    def read(self, limit: int = -1) -> bytes:
        with FileIO(self.path) as stream:
            return stream.read(self.size if limit < 0 else limit)  # saves seeking the end

    def checksum(self) -> int:
        with self.mapped() as content:
            return zlib.crc32(content)

    @contextmanager
    def mapped(self) -> Iterator[Buffer]:
        with open(self.path, "rb") as stream:
            if os.fstat(stream.fileno()).st_size == 0:
                yield b""  # mmap refuses an empty file
                return
            with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
                yield content


@dataclass(frozen=True)
class WheelMember:
    archive: ZipFile
    archive_stamp: str
    info: ZipInfo

    @property
    def size(self) -> int:
        return self.info.file_size

    @property
    def stamp(self) -> str:
        return f"{self.archive_stamp}:{self.info.header_offset}:{self.info.CRC}"

    def read(self, limit: int = -1) -> bytes:
        with zip_errors(), self.archive.open(self.info) as stream:
            # Without a bound, zipfile inflates all that there is, whatever size was declared.
            return stream.read(self.size + 1 if limit < 0 else limit)

    def checksum(self) -> int:
        return self.info.CRC

    @contextmanager
    def mapped(self) -> Iterator[Buffer]:
        if self.size <= LARGEST_IN_MEMORY:
            yield self.read()
        else:
            with closing(Scratch(self.size, whole=True)) as scratch:
                self.inflate_to(scratch, Event())
                with scratch.mapped() as content:
                    yield content

    def inflate_to(self, scratch: Scratch, abandoned: Event) -> None:
        with closing(self._chunks()) as chunks:
            scratch.fill(takewhile(lambda _: not abandoned.is_set(), chunks))

    def _chunks(self) -> Generator[bytes, None, None]:
        """One stream can't be split, so a thread does nothing else. This one checks its work."""
        from concurrent.futures import ThreadPoolExecutor  # it brings `logging`

        checksum = 0
        with closing(self._unchecked_chunks()) as chunks, ThreadPoolExecutor(1) as pool:
            ahead = deque(pool.submit(next, chunks, b"") for _ in range(_CHUNKS_AHEAD))
            while chunk := ahead.popleft().result():
                ahead.append(pool.submit(next, chunks, b""))
                checksum = zlib.crc32(chunk, checksum)
                yield chunk
        if checksum != self.info.CRC:
            raise BadZipFile(f"Bad CRC-32 for file {self.info.filename!r}")

    def _unchecked_chunks(self) -> Generator[bytes, None, None]:
        info = copy(self.info)
        info.CRC = None  # type: ignore[assignment]
        with zip_errors(), cast(ZipExtFile, self.archive.open(info)) as stream:
            yield from iter(lambda: stream.read1(_CHUNK), b"")
