"""A wheel that an index, a link or a lock file offers."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urldefrag, urlsplit

from packaging.tags import Tag
from packaging.utils import BuildTag, parse_wheel_filename
from packaging.version import Version

from symscope.index.urls import local_path

# In order of preference. Indexes nearly always give SHA-256, so it makes the best cache key.
_ALGORITHMS = ("sha256", "sha512", "sha384", "blake2b", "sha3_256", "sha224", "sha1", "md5")
_PLAIN_FILENAME = re.compile(r"[\w.+!-]+")


@dataclass(frozen=True)
class RemoteWheel:
    """A wheel on offer. Its file must match one of `hashes` (`sha256:<hex>`), if there are any."""

    name: str
    version: Version
    filename: str
    url: str = field(repr=False)
    tags: frozenset[Tag] = field(repr=False)
    build: BuildTag = ()
    hashes: frozenset[str] = frozenset()
    size: int | None = None
    requires_python: str | None = None
    yanked: bool = False
    has_metadata_file: bool = False
    metadata_hashes: frozenset[str] = frozenset()

    @property
    def path(self) -> Path | None:
        """Where the file lies, if it needs no download."""
        return local_path(self.url)


def wheel_at(url: str, filename: str | None = None) -> RemoteWheel | None:
    """What a URL says of its wheel. None if the file is not named as a wheel."""
    filename = filename or filename_of(url)
    # The name becomes a path in the cache, so it must hold no separator.
    if not _PLAIN_FILENAME.fullmatch(filename):
        return None
    try:
        name, version, build, tags = parse_wheel_filename(filename)
    except ValueError:
        return None
    url, fragment = urldefrag(url)
    hashes = preferred_hash(dict(parse_qsl(fragment)))
    return RemoteWheel(name, version, filename, url, tags, build, hashes)


def filename_of(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2])


def preferred_hash(digests: Mapping[str, str]) -> frozenset[str]:
    """The one digest of a file that is worth checking, or none."""
    for algorithm in _ALGORITHMS:
        if digest := digests.get(algorithm):
            return frozenset([f"{algorithm}:{digest.lower()}"])
    return frozenset()


def algorithms_of(hashes: frozenset[str]) -> set[str]:
    return {entry.partition(":")[0] for entry in hashes}


def hashes_of_file(path: Path, algorithms: set[str]) -> frozenset[str]:
    found = set()
    for algorithm in algorithms:
        with path.open("rb") as file:
            found.add(f"{algorithm}:{hashlib.file_digest(file, algorithm).hexdigest()}")
    return frozenset(found)
