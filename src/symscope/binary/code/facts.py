"""What reading a binary's code finds. These records are cached, so they hold only plain data."""

from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from symscope.binary.model import Image

NO_DISASSEMBLER = "the disassembler, capstone, is not installed"
OPENERS = frozenset(b"dlopen LoadLibraryA LoadLibraryW LoadLibraryExA LoadLibraryExW".split())


class Instruction(NamedTuple):
    """Functions are named by their symbol, or like b"0x1f40" if the file is stripped."""

    text: str
    address: int
    function: bytes
    entry: bytes | None  # the function that is called at load and leads there, if that is another


class Requirement(NamedTuple):
    """An instruction that the processor lacks."""

    feature: str
    instruction: Instruction


class Baseline(NamedTuple):
    """Evidence that a whole file was compiled for a newer processor."""

    newest: Requirement
    newer: int  # of the functions that were sampled, those with an instruction beyond the processor
    telling: int  # those that show either way what they were compiled for


class Effect(StrEnum):
    FLUSH_TO_ZERO = auto()
    PRECISION = auto()
    ROUNDING = auto()


class ModeChange(NamedTuple):
    effect: Effect
    instruction: Instruction


class Reaction(IntEnum):
    """What code is sure to do when a library cannot be opened, from least to most."""

    NOTHING = auto()  # it is a probe, or what follows could not be told
    COMPLAINS = auto()
    THROWS = auto()  # a C++ exception, which a caller may catch
    RAISES = auto()  # a Python exception
    EXITS = auto()


class Open(NamedTuple):
    """A call of dlopen or LoadLibrary with a literal name."""

    name: str
    function: bytes
    at_load: bool
    reaction: Reaction
    is_global: bool = False
    is_lazy: bool = False

    @property
    def is_needed_at_load(self) -> bool:
        return self.at_load and self.reaction >= Reaction.RAISES


class CodeFacts(NamedTuple):
    declared_level: int = 0
    at_load: Requirement | None = None
    baseline: Baseline | None = None
    mode_changes: tuple[ModeChange, ...] = ()
    opens: tuple[Open, ...] = ()
    unread: str | None = None  # why the reading stopped short


def may_open_libraries(image: Image) -> bool:
    names = [image.raw_name(name) for name in OPENERS]
    return any(not group.names.isdisjoint(names) for group in image.references)
