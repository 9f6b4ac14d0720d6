"""A kind of fact: what a binary's code does on one processor."""

from collections.abc import Callable
from functools import cache
from threading import Lock

from symscope.binary.read_program import read_program
from symscope.binary.source import Buffer
from symscope.machine_code import floating_point, opens, processor
from symscope.machine_code.arm64 import Arm64
from symscope.machine_code.at_load import AtLoad
from symscope.machine_code.facts import NO_DISASSEMBLER, CodeFacts
from symscope.machine_code.functions import Code, TooMuchCode
from symscope.machine_code.x86 import X86
from symscope.platforms.processors import Processor, lacking

# Decoding gives up the GIL for every few instructions, so two threads would mostly wait for it.
_ONE_AT_A_TIME = Lock()


@cache
def code_on(cpu: Processor) -> Callable[[Buffer], CodeFacts]:
    """The kind of fact for one processor."""
    features = lacking(cpu)

    def kind(content: Buffer) -> CodeFacts:
        with _ONE_AT_A_TIME:
            return read_code(content, cpu.arch, features)

    kind.__qualname__ += repr((cpu.arch, features))  # it names the cache's entries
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
