"""The code that runs at load: the entry points, and what they reach through direct calls."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property

from symscope.binary.code.entries import entries
from symscope.binary.code.functions import Code, Function
from symscope.binary.code.paths import first_reached, harmless_branches

# Given a function and those of its instructions that count, the ones that still do.
Sieve = Callable[[Function, set[int]], set[int]]


class AtLoad:
    def __init__(self, code: Code) -> None:
        self.code = code

    @cached_property
    def entries(self) -> dict[int, bool]:
        return entries(self.code)

    @cached_property
    def callers(self) -> dict[int | bytes, list[int]]:
        """Every function and import that may be reached, with the functions that may call it."""
        found: dict[int | bytes, list[int]] = {entry: [] for entry in self.entries}
        pending = list(self.entries)
        for caller in pending:
            for callee in self.code.callees(caller):
                if callee not in found and isinstance(callee, int):
                    pending.append(callee)
                found.setdefault(callee, []).append(caller)
        return found

    @cached_property
    def extents(self) -> list[range]:
        """Of the functions that may be reached, those nearest to an entry first."""
        return [self.code.extent(start) for start in self.callers if isinstance(start, int)]

    def route_to(
        self,
        sites: Iterable[tuple[int, Collection[int]]],
        sieve: Sieve = lambda _, found: found,
        takes_any_branch: Callable[[int], bool] = lambda _: False,
    ) -> tuple[list[int], int] | None:
        """Functions that are sure to lead from an entry to one of the sites, and that site.

        `sites` gives functions with addresses in them, and is read no further than need be. The
        search goes upwards from each, so it ends at the first function that may test the processor.
        In a function for which `takes_any_branch` holds, every branch counts as harmless.
        """
        known: dict[int, Collection[int]] = {}
        hits: dict[int, int] = {}  # in each function, the site or the call that it is sure to reach
        for holder, addresses in sites:
            known[holder] = addresses
            pending = {holder: None}
            while pending:
                start, _ = pending.popitem()
                if start in hits:
                    continue
                function = self.code.function(start)
                self.code.revisit(function)
                calls = (at for at, call in function.calls.items() if call.callee in hits)
                targets = sieve(function, {*known.get(start, ()), *calls})
                if (
                    targets
                    and (hit := self._hit(function, targets, takes_any_branch(start))) is not None
                ):
                    hits[start] = hit
                    if start in self.entries:
                        return self._downwards(start, hits, known)
                    pending.update(dict.fromkeys(reversed(self.callers.get(start, ()))))
        return None

    def _hit(self, function: Function, targets: set[int], is_free: bool) -> int | None:
        code, start = self.code, function.start
        if is_free:
            return first_reached(function, start, targets, lambda _: True)
        harmless = harmless_branches(code, function, self.entries.get(start, False))
        return first_reached(function, start, targets, harmless)

    def _downwards(
        self, entry: int, hits: Mapping[int, int], sites: Mapping[int, Collection[int]]
    ) -> tuple[list[int], int]:
        route = [entry]
        while (hit := hits[route[-1]]) not in sites.get(route[-1], ()):
            callee = self.code.function(route[-1]).calls[hit].callee
            assert isinstance(callee, int)
            route.append(callee)
        return route, hit
