"""A kind of fact: what a binary's code does on one processor."""

from symscope.binary.read_program import read_program
from symscope.binary.source import Buffer
from symscope.machine_code import floating_point, opens, processor
from symscope.machine_code.arm64 import Arm64
from symscope.machine_code.at_load import AtLoad
from symscope.machine_code.facts import CodeFacts
from symscope.machine_code.functions import Code, TooMuchCode
from symscope.machine_code.x86 import X86


def read_code(content: Buffer, arch: str, lacking: tuple[str, ...]) -> CodeFacts:
    """Raises MalformedBinary."""
    program = read_program(content, arch)
    if program is None:
        return CodeFacts()
    code = Code(Arm64(program, lacking) if arch == "arm64" else X86(program, lacking))
    at_load, facts = AtLoad(code), CodeFacts(declared_level=program.declared_level())
    try:
        facts = facts._replace(opens=tuple(dict.fromkeys(opens.opens(at_load))))
        facts = facts._replace(mode_changes=tuple(floating_point.mode_changes(at_load)))
        if lacking and processor.may_lack_any(code):
            facts = facts._replace(baseline=processor.whole_file(code))
            facts = facts._replace(at_load=processor.needed_at_load(at_load))
    except TooMuchCode as error:
        return facts._replace(unread=str(error))
    except ImportError:
        return facts._replace(unread="the disassembler, capstone, is not installed")
    return facts
