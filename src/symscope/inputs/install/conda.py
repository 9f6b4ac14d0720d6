"""What conda's own records say of an environment.

The records are searched, since parsing them would take longer than many a whole check.
"""

import re
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

from packaging.utils import canonicalize_name

from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.files import READ_ERRORS
from symscope.inputs.install.layout import Layout
from symscope.inputs.install.tree import is_within

_INFO_FOLDER = re.compile(rb'site-packages/([^/"]+\.(?:dist|egg)-info)[/"]')
_COMMAND = re.compile(rb"# cmd: \S*?\b(micromamba|mamba|conda)(?:\.exe|-script\.py)? ")


class CondaPackage(NamedTuple):
    name: str
    version: str
    record: str  # the path of its file in conda-meta


class Conda:
    """Empty, for an environment that is not conda's."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._folder = f"{layout.prefix}/conda-meta"
        self._read = cache(self._read_file)
        self.package_of = cache(self._package_of)
        self.owner_of = cache(self._owner_of)

    @cached_property
    def packages(self) -> list[CondaPackage]:
        names = [n for n in self._layout.tree.list_dir(self._folder) if n.endswith(".json")]
        parts = ((name.rsplit("-", 2), name) for name in names if name.count("-") > 1)
        return [CondaPackage(p[0], p[1], f"{self._folder}/{name}") for p, name in parts]

    @cached_property
    def by_info_folder(self) -> dict[str, CondaPackage]:
        """By the name of each .dist-info or .egg-info that conda installed, be it gone or not."""
        return {
            name.decode(errors="replace"): package
            for package in self.packages
            for name in sorted(set(_INFO_FOLDER.findall(self._read(package.record))))
        }

    @cached_property
    def program(self) -> str:
        """The one that last changed the environment."""
        used = _COMMAND.findall(self._read(f"{self._folder}/history"))
        return str(used[-1].decode()) if used else "conda"

    def _package_of(self, distribution: Distribution) -> CondaPackage | None:
        """Only if conda's copy is still the one that is installed."""
        if not self.packages or distribution.wheel:
            return None
        if not distribution.info_folder:
            paths = (path for path, owner in self._layout.owners.items() if owner is distribution)
            return self.owner_of(next(paths, ""))
        package = self.by_info_folder.get(distribution.info_folder.rpartition("/")[2])
        # A recipe's own installer leaves the place that it built from, and an index does not.
        return None if distribution.is_published and distribution.installer else package

    def has(self, project: str) -> bool:
        """Whether conda installed it, if perhaps without the metadata that pip would see."""
        return any(canonicalize_name(package.name) == project for package in self.packages)

    def forget_what_was_left_out(self) -> None:
        """A recipe may leave out files of a wheel, and keep its RECORD."""
        for path, owner in [*self._layout.deleted.items()] if self.packages else ():
            if (package := self.package_of(owner)) and not self.lists(package, path):
                del self._layout.deleted[path]

    def lists(self, package: CondaPackage, path: str) -> bool:
        entry = f'"{path[len(self._layout.prefix) + 1 :]}"'.encode(errors="replace")
        return entry in self._read(package.record)

    def _owner_of(self, path: str) -> CondaPackage | None:
        packages = self.packages if is_within(path, self._layout.prefix) else ()
        return next((package for package in packages if self.lists(package, path)), None)

    def _read_file(self, path: str) -> bytes:
        with suppress(*READ_ERRORS):
            if file := self._layout.tree.file(path):
                return file.read()
        return b""
