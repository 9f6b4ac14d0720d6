"""The libraries that a repair tool copied in: someone else's, whether or not we know them."""

import re
from typing import NamedTuple

from symscope.binary.names import library_stem

_RELEASE = re.compile(r"[.](\d+(?:[.]\d+)+)(?:[.]dylib)?$")
_VERSION = re.compile(r"[.]\d+([.]|$)")
_COMMON_LETTERS = 2


class Bundled(NamedTuple):
    name: str  # within the package
    needs: frozenset[str]  # stems

    @property
    def leaf(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def has_version(self) -> bool:
        return bool(_VERSION.search(self.leaf))

    def is_alike(self, other: "Bundled") -> bool:
        """In version, and in how the names begin: libTKBin and libTKernel."""
        versions = [found and found[1] for found in map(_RELEASE.search, (self.leaf, other.leaf))]
        stems = (library_stem(file.leaf).removeprefix("lib") for file in (self, other))
        is_same_release = bool(versions[0] and versions[0] == versions[1])
        return is_same_release and len({stem[:_COMMON_LETTERS] for stem in stems}) == 1


def with_parts_below(files: list[Bundled]) -> dict[Bundled, list[Bundled]]:
    """For each: itself, and the files of its own project that it rests on, the nearest first."""
    by_stem = {library_stem(file.leaf): file for file in files}
    linked = {file: filter(None, map(by_stem.get, sorted(file.needs))) for file in files}
    nearest = {file: list(filter(file.is_alike, linked[file])) for file in files}
    projects = {}
    for file in files:
        parts = projects[file] = [file]
        seen = {file}
        for part in parts:
            parts += (other for other in nearest[part] if other not in seen)
            seen.update(nearest[part])
    return projects
