"""What the spelling of a symbol or a file tells, where only its text is at hand."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache

from symscope.binary.model import Format, Image, Kind, text
from symscope.binary.names import is_cxx, readable, scopes, without_repair_hash
from symscope.components.catalogue import component_of
from symscope.findings import wording
from symscope.platforms.machine import Platform, parse_platform

_PYTHON_TAG = re.compile(r"\.(?:(?:abi|cpython-|cp|pypy)\d[\w-]*)(?=\.(?:so|pyd)$)")
# What MSVC's names spell out, and no reader needs in a sample.
_MSVC_NOISE = re.compile(r"\b(?:(?:public|protected|private):|__cdecl|__thiscall|class|struct) ")
_FEWEST_TO_SPLIT = 50
_SHARE_TO_SPLIT = 0.8


def platform_named(name: str) -> Platform:
    return parse_platform(name)[0]


def stable_name(file: str) -> str:
    """A file's name without what every build changes: a repair tool's hash and the Python tag."""
    return _PYTHON_TAG.sub("", without_repair_hash(file))


def raw(name: str) -> bytes:
    return name.encode("utf-8", "backslashreplace")


class Spelling:
    """The conventions of one platform."""

    def __init__(self, platform: Platform) -> None:
        self.format = platform.binary_format
        self.image = Image(self.format, platform.arch, Kind.LIBRARY)  # it holds only conventions

    def plain(self, name: str) -> bytes:
        return self.image.plain_name(raw(name))

    def shown(self, name: str, *, whole: bool = False) -> str:
        if whole:
            return wording.printable(readable(text(self.plain(name))))
        return _tidy(wording.symbol(self.image, raw(name)))

    def samples(self, names: Iterable[str], most: int = 2) -> str:
        return _tidy(wording.samples(self.image, [*map(raw, names)], most))

    def library_key(self, name: str) -> str:
        """A key that is equal for a needed library's name and for its file."""
        leaf = posixpath.basename(name)
        return leaf.lower() if self.format is Format.PE else leaf

    def groups(self, names: Iterable[str]) -> dict[str, list[str]]:
        """Names by library, prefix or namespace, the largest group first."""
        found = defaultdict(list)
        for name in names:
            found[_group_of(self.plain(name))].append(name)
        return _largest_first(found)

    def finer_groups(self, names: Collection[str]) -> dict[str, list[str]]:
        """As `groups`, but a namespace that has nearly all the names is split by its parts."""
        found = self.groups(names)
        label, members = next(iter(found.items()))
        if len(members) >= max(_FEWEST_TO_SPLIT, _SHARE_TO_SPLIT * len(names)):
            del found[label]
            for name in members:
                path = scopes(self.plain(name))
                inner = text(b"::".join(path[:2])) if len(path) > 2 else label
                found.setdefault(inner, []).append(name)
        return _largest_first(found)


def _largest_first(groups: dict[str, list[str]]) -> dict[str, list[str]]:
    return dict(sorted(groups.items(), key=lambda item: (-len(item[1]), item[0])))


def _tidy(shown: str) -> str:
    return wording.printable(_MSVC_NOISE.sub("", shown))


def _group_of(plain: bytes) -> str:
    if plain.startswith(b"#"):
        return "by ordinal"
    if is_cxx(plain) and not scopes(plain):
        return "other C++"
    return component_of(plain).name


@cache
def spelling_of(platform: str) -> Spelling:
    return Spelling(platform_named(platform))
