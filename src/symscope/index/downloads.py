"""Brings wheels to disk, a few at a time, and verifies them."""

import threading
import zipfile
from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path

import httpx2

from symscope.errors import DownloadError
from symscope.files.overwrites import reads
from symscope.index import wheel_cache
from symscope.index.connection import REVALIDATED, UNCOMPRESSED, Connection, validator_of
from symscope.index.progress import Progress
from symscope.index.remote_wheel import RemoteWheel, algorithms_of, hashes_of_file
from symscope.index.urls import shown

_AT_ONCE = 4


def download(
    wheels: Sequence[RemoteWheel], connection: Connection, progress: Progress
) -> list[Path]:
    """Each wheel's path, in the order given."""
    at_hand = {wheel: _at_hand(wheel, connection) for wheel in wheels}
    paths = {wheel: path for wheel, path in at_hand.items() if path}
    if missing := [wheel for wheel in at_hand if wheel not in paths]:
        paths |= _Batch(connection, progress).fetch_all(missing)
    return [paths[wheel] for wheel in wheels]


def _at_hand(wheel: RemoteWheel, connection: Connection) -> Path | None:
    path = wheel.path
    if path is None:
        return wheel_cache.cached(wheel, connection)
    reads(path)
    try:
        path.stat()
        _check_hashes(wheel, hashes_of_file(path, algorithms_of(wheel.hashes)))
    except OSError as error:
        raise DownloadError(f"cannot read {path}: {error.strerror}") from None
    return path


def _check_hashes(wheel: RemoteWheel, actual: frozenset[str]) -> None:
    if wheel.hashes and wheel.hashes.isdisjoint(actual):
        expected = min(wheel.hashes) if len(wheel.hashes) == 1 else "one of the allowed hashes"
        raise DownloadError(
            f"{shown(wheel.url)} has the wrong hash: expected {expected}, got {min(actual)}"
        )


class _Batch:
    def __init__(self, connection: Connection, progress: Progress) -> None:
        self._connection = connection
        self._progress = progress
        self._abandoned = threading.Event()

    def fetch_all(self, wheels: list[RemoteWheel]) -> dict[RemoteWheel, Path]:
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            sizes = list(pool.map(lambda w: w.size or self._connection.size_of(w.url), wheels))
            self._progress.plan(len(wheels), sum(filter(None, sizes)) if all(sizes) else None)
            jobs = {
                pool.submit(self._fetch, w, size): w for w, size in zip(wheels, sizes, strict=True)
            }
            return {jobs[job]: job.result() for job in as_completed(jobs)}
        finally:
            # After a failure or Ctrl-C, nobody wants to wait for the other files.
            self._abandoned.set()
            pool.shutdown(cancel_futures=True)

    def _fetch(self, wheel: RemoteWheel, size: int | None) -> Path:
        self._progress.start(wheel.filename, size)
        try:
            with wheel_cache.staging_folder() as folder:
                staged = Path(folder, wheel.filename)
                headers = UNCOMPRESSED if wheel.hashes else REVALIDATED
                validator = self._connection.get(wheel.url, partial(self._save, staged), headers)
                return wheel_cache.keep(staged, wheel, _verify(wheel, staged), validator)
        except OSError as error:
            raise DownloadError(
                f"cannot save {wheel.filename}: {error} (SYMSCOPE_CACHE_DIR moves the cache)"
            ) from None
        finally:
            self._progress.finish(wheel.filename)

    def _save(self, path: Path, response: httpx2.Response) -> str | None:
        with path.open("wb") as file:
            for chunk in response.iter_bytes():
                if self._abandoned.is_set():
                    raise CancelledError
                file.write(chunk)
                self._progress.advance(path.name, file.tell())
        return validator_of(response)


def _verify(wheel: RemoteWheel, path: Path) -> frozenset[str]:
    """Check a finished download, and return its hashes."""
    size = path.stat().st_size
    if wheel.size not in (None, size):
        raise DownloadError(f"{shown(wheel.url)} gave {size} bytes instead of {wheel.size}")
    hashes = hashes_of_file(path, algorithms_of(wheel.hashes) or {"sha256"})
    _check_hashes(wheel, hashes)
    if not zipfile.is_zipfile(path):
        raise DownloadError(f"{shown(wheel.url)} gave something that is not a whole wheel")
    return hashes
