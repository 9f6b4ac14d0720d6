"""Tar archives, read where they lie. Nothing is unpacked under its own name.

A compressed archive is inflated into one nameless scratch file, so no member's name or link can
reach the host's file system.
"""

import posixpath
import sys
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from io import RawIOBase
from pathlib import Path
from typing import Any, NamedTuple

from symscope.binary.source import Buffer
from symscope.files.overwrites import reads
from symscope.files.seeking import Seeking
from symscope.inputs.install import limits
from symscope.inputs.install.files import DiskFile, in_scratch, member_content
from symscope.inputs.install.wheel import UnreadableWheel, closed_with_wheels

_CHUNK = 1 << 20
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}


class DamagedArchive(Exception):
    """The message says what is wrong. The caller names the file."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn an archive's damage into the error that lets the other targets go on."""
    try:
        yield
    except (DamagedArchive, limits.OverLimit) as error:
        raise UnreadableWheel(path, str(error)) from None


@dataclass(frozen=True)
class Span:
    """A file whose bytes are a stretch of a mapped archive."""

    buffer: Buffer = field(repr=False, compare=False)
    origin: str  # the stamp of what is mapped
    start: int
    size: int

    @classmethod
    def of_file(cls, path: Path) -> "Span":
        reads(path)
        file = DiskFile(str(path.absolute()))
        buffer = closed_with_wheels(file.mapped())
        return cls(buffer, file.stamp, 0, len(buffer))

    def part(self, offset: int, size: int, what: str) -> "Span":
        if size < 0 or offset + size > self.size:
            raise DamagedArchive(f"it is cut short within {what}")
        return Span(self.buffer, self.origin, self.start + offset, size)

    @property
    def stamp(self) -> str:
        return f"{self.origin}:{self.start}:{self.size}"

    def read(self, limit: int = -1) -> bytes:
        return self.at(0, self.size if limit < 0 else limit)

    def at(self, offset: int, size: int) -> bytes:
        return self.buffer[self.start + offset : self.start + min(self.size, offset + size)]

    def checksum(self) -> int:
        value = 0
        for chunk in self._chunks():
            value = zlib.crc32(chunk, value)
        return value

    def mapped(self) -> AbstractContextManager[Buffer]:
        return member_content(self, self._chunks())

    def _chunks(self) -> Iterator[bytes]:
        return (self.at(offset, _CHUNK) for offset in range(0, self.size, _CHUNK))


class SpanStream(Seeking, RawIOBase):
    """A span as a stream. It refuses a header so large that reading it would fill memory."""

    def __init__(self, span: Span) -> None:
        self._span = span
        self.size = span.size

    def read(self, size: int = -1, /) -> bytes:
        size = self._span.size - self._position if size < 0 else size
        limits.hold("a header takes", size, limits.LARGEST_DIRECTORY)
        data = self._span.at(self._position, size)
        self._position += len(data)
        return data


class Member(NamedTuple):
    name: str  # relative and normalised
    file: Span | None = None
    link: str = ""  # a symbolic link's target
    same_as: str = ""  # a hard link's
    is_folder: bool = False


class Unpacker:
    """Reads one target's archives, and holds them all together to the limits of a wheel."""

    def __init__(self) -> None:
        self._packed = self._unpacked = 0

    def open(self, path: Path) -> Span:
        span = Span.of_file(path)
        self._packed += span.size
        return span

    def members(self, archive: Span, what: str) -> list[Member]:
        """What a tar holds, in order. It may be compressed."""
        archive = self._inflated(archive, what)
        found: list[Member] = []
        try:
            with tarfile.TarFile(fileobj=_any(SpanStream(archive)), encoding="utf-8") as tar:
                for info in tar:
                    found.append(_member(info, archive))
                    limits.hold("it has", len(found), limits.MOST_MEMBERS, "members")
                # tarfile takes a broken header for the end.
                if archive.at(tar.offset, tarfile.BLOCKSIZE).strip(b"\0"):
                    raise tarfile.ReadError("a member's header is broken")
        except (tarfile.TarError, ValueError, OverflowError, RecursionError) as error:
            raise DamagedArchive(f"{what} is not a readable tar archive ({error})") from None
        return found

    def _inflated(self, span: Span, what: str) -> Span:
        if not (opener := _opener(span)):
            return span
        buffer = closed_with_wheels(in_scratch(self._chunks(opener, span, what)))
        return Span(buffer, f"({span.stamp})", 0, len(buffer))

    def _chunks(self, opener: Callable[[Any], Any], span: Span, what: str) -> Iterator[bytes]:
        try:
            with opener(SpanStream(span)) as stream:
                while chunk := stream.read(_CHUNK):
                    self._unpacked += len(chunk)
                    limits.check_total(self._unpacked, self._packed)
                    yield chunk
        except (limits.OverLimit, MemoryError):
            raise
        except Exception as error:  # each decompressor has its own
            raise DamagedArchive(f"{what} cannot be decompressed ({error})") from None


def is_tar(path: Path) -> bool:
    """Whether a file starts as a tar archive does, compressed or not."""
    with DiskFile(str(path)).mapped() as content:
        span = Span(content, "", 0, len(content))
        opener = _opener(span)
        try:
            start = opener(SpanStream(span)).read(512) if opener else span.read(512)
        except Exception:  # each decompressor has its own
            return False
    return bool(start[257:262] == b"ustar")


def _any(stream: SpanStream) -> Any:
    return stream  # tarfile's annotations ask for `write`, which reading never calls


def _opener(span: Span) -> Callable[[Any], Any] | None:
    start = span.read(8)
    match next((name for magic, name in _COMPRESSIONS.items() if start.startswith(magic)), None):
        case "gzip":
            import gzip

            return gzip.open
        case "bz2":
            import bz2

            return bz2.open
        case "xz":
            import lzma

            return lzma.open
        case "zstd":
            return _zstd_opener()
    return None


def _zstd_opener() -> Callable[[Any], Any]:
    try:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
    except ImportError:
        raise DamagedArchive(
            "it is compressed with zstd: run symscope on Python 3.14, or install backports.zstd"
        ) from None
    return zstd.open


def _member(info: tarfile.TarInfo, archive: Span) -> Member:
    limits.check_member(info.name, info.size)
    name = _relative(info.name)
    if info.issym():
        limits.hold("a link's target has", len(info.linkname), limits.LONGEST_NAME, "characters")
        return Member(name, link=info.linkname)
    if info.islnk():
        return Member(name, same_as=_relative(info.linkname))
    if info.isreg() and not info.issparse():
        return Member(name, archive.part(info.offset_data, info.size, f"member {name}"))
    return Member(name, is_folder=info.isdir())


def _relative(name: str) -> str:
    relative = posixpath.normpath(name.lstrip("/") or ".")
    if relative.partition("/")[0] == "..":
        raise DamagedArchive(f"member {name} leads outside the archive")
    return relative
