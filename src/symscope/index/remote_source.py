"""A source archive that an index offers."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl, urldefrag

import httpx2
from packaging.utils import parse_sdist_filename
from packaging.version import Version

from symscope.errors import DownloadError, InputError
from symscope.index.connection import Connection
from symscope.index.remote_wheel import algorithms_of, filename_of, hashes_of_file, preferred_hash
from symscope.index.urls import local_path, shown

LARGEST = 150_000_000


@dataclass(frozen=True)
class RemoteSource:
    name: str
    version: Version
    filename: str
    url: str = field(repr=False)
    hashes: frozenset[str] = frozenset()
    size: int | None = None
    requires_python: str | None = None
    yanked: bool = False


def source_at(url: str, filename: str | None = None) -> RemoteSource | None:
    filename = filename or filename_of(url)
    url, fragment = urldefrag(url)
    with suppress(ValueError):
        name, version = parse_sdist_filename(filename)
        return RemoteSource(name, version, filename, url, preferred_hash(dict(parse_qsl(fragment))))
    return None


@contextmanager
def fetched(source: RemoteSource, connection: Connection) -> Iterator[Path]:
    """The verified file, for as long as the context lasts. InputError if it is too large."""
    if path := local_path(source.url):
        yield path
        return
    too_large = InputError(f"{source.filename} is larger than {LARGEST // 1_000_000} MB")
    if (source.size or 0) > LARGEST:
        raise too_large
    with TemporaryDirectory(prefix="symscope-") as folder:
        saved = Path(folder, "source.zip" if source.filename.endswith(".zip") else "source.tar.gz")

        def save(response: httpx2.Response) -> None:
            with saved.open("wb") as file:
                for chunk in response.iter_bytes():
                    if file.tell() > LARGEST:
                        raise too_large
                    file.write(chunk)

        connection.get(source.url, save)
        if hashes_of_file(saved, algorithms_of(source.hashes)) != source.hashes:
            raise DownloadError(f"{shown(source.url)} has the wrong hash")
        yield saved
