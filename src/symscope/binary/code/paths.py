"""Which instructions of a function are sure to be reached, whatever the processor."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache

from symscope.binary.code.functions import PYTHON_API, Code, Function
from symscope.binary.code.values import Origin, Test

# What start-up code calls, and then checks for failure. None of them knows the processor.
_RUNTIME = re.compile(
    rb"(malloc|calloc|realloc|strdup|str(n?cmp|len)|(mem|b)cmp|_Zn[wa]m.*|\?\?[2U]@.*"
    rb"|__cxa_guard_acquire|__cxa_atexit|atexit|pthread_\w+)\Z"
)
# Real functions need three or four.
_MOST_ROUNDS = 32


def reachable(
    starts: Iterable[int], edges: Mapping[int, Sequence[int]], within: Collection[int] | None = None
) -> set[int]:
    found = set(starts)
    pending = list(found)
    while pending:
        for neighbour in edges.get(pending.pop(), ()):
            if neighbour not in found and (within is None or neighbour in within):
                found.add(neighbour)
                pending.append(neighbour)
    return found


def first_reached(
    function: Function, start: int, targets: Collection[int], is_harmless: Callable[[int], bool]
) -> int | None:
    """The nearest of the targets, if one of them is reached from `start` for certain.

    A harmless branch, such as a check for failure, is taken to go our way. Any other may be a
    test of the processor, so both of its sides must lead to a target, or end the process.
    """
    successors, predecessors = function.successors, function.predecessors
    returning = reachable(function.exits, predecessors)
    sure = set(successors)
    for _ in range(_MOST_ROUNDS):
        leading = reachable(targets, predecessors, sure)
        pending, sure = list((sure - leading) & returning), leading
        count = len(sure)
        while pending:
            for before in predecessors.get(pending.pop(), ()):
                if before in sure and before not in targets:
                    may_go_on = any(after in sure for after in successors[before])
                    if not (may_go_on and before in function.conditions and is_harmless(before)):
                        sure.remove(before)
                        pending.append(before)
        if start not in sure:
            return None
        if len(sure) == count:
            return _nearest(start, targets, successors, sure)
    return None


def _nearest(
    start: int, targets: Collection[int], edges: Mapping[int, Sequence[int]], within: set[int]
) -> int:
    pending, unseen = deque([start]), within - {start}
    while (address := pending.popleft()) not in targets:
        fresh = [after for after in edges[address] if after in unseen]
        unseen.difference_update(fresh)
        pending += fresh
    return address


def harmless_branches(code: Code, function: Function, is_dll_main: bool) -> Callable[[int], bool]:
    """Tells checks for failure from the branches that may depend on the processor."""

    @cache
    def is_harmless(branch: int) -> bool:
        value, test, _ = function.conditions[branch]
        origin = value and value.origin
        if value and origin in (Origin.RESULT, Origin.FROM_RESULT):
            callee = function.calls[value.number].callee
            if isinstance(callee, bytes):
                return callee.startswith(PYTHON_API) or bool(_RUNTIME.match(callee))
            if callee and tests_processor(code, code.extent(callee)):
                return False
            is_status = origin is Origin.RESULT and test in (Test.NULL, Test.SIGN)
            return is_status or bool(callee and code.calls_python(callee))
        if value and origin is Origin.ARGUMENT and is_dll_main:
            return value.number == 1  # the reason for the call
        is_of_objects = test in (Test.NULL, Test.POINTERS) and origin is not Origin.PROCESSOR
        return is_of_objects and code.calls_python(function.start)

    return is_harmless


def tests_processor(code: Code, *parts: range) -> bool:
    found = code.find(code.architecture.may_test_processor, parts)
    return any(one.mnemonic in ("cpuid", "mrs") for _, own in found for one in own)
