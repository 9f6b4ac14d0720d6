"""What the analysis needs to know of a processor architecture."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from symscope.binary.code.facts import Effect
from symscope.binary.code.values import State, Step, Value
from symscope.binary.program import Program

# Code is searched in blocks, within which a reference to one address has the same upper bytes.
BLOCK = 1 << 16


class Decoded(NamedTuple):
    address: int
    size: int
    mnemonic: str
    operands: str


@cache
def disassembler(arch: str, with_details: bool = False) -> Any:
    """Raises ImportError on the platforms for which capstone has no wheel."""
    import capstone  # slow to import, and most small files need no decoding

    if arch == "arm64":
        found = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
    else:
        found = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    found.detail = with_details
    return found


class Architecture(ABC):
    """The `may_` methods look at bytes alone. They may say yes wrongly, as decoding then shows."""

    name: str
    argument_registers: tuple[str, ...]
    result_register: str
    stack_pointer: str
    volatile_registers: tuple[str, ...]
    # The features whose instructions replace older ones throughout a file, the commonest first.
    pervasive_features: tuple[str, ...]
    call_mnemonics: tuple[str, ...]

    def __init__(self, program: Program, lacking: tuple[str, ...]) -> None:
        self.program = program
        self.lacking = lacking

    @abstractmethod
    def decode(self, address: int) -> list[Decoded]:
        """Some instructions from an address on; none if the bytes there are no instruction."""

    @abstractmethod
    def instruction_around(self, address: int) -> Decoded | None:
        """The instruction that a byte belongs to, without decoding its whole function."""

    @abstractmethod
    def step(self, instruction: Decoded, state: State) -> Step | None:
        """Apply an instruction to the state. None if control simply goes on to the next."""

    @abstractmethod
    def feature_of(self, instruction: Decoded) -> str | None:
        """The extension that an instruction belongs to, if it is one of those lacking."""

    @abstractmethod
    def is_superseded(self, instruction: Decoded, feature: str) -> bool:
        """Whether a compiler that may use a feature would have written another instruction."""

    @abstractmethod
    def effects_of(self, mode: Value | None, step: Step) -> list[Effect]:
        """How a value for a floating-point control register departs from the default."""

    @abstractmethod
    def slot_of_stub(self, address: int) -> int | None:
        """If the code at an address only jumps through a slot, that slot."""

    @abstractmethod
    def may_call(self, code: bytes, start: int) -> dict[int, int]:
        """The targets of a function's calls and of the jumps that leave it, each with a place."""

    @abstractmethod
    def may_call_slots(self, code: bytes, start: int) -> Iterable[int]:
        """The slots that a function calls through without a stub."""

    @abstractmethod
    def may_refer(self, target: int, part: range, is_slot: bool) -> Iterator[int]:
        """The places in some code that use a slot, or else call or jump to an address."""

    @abstractmethod
    def may_lack(self, code: bytes, features: tuple[str, ...]) -> Iterator[int]:
        """The offsets of instructions that belong to one of these features."""

    @abstractmethod
    def may_set_mode(self, code: bytes) -> Iterator[int]: ...

    @abstractmethod
    def may_test_processor(self, code: bytes) -> Iterator[int]: ...


def positions(code: bytes, needle: bytes) -> Iterator[int]:
    at = -1
    while (at := code.find(needle, at + 1)) >= 0:
        yield at
