"""Finding the catalogue entry that a symbol's name belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from symscope.binary.model import text
from symscope.binary.names import by_scope, is_cxx, scopes
from symscope.components.entries import Component, name_key

_VERSION = re.compile(rb"_v?\d[\d_]{0,12}$")
_OUTER_SCOPE = re.compile(
    rb"_Z(?:T[VIS])?NK?(\d\d?)(\w{3,40})"  # Itanium's mangling: a length, then the name and more
    rb"|\?[\w?@]{1,200}?@(\w+)@@"  # Microsoft's
    rb"|([A-Za-z][A-Za-z0-9]+)_[A-Za-z]"  # a C prefix
)
_DEEPEST_NAMESPACE = 3


def any_of(literals: Iterable[bytes]) -> re.Pattern[bytes]:
    """Matches the longest of them. Shaped as a trie, since `re` tries alternatives one by one."""
    trie: dict[int, Any] = {}
    for literal in literals:
        node = trie
        for byte in (*literal, -1):
            node = node.setdefault(byte, {})

    def spelt(node: dict[int, Any]) -> bytes:
        run = b""
        while len(node) == 1 and -1 not in node:
            ((byte, node),) = node.items()
            run += re.escape(bytes([byte]))
        branches = [spelt({byte: rest}) for byte, rest in node.items() if byte >= 0]
        return run + (b"(?:%b)%b" % (b"|".join(branches), b"?" * (-1 in node)) if branches else b"")

    return re.compile(spelt(trie) or b"(?!)")


class SymbolIndex:
    """Where entries share a name, the earlier one has it."""

    def __init__(self, components: Iterable[Component]) -> None:
        ordered = list(components)[::-1]
        self._by_name = {name.encode(): c for c in ordered for name in c.names}
        self._by_prefix = {prefix.encode(): c for c in ordered for prefix in c.prefixes}
        self._by_namespace = {
            tuple(namespace.encode().split(b"::")): c for c in ordered for namespace in c.namespaces
        }
        self._enclosing = {path[:n] for path in self._by_namespace for n in range(1, len(path))}
        # The lengths of the prefixes, by their first two bytes, the longest first.
        self._lengths: dict[bytes, list[int]] = {}
        for start, length in sorted({(p[:2], len(p)) for p in self._by_prefix}, reverse=True):
            self._lengths.setdefault(start, []).append(length)

    def by_owner(
        self, groups: Mapping[bytes, list[bytes]], maybe_moved: bool = False, depth: int = 1
    ) -> dict[Component, list[bytes]]:
        """The names that have an `owner_of`, which is asked once for each group of `by_scope`."""
        found: dict[Component, list[bytes]] = defaultdict(list)
        for start, names in groups.items():
            if len(names) > 1 and depth < _DEEPEST_NAMESPACE and scopes(start) in self._enclosing:
                inner = self.by_owner(by_scope(names, depth + 1), maybe_moved, depth + 1)
                for owner, own in inner.items():
                    found[owner] += own
            elif known := self.owner_of(names[0], maybe_moved):
                found[known] += names
        return found

    def owner_of(self, name: bytes, maybe_moved: bool = False) -> Component | None:
        """`name` is without Mach-O's underscore.

        `maybe_moved` also finds a copy in a private namespace, as in `duckdb_fmt` or `icu_73`.
        """
        path = scopes(name) if is_cxx(name) else ()
        moved = None
        if is_scoped(name, path):
            known = self._by_namespace
            found = known.get(path[:3]) or known.get(path[:2]) or known.get(path[:1])
            if found:
                return found
            if maybe_moved and b"_" in path[0]:
                unversioned = _VERSION.sub(b"", path[0])
                moved = known.get((path[0].partition(b"_")[2],)) or known.get((unversioned,))
        # A free C++ function, or a class outside any namespace, is named like a C one.
        plain = path[0] if path else name
        if named := self._by_name.get(plain):
            return named
        for length in self._lengths.get(plain[:2], ()):
            if prefixed := self._by_prefix.get(plain[:length]):
                return prefixed
        return self._by_prefix.get(plain[:1]) or moved


def is_scoped(name: bytes, path: tuple[bytes, ...]) -> bool:
    """Whether a name with these `scopes` lies in a namespace or class."""
    if len(path) != 1:
        return bool(path)
    return not name.startswith((b"_Z%d" % len(path[0]), b"_ZL%d" % len(path[0])))


def outer_scope(name: bytes) -> str | None:
    """The `name_key` of a symbol's outermost namespace or its C prefix."""
    if not (found := _OUTER_SCOPE.match(name)):
        return None
    return _key_of(found[2][: int(found[1])] if found[1] else found[3] or found[4])


@lru_cache(1 << 14)
def _key_of(scope: bytes) -> str:
    return name_key(text(scope))
