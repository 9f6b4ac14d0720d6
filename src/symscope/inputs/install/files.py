"""The two places where a file's bytes can be: on disk, or inside a wheel."""

import mmap
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from io import FileIO
from tempfile import TemporaryFile
from typing import IO, NamedTuple, Protocol
from zipfile import BadZipFile, ZipFile, ZipInfo

from symscope.binary.source import Buffer
from symscope.errors import Error

# What reading either kind of file can raise.
READ_ERRORS = (OSError, BadZipFile)

LARGEST_IN_MEMORY = 8 << 20
_CHUNK = 4 << 20
# A member's header ends with the lengths of the two fields that follow it.
LOCAL_HEADER = struct.Struct("<26xHH")


@contextmanager
def zip_errors() -> Iterator[None]:
    """Raise only READ_ERRORS: zipfile lets the errors of every codec and decompressor through."""
    try:
        yield
    except (OSError, MemoryError):
        raise
    except Exception as error:
        raise BadZipFile(str(error) or "it is cut short") from error


def seek_compressed(wheel: IO[bytes], member: ZipInfo) -> None:
    """To a member's first compressed byte. Raises struct.error if the wheel ends too soon."""
    wheel.seek(member.header_offset)
    wheel.seek(sum(LOCAL_HEADER.unpack(wheel.read(LOCAL_HEADER.size))), os.SEEK_CUR)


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

    def mapped(self) -> AbstractContextManager[Buffer]:
        """The content, without holding a large file in memory."""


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
        with open(self.path, "rb") as stream, _mapped(stream.fileno()) as content:
            yield content


class WheelMember(NamedTuple):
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

    def mapped(self) -> AbstractContextManager[Buffer]:
        return member_content(self, self._chunks())

    def _chunks(self) -> Iterator[bytes]:
        with zip_errors(), self.archive.open(self.info) as stream:
            yield from iter(lambda: stream.read(_CHUNK), b"")


@contextmanager
def member_content(member: File, chunks: Iterable[bytes]) -> Iterator[Buffer]:
    """An archive's member as one buffer. The chunks are read only if it is large."""
    if member.size <= LARGEST_IN_MEMORY:
        yield member.read()
        return
    with in_scratch(chunks) as content:
        yield content


@contextmanager
def in_scratch(chunks: Iterable[bytes]) -> Iterator[Buffer]:
    """The chunks as one buffer, kept in a nameless scratch file."""
    with ExitStack() as opened:
        with _scratch_errors():
            scratch = opened.enter_context(TemporaryFile(buffering=0))
        for chunk in chunks:
            with _scratch_errors():
                while chunk:
                    chunk = chunk[scratch.write(chunk) :]
        yield opened.enter_context(_mapped(scratch.fileno()))


@contextmanager
def _scratch_errors() -> Iterator[None]:
    """A full scratch folder is no fault of the input's, so it is not among READ_ERRORS."""
    try:
        yield
    except OSError as error:
        raise Error(f"cannot write a scratch file: {error.strerror} (TMPDIR moves them)") from None


def _mapped(descriptor: int) -> AbstractContextManager[Buffer]:
    if os.fstat(descriptor).st_size == 0:
        return nullcontext(b"")  # mmap refuses an empty file
    return mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
