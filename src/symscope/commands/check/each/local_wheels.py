"""Wheels that a worker on another machine may have to be sent."""

import atexit
import hashlib
import os
import shutil
import tempfile
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from symscope.files.atomic import drafts_for

_unpacking = threading.Lock()


@dataclass(frozen=True)
class LocalWheel:
    """A wheel on the disk of the client, which is the process that began the run."""

    name: str  # its path as the user gave it
    path: str
    stamp: tuple[int, int, int]
    digest: str

    @classmethod
    def of(cls, name: str) -> "LocalWheel":
        stamp = _stamp(name)
        with open(name, "rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        return cls(name, os.path.abspath(name), stamp, digest)

    def visible_path(self) -> str | None:
        """Its path, if this process sees the very file that the client does."""
        for path in (self.name, self.path):
            if os.path.isfile(path) and _stamp(path) == self.stamp:
                return path
        return None

    def stored_path(self, store: Path, content: bytes | None) -> str | None:
        """Its path in `store`, if its content has been sent now or before."""
        path = store / self.digest[:20] / os.path.basename(self.name.replace("\\", "/"))
        with _unpacking:
            if content is not None and not path.exists():
                path.parent.mkdir(exist_ok=True)
                with drafts_for(path.parent) as scratch:
                    (scratch / path.name).write_bytes(content)
        return str(path) if path.exists() else None


@cache
def companion_store() -> Path:
    """A folder for the `--with` wheels, which every job needs and a worker is sent only once."""
    folder = tempfile.mkdtemp(prefix="symscope-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _stamp(path: str) -> tuple[int, int, int]:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns
