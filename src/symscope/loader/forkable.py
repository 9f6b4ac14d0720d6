"""A dictionary whose copies share most of their entries."""

from collections.abc import Iterator, MutableMapping
from itertools import chain
from typing import Any, Generic, Self, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class ForkableDict(MutableMapping[K, V], Generic[K, V]):
    """Keeps the order of insertion, as `dict` does.

    Each module of a package is tried in a copy of the process that imported the package. With
    plain dictionaries, those copies would take memory in the square of the modules.
    """

    __slots__ = ("_recent", "_shared")

    def __init__(self) -> None:
        self._shared: dict[K, V] = {}  # never changed in place
        self._recent: dict[K, V] = {}  # has no key of `_shared`

    def copy(self) -> Self:
        if len(self._recent) ** 2 > len(self._shared):
            self._shared, self._recent = self._shared | self._recent, {}
        twin = type(self)()
        twin._shared, twin._recent = self._shared, self._recent.copy()
        return twin

    def __contains__(self, key: object) -> bool:
        return key in self._shared or key in self._recent

    def __getitem__(self, key: K) -> V:
        return self._shared[key] if key in self._shared else self._recent[key]

    def get(self, key: K, default: Any = None) -> Any:
        return self._shared[key] if key in self._shared else self._recent.get(key, default)

    def setdefault(self, key: K, default: V) -> V:
        return self._shared[key] if key in self._shared else self._recent.setdefault(key, default)

    def __setitem__(self, key: K, value: V) -> None:
        if key not in self._shared:
            self._recent[key] = value
        elif self._shared[key] is not value:
            self._shared = self._shared | {key: value}

    def __delitem__(self, key: K) -> None:
        if key in self._shared:
            self._shared = self._shared.copy()
            del self._shared[key]
        else:
            del self._recent[key]

    def __iter__(self) -> Iterator[K]:
        return chain(self._shared, self._recent)

    def __len__(self) -> int:
        return len(self._shared) + len(self._recent)
