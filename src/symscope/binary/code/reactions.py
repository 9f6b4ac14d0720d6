"""What code does when a call that opens a library returns null."""

import re
from collections.abc import Container

from symscope.binary.code.facts import Reaction
from symscope.binary.code.functions import Callee, Code, Function
from symscope.binary.code.paths import reachable
from symscope.binary.code.values import Origin, Test, Value

_REACTIONS = {
    Reaction.EXITS: re.compile(
        rb"abort|_?exit|_Exit|quick_exit|errx?|ExitProcess|__assert_(fail|rtn)|_?Py_FatalError\w*"
    ),
    Reaction.RAISES: re.compile(rb"PyErr_(SetString|Format|SetObject|SetImportError|SetFrom\w+)"),
    Reaction.THROWS: re.compile(rb"__cxa_throw|_CxxThrowException"),
    Reaction.COMPLAINS: re.compile(
        rb"(__)?f?printf(_chk)?|f?puts|fwrite|perror|__stdio_common_vfprintf"
    ),
}
_MAKES_MODULE = (b"PyModuleDef_Init", b"PyModule_Create2")
# Code that reports a failure is short, or never returns.
_DEEPEST_HANDLER, _MOST_HANDLER_CALLS = 2, 16


def reaction_to_null(
    code: Code, function: Function, call: int, openers: Container[Callee]
) -> Reaction:
    """Nothing, if another name may be tried next."""
    code.revisit(function)
    check = (Value(Origin.RESULT, call), Test.NULL)
    for address, condition in function.conditions.items():
        if condition[:2] == check and condition.jumps_if_zero is not None:
            failed = function.successors[address][0 if condition.jumps_if_zero else 1]
            later = _callees_from(function, failed).values()
            if any(callee in openers or callee == b"PyErr_Clear" for callee in later):
                return Reaction.NOTHING
            found = _reaction(code, function, failed, _DEEPEST_HANDLER)
            return (
                max(found, Reaction.RAISES) if _makes_no_module(code, function, failed) else found
            )
    return Reaction.NOTHING


def _callees_from(function: Function, start: int) -> dict[int, Callee]:
    later = reachable([start], function.successors)
    return {at: call.callee for at, call in function.calls.items() if at in later}


def _makes_no_module(code: Code, function: Function, start: int) -> bool:
    """Whether an entry point that makes its module later on leaves without it."""
    makers = [at for at, call in function.calls.items() if call.callee in _MAKES_MODULE]
    if not makers or function.start not in code.program.module_entries:
        return False
    return start not in reachable(makers, function.predecessors) | reachable(
        makers, function.successors
    )


def _reaction(code: Code, function: Function, start: int, depth: int) -> Reaction:
    code.revisit(function)
    callees = _callees_from(function, start)
    is_short = len(callees) <= _MOST_HANDLER_CALLS
    reactions = {at: _reaction_of(code, x, depth * is_short) for at, x in callees.items()}
    for least in _REACTIONS:
        targets = {at for at, found in reactions.items() if found >= least}
        if targets and not _can_avoid(function, start, targets):
            return least
    return Reaction.NOTHING


def _reaction_of(code: Code, callee: Callee, depth: int) -> Reaction:
    if isinstance(callee, int) and depth:
        return _reaction(code, code.function(callee), callee, depth - 1)
    names = (
        r for r, name in _REACTIONS.items() if isinstance(callee, bytes) and name.fullmatch(callee)
    )
    return next(names, Reaction.NOTHING)


def _can_avoid(function: Function, start: int, targets: set[int]) -> bool:
    """Whether some path comes to an end, of whatever kind, without passing a target."""
    others = function.successors.keys() - targets
    free = reachable({start} - targets, function.successors, within=others)
    return any(not function.successors[address] for address in free)
