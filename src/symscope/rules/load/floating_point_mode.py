from collections import defaultdict
from collections.abc import Iterator

from symscope.binary.code.facts import Effect, ModeChange
from symscope.binary.model import Kind
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import leaf, listing, package
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library
from symscope.rules.causes import code

DOCUMENTATION = """Loading a binary changes floating-point arithmetic for every other package.

Code that runs at load sets the processor to flush subnormal numbers to zero, lowers the precision
of `long double`, or changes the rounding, and does not put it back. The import works. Afterwards
that thread, and each one that it starts, gets other results: NumPy warns that "the smallest
subnormal is zero", and some solvers no longer converge.

It is a warning, and a note if no import reaches the file. A mode that is restored, or that is set
only on request, is not reported. Nor is a program, which has a process of its own.

The usual cause is `-ffast-math`, `-Ofast` or `-funsafe-math-optimizations` on the link line, where
older compilers add a constructor for it. Otherwise, set the mode only around the computation.
"""

_DOES = {
    Effect.FLUSH_TO_ZERO: "flushes subnormal (denormal) numbers to zero",
    Effect.PRECISION: "lowers the precision of long double",
    Effect.ROUNDING: "changes the rounding of floating-point numbers",
}
_LINK_FLAGS = {
    Effect.FLUSH_TO_ZERO: "-ffast-math, -Ofast and -funsafe-math-optimizations",
    Effect.PRECISION: "-mpc32 and -mpc64",
}
_Changes = list[tuple[Library, ModeChange]]


def check(analysis: Analysis) -> Iterator[Finding]:
    groups: dict[tuple[Distribution | None, Effect], _Changes] = defaultdict(list)
    for library, facts in code.subjects(analysis):
        for change in () if library.image.kind is Kind.EXECUTABLE else facts.mode_changes:
            groups[library.owner, change.effect].append((library, change))
    return (_finding(analysis, changes) for changes in groups.values())


def _finding(analysis: Analysis, changes: _Changes) -> Finding:
    changes.sort(key=lambda item: item[0] not in analysis.reached)
    library, (effect, instruction) = changes[0]
    files = [analysis.display(one) for one, _ in changes]
    module = code.importing(analysis, library)
    # The compilers' own constructors are called by the loader, and are often nameless.
    names = (b"0x", b"set_fast_math", b"set_precision")
    may_be_linked_in = not instruction.entry and instruction.function.startswith(names)
    flags = _LINK_FLAGS.get(effect) if may_be_linked_in else None
    return RULE.finding(
        "warning" if library in analysis.reached else "note",
        [package(library.owner), effect.replace("_", "-")],
        f"{package(library.owner)} {_DOES[effect]} for the whole process",
        evidence=[
            f"{files[0]} sets that mode at load, and leaves it set:",
            f"  {code.described(instruction)}",
            f"also affected: {listing(map(leaf, files[1:]))}" if files[1:] else "",
        ],
        why=f"after {f'`import {module}`' if module else 'it is loaded'}, every package's "
        "arithmetic gives other results, in that thread and in those that it starts.",
        fix=[
            f"keep {flags} off the link line, which CFLAGS and CXXFLAGS reach too"
            if flags
            else None,
            f"{'or ' * bool(flags)}set the mode only around the computation, and restore it after",
        ],
        files=files,
        imports=(code.importing(analysis, one) for one, _ in changes),
    )


RULE = Rule("floating-point-mode", DOCUMENTATION, check)
