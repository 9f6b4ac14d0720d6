"""What binaries hold. Each kind of fact is read when it is first asked for, and then cached."""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from symscope.binary import model
from symscope.binary.code import facts as code_facts
from symscope.binary.model import Image
from symscope.binary.read import SNIFF_LENGTH, looks_native, read_images
from symscope.binary.source import Buffer, MalformedBinary
from symscope.cache import entries
from symscope.inputs.install.files import LARGEST_IN_MEMORY, READ_ERRORS, File, WheelMember

# Below this, reading a file again is as quick as reading its cached facts.
_SMALLEST_CACHED = 64 << 10
_MOST_THREADS = 4

T = TypeVar("T")
# A kind of fact is a module-level function from a file's content to plain data.
FactKind = Callable[[Buffer], T]
Ahead = Callable[[File, tuple[Image, ...]], Iterable[FactKind[Any]]]


class Tables(NamedTuple):
    """What a loader reads of a file. No images and no error means that it is not a binary."""

    images: tuple[Image, ...] = ()
    error: str | None = None


class Reader:
    """Reads each fact once. `cache_folder` None neither reads nor writes the cache."""

    def __init__(self, cache_folder: Path | None) -> None:
        self.cache_folder = cache_folder
        self._tables: dict[File, Tables] = {}
        self._facts: dict[tuple[File, FactKind[Any]], Any] = {}

    def ask(self, file: File, kind: FactKind[T]) -> T | None:
        """One fact about a file, or None if the part that would tell is damaged."""
        if (file, kind) not in self._facts:
            with ExitStack() as opened:
                self._ask(file, kind, lambda: opened.enter_context(file.mapped()))
        fact: T | None = self._facts[file, kind]
        return fact

    def _ask(self, file: File, kind: FactKind[Any], content: Callable[[], Buffer]) -> None:
        self._facts[file, kind] = None
        with suppress(MalformedBinary, *READ_ERRORS):
            self._facts[file, kind] = self._cached_or_read(file, kind, content)

    def read(self, file: File, ahead: Ahead | None = None) -> Tables:
        """`ahead` names the facts to read too, so that a wheel's member is inflated only once."""
        if file not in self._tables:
            self._tables[file] = self._read_tables(file, ahead)
        return self._tables[file]

    def read_all(self, files: Collection[File], ahead: Ahead | None = None) -> None:
        """As `read` of each, with a thread to each large wheel member: zlib releases the GIL."""
        large = [f for f in files if isinstance(f, WheelMember) and f.size > LARGEST_IN_MEMORY]
        read = partial(self.read, ahead=ahead)
        if not large:
            for file in files:
                read(file)
            return
        from concurrent.futures import ThreadPoolExecutor  # slow to import

        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            pending = pool.map(read, sorted(large, key=lambda member: -member.size))
            for file in {*files}.difference(large):
                read(file)
            list(pending)
        finally:
            pool.shutdown(cancel_futures=True)

    def _read_tables(self, file: File, ahead: Ahead | None) -> Tables:
        try:
            if not looks_native(file.read(SNIFF_LENGTH)):
                return Tables()
            with ExitStack() as opened:
                content = cache(lambda: opened.enter_context(file.mapped()))
                images = self._cached_or_read(file, read_images, content)
                is_inflated = content.cache_info().currsize and isinstance(file, WheelMember)
                for kind in ahead(file, images) if ahead and is_inflated else ():
                    self._ask(file, kind, content)
            return Tables(images)
        except MalformedBinary as error:
            return Tables(error=str(error))
        except READ_ERRORS as error:
            return Tables(error=getattr(error, "strerror", None) or str(error))

    def _cached_or_read(self, file: File, kind: FactKind[T], content: Callable[[], Buffer]) -> T:
        entry = None
        if self.cache_folder and file.size >= _SMALLEST_CACHED:
            entry = self.cache_folder / entries.key(kind.__module__, kind.__qualname__, file.stamp)
            if stored := entries.load(entry, model, code_facts):
                known: T = stored[0]
                return known
        fact = kind(content())
        if entry:
            entries.store(entry, [fact])
        return fact
