"""Refusing an output that would replace an input, or another output of the same run.

Readers declare their paths with `reads`, and writers with `writes` before their work begins.
Whichever declaration completes a clash raises, so their order doesn't matter. Both do nothing
outside `guarding_files`.
"""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from symscope.errors import InputError
from symscope.files.atomic import is_stream

_REPORT_SUFFIXES = ".json .jsonl .sarif .html .md .txt .log .toml .env".split()
_REPORT_START = re.compile(rb'\{\s*"(schema|baseline_version)": \d+,')
_INSTALLED = re.compile(r"(site|dist)-packages|conda-meta|.*\.(dist|egg)-info")

_Inode = tuple[int, int]


class OverwriteError(InputError):
    """An output would replace an input or another output."""


class _Output(NamedTuple):
    path: Path
    role: str
    real: Path
    status: os.stat_result | None  # of the regular file that is there now
    # A report may be written into a folder that is being checked, run after run.
    is_report: bool

    def refuse(self, victim: object) -> OverwriteError:
        return OverwriteError(
            f"{self.path}: {self.role} would overwrite {victim}; choose another place"
        )


class _Guard:
    def __init__(self) -> None:
        self.files: dict[_Inode, str] = {}
        self.folders: set[Path] = set()
        self.outputs: list[_Output] = []


_current: ContextVar[_Guard | None] = ContextVar("guard", default=None)


@contextmanager
def guarding_files() -> Iterator[None]:
    """The extent of one run. Within another, it joins that one. Also a decorator."""
    token = _current.set(_current.get() or _Guard())
    try:
        yield
    finally:
        _current.reset(token)


def reads(*paths: str | os.PathLike[str]) -> None:
    """Declare input files. A folder stands for all the files in it, except reports."""
    if (guard := _current.get()) is None:
        return
    for path in paths:
        if not (status := _status(path)):
            continue
        if stat.S_ISDIR(status.st_mode) and Path(path) not in guard.folders:
            guard.folders.add(Path(path))
            for output in guard.outputs:
                _check_folder(output, Path(path))
        elif stat.S_ISREG(status.st_mode):
            guard.files.setdefault(_inode(status), os.fspath(path))
            for output in guard.outputs:
                _check_file(output, guard)


def comes_across(path: str, status: os.stat_result) -> None:
    """Declare a file that an analysis looked at without being given it, such as a library."""
    guard = _current.get()
    for output in guard.outputs if guard else ():
        if output.status and not output.is_report and os.path.samestat(output.status, status):
            raise output.refuse(f"the input {path}")


def writes(path: Path, role: str) -> None:
    """Declare an output. `role` names it in the error; to repeat it only checks again."""
    guard, status = _current.get(), _status(path)
    if guard is None or (status and not stat.S_ISREG(status.st_mode)):
        return
    real = Path(os.path.realpath(path))
    output = _Output(path, role, real, status, not status or is_stream(path) or _is_report(real))
    _check_file(output, guard)
    if any((other.path, other.role) == (path, role) for other in guard.outputs):
        return
    for folder in guard.folders:
        _check_folder(output, folder)
    for other in guard.outputs:
        # macOS and Windows take names that differ only in case for one file.
        ours, theirs = (Path(str(each.real).casefold()) for each in (output, other))
        is_linked = status and other.status and os.path.samestat(status, other.status)
        if is_linked or ours.is_relative_to(theirs) or theirs.is_relative_to(ours):
            raise OverwriteError(f"{path}: two outputs would go here, {other.role} and {role}")
    guard.outputs.append(output)


def _check_file(output: _Output, guard: _Guard) -> None:
    if output.status and (name := guard.files.get(_inode(output.status))):
        raise output.refuse(f"the input {name}")


def _check_folder(output: _Output, folder: Path) -> None:
    if output.is_report or not output.status:
        return
    top = os.path.realpath(folder)
    if output.real.is_relative_to(top) or output.path.parent.resolve().is_relative_to(top):
        raise output.refuse(f"a file of the input {folder}")
    for parent, _, names in os.walk(folder) if output.status.st_nlink > 1 else ():
        for path in (os.path.join(parent, name) for name in names):
            if (status := _status(path)) and os.path.samestat(status, output.status):
                raise output.refuse(f"the input {path}")


def _is_report(real: Path) -> bool:
    with suppress(OSError), real.open("rb") as stream:
        if _REPORT_START.match(stream.read(64)):
            return True
    is_installed = any(map(_INSTALLED.fullmatch, real.parent.parts))
    is_shared = real.stat().st_nlink > 1 or (real.parent / "__init__.py").exists()
    return real.suffix.lower() in _REPORT_SUFFIXES and not (is_installed or is_shared)


def _status(path: str | os.PathLike[str]) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (OSError, ValueError):
        return None


def _inode(status: os.stat_result) -> _Inode:
    return status.st_dev, status.st_ino
