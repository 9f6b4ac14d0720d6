"""arm64: what its instructions do to the values that are followed."""

import re

from symscope.binary.code.architecture import Decoded
from symscope.binary.code.arm64_bytes import Arm64Bytes
from symscope.binary.code.facts import Effect
from symscope.binary.code.values import (
    Condition,
    Flow,
    Origin,
    State,
    Step,
    Test,
    Value,
    bitwise,
    constant,
    derived,
    number_of,
    plus,
    with_bits,
)

_FLUSH_TO_ZERO, _ROUNDING = 1 << 24, 3 << 22  # in FPCR
_NUMBER = r"#(-?0x[0-9a-f]+|-?\d+)"
_MEMORY = re.compile(rf"(.*), \[(\w+)(?:, {_NUMBER})?\](?:(!)|, {_NUMBER})?")
_IMMEDIATE = re.compile(_NUMBER)
_SHIFT = re.compile(f"lsl {_NUMBER}")
_BITWISE = {"orr": "or", "and": "and", "ands": "and", "bic": "bic"}
_SETS_FLAGS = frozenset("subs adds ands bics negs".split())
_COMPARES = frozenset("cmp cmn tst ccmp ccmn fcmp fcmpe fccmp".split())


def _name(register: str) -> str:
    return "x" + register[1:] if register[:1] == "w" else {"fp": "x29"}.get(register, register)


def _read(operand: str, state: State) -> Value | None:
    if match := _IMMEDIATE.fullmatch(operand):
        return constant(int(match[1], 0))
    return constant(0) if operand in ("xzr", "wzr") else state.registers.get(_name(operand))


class Arm64(Arm64Bytes):
    name = "arm64"
    argument_registers = tuple(f"x{number}" for number in range(8))
    volatile_registers = tuple(f"x{number}" for number in range(18))
    pervasive_features = ("LSE",)
    call_mnemonics = ("bl", "b")
    result_register = "x0"
    stack_pointer = "sp"

    def step(self, instruction: Decoded, state: State) -> Step | None:
        _, _, mnemonic, text = instruction
        operands = text.split(", ")
        if "[" in text and mnemonic.startswith(("ld", "st")):
            _access(mnemonic, text, state)
        elif mnemonic in ("bl", "b") or mnemonic.startswith(("blr", "bra")) or mnemonic == "br":
            return Step(Flow.CALL if "l" in mnemonic else Flow.JUMP, _read(operands[0], state))
        elif mnemonic.startswith(("b.", "cbz", "cbnz", "tbz", "tbnz")):
            condition = _condition(mnemonic, operands, state)
            return Step(Flow.BRANCH, _read(operands[-1], state), condition)
        elif mnemonic.startswith("ret"):
            return Step(Flow.RETURN)
        elif mnemonic in ("brk", "udf", "hlt"):
            return Step(Flow.TRAP)
        elif mnemonic == "msr":
            is_mode = operands[0].lower() == "fpcr"
            return Step(Flow.SET_MODE, _read(operands[-1], state)) if is_mode else None
        elif mnemonic in _COMPARES:
            state.compared = _comparison(mnemonic, operands, state)
        elif len(operands) > 1 and "[" not in operands[1]:
            result = _computed(mnemonic, operands, state)
            if mnemonic == "subs" and len(operands) > 2:  # unoptimised code compares this way
                state.compared = _comparison("cmp", operands[1:], state)
            elif mnemonic in _SETS_FLAGS:
                state.compared = Condition(result, Test.OTHER)
            state.registers[_name(operands[0])] = result
        return None

    def effects_of(self, mode: Value | None, step: Step) -> list[Effect]:
        ones = mode.number if mode and mode.origin in (Origin.MODE, Origin.CONSTANT) else 0
        masks = {Effect.FLUSH_TO_ZERO: _FLUSH_TO_ZERO, Effect.ROUNDING: _ROUNDING}
        return [effect for effect, mask in masks.items() if ones & mask]


def _access(mnemonic: str, text: str, state: State) -> None:
    match = _MEMORY.fullmatch(text)
    registers = (match[1] if match else text.partition(", [")[0]).split(", ")
    address = None
    if match:
        _, base, offset, writes_back, later = match.groups()
        address = plus(_read(base, state), int(offset or "0", 0))
        if writes_back or later:
            state.registers[_name(base)] = plus(address, int(later or "0", 0))
    for register in registers:
        if mnemonic.startswith("ld"):
            state.registers[_name(register)] = state.load(address)
        else:
            state.store(address, _read(register, state))
        address = plus(address, 4 if register[:1] == "w" else 8)


def _zero_test(register: str) -> Test:
    return Test.NULL if register[0] == "x" else Test.ZERO


def _comparison(mnemonic: str, operands: list[str], state: State) -> Condition:
    value, other = _read(operands[0], state), _read(operands[1], state)
    if mnemonic == "cmp" and operands[1] == "#0":
        return Condition(value, _zero_test(operands[0]))
    if other and other.origin is Origin.PROCESSOR:
        value = other
    if mnemonic == "cmp" and operands[1][0] == "x" and number_of(other) is None:
        return Condition(value, Test.POINTERS)
    return Condition(value, Test.SIGN if (mnemonic, operands[1]) == ("cmn", "#1") else Test.OTHER)


def _condition(mnemonic: str, operands: list[str], state: State) -> Condition:
    if mnemonic[0] == "c":
        return Condition(_read(operands[0], state), _zero_test(operands[0]), mnemonic == "cbz")
    if mnemonic[0] == "t":
        is_sign = operands[1] in ("#0x1f", "#0x3f")
        return Condition(_read(operands[0], state), Test.SIGN if is_sign else Test.OTHER)
    value, test, _ = state.compared
    if test not in (Test.NULL, Test.ZERO):
        return state.compared
    if mnemonic in ("b.eq", "b.ne"):
        return Condition(value, test, mnemonic == "b.eq")
    return Condition(value, Test.SIGN if mnemonic[2:] in ("mi", "pl", "lt", "ge") else Test.OTHER)


def _computed(mnemonic: str, operands: list[str], state: State) -> Value | None:
    shift = 0
    if match := _SHIFT.fullmatch(operands[-1]):
        shift, operands = int(match[1], 0) % 64, operands[:-1]
    values = [_read(operand, state) for operand in operands[1:]]
    if shift and values:
        number = number_of(values[-1])
        values[-1] = derived(values[-1]) if number is None else constant(number << shift)
    last = number_of(values[-1]) if values else None
    if mnemonic == "adr":
        return state.taken(values[0])
    if mnemonic in ("mov", "movz", "adrp"):
        return values[0]
    if mnemonic == "movk" and last is not None:
        return with_bits(_read(operands[0], state), last, 0xFFFF << shift & ~last)
    if mnemonic in ("add", "sub") and last is not None:
        return state.taken(plus(values[0], last if mnemonic == "add" else -last))
    if mnemonic in _BITWISE and len(values) == 2:
        return bitwise(_BITWISE[mnemonic], *values)
    if mnemonic == "mrs":
        register = operands[1].lower()
        if register.startswith(("id_", "midr")):
            return Value(Origin.PROCESSOR)
        return Value(Origin.MODE) if register == "fpcr" else None
    return derived(state.compared.value, *values) if mnemonic[:2] == "cs" else derived(*values)
