"""The output file, which is also the memory from which an interrupted run resumes."""

import errno
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from symscope.commands.check.each.results import LINE_START, WheelReport, as_line, from_line
from symscope.errors import Error, InputError
from symscope.files.atomic import drafts_for


class Journal:
    """The locked output file. Lines are only added until `finish`, so no interruption loses one."""

    def __init__(self, path: Path) -> None:
        self._name, self._path = path, Path(os.path.realpath(path))
        self._lines: dict[str, tuple[int, int]] = {}  # each wheel's latest: offset and length
        self._end = 0
        self._file = open(path, "a+b", buffering=0)  # noqa: SIM115
        try:
            self._lock()
            self._read()
        except BaseException:
            self.close()
            raise

    def _lock(self) -> None:
        descriptor = self._file.fileno()
        try:
            if sys.platform == "win32":
                import msvcrt

                self._file.seek(2**31 - 2)  # a locked byte could not be read
                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_taken = not os.path.samestat(os.fstat(descriptor), self._path.stat())
        except OSError as error:
            is_taken = error.errno in (errno.EAGAIN, errno.EACCES)  # else there are no locks here
        if is_taken:
            raise Error(f"{self._name}: another run is writing to it")

    def _read(self) -> None:
        with self._path.open("rb") as stream:
            if not LINE_START.startswith(stream.read(len(LINE_START))):
                raise InputError(f"{self._name}: not the output of `check --each`; choose another")
            stream.seek(0)
            for line in stream:
                if not line.endswith(b"\n"):
                    self._file.truncate(self._end)
                    break
                if report := from_line(line):
                    self._lines[report.wheel] = self._end, len(line)
                self._end += len(line)

    def _line(self, wheel: str) -> bytes:
        offset, length = self._lines[wheel]
        self._file.seek(offset)
        return self._file.read(length)

    def reusable(self, wheel: str) -> WheelReport | None:
        """A wheel's stored report, unless it failed or met an unreadable file, which may pass."""
        report = from_line(self._line(wheel)) if wheel in self._lines else None
        if report is None or report.outcome == "failed":
            return None
        object.__setattr__(report, "reused", True)
        return None if any(f.rule == "unreadable-file" for f in report.findings) else report

    def add(self, report: WheelReport) -> None:
        line = rest = as_line(report)
        if report.wheel in self._lines and self._line(report.wheel) == line:
            return
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise Error(f"{self._name} could not be written: {error.strerror}") from None
        finally:
            if rest:
                with suppress(OSError):
                    self._file.truncate(self._end)
        self._lines[report.wheel] = self._end, len(line)
        self._end += len(line)

    def finish(self) -> None:
        """Leave one line a wheel, sorted, so that the same inputs give the same bytes."""
        try:
            with drafts_for(self._path.parent) as scratch:
                with (scratch / self._path.name).open("wb") as draft:
                    draft.writelines(map(self._line, sorted(self._lines)))
                shutil.copymode(self._path, draft.name)
                if sys.platform == "win32":
                    self.close()  # it won't replace an open file
        except OSError as error:
            # Unsorted lines are as good, but outdated ones would mislead.
            if sum(length for _, length in self._lines.values()) < self._end:
                raise Error(f"{self._name} could not be rewritten: {error.strerror}") from None

    def close(self) -> None:
        self._file.close()
