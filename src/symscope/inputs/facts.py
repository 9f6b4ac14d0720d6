"""Reading binaries, with a cache of what each one held."""

import hashlib
import io
import os
import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, NamedTuple

from symscope.binary import model
from symscope.binary.model import Image
from symscope.binary.read import SNIFF_LENGTH, looks_native, read_images
from symscope.binary.source import MalformedBinary
from symscope.inputs import cached
from symscope.inputs.files import (
    LARGEST_IN_MEMORY,
    READ_ERRORS,
    File,
    WheelMember,
)
from symscope.inputs.scratch import NotKept, Scratch

if TYPE_CHECKING:
    from concurrent.futures import Future

# Below this, reading a file again is as quick as reading its cached facts.
_SMALLEST_CACHED = 64 << 10
_MOST_THREADS = 4
# An inflating thread needs the GIL for a moment after each chunk, and by default waits 5 ms for it.
_SWITCH_INTERVAL = 0.00002


class Facts(NamedTuple):
    """No images and no error means that the file is not a binary."""

    images: tuple[Image, ...] = ()
    error: str | None = None


class Reader:
    """Reads each file once. `cache_folder` None neither reads nor writes the cache."""

    def __init__(self, cache_folder: Path | None) -> None:
        self.cache_folder = cache_folder
        self._known: dict[File, Facts] = {}
        self._ahead: dict[WheelMember, tuple[Scratch, Future[None]]] = {}

    def read(self, file: File) -> Facts:
        # In their order, so that inflated files don't pile up on the disk.
        while file in self._ahead:
            member, (scratch, job) = next(iter(self._ahead.items()))
            # Rather than wait, take one that no thread has begun.
            last, (spare, spare_job) = next(reversed(self._ahead.items()))
            if not job.done() and last is not member and spare_job.cancel():
                member, scratch = last, spare
                member.inflate_to(scratch, Event())
            self._known[member] = self._read(member, scratch)
            del self._ahead[member]
            scratch.close()
        if file not in self._known:
            self._known[file] = self._read(file, None)
        return self._known[file]

    def is_pending(self, file: File) -> bool:
        """Whether it was given to another thread, so that `read` may have to wait."""
        return file in self._ahead

    @contextmanager
    def reading_ahead(self, files: Iterable[File]) -> Iterator[None]:
        """Inflate large binaries meanwhile, the largest first, as zlib lets go of the GIL."""
        members = (f for f in files if isinstance(f, WheelMember) and f.size > LARGEST_IN_MEMORY)
        large = [f for f in members if f not in self._known and f not in self._ahead]
        large = sorted(filter(self._needs_inflating, large), key=lambda member: -member.size)
        if not large:
            yield
            return
        from concurrent.futures import ThreadPoolExecutor  # it brings `logging`

        # One core is left to this thread, so that the largest file has one to itself.
        pool = ThreadPoolExecutor(max(min((os.cpu_count() or 1) - 1, _MOST_THREADS), 1))
        interval, abandoned = sys.getswitchinterval(), Event()
        sys.setswitchinterval(_SWITCH_INTERVAL)
        try:
            for file in large:
                scratch = Scratch(file.size, whole=False)
                self._ahead[file] = scratch, pool.submit(file.inflate_to, scratch, abandoned)
            yield
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)
            sys.setswitchinterval(interval)
            for scratch, _ in filter(None, (self._ahead.pop(file, None) for file in large)):
                scratch.close()

    def _needs_inflating(self, file: File) -> bool:
        with suppress(*READ_ERRORS):
            entry = self._cache_entry(file)
            return looks_native(file.read(SNIFF_LENGTH)) and not (entry and entry.exists())
        return False

    def _read(self, file: File, inflated: Scratch | None) -> Facts:
        try:
            if not (inflated or looks_native(file.read(SNIFF_LENGTH))):
                return Facts()
            entry = self._cache_entry(file)
            if entry and not inflated and (images := _load(entry)) is not None:
                return Facts(images)
            with (inflated or file).mapped() as content:
                images = read_images(content)
        except NotKept:
            return self._read(file, None)
        except MalformedBinary as error:
            return Facts(error=str(error))
        except READ_ERRORS as error:
            return Facts(error=getattr(error, "strerror", None) or str(error))
        if entry:
            cached.store(entry, pickle.dumps(images, pickle.HIGHEST_PROTOCOL))
        return Facts(images)

    def _cache_entry(self, file: File) -> Path | None:
        if self.cache_folder is None or file.size < _SMALLEST_CACHED:
            return None
        key = hashlib.sha256(cached.code_digest("binary") + os.fsencode(file.stamp))
        return self.cache_folder / key.hexdigest()[:40]


class _ModelUnpickler(pickle.Unpickler):
    """Builds nothing but the model's records, whoever wrote the cache."""

    def find_class(self, module: str, name: str) -> Any:
        found = vars(model).get(name)
        if not isinstance(found, type) or not module == found.__module__ == model.__name__:
            raise pickle.UnpicklingError(name)
        return found


def _load(entry: Path) -> tuple[Image, ...] | None:
    with suppress(pickle.UnpicklingError, EOFError):
        images: tuple[Image, ...] = _ModelUnpickler(io.BytesIO(cached.load(entry) or b"")).load()
        return images
    return None
