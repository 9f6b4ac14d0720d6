"""Calls of dlopen and LoadLibrary with literal names."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from symscope.binary.code.at_load import AtLoad
from symscope.binary.code.entries import address_in
from symscope.binary.code.facts import OPENERS, Open, Reaction
from symscope.binary.code.functions import Call, Callee, Code, Function
from symscope.binary.code.reactions import reaction_to_null
from symscope.binary.code.values import Origin, Value, number_of
from symscope.binary.model import Format, text

_RTLD_LAZY = 1
_RTLD_GLOBAL = {Format.ELF: 0x100, Format.MACHO: 8}
_NAME = re.compile(rb"[\w@$/\\:.+ -]{2,255}")
_FILE_SIGN = re.compile(rb"[./]")
# A front library is small. In a larger file, only the calls at load are found.
_MOST_CODE_FOR_FIRST_USES = 16 << 20
_LONGEST_STUB_LEAD = 5
_MOST_STUBS = 4  # linkers make one for each import
# A function that passes its argument on to dlopen is followed so far, to callers so near.
_MOST_WRAPPERS, _NEAR = 16, 1 << 20


class _Opener(NamedTuple):
    """How to read the calls of dlopen itself, or of a function that wraps it."""

    argument: int
    is_wide: bool
    flags: int | None = None  # None if the caller's second argument has them
    reaction: Reaction = Reaction.NOTHING


def opens(at_load: AtLoad) -> Iterator[Open]:
    code = at_load.code
    names = sorted(OPENERS.intersection(code.program.imports.values()))
    openers: dict[Callee, _Opener] = {name: _Opener(0, name.endswith(b"W")) for name in names}
    pending = deque[int | bytes](names)
    while pending:
        callee = pending.popleft()
        opener = openers[callee]
        for function, address, call in _calls_of(at_load, callee):
            value, flags = call.arguments[opener.argument], _flags(call, opener)
            reaction = max(opener.reaction, reaction_to_null(code, function, address, openers))
            if name := _name(code, value, opener.is_wide):
                yield _open(at_load, function, address, name, flags, reaction)
            elif value and value.origin is Origin.ARGUMENT and value.number < len(call.arguments):
                wrapper = _Opener(value.number, opener.is_wide, flags, reaction)
                if function.start not in openers and len(openers) < _MOST_WRAPPERS:
                    openers[function.start] = wrapper
                    pending.append(function.start)


def _calls_of(at_load: AtLoad, callee: int | bytes) -> Iterator[tuple[Function, int, Call]]:
    for start in sorted({*at_load.callers.get(callee, ()), *_may_call(at_load.code, callee)}):
        function = at_load.code.function(start)
        yield from (
            (function, at, call) for at, call in function.calls.items() if call.callee == callee
        )


def _open(
    at_load: AtLoad, function: Function, call: int, name: str, flags: int, reaction: Reaction
) -> Open:
    code, start = at_load.code, function.start
    route, _ = (start in at_load.callers and at_load.route_to([(start, [call])])) or ([], 0)
    if reaction is Reaction.RAISES and any(b"PyErr_Clear" in code.callees(one) for one in route):
        reaction = Reaction.NOTHING
    if code.program.format is Format.PE:
        return Open(name, code.name(start), bool(route), reaction)
    is_global = bool(flags & _RTLD_GLOBAL[code.program.format])
    return Open(name, code.name(start), bool(route), reaction, is_global, bool(flags & _RTLD_LAZY))


def _flags(call: Call, opener: _Opener) -> int:
    return (number_of(call.arguments[1]) or 0) if opener.flags is None else opener.flags


def _name(code: Code, value: Value | None, is_wide: bool) -> str | None:
    if (address := address_in(code, value)) is None:
        return None
    raw = code.program.string(address)
    if is_wide:
        wide = code.program.read(address, 512).decode("utf-16-le", "replace")
        raw = wide.partition("\0")[0].encode()
    # Only Windows adds an ending. Elsewhere a bare word is no library's name.
    is_bare = code.program.format is not Format.PE and not _FILE_SIGN.search(raw or b"")
    return text(raw) if raw and _NAME.fullmatch(raw) and not is_bare else None


def _may_call(code: Code, callee: int | bytes) -> set[int]:
    """The functions, anywhere in the file, that may call an import or a wrapper."""
    program, architecture = code.program, code.architecture
    places: list[int] = []
    if isinstance(callee, int):
        part = program.code_around(callee)
        near = range(max(part.start, callee - _NEAR), min(part.stop, callee + _NEAR))
        places += architecture.may_refer(callee, near, is_slot=False)
    if sum(map(len, program.code)) > _MOST_CODE_FOR_FIRST_USES:
        return {program.function_around(at).start for at in places}
    slots = [slot for slot, name in program.imports.items() if name == callee]
    # A slot that no stub section uses is called through directly, or has a stub among the code.
    uses = {x: _references(code, x, program.stub_sections(), is_slot=True) for x in slots}
    if not any(uses.values()):
        uses = {x: _references(code, x, program.code, is_slot=True) for x in slots}
    stubs: list[int] = []
    for slot, own in uses.items():
        for use in own:
            # A stub may begin with a landing pad and a prefix. In a function, it is a tail call.
            starts = range(use - _LONGEST_STUB_LEAD, use + 1)
            stub = next((at for at in starts if architecture.slot_of_stub(at) == slot), None)
            if stub and (_is_in_stub_section(code, stub) or code.is_between_functions(stub)):
                stubs.append(stub)
            else:
                places.append(use)
    for stub in stubs[:_MOST_STUBS]:
        places += _references(code, stub, program.code, is_slot=False)
    return {program.function_around(at).start for at in places}


def _is_in_stub_section(code: Code, address: int) -> bool:
    return any(address in section for section in code.program.stub_sections())


def _references(code: Code, target: int, parts: list[range], is_slot: bool) -> list[int]:
    return [at for part in parts for at in code.architecture.may_refer(target, part, is_slot)]
