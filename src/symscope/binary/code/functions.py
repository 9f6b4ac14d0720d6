"""Decoding one function: its control flow, and the values that its calls and branches use."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from symscope.binary.code.architecture import Architecture, Decoded
from symscope.binary.code.facts import Instruction
from symscope.binary.code.values import Condition, Flow, Origin, State, Step, Value
from symscope.errors import Error

# A function of the same file, or the name of an import. None if only running would tell.
Callee = int | bytes | None
Search = Callable[[bytes], Iterator[int]]

# For one file: a few seconds of decoding, and of searching for calls.
MOST_INSTRUCTIONS = 600_000
MOST_SEARCHED = 128 << 20
NEVER_RETURNS = re.compile(
    rb"(abort|_?exit|_Exit|quick_exit|errx?|__assert_(fail|rtn)|__stack_chk_fail|ExitProcess"
    rb"|__cxa_(re)?throw|_Unwind_Resume|_CxxThrowException|_invalid_parameter_noinfo_noreturn"
    rb"|terminate|_ZSt9terminatev|_ZN?St(3__1)?\d+__throw_.*|_?Py_FatalError(Func)?)\Z"
)
PYTHON_API = (b"Py", b"_Py", b"HPy")
_STEPS_FOR_ONE_DECODING = 8
_COST_OF_A_LOOK = 8  # the instructions decoded to see one in its place
_SMALL = 4 << 20
_BATCH, _OVERLAP = 1 << 17, 16
_CALL_ARGUMENTS = 3  # no function of interest takes more


class TooMuchCode(Error):
    pass


class Call(NamedTuple):
    callee: Callee
    arguments: tuple[Value | None, ...]
    target: Value | None


@dataclass(eq=False)
class Function:
    """Each table is by address. A value is the one on the first path that reached its place."""

    start: int
    instructions: dict[int, Decoded] = field(default_factory=dict)
    # A branch has its target first. An instruction that has none and is no exit never goes on.
    successors: dict[int, tuple[int, ...]] = field(default_factory=dict)
    exits: set[int] = field(default_factory=set)  # returns, tail calls and computed jumps
    calls: dict[int, Call] = field(default_factory=dict)
    conditions: dict[int, Condition] = field(default_factory=dict)
    mode_writes: dict[int, Step] = field(default_factory=dict)
    constants: set[int] = field(default_factory=set)  # the addresses that it takes or reads

    @cached_property
    def predecessors(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for address, successors in self.successors.items():
            for successor in successors:
                found.setdefault(successor, []).append(address)
        return found


def _batches(parts: Iterable[range]) -> Iterator[list[tuple[range, range]]]:
    """Small parts together and large ones in pieces. Each piece comes with its part."""
    batch, size = [], 0
    for part in parts:
        for start in part[::_BATCH]:
            piece = range(start, min(start + _BATCH + _OVERLAP, part.stop))
            batch.append((part, piece))
            if (size := size + len(piece)) >= _BATCH:
                yield batch
                batch, size = [], 0
    yield batch


class Code:
    """The functions of one file, each decoded or searched at most once."""

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self.program = architecture.program
        self._is_listed = self.program.starts_function
        self._functions: dict[int, Function] = {}
        self._callees: dict[int, set[int | bytes]] = {}
        self._extents: dict[int, range] = {}
        self._names: dict[int, bytes] = {}
        self._resolved: dict[int, Callee] = {}
        self._decoded = self._searched = 0

    @cached_property
    def _stub_starts(self) -> set[int]:
        """Stubs can be listed like functions."""
        starts = self.program.function_starts
        spans = (
            (bisect_left(starts, s.start), bisect_left(starts, s.stop))
            for s in self.program.stub_sections()
        )
        return {start for first, last in spans for start in starts[first:last]}

    @cached_property
    def is_small(self) -> bool:
        """Whether searching all of the code is quicker than finding what runs at load."""
        return sum(map(len, self.program.code)) < _SMALL

    def function(self, start: int) -> Function:
        if start not in self._functions:
            self._functions[start] = self._decode(start)
        return self._functions[start]

    def extent(self, start: int) -> range:
        """The bytes that a function lies in, apart from pieces that the compiler moved away."""
        if start in self._extents:
            return self._extents[start]
        if self._is_listed(start):
            return self._extents.setdefault(
                start, range(start, start + self.program.function_size(start))
            )
        around = self.program.function_around(start)
        own = [at for at in self.function(start).instructions if at in around]
        last = max(own, default=start)
        return range(start, last + self.function(start).instructions[last].size if own else start)

    def callees(self, start: int) -> set[int | bytes]:
        """All that a function calls directly, and perhaps more. A listed one is not decoded."""
        if start not in self._callees:
            if self._is_listed(start):
                extent = self.extent(start)
                self._searched += len(extent)
                if self._searched > MOST_SEARCHED:
                    raise TooMuchCode(f"over {MOST_SEARCHED >> 20} MB of its code may run at load")
                found = self._search_calls(extent)
            else:
                found = {call.callee for call in self.function(start).calls.values()}
            self._callees[start] = set(filter(None, found))
        return self._callees[start]

    def find(
        self, search: Search, parts: Iterable[range], tries: int | None = None
    ) -> Iterator[tuple[range, Iterator[Decoded]]]:
        """The parts in which a search of the bytes finds something, with the instructions there.

        Those are decoded only as they are taken, and at most `tries` for each part.
        """
        for batch in _batches(parts):
            codes = [self.program.read(piece.start, len(piece)) for _, piece in batch]
            offsets = [0, *accumulate(map(len, codes))]
            places: dict[range, list[int]] = defaultdict(list)
            for offset in sorted(search(b"".join(codes))):
                index = bisect_right(offsets, offset) - 1
                part, piece = batch[index]
                places[part].append(piece.start + offset - offsets[index])
            for part, own in places.items():
                yield part, filter(None, map(self._instruction_around, own[:tries]))

    def _instruction_around(self, address: int) -> Decoded | None:
        self._count(_COST_OF_A_LOOK)
        return self.architecture.instruction_around(address)

    def revisit(self, function: Function) -> None:
        """Count another pass over a function's control flow towards the limit."""
        self._count(len(function.instructions) // _STEPS_FOR_ONE_DECODING)

    def _count(self, instructions: int) -> None:
        self._decoded += instructions
        if self._decoded > MOST_INSTRUCTIONS:
            raise TooMuchCode(f"over {MOST_INSTRUCTIONS:,} instructions needed decoding")

    def calls_python(self, start: int) -> bool:
        return any(isinstance(x, bytes) and x.startswith(PYTHON_API) for x in self.callees(start))

    def name(self, function: int) -> bytes:
        if function not in self._names:
            self._count(len(self.program.function_starts) // 100)  # it searches the symbol tables
            self._names[function] = self.program.name_of(function) or b"%#x" % function
        return self._names[function]

    def described(self, address: int, route: list[int]) -> Instruction:
        """The last function of the route holds the address."""
        _, _, mnemonic, operands = self.function(route[-1]).instructions[address]
        entry = self.name(route[0]) if len(route) > 1 else None
        return Instruction(f"{mnemonic} {operands}".strip(), address, self.name(route[-1]), entry)

    def _search_calls(self, function: range) -> set[Callee]:
        architecture, start, resolved = self.architecture, function.start, self._resolved
        code = self.program.read(start, len(function))
        places = architecture.may_call(code, start)
        for target in [target for target in places if target not in resolved]:
            callee = self._resolve(target)
            is_listed = callee != target or self._is_listed(target)
            if not (
                is_listed or (self.is_between_functions(target) and self._is_call(places[target]))
            ):
                del resolved[target]  # other bytes looked like a call
        found = set(map(resolved.get, places))
        return found.union(map(self._in_slot, architecture.may_call_slots(code, start)))

    def is_between_functions(self, address: int) -> bool:
        before = self.program.function_around(address).start
        return not self._is_listed(before) or address not in self.extent(before)

    def _is_call(self, address: int) -> bool:
        found = self._instruction_around(address)
        is_whole = found and address - found.address < 2  # it may have a prefix
        return bool(
            found
            and is_whole
            and found.mnemonic.rpartition(" ")[2] in self.architecture.call_mnemonics
        )

    def _resolve(self, target: int) -> Callee:
        if target not in self._resolved:
            found: Callee = None
            if self.program.code_around(target):
                is_function = self._is_listed(target) and target not in self._stub_starts
                slot = None if is_function else self.architecture.slot_of_stub(target)
                found = target if slot is None else self._in_slot(slot)
            self._resolved[target] = found
        return self._resolved[target]

    def _in_slot(self, slot: int) -> Callee:
        return self.program.imports.get(slot) or self.program.own_function(slot)

    def _callee(self, target: Value | None) -> Callee:
        if target and target.origin is Origin.CONSTANT:
            return self._resolve(target.number)
        return self._in_slot(target.number) if target and target.origin is Origin.VARIABLE else None

    def _decode(self, start: int) -> Function:
        architecture, function = self.architecture, Function(start)
        arguments = enumerate(architecture.argument_registers)
        state = State({name: Value(Origin.ARGUMENT, index) for index, name in arguments})
        state.registers[architecture.stack_pointer] = Value(Origin.STACK)
        pending, ahead = [(start, state)], dict[int, Decoded]()
        while pending:
            address, state = pending.pop()
            while address not in function.successors:
                if address not in ahead and self.program.code_around(address):
                    ahead.update((found.address, found) for found in architecture.decode(address))
                if address not in ahead:
                    function.successors[address] = ()
                    function.exits.add(address)  # nothing is known of what follows
                    break
                self._count(1)
                successors = function.successors[address] = self._apply(
                    function, ahead[address], state
                )
                if len(successors) > 1:
                    pending.append((successors[0], state.copy()))
                address = successors[-1] if successors else address
        function.constants = state.constants
        return function

    def _apply(self, function: Function, instruction: Decoded, state: State) -> tuple[int, ...]:
        """Record an instruction, and return its successors."""
        address = instruction.address
        function.instructions[address] = instruction
        after = address + instruction.size
        # Only a call that never returns is followed by another function.
        onward = () if self._is_listed(after) else (after,)
        step = self.architecture.step(instruction, state)
        if step is None:
            return onward
        flow, target, condition = step
        if flow is Flow.BRANCH and target and condition:
            function.conditions[address] = condition
            return (target.number, after)
        if flow in (Flow.CALL, Flow.JUMP):
            callee = self._callee(target)
            is_direct = target and callee == target.number
            is_another = (
                isinstance(callee, int) and self._is_listed(callee) and callee != function.start
            )
            if flow is Flow.JUMP and isinstance(callee, int) and is_direct and not is_another:
                return (callee,)
            self._call(function, address, callee, target, state)
            if isinstance(callee, bytes) and NEVER_RETURNS.match(callee):
                return ()
        elif flow in (Flow.SET_MODE, Flow.SET_X87_MODE):
            function.mode_writes[address] = step
        if flow in (Flow.RETURN, Flow.JUMP):
            function.exits.add(address)
        return () if flow in (Flow.RETURN, Flow.JUMP, Flow.TRAP) else onward

    def _call(
        self, function: Function, address: int, callee: Callee, target: Value | None, state: State
    ) -> None:
        architecture, registers = self.architecture, state.registers
        arguments = map(registers.get, architecture.argument_registers[:_CALL_ARGUMENTS])
        function.calls[address] = Call(callee, tuple(arguments), target)
        for name in architecture.volatile_registers:
            registers.pop(name, None)
        registers[architecture.result_register] = Value(Origin.RESULT, address)
