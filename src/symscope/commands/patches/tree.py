"""A source folder with edits laid over it in memory. The folder is only read."""

import stat
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

from symscope.commands.patches.diffs import split_lines
from symscope.files.overwrites import reads

Lines = tuple[str, ...]


class Refused(Exception):
    """No patch may touch this path."""


class Unknown(Exception):
    """The file's content cannot be had."""


class Tree:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._read: dict[str, Lines | None] = {}
        self._edits: dict[str, Lines | str | None] = {}  # a string says why it is unknown

    def edited(self, edits: Mapping[str, Lines | str | None]) -> "Tree":
        tree = Tree(self._root)
        tree._read, tree._edits = self._read, {**self._edits, **edits}
        return tree

    def has(self, name: str) -> bool:
        """Whether anything, even a folder, has that name."""
        try:
            if name in self._edits:
                return self._edits[name] is not None
            return self._mode(name) is not None
        except (Refused, Unknown):
            return False

    def lines(self, name: str) -> Lines | None:
        """A file's lines after the edits. None if there is no such file."""
        part = name
        while part:
            if isinstance(reason := self._edits.get(part), str):
                raise Unknown(reason)
            part = part.rpartition("/")[0]
        if name in self._edits and not isinstance(edit := self._edits[name], str):
            return edit
        if name not in self._read:
            self._read[name] = self._from_disk(name)
        return self._read[name]

    def _from_disk(self, name: str) -> Lines | None:
        if (mode := self._mode(name)) is None:
            return None
        if stat.S_ISLNK(mode):
            raise Refused("it is a symbolic link")
        if not stat.S_ISREG(mode):
            raise Refused("it is not a regular file")
        reads(self._root / name)
        try:
            content = (self._root / name).read_bytes()
        except OSError as error:
            raise Unknown(f"it cannot be read ({error.strerror})") from error
        return tuple(split_lines(content.decode("utf-8", "surrogateescape")))

    def _mode(self, name: str) -> int | None:
        check_name(name)
        path = self._root
        try:
            for folder in name.split("/")[:-1]:
                path /= folder
                # Windows' junctions are no symbolic links, but resolve elsewhere too.
                if path.is_symlink() or not path.resolve().is_relative_to(self._root):
                    raise Refused("it lies beyond a symbolic link")
                path.lstat()  # raises at the first that is absent, so a long name costs little
            return (self._root / name).lstat().st_mode
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise Unknown(f"it cannot be read ({error.strerror})") from error


def check_name(name: str) -> None:
    # Windows' syntax takes in POSIX's, so the verdict is the same everywhere.
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts:
        raise Refused("it leads outside the source folder")
    if "\0" in name or not path.parts or ".git" in map(str.lower, path.parts):
        raise Refused("it is not a valid path")
