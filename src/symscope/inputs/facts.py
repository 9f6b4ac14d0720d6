"""Reading binaries, with a cache of what each one held."""

import hashlib
import io
import os
import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED

from symscope.binary import macho, model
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
from symscope.inputs.inflation import Inflation
from symscope.inputs.sparse import images_of
from symscope.inputs.stream import Irregular, Stream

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
        self._ahead: dict[WheelMember, Inflation] = {}

    def read(self, file: File) -> Facts:
        # In their order, so that finished ones don't pile up in memory.
        while file in self._ahead:
            member, last = next(iter(self._ahead)), next(reversed(self._ahead))
            # One that no thread has begun is better work than a share of another.
            if not (self._ahead[member].has_ended or self._ahead[last].is_begun):
                member = last
            with closing(self._ahead.pop(member)) as inflation:
                self._known[member] = self._read(member, inflation)
        if file not in self._known:
            self._known[file] = self._read(file, None)
        return self._known[file]

    @contextmanager
    def reading_ahead(self, files: Iterable[File]) -> Iterator[None]:
        """Inflate large binaries meanwhile, the largest first, as zlib lets go of the GIL."""
        members = (f for f in files if isinstance(f, WheelMember) and f.size > LARGEST_IN_MEMORY)
        large = [f for f in members if f not in self._known and f not in self._ahead]
        large.sort(key=lambda member: -member.size)
        inflations = {f: Inflation(stream) for f in large if (stream := self._to_inflate(f))}
        if not inflations:
            yield
            return
        from concurrent.futures import ThreadPoolExecutor  # it brings `logging`

        # One core is left to this thread.
        threads = max(min((os.cpu_count() or 1) - 1, _MOST_THREADS), 1)
        pool, interval = ThreadPoolExecutor(threads), sys.getswitchinterval()
        self._ahead |= inflations
        sys.setswitchinterval(_SWITCH_INTERVAL)
        try:
            # Once each has been begun, the threads that come free join in.
            for inflation in [*inflations.values()] * threads:
                pool.submit(inflation.work)
            yield
        finally:
            for file, inflation in inflations.items():
                inflation.close()
                self._ahead.pop(file, None)
            pool.shutdown(cancel_futures=True)
            sys.setswitchinterval(interval)

    def _to_inflate(self, file: WheelMember) -> Stream | None:
        with suppress(*READ_ERRORS):
            entry, head = self._cache_entry(file), file.read(SNIFF_LENGTH)
            info, is_cached = file.info, entry and entry.exists()
            # Only the size has a limit, so it has to bound the number of pieces too.
            is_deflated = info.compress_type == ZIP_DEFLATED and info.compress_size < file.size
            if is_deflated and looks_native(head) and not is_cached:
                # Checking a code signature reads every page.
                return Stream(str(file.archive.filename), info, keeps=macho.recognises(head))
        return None

    def _read(self, file: File, inflation: Inflation | None) -> Facts:
        try:
            if not (inflation or looks_native(file.read(SNIFF_LENGTH))):
                return Facts()
            entry = self._cache_entry(file)
            if inflation:
                images = images_of(inflation)
            elif entry and (stored := _load(entry)) is not None:
                return Facts(stored)
            else:
                with file.mapped() as content:
                    images = read_images(content)
        except Irregular:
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
        key = hashlib.sha256(cached.code_digest("binary") + ascii(file.stamp).encode())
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
