"""Any bytes may stand where code should be."""

import random

import pytest

import symscope
from symscope.binary.code.architecture import Decoded, disassembler
from symscope.binary.code.arm64 import Arm64
from symscope.binary.code.values import State, constant
from symscope.binary.code.x86 import X86
from symscope.binary.read_program import read_program
from tests.binary.code.programs import module


@pytest.mark.parametrize(("kind", "size"), [(X86, 15), (Arm64, 4)])
def test_every_instruction_that_decodes_can_be_followed(linux, kind, size):
    architecture = kind(read_program(linux.extension("ext").content, "x86_64"), ())
    chance, mnemonics = random.Random(0), set()
    for _ in range(30_000):
        state = State(dict.fromkeys(architecture.volatile_registers, constant(8)))
        for found in disassembler(kind.name).disasm_lite(chance.randbytes(size), 0x1000, 1):
            architecture.step(Decoded(*found), state)
            mnemonics.add(found[2])

    assert len(mnemonics) > 200


def test_a_long_chain_of_calls_is_followed_to_its_end(linux):
    chain = "".join(f"APART void f{n + 1}(void) {{ f{n}(); }}" for n in range(3000))
    built = module(linux, f"APART void f0(void) {{ NEW(); }} {chain} AT_LOAD(f3000())")

    (found,) = symscope.check(linux.wheel("pkg", built)).findings

    assert "in f0, reached from at_load" in found.message
