"""What the rules about instructions share."""

from collections.abc import Iterator

from symscope.binary.code.facts import NO_DISASSEMBLER, CodeFacts, Instruction
from symscope.binary.model import text
from symscope.binary.names import readable
from symscope.findings.records import Unchecked
from symscope.findings.wording import count, listing, printable
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library

_LONGEST_NAME = 70


def subjects(analysis: Analysis) -> Iterator[tuple[Library, CodeFacts]]:
    install = analysis.install
    return ((x, install.code_of(x.binary)) for x in analysis.subjects if x.binary)


def function_name(name: bytes) -> str:
    if name.startswith(b"0x"):
        return f"the function at {text(name)}"
    shown = readable(text(name))
    return shown if len(shown) <= _LONGEST_NAME else f"{shown[: _LONGEST_NAME - 1]}…"


def described(instruction: Instruction) -> str:
    spelt, address, function, entry = instruction
    reached = f", reached from {function_name(entry)}" if entry else ""
    return f"`{spelt}` at {address:#x} in {function_name(function)}{reached}"


def importing(analysis: Analysis, library: Library) -> str | None:
    """The import that loads a library, if any does."""
    is_imported = library in analysis.reached and library in analysis.imports_that_load
    return analysis.import_that_brings(library) if is_imported else None


def unread(analysis: Analysis) -> Iterator[Unchecked]:
    """The files whose code could not be read to the end, once for each reason."""
    reasons: dict[str, list[str]] = {}
    for library, facts in subjects(analysis):
        if facts.unread:
            reasons.setdefault(facts.unread, []).append(analysis.display(library))
    for reason, files in reasons.items():
        is_missing = reason == NO_DISASSEMBLER
        yield Unchecked(
            id="code:no-disassembler" if is_missing else "code:unread",
            message=printable(
                f"the code of {count(len(files), 'file')} was not read in full "
                f"({listing(files, 2)}): {reason}"
            ),
            fix="pip install capstone" if is_missing else "`symscope run --cpu LEVEL` tries it",
            files=tuple(files),
            libraries=(),
        )
