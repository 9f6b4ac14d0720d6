"""A kind of fact: what a binary's code does on one processor."""

from collections.abc import Callable
from functools import cache
from threading import Lock

from symscope.binary.code import floating_point, opens, processor
from symscope.binary.code.arm64 import Arm64
from symscope.binary.code.at_load import AtLoad
from symscope.binary.code.facts import NO_DISASSEMBLER, CodeFacts
from symscope.binary.code.functions import Code, TooMuchCode
from symscope.binary.code.x86 import X86
from symscope.binary.read_program import read_program
from symscope.binary.source import Buffer

# Decoding gives up the GIL for every few instructions, so two threads would mostly wait for it.
_ONE_AT_A_TIME = Lock()


@cache
def code_without(arch: str, features: tuple[str, ...]) -> Callable[[Buffer], CodeFacts]:
    """The kind of fact for a processor that lacks these features."""

    def kind(content: Buffer) -> CodeFacts:
        with _ONE_AT_A_TIME:
            return read_code(content, arch, features)

    kind.__qualname__ += repr((arch, features))  # it names the cache's entries
    return kind


def read_code(content: Buffer, arch: str, features: tuple[str, ...]) -> CodeFacts:
    """Raises MalformedBinary."""
    program = read_program(content, arch)
    if program is None:
        return CodeFacts()
    code = Code(Arm64(program, features) if arch == "arm64" else X86(program, features))
    at_load, facts = AtLoad(code), CodeFacts(declared_level=program.declared_level())
    try:
        facts = facts._replace(opens=tuple(dict.fromkeys(opens.opens(at_load))))
        facts = facts._replace(mode_changes=tuple(floating_point.mode_changes(at_load)))
        if features and processor.may_lack_any(code):
            facts = facts._replace(baseline=processor.whole_file(at_load))
            facts = facts._replace(at_load=processor.needed_at_load(at_load, facts.baseline))
    except TooMuchCode as error:
        return facts._replace(unread=str(error))
    except ImportError:
        return facts._replace(unread=NO_DISASSEMBLER)
    return facts
