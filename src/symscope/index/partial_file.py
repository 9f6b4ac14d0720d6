"""A wheel on a server, of which only the blocks that are read get fetched and cached."""

import io
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from typing import Any

import httpx2

from symscope.cache.contents import BLOCK_SUFFIX
from symscope.errors import DownloadError
from symscope.files.seeking import Seeking
from symscope.index import wheel_cache
from symscope.index.connection import UNCOMPRESSED, Connection
from symscope.index.progress import Progress
from symscope.index.remote_wheel import RemoteWheel
from symscope.index.urls import shown

BLOCK = 256 << 10
_MOST_IN_A_REQUEST = 32
_AT_ONCE = 4
_CHECKSUM = 4


class NoRanges(DownloadError):
    """The server won't send a part of the file."""


class PartialFile(Seeking, io.RawIOBase):
    """The wheel must have a hash, which says that its blocks are the same every time."""

    def __init__(self, wheel: RemoteWheel, size: int, connection: Connection) -> None:
        self.wheel = wheel
        self.size = size
        self.folder = wheel_cache.block_folder(wheel)
        # Those who read an archive take any error for damage, so the true cause is kept here.
        self.failure: DownloadError | None = None
        self._connection = connection
        self._block = lru_cache(4)(self._cached_or_fetched)
        self._last_fetched = range(0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """At most to the end of a block."""
        if self._position >= self.size:
            return 0
        number, offset = divmod(self._position, BLOCK)
        data = self._block(number)[offset : offset + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def blocks_of(self, spans: Iterable[tuple[int, int]]) -> list[int]:
        ends = ((start, min(end, self.size)) for start, end in spans if start < end)
        return sorted({n for start, end in ends for n in range(start // BLOCK, -(-end // BLOCK))})

    def missing(self, blocks: Iterable[int]) -> list[int]:
        return [n for n in blocks if not (self.folder / f"{n}{BLOCK_SUFFIX}").is_file()]

    def prefetch(self, blocks: list[int], progress: Progress) -> None:
        """Fetch neighbouring blocks together, and several such runs at once."""
        label = f"parts of {self.wheel.filename}"
        progress.start(label, len(blocks) * BLOCK)
        pool, done = ThreadPoolExecutor(_AT_ONCE), 0
        try:
            for size in pool.map(lambda run: len(self._fetch(run)), _runs(blocks)):
                progress.advance(label, done := done + size)
        finally:
            pool.shutdown(cancel_futures=True)
            progress.finish(label)

    def forget(self) -> None:
        """Drop the blocks of a wheel that turned out damaged, in case the transfer was at fault."""
        with suppress(OSError):
            for block in self.folder.glob(f"*{BLOCK_SUFFIX}"):
                block.unlink()

    def _cached_or_fetched(self, number: int) -> bytes:
        with suppress(OSError):
            stored = (self.folder / f"{number}{BLOCK_SUFFIX}").read_bytes()
            if len(stored) > _CHECKSUM and stored[:_CHECKSUM] == _checksum(stored[_CHECKSUM:]):
                return stored[_CHECKSUM:]
        # A reader who goes on where the last request ended gets twice as much.
        last = self._last_fetched
        count = min(2 * len(last), _MOST_IN_A_REQUEST) if last and number == last.stop else 1
        self._last_fetched = range(number, number + count)
        try:
            return self._fetch(self._last_fetched)[:BLOCK]
        except DownloadError as error:
            self.failure = error
            raise

    def _fetch(self, blocks: range) -> bytes:
        start, end = blocks.start * BLOCK, min(blocks.stop * BLOCK, self.size)
        span, refusal = f"{start}-{end - 1}", f"{shown(self.wheel.url)} is not served in parts"

        def part(response: httpx2.Response) -> bytes:
            if response.headers.get("Content-Range") != f"bytes {span}/{self.size}":
                raise NoRanges(refusal)
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > end - start:
                    break
            if len(content) != end - start:
                raise NoRanges(refusal)
            return bytes(content)

        content = self._connection.get(
            self.wheel.url, part, {**UNCOMPRESSED, "Range": f"bytes={span}"}
        )
        for number, at in zip(blocks, range(0, len(content), BLOCK), strict=False):
            block = content[at : at + BLOCK]
            with suppress(OSError):  # a block that is absent or torn is only fetched again
                (self.folder / f"{number}{BLOCK_SUFFIX}").write_bytes(_checksum(block) + block)
        return content


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM, "big")


def _runs(blocks: list[int]) -> Iterator[range]:
    for _, pairs in groupby(enumerate(blocks), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        for at in range(run[0], run[-1] + 1, _MOST_IN_A_REQUEST):
            yield range(at, min(at + _MOST_IN_A_REQUEST, run[-1] + 1))
