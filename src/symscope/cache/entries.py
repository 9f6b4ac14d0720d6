"""Entries of the cache. One that is damaged, absent or cannot be written changes no result."""

import hashlib
import io
import os
import pickle
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from symscope.files.atomic import drafts_for

_PACKAGE = Path(__file__).parents[1]


def key(*given: object) -> str:
    """An entry's name. It depends on symscope's code too, so no upgrade meets a stale entry."""
    return hashlib.sha256(_code_digest() + ascii(given).encode()).hexdigest()[:40]


@cache
def _code_digest() -> bytes:
    digest = hashlib.sha256()
    for folder, inner, names in os.walk(_PACKAGE):
        inner[:] = sorted(name for name in inner if name != "__pycache__")
        for name in sorted(names):
            digest.update(Path(folder, name).read_bytes())
    return digest.digest()


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(4, "big")


def load(entry: Path, *records: ModuleType) -> Any:
    """The stored value, or None. It may hold plain data, and the classes of these modules."""
    with suppress(OSError, pickle.UnpicklingError, EOFError):
        stored = entry.read_bytes() if entry.is_file() else b""
        if stored and stored[:4] == _checksum(stored[4:]):
            with suppress(OSError):
                os.utime(entry)  # the least recently used go first
            return _RecordUnpickler(stored[4:], records).load()
    return None


def store(entry: Path, value: object) -> None:
    payload = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        with drafts_for(entry.parent) as scratch:
            (scratch / entry.name).write_bytes(_checksum(payload) + payload)


class _RecordUnpickler(pickle.Unpickler):
    """Builds nothing but the records of some modules, whoever wrote the cache."""

    def __init__(self, payload: bytes, modules: Iterable[ModuleType]) -> None:
        super().__init__(io.BytesIO(payload))
        self._modules = {module.__name__: vars(module) for module in modules}

    def find_class(self, module: str, name: str) -> Any:
        found = self._modules.get(module, {}).get(name)
        if not isinstance(found, type) or found.__module__ != module:
            raise pickle.UnpicklingError(name)
        return found
