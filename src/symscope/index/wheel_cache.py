"""Downloaded wheels on disk, each beside a receipt that says what was verified."""

import atexit
import hashlib
import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from symscope.cache.contents import RECEIPT
from symscope.cache.location import cache_dir
from symscope.index.connection import Connection, validator_of
from symscope.index.remote_wheel import RemoteWheel, algorithms_of, hashes_of_file

# These stand in for an unwritable cache, until the program exits.
_temporary_roots: list[Path] = []


def cached(wheel: RemoteWheel, connection: Connection) -> Path | None:
    """An intact copy of the wheel. Without a hash, the server must confirm that it is current."""
    for root in (cache_dir() / "wheels", *_temporary_roots):
        path = root / _key(wheel) / wheel.filename
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            receipt = json.loads(path.with_name(RECEIPT).read_bytes())
            is_current = wheel.hashes or (
                receipt["validator"]
                and receipt["validator"] == validator_of(connection.head(wheel.url))
            )
            if is_current and _is_intact(path, wheel, receipt):
                with suppress(OSError):
                    os.utime(path.parent)  # the size limit goes by the last use
                return path
    return None


def staging_folder() -> tempfile.TemporaryDirectory[str]:
    """A private folder to download into, from which `keep` can move the file in one step."""
    root = cache_dir() / "wheels"
    try:
        root.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix="partial-", dir=root)
    except OSError:
        return tempfile.TemporaryDirectory(prefix="partial-", dir=_temporary_root())


def block_folder(wheel: RemoteWheel) -> Path:
    """Where the parts of a wheel are kept: the folder that the whole would have."""
    try:
        (folder := cache_dir() / "wheels" / _key(wheel)).mkdir(parents=True, exist_ok=True)
        os.utime(folder)  # the size limit goes by the last use
    except OSError:
        (folder := _temporary_root() / _key(wheel)).mkdir(exist_ok=True)
    return folder


def _temporary_root() -> Path:
    if not _temporary_roots:
        root = Path(tempfile.mkdtemp(prefix="symscope-"))
        atexit.register(shutil.rmtree, root, ignore_errors=True)
        _temporary_roots.append(root)
    return _temporary_roots[0]


def keep(staged: Path, wheel: RemoteWheel, hashes: frozenset[str], validator: str | None) -> Path:
    """Move a verified download from its staging folder to its place."""
    path = staged.parent.parent / _key(wheel) / wheel.filename
    try:
        path.parent.mkdir(exist_ok=True)
        staged.replace(path)
    except OSError:
        # Something is in the way, or this is Windows and another run has the file open.
        path = _temporary_root() / _key(wheel) / wheel.filename
        path.parent.mkdir(exist_ok=True)
        shutil.move(staged, path)
    _write_receipt(path, hashes, validator)
    return path


def _key(wheel: RemoteWheel) -> str:
    # A known hash lets mirrors and lock files share one copy. Short, for Windows' path limit.
    source = min(wheel.hashes) if len(wheel.hashes) == 1 else wheel.url
    return hashlib.sha256(f"{source} {wheel.filename}".encode()).hexdigest()[:20]


def _is_intact(path: Path, wheel: RemoteWheel, receipt: dict[str, Any]) -> bool:
    recorded = frozenset(receipt["hashes"])
    expected = wheel.hashes or recorded
    stamp = _stamp(path)
    if wheel.size not in (None, stamp[0]):
        return False
    if receipt["stamp"] == stamp and recorded & expected:
        return True
    # Restoring a CI cache changes the times but not the bytes.
    actual = hashes_of_file(path, algorithms_of(expected))
    if actual.isdisjoint(expected):
        return False
    _write_receipt(path, actual, receipt.get("validator"))
    return True


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _write_receipt(path: Path, hashes: frozenset[str], validator: str | None) -> None:
    # A missing or torn receipt only costs a download.
    with suppress(OSError):
        receipt = {"stamp": _stamp(path), "hashes": sorted(hashes), "validator": validator}
        path.with_name(RECEIPT).write_text(json.dumps(receipt), encoding="utf-8")
