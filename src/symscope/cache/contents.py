"""What is ours in the cache folder, which the user may share with other files."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from symscope.files.atomic import DRAFT_PREFIX

RECEIPT = "receipt.json"
BLOCK_SUFFIX = ".block"  # a part of a wheel that was not fetched whole
PARTS = ("facts", "wheels")
_NAMES = {"facts": re.compile(r"[0-9a-f]{40}"), "wheels": re.compile(r"[0-9a-f]{20}")}
_DRAFT = re.compile(rf"(partial-|{re.escape(DRAFT_PREFIX)})[a-z0-9_]{{8}}")


class Entry(NamedTuple):
    used: float
    size: int
    part: str  # one of PARTS, or "drafts" for what a run is writing or a killed one has left
    path: str

    def remove(self) -> bool:
        """Delete the entry.

        False if it stays, as a file that another run has open does on Windows.
        """
        with suppress(OSError):
            if self.part == "facts":
                os.unlink(self.path)
            elif self.part == "drafts":
                shutil.rmtree(self.path)
            else:
                for file in sorted(_wheel_files(self.path), key=lambda f: f.name == RECEIPT):
                    os.unlink(file)
                with suppress(OSError):
                    os.rmdir(self.path)
            return True
        return not os.path.lexists(self.path)


def entries(root: Path) -> Iterator[Entry]:
    for part in PARTS:
        for item in _listing(root / part):
            with suppress(OSError):  # another run may be trimming too
                if entry := _entry(part, item):
                    yield entry


def _entry(part: str, item: os.DirEntry[str]) -> Entry | None:
    status, is_folder = item.stat(follow_symlinks=False), item.is_dir(follow_symlinks=False)
    if is_folder and _DRAFT.fullmatch(item.name):
        files = [file.stat(follow_symlinks=False) for file in _listing(item.path)]
        used = max(each.st_mtime for each in (status, *files))
        return Entry(used, sum(file.st_size for file in files), "drafts", item.path)
    if item.is_symlink() or not _NAMES[part].fullmatch(item.name):
        return None
    if part == "facts":
        return None if is_folder else Entry(status.st_mtime, status.st_size, part, item.path)
    sizes = [file.stat(follow_symlinks=False).st_size for file in _wheel_files(item.path)]
    return Entry(status.st_mtime, sum(sizes), part, item.path) if sizes else None


def _wheel_files(folder: str) -> list[os.DirEntry[str]]:
    return [
        f for f in _listing(folder) if f.name == RECEIPT or f.name.endswith((".whl", BLOCK_SUFFIX))
    ]


def _listing(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
