"""Changes to the floating-point mode that are made at load, and left in force."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from symscope.binary.code.at_load import AtLoad
from symscope.binary.code.facts import Effect, ModeChange
from symscope.binary.code.functions import Call, Code, Function
from symscope.binary.code.paths import reachable, tests_processor
from symscope.binary.code.values import Origin, constant, number_of

_MCW_DN, _MCW_RC = 0x03000000, 0x300  # of Windows' _controlfp
# Where each function takes the new bits. Their mask follows.
_CONTROLFP = {b"_controlfp": 0, b"_control87": 0, b"_controlfp_s": 1}
_SETTERS = frozenset({b"fesetround", *_CONTROLFP})
_RESTORERS = frozenset({b"fesetenv", b"feupdateenv", b"fesetmode", *_SETTERS})
_WRITES = ("ldmxcsr", "vldmxcsr", "fldcw", "msr")


def _writing(code: Code, parts: Iterable[range]) -> Iterator[int]:
    found = code.find(code.architecture.may_set_mode, parts)
    return (part.start for part, own in found if any(one.mnemonic in _WRITES for one in own))


def mode_changes(at_load: AtLoad) -> Iterator[ModeChange]:
    code = at_load.code
    has_setter = not _SETTERS.isdisjoint(code.program.imports.values())
    if code.is_small and not (has_setter or any(_writing(code, code.program.code))):
        return
    writers = set(_writing(code, at_load.extents))
    writers.update(caller for name in _RESTORERS for caller in at_load.callers.get(name, ()))
    sites: dict[Effect, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
    for start in sorted(writers):
        for address, effects in _writes(code, code.function(start)).items():
            for effect in effects:
                sites[effect][start].add(address)
    for effect, own in sites.items():
        if found := _lasting_route(at_load, own, writers):
            route, site = found
            yield ModeChange(effect, code.described(site, route))


def _lasting_route(
    at_load: AtLoad, sites: dict[int, set[int]], writers: set[int]
) -> tuple[list[int], int] | None:
    code = at_load.code

    def lasting(function: Function, targets: set[int]) -> set[int]:
        """Those after which no other write may put the old mode back."""
        calls = (at for at, call in function.calls.items() if call.callee in writers)
        undoing = {*_writes(code, function), *calls} - targets
        return targets - reachable(undoing, function.predecessors)

    # Code that asks whether the processor has a mode will find that it does.
    return at_load.route_to(
        sites.items(), lasting, lambda at: tests_processor(code, code.extent(at))
    )


def _writes(code: Code, function: Function) -> dict[int, list[Effect]]:
    """Every place that sets the mode, with how that departs from the default."""
    found = {}
    for address, step in function.mode_writes.items():
        mode = step.target
        if mode and mode.origin is Origin.VARIABLE and (data := code.program.read(mode.number, 4)):
            mode = constant(int.from_bytes(data, "little")) if any(data) else None
        found[address] = code.architecture.effects_of(mode, step)
    calls = function.calls.items()
    return found | {at: _effects(call) for at, call in calls if call.callee in _RESTORERS}


def _effects(call: Call) -> list[Effect]:
    numbers = [number_of(argument) or 0 for argument in call.arguments]
    if call.callee == b"fesetround":
        return [Effect.ROUNDING] if numbers[0] else []
    if isinstance(call.callee, bytes) and (at := _CONTROLFP.get(call.callee)) is not None:
        masks = {Effect.FLUSH_TO_ZERO: _MCW_DN, Effect.ROUNDING: _MCW_RC}
        return [effect for effect, mask in masks.items() if numbers[at] & numbers[at + 1] & mask]
    return []
