"""A wheel's METADATA, without downloading the wheel where the server allows."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
from packaging.utils import canonicalize_name

from symscope.errors import DownloadError
from symscope.files.seeking import Seeking
from symscope.index.connection import REVALIDATED, Connection, StatusError
from symscope.index.remote_wheel import RemoteWheel, algorithms_of
from symscope.index.urls import shown

# The table of contents and the dist-info folder lie last, mostly within this many bytes.
_WINDOW = 256 * 1024
_LARGEST = 16 << 20


class _NoRangesError(Exception):
    """The server won't send a part of the file."""


def metadata_in(source: Path | io.BufferedIOBase, wheel: RemoteWheel) -> bytes:
    """Read METADATA out of the wheel's archive."""
    try:
        with zipfile.ZipFile(source) as archive:
            for member in archive.namelist():
                folder, _, rest = member.partition("/")
                if (
                    rest == "METADATA"
                    and folder.endswith(".dist-info")
                    and canonicalize_name(folder).startswith(f"{wheel.name}-")
                ):
                    with archive.open(member) as stream:
                        return _bounded(iter(lambda: stream.read(_WINDOW), b""), wheel)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise DownloadError(f"cannot read {shown(wheel.url)}: {error}") from None
    raise DownloadError(f"{shown(wheel.url)} has no METADATA file")


def _bounded(chunks: Iterable[bytes], wheel: RemoteWheel) -> bytes:
    content = bytearray()
    for chunk in chunks:
        content += chunk
        if len(content) > _LARGEST:
            raise DownloadError(f"{shown(wheel.url)}: its METADATA is over {_LARGEST >> 20} MiB")
    return bytes(content)


def metadata_file(connection: Connection, wheel: RemoteWheel) -> bytes | None:
    """The copy that an index keeps beside the wheel, if it has a sound one."""
    if not wheel.has_metadata_file:
        return None
    parts = urlsplit(wheel.url)
    url = parts._replace(path=f"{parts.path}.metadata").geturl()
    try:
        content = connection.get(url, lambda response: _bounded(response.iter_bytes(), wheel))
    except StatusError as error:
        # Mirrors repeat the announcement of files that they don't carry.
        if error.status in (403, 404):
            return None
        raise
    sound = all(
        f"{algorithm}:{hashlib.new(algorithm, content).hexdigest()}" in wheel.metadata_hashes
        for algorithm in algorithms_of(wheel.metadata_hashes)
    )
    return content if sound else None


def metadata_by_ranges(connection: Connection, wheel: RemoteWheel) -> bytes | None:
    """Read only the needed parts of the wheel. None if the server can't do that."""
    size = wheel.size or connection.size_of(wheel.url)
    if size is None:
        return None
    try:
        return metadata_in(_RemoteFile(connection, wheel.url, size), wheel)
    except (_NoRangesError, StatusError):
        return None


class _RemoteFile(Seeking, io.BufferedIOBase):
    """A file on a server, read through a window that range requests move."""

    def __init__(self, connection: Connection, url: str, size: int) -> None:
        self._connection = connection
        self._url = url
        self.size = size
        self._window_start = 0
        self._window = b""

    def read(self, size: int | None = -1) -> bytes:
        start = self._position
        end = self.size if size is None or size < 0 else min(start + size, self.size)
        if start >= end:
            return b""
        if start < self._window_start or end > self._window_start + len(self._window):
            first = max(0, min(start, self.size - _WINDOW))
            self._move_window(first, min(self.size, max(end, first + _WINDOW)))
        self._position = end
        return self._window[start - self._window_start : end - self._window_start]

    def _move_window(self, start: int, end: int) -> None:
        span = f"{start}-{end - 1}"

        def part(response: httpx2.Response) -> bytes:
            if response.headers.get("Content-Range") != f"bytes {span}/{self.size}":
                raise _NoRangesError
            return response.read()

        headers = {**REVALIDATED, "Range": f"bytes={span}"}
        self._window = self._connection.get(self._url, part, headers)
        self._window_start = start
