"""Which file of the new target is which of the old one."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import product
from typing import NamedTuple

from symscope.binary.model import MODULE_ENTRY_PREFIXES
from symscope.binary.names import library_stem
from symscope.commands.exports.results import Inventory, Library
from symscope.commands.exports.spelling import Spelling, platform_named, spelling_of, stable_name
from symscope.components.catalogue import belongs_to_no_library
from symscope.errors import InputError

# The share of their exports that two files with unrelated names must have in common.
_SAME_CONTENT = 0.5


class Pair(NamedTuple):
    old: Library | None
    new: Library | None


def _without_numbers(library: Library) -> str:
    """A name with its numbers masked, which still tells libx.so.1 from libx.so.1.2."""
    return re.sub(r"(?<=[.-])\d+(?=[./-]|$)", "#", stable_name(library.file))


def _stem(library: Library) -> str:
    return library_stem(library.file).lower()


def _entry_points(library: Library) -> tuple[str, ...]:
    prefixes = tuple(
        lead + prefix.decode() for prefix in MODULE_ENTRY_PREFIXES for lead in ("", "_")
    )
    return tuple(name for name in library.exports if name.startswith(prefixes))


_NAMES: tuple[Callable[[Library], Hashable], ...] = (
    lambda library: library.file,
    lambda library: stable_name(library.file),
    _without_numbers,
    lambda library: (posixpath.dirname(library.file), _stem(library)),
)


def pair_libraries(old: Inventory, new: Inventory) -> list[Pair]:
    matcher = _Matcher(old.libraries, new.libraries, spelling_of(new.platform))
    for name in _NAMES:
        matcher.match(name)
    # Many packages have a `_core` module, so only a lone package's files may change owner.
    is_lone = len(old.packages) <= 1 and len(new.packages) <= 1

    def owner(library: Library) -> str | None:
        return None if is_lone else library.package

    matcher.match(lambda library: (owner(library), _stem(library)))
    # Modules often embed the same helpers, but one with another name is another module.
    matcher.match(lambda library: (owner(library), _entry_points(library)), least=_SAME_CONTENT)
    are_two_files = len(old.libraries) == len(new.libraries) == 1
    if are_two_files and not (old.packages and new.packages):
        matcher.match(owner)
    return matcher.pairs()


class _Matcher:
    def __init__(self, old: Sequence[Library], new: Sequence[Library], spelling: Spelling) -> None:
        self._spelling = spelling
        self._old = {library.file: library for library in old}
        self._new = {library.file: library for library in new}
        self._pairs: list[Pair] = []

    def match(self, key: Callable[[Library], Hashable], least: float = 0) -> None:
        """Pair the unpaired files that have one key, those most alike first."""
        groups: dict[Hashable, tuple[list[Library], list[Library]]] = defaultdict(lambda: ([], []))
        for side, libraries in enumerate((self._old, self._new)):
            for library in libraries.values():
                groups[key(library)][side].append(library)
        for olds, news in groups.values():
            is_certain = len(olds) == len(news) == 1 and not least
            ranked = [(1.0, olds[0], news[0])] if is_certain else self._ranked(olds, news)
            for likeness, old, new in ranked:
                if likeness >= least and old.file in self._old and new.file in self._new:
                    self._pairs.append(Pair(self._old.pop(old.file), self._new.pop(new.file)))

    def pairs(self) -> list[Pair]:
        removed = [Pair(library, None) for library in self._old.values()]
        return [*self._pairs, *removed, *(Pair(None, library) for library in self._new.values())]

    def _ranked(
        self, olds: list[Library], news: list[Library]
    ) -> list[tuple[float, Library, Library]]:
        if not (olds and news):
            return []
        sides = [[(x, self._own_names(x)) for x in side] for side in (olds, news)]
        scored = [
            (len(before & after) / max(len(before), len(after), 1), old, new)
            for (old, before), (new, after) in product(*sides)
        ]
        return sorted(scored, key=lambda row: (-row[0], -_folders_in_common(*row[1:])))

    def _own_names(self, library: Library) -> set[str]:
        """A library's exports, except those that unrelated files share, such as `_init`."""
        return {n for n in library.exports if not belongs_to_no_library(self._spelling.plain(n))}


def _folders_in_common(old: Library, new: Library) -> int:
    return len(set(old.file.split("/")) & set(new.file.split("/")))


def pair_inventories(
    olds: Sequence[Inventory], news: Sequence[Inventory]
) -> list[tuple[Inventory, Inventory]]:
    """Pair machines by platform and Python, then by platform, then if each side has only one."""
    pairs, left = [], dict(enumerate(news))
    waiting = dict(enumerate(olds))
    for needs_same_python in (True, False):
        for (at, old), (to, new) in product(waiting.copy().items(), left.copy().items()):
            fits = old.platform == new.platform and (
                old.python == new.python or not needs_same_python
            )
            if fits and at in waiting and to in left:
                pairs.append((waiting.pop(at), left.pop(to)))
    if pairs:
        return pairs
    formats = {platform_named(i.platform).binary_format for i in (*olds, *news) if i.libraries}
    if len(olds) == len(news) == 1 and len(formats) <= 1:
        return [(olds[0], news[0])]
    if not any(inventory.libraries for inventory in olds):
        return [(olds[0], new) for new in news]
    if not any(inventory.libraries for inventory in news):
        return [(old, news[0]) for old in olds]
    platforms = [" and ".join(sorted({i.platform for i in side})) for side in (olds, news)]
    raise InputError(
        f"the old target is for {platforms[0]} and the new one for {platforms[1]}: "
        "give two for one system"
    )
