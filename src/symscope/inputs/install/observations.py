"""What a tree has seen of the disk, so that a later run can tell whether any of it has changed."""

import os
import stat
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from symscope.files.overwrites import comes_across
from symscope.inputs.install.files import DiskFile, stamp_from

# A key is a path after one of these. A folder's stamp counts only where its entries did.
_KIND, _ENTRIES, _TARGET = "?", "*", ">"


class Stamped(NamedTuple):
    stamps: Mapping[str, str]
    newest_change: float


class Observations:
    def __init__(self) -> None:
        self._stamps: dict[str, str] = {}
        self._newest_change = 0.0
        self._infos: dict[str, os.stat_result | None] = {}
        self._names: dict[str, list[str]] = {}  # of each folder that was listed
        # A run without the cache never asks for the stamps, so they are made late.
        self._unstamped: dict[tuple[str, str], None] = {}

    def _info(self, path: str) -> os.stat_result | None:
        if path not in self._infos:
            self._infos[path] = _stat(path)
            self._unstamped[_KIND, path] = None
        return self._infos[path]

    def stamped(self) -> Stamped:
        """All that was seen so far, each file as it was then. Later calls only append."""
        for lead, path in self._unstamped:
            if lead == _ENTRIES:
                self._stamps.setdefault(lead + path, _listing_stamp(self._names.get(path, ())))
                continue
            info = self._infos[path]
            self._stamps.setdefault(lead + path, _kind_stamp(info))
            if info and not stat.S_ISDIR(info.st_mode):
                self._newest_change = max(self._newest_change, info.st_mtime, info.st_ctime)
        self._unstamped.clear()
        return Stamped(self._stamps, self._newest_change)

    def mode(self, path: str) -> int:
        """0 if nothing is there."""
        info = self._info(path)
        return info.st_mode if info else 0

    def file(self, path: str) -> DiskFile | None:
        info = self._info(path)
        return DiskFile(path, info.st_size) if info and stat.S_ISREG(info.st_mode) else None

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        """An answer that needs all of them, or the absence of one, must call `rely_on_entries`."""
        found = _entries(folder)
        self._names.setdefault(folder, [entry.name for entry in found])
        return found

    def rely_on_entries(self, folder: str) -> None:
        if folder not in self._names:
            self.entries(folder)
        self._unstamped[_ENTRIES, folder] = None

    def link_target(self, path: str) -> str:
        """Empty if it is no link."""
        return self._stamps.setdefault(_TARGET + path, _target(path))


def still_hold(stamps: Mapping[str, str]) -> bool:
    return all(stamp == _stamp_now(key[0], key[1:]) for key, stamp in stamps.items())


def _stamp_now(lead: str, path: str) -> str:
    if lead == _ENTRIES:
        return _listing_stamp(entry.name for entry in _entries(path))
    return _target(path) if lead == _TARGET else _kind_stamp(_stat(path))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (OSError, ValueError):
        return []


def _listing_stamp(names: Iterable[str]) -> str:
    """Without `__pycache__`, which any import may add."""
    return "/".join(sorted(name for name in names if name != "__pycache__"))


def _stat(path: str) -> os.stat_result | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    comes_across(path, status)
    return status


def _kind_stamp(info: os.stat_result | None) -> str:
    if info and stat.S_ISDIR(info.st_mode):
        return "folder"
    return stamp_from(info) if info else ""


def _target(path: str) -> str:
    return os.readlink(path) if os.path.islink(path) else ""
