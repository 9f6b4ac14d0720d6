"""x86-64: what its instructions do to the values that are followed."""

import re
from functools import lru_cache
from typing import NamedTuple

from symscope.binary.code.architecture import Decoded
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
from symscope.binary.code.x86_bytes import X86Bytes
from symscope.binary.model import Format
from symscope.binary.program import Program

_FLUSH_TO_ZERO, _DENORMALS_ARE_ZERO, _ROUNDING = 0x8000, 0x40, 0x6000  # in MXCSR
_X87_PRECISION, _X87_ROUNDING = 0x300, 0xC00
_ADDRESS = re.compile(r"\[(\w+)(?: ([+-]) (0x[0-9a-f]+|\d+))?\]")
_ARITHMETIC = frozenset("add sub and or xor".split())
_TRAPS = frozenset("ud2 hlt int3 int".split())
_NO_EFFECT = frozenset("nop endbr64 vzeroupper".split())
_SPECIAL = frozenset("cpuid xgetbv push pop ldmxcsr vldmxcsr fldcw stmxcsr vstmxcsr fnstcw".split())


class _Operand(NamedTuple):
    """A register, an immediate, or memory at `register` plus `number`."""

    register: str | None = None
    number: int | None = None
    is_memory: bool = False
    is_wide: bool = False
    shift: int = 0  # of ah, bh, ch and dh


def _registers() -> dict[str, _Operand]:
    names = {f"r{x}x": (f"e{x}x", f"{x}x", f"{x}l") for x in "abcd"}
    names |= {f"r{x}": (f"e{x}", x, f"{x}l") for x in ("si", "di", "bp", "sp")}
    names |= {f"r{n}": (f"r{n}d", f"r{n}w", f"r{n}b") for n in range(8, 16)}
    found = {part: _Operand(whole) for whole, parts in names.items() for part in parts}
    found |= {whole: _Operand(whole, is_wide=True) for whole in names}
    return found | {f"{x}h": _Operand(f"r{x}x", shift=8) for x in "abcd"}


_REGISTERS = _registers()


def _operand(text: str) -> _Operand:
    if "[" in text:
        is_wide = text.startswith("qword")
        match = None if ":" in text else _ADDRESS.search(text)
        if not match:
            return _Operand(None, None, True, is_wide)
        return _Operand(match[1], int(match[2] + match[3], 0) if match[2] else 0, True, is_wide)
    if re.fullmatch(r"-?(0x[0-9a-f]+|\d+)", text):
        return _Operand(number=int(text, 0))
    return _REGISTERS.get(text) or _Operand()


@lru_cache(maxsize=1 << 14)
def _operands(text: str) -> tuple[_Operand, ...]:
    """At least two, so that they can be unpacked."""
    return (*map(_operand, text.split(", ")), _Operand())


def _address(operand: _Operand, state: State, after: int) -> Value | None:
    if operand.register == "rip":
        return constant(after + (operand.number or 0))
    return plus(state.registers.get(operand.register or ""), operand.number)


def _read(operand: _Operand, state: State, after: int) -> Value | None:
    if operand.is_memory:
        return state.load(_address(operand, state, after))
    if operand.register:
        return state.registers.get(operand.register)
    return None if operand.number is None else constant(operand.number)


def _write(operand: _Operand, value: Value | None, state: State, after: int) -> None:
    if operand.is_memory:
        state.store(_address(operand, state, after), value)
    elif operand.register:
        state.registers[operand.register] = value


