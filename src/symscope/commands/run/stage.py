"""An install as real files, so that it can be run. Only a scratch folder is written."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from symscope.errors import InputError
from symscope.inputs.install.files import READ_ERRORS, DiskFile, WheelMember, zip_errors
from symscope.inputs.install.layout import VIRTUAL_PREFIX
from symscope.inputs.install.model import Install
from symscope.inputs.install.tree import host_path, is_within


class Stage:
    def __init__(self, install: Install, scratch: Path) -> None:
        self._layout = layout = install.layout
        self._root = scratch / "prefix"
        self._tree_paths: dict[str, str] = {}
        # The folders to put before the interpreter's own import path.
        self.folders: list[str] = []
        members = {
            path: file
            for path, owner in layout.owners.items()
            if owner.wheel and isinstance(file := layout.tree.file(path), WheelMember)
        }
        for path, member in members.items():
            self._unpack(path, member)
        if members:
            self._link_neighbours()
            self.folders.append(str(self._staged(layout.site_dirs[0])))
        self.folders += [host_path(s) for s in layout.site_dirs if not is_within(s, VIRTUAL_PREFIX)]

    def _staged(self, path: str) -> Path:
        layout = self._layout
        if is_within(path, layout.prefix):
            return self._root / path[len(layout.prefix) + 1 :]
        return self._root / "site" / path[len(layout.site_dirs[0]) + 1 :]

    def _unpack(self, path: str, member: WheelMember) -> None:
        place = self._staged(path)
        if not place.resolve().is_relative_to(self._root.resolve()):
            raise InputError(f"{member.archive.filename}: {member.info.filename} is no safe path")
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            with zip_errors(), member.archive.open(member.info) as source, place.open("wb") as copy:
                shutil.copyfileobj(source, copy, 1 << 20)
        except READ_ERRORS as error:
            raise InputError(
                f"{member.archive.filename}: {member.info.filename}: {error}"
            ) from error
        place.chmod(0o755)
        self._tree_paths[os.path.realpath(place)] = path

    def _link_neighbours(self) -> None:
        """Link the installed packages beside the wheels, whose run paths may lead there."""
        site = self._layout.site_dirs[0]
        for name in [] if is_within(site, VIRTUAL_PREFIX) else self._layout.tree.list_dir(site):
            link, real = self._staged(f"{site}/{name}"), host_path(f"{site}/{name}")
            if os.path.isdir(real) and not link.exists():
                with suppress(OSError):  # Windows may refuse links, and has no run paths
                    link.symlink_to(real, target_is_directory=True)

    def real(self, path: str) -> str:
        """Where a file of the tree is on this host."""
        file = self._layout.tree.file(path)
        return file.path if isinstance(file, DiskFile) else str(self._staged(path))

    def in_tree(self, real: str) -> str:
        """The file of the tree that a traced path means, with its links followed."""
        real = os.path.realpath(real)
        return self._tree_paths.get(real, real)
