"""Keeping the cache within its size, by dropping what was used longest ago."""

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from symscope.cache.contents import PARTS, entries
from symscope.cache.location import cache_dir
from symscope.errors import InputError

DEFAULT_LIMIT = 10 * 10**9
# Another run may be about to open what it has just fetched or found.
_GRACE_SECONDS = 600
_TRIMMED = ".symscope-trimmed"
_SIZE = re.compile(r"(\d{1,18}(?:\.\d+)?) *(?:([kmgt])(i?))?b?", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class CacheUsage:
    """How much the cache holds, in bytes."""

    folder: str
    limit: int
    size: int
    facts: int
    facts_size: int
    wheels: int
    wheels_size: int
    freed: int | None = None


def limit() -> int:
    if not (text := os.environ.get("SYMSCOPE_CACHE_SIZE", "").strip()):
        return DEFAULT_LIMIT
    if not (found := _SIZE.fullmatch(text)):
        raise InputError(f"SYMSCOPE_CACHE_SIZE={text}: not a size such as 500MB or 20GB")
    power = " kmgt".index((found[2] or " ").lower())
    return int(float(found[1]) * (1024 if found[3] else 1000) ** power)


def trim(in_use_since: float) -> None:
    """Delete the least recently used entries. It is cheap unless the cache has grown."""
    root, most = cache_dir(), limit()
    state = _state(root, most)
    with suppress(OSError):
        if state is None or (root / _TRIMMED).read_bytes() == state:
            return
    found = sorted(entries(root))
    size = sum(entry.size for entry in found)
    for entry in found:
        if entry.used >= in_use_since - _GRACE_SECONDS:
            break
        if (size > most or entry.part == "drafts") and entry.remove():
            size -= entry.size
    if state and size <= most:
        with suppress(OSError):  # a torn note only costs another look
            (root / _TRIMMED).write_bytes(state)


def _state(root: Path, most: int) -> bytes | None:
    """A value that changes when an entry is added. None if there is no cache."""
    times = []
    for part in PARTS:
        with suppress(OSError):
            times.append((root / part).stat().st_mtime_ns)
    return f"{most} {times}".encode() if times else None


def usage(freed: int | None = None) -> CacheUsage:
    found = list(entries(cache_dir()))
    facts, wheels = ([entry.size for entry in found if entry.part == part] for part in PARTS)
    return CacheUsage(
        folder=str(cache_dir()),
        limit=limit(),
        size=sum(entry.size for entry in found),
        facts=len(facts),
        facts_size=sum(facts),
        wheels=len(wheels),
        wheels_size=sum(wheels),
        freed=freed,
    )


def clear() -> CacheUsage:
    """Delete every entry, except what another run is still writing."""
    recent = time.time() - _GRACE_SECONDS
    found = [e for e in entries(cache_dir()) if e.part != "drafts" or e.used < recent]
    freed = sum(entry.size for entry in found if entry.remove())
    with suppress(OSError):
        (cache_dir() / _TRIMMED).unlink()
    return usage(freed)
