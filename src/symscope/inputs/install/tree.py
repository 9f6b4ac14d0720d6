"""One file tree made of wheel members laid over real folders.

Paths are absolute and use `/` on every host; `C:\\x` is `/C:/x`. Nothing is unpacked.
"""

import os
import posixpath
import stat
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

from symscope.inputs.install.files import File
from symscope.inputs.install.observations import Observations

_MOST_LINKS = 40


def tree_path(path: Path | str) -> str:
    """The place of a host path in a tree."""
    absolute = Path(os.path.abspath(path)).as_posix()
    if sys.platform == "win32" and "~" in absolute:
        absolute = Path(absolute).resolve().as_posix()  # no folder lists a short name like RUNNER~1
    return absolute if absolute.startswith("/") else "/" + absolute


def host_path(path: str) -> str:
    return path[1:] if sys.platform == "win32" and path[2:3] == ":" else path


def typed_path(path: str) -> str:
    """A path of a tree as a user would type it: relative, if it is below the working folder."""
    here = tree_path(".")
    is_below = is_within(path, here) and here != "/"
    shown = posixpath.relpath(path, here) if is_below else host_path(path)
    return f"./{shown}" if shown.startswith("-") else shown


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class Tree:
    """`root` is the host folder that shows at `/`: "" for the host's own, None for nothing."""

    def __init__(self, root: str | None = None, ignores_case: bool = False) -> None:
        self._root = root
        self._ignores_case = ignores_case
        self._exposed: list[str] = []
        self._laid: dict[str, File] = {}
        self._laid_links: dict[str, str] = {}
        self._laid_folders: dict[str, set[str]] = defaultdict(set)
        self._removed: set[str] = set()
        self.seen = Observations()
        self._links: set[str] = set()
        self._forget()

    def _forget(self) -> None:
        self._entries = cache(self._read_entries)
        self._folded_entries = cache(self._fold_entries)
        self._walk = cache(self._walk_to)
        self.file = cache(self._file)
        self._has_answered = False

    def identity(self) -> object:
        """Equal for two trees that show the same, as long as the disk doesn't change."""
        laid = [file.stamp for file in self._laid.values()]
        return self._root, self._exposed, sorted(self._removed), laid, self._laid_links

    def _changed(self) -> None:
        if self._has_answered:
            self._forget()

    def lay(self, path: str, file: File) -> None:
        """Put a file at a path, over whatever is there."""
        self._laid[path] = file
        self._laid_links.pop(path, None)
        self._make_way_to(path)

    def lay_link(self, path: str, target: str) -> None:
        """Put a symbolic link at a path, over whatever is there."""
        self._laid_links[path] = target
        self._laid.pop(path, None)
        self._make_way_to(path)

    def lay_folder(self, path: str) -> None:
        self._make_way_to(path)
        self._laid_folders.setdefault(path, set())

    def expose(self, folder: str) -> None:
        """Show a host folder at its own path, whatever the root is."""
        if self._root != "":
            self._exposed.append(folder)
            self._make_way_to(folder)

    def remove(self, path: str) -> None:
        """Hide a file, as uninstalling its package would."""
        self._removed.add(path)
        for laid in (self._laid, self._laid_links, self._laid_folders):
            laid.pop(path, None)
        folder, name = posixpath.split(path)
        self._laid_folders.get(folder, set()).discard(name)
        self._changed()

    def _make_way_to(self, path: str) -> None:
        self._changed()
        while path != "/":
            path, _, name = path.rpartition("/")
            path = path or "/"
            is_known = path in self._laid_folders
            self._laid_folders[path].add(name)
            if is_known:
                break

    def _on_disk(self, path: str) -> str | None:
        if self._exposed and any(is_within(path, folder) for folder in self._exposed):
            return host_path(path)
        return None if self._root is None else self._root + host_path(path)

    def _read_entries(self, folder: str) -> frozenset[str]:
        names = set(self._laid_folders.get(folder, ()))
        if (real := self._on_disk(folder)) is None:
            return frozenset(names)
        if folder == "/" and sys.platform == "win32":
            names.update(f"{letter}:" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
        entries = self.seen.entries(real + "/")
        listed = [entry.name for entry in entries]
        self._links.update(posixpath.join(folder, e.name) for e in entries if e.is_symlink())
        if self._removed:
            listed = [n for n in listed if posixpath.join(folder, n) not in self._removed]
        return frozenset(names.union(listed))

    def _rely_on_entries(self, folder: str) -> None:
        if (real := self._on_disk(folder)) is not None:
            self.seen.rely_on_entries(real + "/")

    def _fold_entries(self, folder: str) -> dict[str, str]:
        if not self._ignores_case:
            return {}
        return {name.lower(): name for name in sorted(self._entries(folder))}

    def _walk_to(self, path: str, links: int = 0) -> tuple[str, str] | None:
        """The path as spelt and with its links followed, or None if nothing is there.

        As in the kernel, `a/../b` needs `a` to exist, and `..` leaves a link's target.
        Links are followed here, not by the host, so that they stay inside a sysroot.
        """
        self._has_answered = True
        if not path:
            return "/", "/"
        parent, _, name = path.rpartition("/")
        if (above := self._walk(parent, links)) is None or name in ("", "."):
            return above
        spelt, real = above
        if name == "..":
            return posixpath.dirname(real), posixpath.dirname(real)
        if name not in self._entries(real):
            self._rely_on_entries(real)
            if name.lower() not in self._folded_entries(real):
                return None
            name = self._folded_entries(real)[name.lower()]
        spelt, found = f"{spelt.rstrip('/')}/{name}", f"{real.rstrip('/')}/{name}"
        if target := self._laid_links.get(found):
            followed = self._find(posixpath.join(real, target), links + 1)
            return followed and (spelt, followed[1])
        # The way to an exposed folder is laid, and was not listed.
        may_be_link = found in self._links or found in self._exposed or found in self._laid_folders
        on_disk = self._on_disk(found) if may_be_link and found not in self._laid else None
        if on_disk is None or not (target := self.seen.link_target(on_disk)):
            return spelt, found
        target = target.removeprefix("\\\\?\\")
        target = tree_path(target) if os.path.isabs(target) else f"{real}/{Path(target).as_posix()}"
        followed = self._find(target, links + 1)
        return followed and (spelt, followed[1])

    def _find(self, path: str, links: int = 0) -> tuple[str, str] | None:
        is_sane = path.startswith("/") and links <= _MOST_LINKS and path.count("/") < 64
        return self._walk(path, links) if is_sane else None

    def locate(self, path: str) -> str | None:
        """The normal spelling of a path that exists, without following its links."""
        found = self._find(path)
        if found and (real := self._on_disk(found[1])) is not None:
            self.seen.mode(real)
        return found and found[0]

    def real_path(self, path: str) -> str:
        """The path with its symbolic links followed."""
        found = self._find(path)
        return found[1] if found else path

    def _file(self, path: str) -> File | None:
        """The regular file at a path. Devices, pipes and folders are not files."""
        self._has_answered = True
        if path in self._laid:
            return self._laid[path]
        if (found := self._find(path)) is None:
            return None
        if found[1] in self._laid:
            return self._laid[found[1]]
        real = self._on_disk(found[1])
        return None if real is None else self.seen.file(real)

    def is_file(self, path: str) -> bool:
        return self.file(path) is not None

    def is_dir(self, path: str) -> bool:
        if (found := self._find(path)) is None:
            return False
        real = self._on_disk(found[1])
        return found[1] in self._laid_folders or (
            real is not None and stat.S_ISDIR(self.seen.mode(real + "/"))
        )

    def list_dir(self, path: str) -> list[str]:
        """The sorted names in a folder; none if there is no such folder."""
        found = self._find(path)
        if found:
            self._rely_on_entries(found[1])
        return sorted(self._entries(found[1])) if found else []

    def listing_error(self, folder: str) -> str | None:
        """Why a folder that seems empty cannot be listed, if that is so."""
        real = self._on_disk(self.real_path(folder))
        if real is None or self.list_dir(folder):
            return None
        try:
            os.scandir(real + "/").close()
        except OSError as error:
            return error.strerror
        return None
