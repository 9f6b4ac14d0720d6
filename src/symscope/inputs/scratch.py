"""A nameless file for what is too large for memory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from threading import Lock
from typing import IO

from symscope.errors import Error


class Scratch:
    """Any thread may use it. The file is made when it is first needed."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._file: IO[bytes] | None = None
        self._is_closed = False

    @contextmanager
    def _held(self) -> Iterator[IO[bytes]]:
        """What goes wrong here is no fault of the input's."""
        try:
            with self._lock:
                if self._is_closed:
                    raise Error("the scratch file is closed")
                self._file = self._file or TemporaryFile(buffering=0)  # noqa: SIM115
                yield self._file
        except OSError as error:
            raise Error(
                f"cannot write a scratch file: {error.strerror} (TMPDIR moves them)"
            ) from None

    def add(self, chunk: bytes) -> range:
        with self._held() as file:
            start, left = file.seek(0, os.SEEK_END), memoryview(chunk)
            while left:
                left = left[file.write(left) :]
        return range(start, start + len(chunk))

    def read(self, span: range) -> bytes:
        with self._held() as file:
            file.seek(span.start)
            return file.read(len(span))

    def fileno(self) -> int:
        with self._held() as file:
            return file.fileno()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._file:
                self._file.close()
