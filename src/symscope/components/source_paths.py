"""The libraries that appear in the source paths which assertions, logging and debuggers keep."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from typing import NamedTuple

from symscope.binary.model import text

_SUFFIX = rb"[.](?:c|cc|cpp|cxx|f|f90|cu|mm|vala|h|hh|hpp)"
# No system allows a longer path than this.
_PATH = re.compile(rb"(?<![^\0 (])[\w.+~:/\\-]{4,4096}%b(?![\w.])" % _SUFFIX)
_SOURCE = re.compile(rb".{1,4096}%b" % _SUFFIX)
# A web address only cites a file, and a compiler's runtime is no sign of what it came from.
_NO_EVIDENCE = re.compile(rb"^https?://|libstdc[+][+]-v3/|compiler-rt/lib/builtins/")
FOR_OTHERS_CODE = re.compile(
    r"third[_-]?party|3rd[_-]?party|_deps|subprojects|buildtrees|vendor(ed)?"
)
# Projects also keep their own code in folders of these names, and beside their build folder.
_MAYBE_FOR_OTHERS_CODE = re.compile(r"extern(al)?s?|deps|contrib|submodules")
_RELEASE = re.compile(r"(.+?)[-_]v?(\d+\.\d[\d.]*)")
# What CMake's FetchContent and ExternalProject, and Bazel, add to a library's name.
_DECORATION = re.compile(
    r"^(com_github_[^_]+|com_googlesource_code|com_google|org|net|io)_|(-src|-build|_ep|-prefix|(?<![+])[+](?![+]).*|~.*)$"
)
NO_NAME = re.compile(
    r"src|sources?|build|include|libs?|common|core|utils?|misc|c|cc|cpp|install|gen(erated)?"
    r"|crosstool|vcpkg"
    # The parts of one project that was unpacked straight into the folder.
    r"|modules|objects|parser|programs|tools|tests?|bin|runtime|platform|compat|internal|base"
)


class Folder(NamedTuple):
    name: str
    version: str | None
    path: str
    parent: str

    @property
    def may_name_a_library(self) -> bool:
        return _may_hold_others_code(self.parent) and not NO_NAME.fullmatch(self.name.lower())

    @property
    def is_surely_foreign(self) -> bool:
        return bool(FOR_OTHERS_CODE.fullmatch(self.parent))

    @property
    def below(self) -> list[str]:
        """The names within it, down to the file's."""
        parts = _parts(self.path.rpartition(".")[0])
        below = list(dropwhile(lambda part: self.name not in part, parts))[1:]
        return [_RELEASE.sub(r"\1", part) for part in below]

    @property
    def holds_compiled_code(self) -> bool:
        return not _is_header(self.path)


def _may_hold_others_code(folder: str) -> bool:
    return bool(FOR_OTHERS_CODE.fullmatch(folder) or _MAYBE_FOR_OTHERS_CODE.fullmatch(folder))


def _is_header(path: str) -> bool:
    """A header's path is also in binaries that only import its library."""
    return path.rpartition(".")[2].startswith("h")


def source_paths(strings: bytes, debugged: Iterable[bytes]) -> list[str]:
    found = {*_PATH.findall(strings), *filter(_SOURCE.fullmatch, debugged)}
    return [text(path) for path in sorted(found) if not _NO_EVIDENCE.search(path)]


def library_folders(paths: Iterable[str]) -> Iterator[Folder]:
    for path in paths:
        folders = _parts(path)[:-1]
        for parent, folder in zip(["", *folders], folders, strict=False):
            release = _RELEASE.fullmatch(folder)
            if _may_hold_others_code(parent) or release or parent == "..":
                name, version = release.groups() if release else (folder, None)
                yield Folder(_DECORATION.sub("", name), version, path, parent)


def names_in_headers(paths: list[str]) -> dict[str, str]:
    """The names of the headers and of their folders, each with its first path."""
    # Abseil's headers are named like the libraries that do the same job.
    headers = (path for path in reversed(paths) if _is_header(path) and "absl" not in _parts(path))
    return {name: path for path in headers for name in _parts(path.rpartition(".")[0])}


def _parts(path: str) -> list[str]:
    return posixpath.normpath(path.replace("\\", "/")).split("/")
