"""What is known of registers and memory along one path, and how control passes on."""

from enum import Enum, auto
from typing import NamedTuple


class Origin(Enum):
    CONSTANT = auto()  # `number` is the value, which may be an address
    STACK = auto()  # an address, at `number` from the stack pointer on entry
    ARGUMENT = auto()  # `number` counts from 0
    RESULT = auto()  # of the call at `number`
    FROM_RESULT = auto()  # computed from that result, or read through it
    VARIABLE = auto()  # read from the fixed address `number`
    PROCESSOR = auto()  # computed from cpuid, or from an identification register
    MODE = auto()  # the floating-point control word, with the bits `number` set and `cleared` not


class Value(NamedTuple):
    origin: Origin
    number: int = 0
    cleared: int = 0


class Test(Enum):
    NULL = auto()  # 64 bits against zero
    ZERO = auto()  # fewer bits against zero
    SIGN = auto()
    POINTERS = auto()  # 64 bits against another 64
    OTHER = auto()


class Condition(NamedTuple):
    value: Value | None
    test: Test
    jumps_if_zero: bool | None = None


class Flow(Enum):
    CALL = auto()
    JUMP = auto()
    BRANCH = auto()
    RETURN = auto()
    TRAP = auto()
    SET_MODE = auto()  # `target` is written to the floating-point control register
    SET_X87_MODE = auto()


class Step(NamedTuple):
    flow: Flow
    target: Value | None = None
    condition: Condition | None = None


_MOST_REMEMBERED = 48  # cells of memory; the state is copied at every branch


class State:
    """A register or a cell that is absent is unknown."""

    __slots__ = ("compared", "constants", "memory", "registers")

    def __init__(self, registers: dict[str, Value | None]) -> None:
        self.registers = registers
        self.memory: dict[Value, Value | None] = {}
        self.compared = Condition(None, Test.OTHER)  # what last set the flags
        self.constants: set[int] = set()  # the addresses used on any path, so copies share it

    def copy(self) -> "State":
        twin = State(self.registers.copy())
        twin.memory = self.memory.copy()
        twin.compared, twin.constants = self.compared, self.constants
        return twin

    def taken(self, address: Value | None) -> Value | None:
        if address and address.origin is Origin.CONSTANT:
            self.constants.add(address.number)
        return address

    def load(self, address: Value | None) -> Value | None:
        if address is None:
            return None
        if address in self.memory:
            return self.memory[address]
        if address.origin is Origin.CONSTANT:
            self.constants.add(address.number)
            return Value(Origin.VARIABLE, address.number)
        return derived(address)

    def store(self, address: Value | None, value: Value | None) -> None:
        if address and address.origin in (Origin.CONSTANT, Origin.STACK):
            self.memory[address] = value
            if len(self.memory) > _MOST_REMEMBERED:
                del self.memory[next(iter(self.memory))]


def constant(number: int) -> Value:
    return Value(Origin.CONSTANT, number)


def number_of(value: Value | None) -> int | None:
    return value.number if value and value.origin is Origin.CONSTANT else None


def derived(*values: Value | None) -> Value | None:
    """What is still known after any arithmetic on these values."""
    for value in values:
        if value and value.origin is Origin.PROCESSOR:
            return value
    first = values[0] if values else None
    is_result = first and first.origin in (Origin.RESULT, Origin.FROM_RESULT)
    return Value(Origin.FROM_RESULT, first.number) if first and is_result else None


def plus(value: Value | None, offset: int | None) -> Value | None:
    if value and offset is not None and value.origin in (Origin.CONSTANT, Origin.STACK):
        return Value(value.origin, value.number + offset)
    return derived(value)


def with_bits(value: Value | None, ones: int = 0, zeros: int = 0) -> Value | None:
    """After `or` with `ones`, and `and` with the complement of `zeros`."""
    if value and value.origin is Origin.MODE:
        return Value(Origin.MODE, value.number & ~zeros | ones, value.cleared & ~ones | zeros)
    if value and value.origin is Origin.CONSTANT:
        return constant(value.number & ~zeros | ones)
    return value if value and value.origin is Origin.STACK else derived(value)


def bitwise(operation: str, left: Value | None, right: Value | None) -> Value | None:
    """`operation` is `or`, `and` or `bic`, which is `and` with the complement."""
    if operation != "bic" and number_of(right) is None:
        left, right = right, left
    if (mask := number_of(right)) is None:
        return derived(right, left)
    if operation == "or":
        return with_bits(left, ones=mask)
    return with_bits(left, zeros=mask if operation == "bic" else ~mask)
