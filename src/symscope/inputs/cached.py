"""Entries of the cache. One that is damaged, absent or cannot be written changes no result."""

import hashlib
import os
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from symscope.atomic import drafts_for

_PACKAGE = Path(__file__).parents[1]


@cache
def code_digest(subpackage: str) -> bytes:
    """Ties an entry to the code and data that made it, so that no upgrade meets a stale one."""
    digest = hashlib.sha256()
    for folder, inner, names in os.walk(_PACKAGE / subpackage):
        inner[:] = sorted(name for name in inner if name != "__pycache__")
        for name in sorted(names):
            digest.update(Path(folder, name).read_bytes())
    return digest.digest()


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(4, "big")


def load(entry: Path) -> bytes | None:
    with suppress(OSError):
        stored = entry.read_bytes() if entry.is_file() else b""
        if stored and stored[:4] == _checksum(stored[4:]):
            with suppress(OSError):
                os.utime(entry)  # the least recently used go first
            return stored[4:]
    return None


def store(entry: Path, payload: bytes) -> None:
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        with drafts_for(entry.parent) as scratch:
            (scratch / entry.name).write_bytes(_checksum(payload) + payload)