class X86(X86Bytes):
    name = "x86_64"
    pervasive_features = ("AVX", "AVX2", "FMA", "F16C", "BMI1", "BMI2", "AVX-512")
    call_mnemonics = ("call", "jmp")
    result_register = "rax"
    stack_pointer = "rsp"

    def __init__(self, program: Program, lacking: tuple[str, ...]) -> None:
        super().__init__(program, lacking)
        on_windows = program.format is Format.PE
        arguments = "rcx rdx r8 r9" if on_windows else "rdi rsi rdx rcx r8 r9"
        self.argument_registers = tuple(arguments.split())
        self.volatile_registers = (*self.argument_registers, "r10", "r11")

    def step(self, instruction: Decoded, state: State) -> Step | None:
        address, size, mnemonic, text = instruction
        mnemonic, after = mnemonic.rpartition(" ")[2], address + size  # without `lock` or `bnd`
        first, second, *_ = _operands(text)
        if mnemonic in ("mov", "movabs", "movzx", "movsxd"):
            _write(first, _read(second, state, after), state, after)
        elif mnemonic == "lea":
            _write(first, state.taken(_address(second, state, after)), state, after)
        elif mnemonic in ("call", "jmp"):
            return Step(Flow.CALL if mnemonic == "call" else Flow.JUMP, _read(first, state, after))
        elif mnemonic[0] == "j" or mnemonic.startswith("loop"):
            return Step(Flow.BRANCH, _read(first, state, after), _condition(mnemonic, state))
        elif mnemonic in ("test", "cmp"):
            state.compared = _comparison(mnemonic, first, second, state, after)
        elif mnemonic.startswith("ret"):
            return Step(Flow.RETURN)
        elif mnemonic in _TRAPS:
            return Step(Flow.TRAP)
        elif mnemonic in _SPECIAL:
            return _special(mnemonic, first, state, after)
        elif mnemonic not in _NO_EFFECT:
            _compute(mnemonic, first, second, state, after)
        return None

    def effects_of(self, mode: Value | None, step: Step) -> list[Effect]:
        if not mode or mode.origin not in (Origin.MODE, Origin.CONSTANT):
            return []
        ones = mode.number
        zeros = mode.cleared if mode.origin is Origin.MODE else ~ones
        if step.flow is Flow.SET_X87_MODE:
            # Windows keeps the x87 at double precision anyway.
            is_reduced = zeros & _X87_PRECISION and self.program.format is not Format.PE
            changed = {Effect.PRECISION: is_reduced, Effect.ROUNDING: ones & _X87_ROUNDING}
        else:
            flushes = ones & (_FLUSH_TO_ZERO | _DENORMALS_ARE_ZERO)
            changed = {Effect.FLUSH_TO_ZERO: flushes, Effect.ROUNDING: ones & _ROUNDING}
        return [effect for effect, is_changed in changed.items() if is_changed]


def _comparison(
    mnemonic: str, first: _Operand, second: _Operand, state: State, after: int
) -> Condition:
    value, other = _read(first, state, after), _read(second, state, after)
    if (first == second) if mnemonic == "test" else (second.number == 0 and not second.is_memory):
        return Condition(value, Test.NULL if first.is_wide else Test.ZERO)
    if other and other.origin is Origin.PROCESSOR:
        value = other
    if mnemonic == "cmp" and first.is_wide and second.register and number_of(other) is None:
        return Condition(value, Test.POINTERS)
    is_minus_one = mnemonic == "cmp" and second.number == -1 and not second.is_memory
    return Condition(value, Test.SIGN if is_minus_one else Test.OTHER)


def _condition(mnemonic: str, state: State) -> Condition:
    value, test, _ = state.compared
    if test not in (Test.NULL, Test.ZERO):
        return state.compared
    if mnemonic in ("je", "jne"):
        return Condition(value, test, mnemonic == "je")
    return Condition(value, Test.SIGN if mnemonic in ("js", "jns", "jl", "jge") else Test.OTHER)


def _special(mnemonic: str, operand: _Operand, state: State, after: int) -> Step | None:
    registers = state.registers
    if mnemonic in ("cpuid", "xgetbv"):
        written = ("rax", "rdx", "rbx", "rcx") if mnemonic == "cpuid" else ("rax", "rdx")
        registers.update(dict.fromkeys(written, Value(Origin.PROCESSOR)))
    elif mnemonic == "push":
        registers["rsp"] = plus(registers.get("rsp"), -8)
    elif mnemonic == "pop":
        _write(operand, None, state, after)
        registers["rsp"] = plus(registers.get("rsp"), 8)
    elif "st" in mnemonic:
        _write(operand, Value(Origin.MODE), state, after)
    else:
        flow = Flow.SET_X87_MODE if mnemonic == "fldcw" else Flow.SET_MODE
        return Step(flow, _read(operand, state, after))
    return None


def _compute(mnemonic: str, first: _Operand, second: _Operand, state: State, after: int) -> None:
    left, right = _read(first, state, after), _read(second, state, after)
    number = number_of(right)
    if first.shift and number is not None and mnemonic in ("and", "or"):
        ones, zeros = (number, 0) if mnemonic == "or" else (0, ~number)
        result = with_bits(left, (ones & 0xFF) << first.shift, (zeros & 0xFF) << first.shift)
    elif mnemonic in ("and", "or"):
        result = bitwise(mnemonic, left, right)
    elif mnemonic in ("bts", "btr") and number is not None:
        result = bitwise("or" if mnemonic == "bts" else "bic", left, constant(1 << number % 64))
    elif mnemonic == "xor" and first == second:
        result = constant(0)
    elif mnemonic in ("add", "sub") and number is not None:
        result = plus(left, number if mnemonic == "add" else -number)
    elif mnemonic.startswith("set"):
        result = derived(state.compared.value)
    elif mnemonic.startswith("cmov"):
        result = derived(state.compared.value, left, right)
    else:
        result = derived(right, left) if "mov" in mnemonic else derived(left, right)
    if mnemonic != "bt":
        _write(first, result, state, after)
    if mnemonic in _ARITHMETIC or not ("mov" in mnemonic or mnemonic.startswith("set")):
        state.compared = Condition(result, Test.OTHER)
