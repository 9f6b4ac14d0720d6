"""What matters most in a new release: the system that it needs, and the libraries it bundles."""

import re
from collections.abc import Iterable, Iterator, Sequence

from symscope.binary.names import is_bundled, library_stem, without_repair_hash
from symscope.commands.diff.pairing import Pair
from symscope.commands.diff.results import VersionShift
from symscope.commands.exports.results import Library
from symscope.findings.wording import leaf

_IN_A_NAME = re.compile(r"[-._]v?(\d+(?:[._]\d+)*)(?=[-._]|$)")


def numbers(version: str) -> list[int]:
    return [*map(int, re.findall(r"\d{1,9}", version))]


def floor_changes(pairs: Sequence[Pair], platform: str) -> Iterator[VersionShift]:
    files = [pair.new for pair in pairs if pair.new]
    before, after = _highest(pair.old for pair in pairs if pair.old), _highest(files)
    for family in sorted(before.keys() | after.keys()):
        old, new = before.get(family), after.get(family)
        if old != new:
            setting = tuple(one.file for one in files if new and one.floor.get(family) == new)
            yield VersionShift(name=family, platform=platform, old=old, new=new, files=setting)


def _highest(libraries: Iterable[Library]) -> dict[str, str]:
    floors = (floor for library in libraries for floor in library.floor.items())
    return dict(sorted(floors, key=lambda floor: numbers(floor[1])))


def bundled_changes(pairs: Sequence[Pair], platform: str) -> Iterator[VersionShift]:
    for pair in pairs:
        sides = [side for side in pair if side]
        if not any(is_bundled(side.file) for side in sides):
            continue
        # A file's name has the version of its interface, which can't be set against a release.
        is_stated = len({side.release for side in sides} - {None}) == len(sides)
        old, new = ((s.release if is_stated else _in_name(s)) if s else None for s in pair)
        if old != new:
            file = sides[-1].file
            name = library_stem(file) if is_stated else _without_version(file)
            yield VersionShift(name=name, platform=platform, old=old, new=new, files=(file,))


def _in_name(library: Library) -> str:
    return ".".join(_IN_A_NAME.findall(without_repair_hash(leaf(library.file))))


def _without_version(file: str) -> str:
    """Such as libpq.so, whose suffix shows that the version is the file's and no release."""
    return _IN_A_NAME.sub("", without_repair_hash(leaf(file)))
