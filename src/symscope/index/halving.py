"""Finding where an answer changes along a project's releases, while reading few of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from packaging.version import Version

from symscope.index.remote_wheel import RemoteWheel

_Answer = TypeVar("_Answer")
# Below this, reading every release between two costs less than a wrong guess about them.
_CHEAP_BYTES = 1 << 20
_CHEAP_RELEASES = 16


class Halving(Generic[_Answer]):
    """Releases in order, known by their position. Each is asked at most once.

    A release to which `ask` gives None has no answer, and its neighbours are asked instead.
    """

    def __init__(
        self, releases: Sequence[RemoteWheel], ask: Callable[[RemoteWheel], _Answer | None]
    ) -> None:
        self.releases = releases
        self._ask = ask
        self.answers: dict[int, _Answer] = {}
        self.unanswered: set[int] = set()

    def first_answered(self, positions: Iterable[int]) -> int | None:
        for position in positions:
            if position not in self.answers and position not in self.unanswered:
                if (answer := self._ask(self.releases[position])) is None:
                    self.unanswered.add(position)
                else:
                    self.answers[position] = answer
            if position in self.answers:
                return position
        return None

    def changes(
        self, low: int, high: int, is_even: Callable[[int, int], bool], by_series: bool = False
    ) -> Iterator[tuple[int, int]]:
        """The neighbours between two answered positions where `is_even` fails, the lowest first.

        Nothing is asked between two positions for which `is_even` holds.
        """
        pending = [(low, high)]
        while pending:
            low, high = pending.pop()
            if is_even(low, high):
                continue
            middle = self._series_edge(low, high) if by_series else (low + high + 1) // 2
            inside = sorted(range(low + 1, high), key=lambda at: (abs(at - middle), -at))
            if (found := self.first_answered(inside)) is None:
                yield low, high
            else:
                pending += [(found, high), (low, found)]

    def _series_edge(self, low: int, high: int) -> int:
        """Interfaces mostly change from one series to the next, so look on either side of that."""

        def rank(at: int) -> tuple[int, float]:
            before, after = (series(self.releases[i].version) for i in (at - 1, at))
            shared = 2 if before == after else int(before[0] == after[0])
            return shared, abs(at - (low + high + 1) / 2)

        return min(range(max(low, 0) + 1, high + 1), key=rank, default=high)

    def is_cheap_between(self, low: int, high: int) -> bool:
        between = self.releases[low + 1 : high]
        return 0 < len(between) <= _CHEAP_RELEASES and sum(map(_size, between)) <= _CHEAP_BYTES


def series(version: Version) -> tuple[int, int]:
    return version.major, version.minor


def _size(wheel: RemoteWheel) -> int:
    return wheel.size or (wheel.path.stat().st_size if wheel.path else _CHEAP_BYTES + 1)
