"""The libraries whose folders appear in the source paths that assertions and logging keep."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from symscope.binary.model import text

_PATH = re.compile(rb"(?<![^\0 (])[\w.+~:/\\-]{4,400}[.](?:c|cc|cpp|cxx|f|f90|h|hh|hpp)(?![\w.])")
_FOR_OTHERS_CODE = re.compile(r"third[_-]?party|3rd[_-]?party|_deps|subprojects|buildtrees")
# Projects also keep their own code in folders of these names.
_MAYBE_FOR_OTHERS_CODE = re.compile(r"vendor(ed)?|extern(al)?s?|deps|contrib|submodules")
_RELEASE = re.compile(r"(.+?)[-_]v?(\d+\.\d[\d.]*)")
# What CMake's FetchContent and ExternalProject, and Bazel, add to a library's name.
_DECORATION = re.compile(r"^(com_github_[^_]+|com_google|org|net|io)_|(-src|_ep|-prefix|[~+].*)$")


class Folder(NamedTuple):
    name: str
    version: str | None
    path: str
    is_surely_foreign: bool

    @property
    def holds_compiled_code(self) -> bool:
        """A header's path is also in binaries that only import the library."""
        return not self.path.rpartition(".")[2].startswith("h")


def library_folders(strings: bytes) -> Iterator[Folder]:
    for path in map(text, sorted(set(_PATH.findall(strings)))):
        folders = re.split(r"[/\\]+", path)[:-1]
        for parent, folder in zip(["", *folders], folders, strict=False):
            release = _RELEASE.fullmatch(folder)
            is_foreign = bool(_FOR_OTHERS_CODE.fullmatch(parent))
            if is_foreign or release or _MAYBE_FOR_OTHERS_CODE.fullmatch(parent):
                name, version = release.groups() if release else (folder, None)
                yield Folder(_DECORATION.sub("", name), version, path, is_foreign)
