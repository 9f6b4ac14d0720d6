from collections.abc import Iterator

from symscope.components.catalogue import group
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import count, leaf, listing, package, possessive, samples
from symscope.loader.absent import is_platform_name
from symscope.loader.analysis import Analysis
from symscope.loader.model import Reason
from symscope.rules.causes import captures, versions
from symscope.rules.causes.captures import Capture, Cause

DOCUMENTATION = """A package's private copy of a library is replaced by another copy.

Every reference that the loader decides goes to the other copy, so the package runs code that it
was neither built nor tested with. That works for as long as the two versions agree. Calls that
were inlined or hidden still run the private copy, and no table shows them.

It is a warning. It is a note when only a plug-in is affected, when a module itself brings both
copies, when one package has both and they export the same names, and when the names are the C
library's or the interpreter's, which packages often define as a fallback. Templates, inline
functions, type information, allocators and identical copies of one file are never reported.

Hide the private copy, or link it with `-Wl,-Bsymbolic`. A package that loads a library with
`RTLD_GLOBAL` should do so only for libraries that it means to share.
"""


def check(analysis: Analysis) -> Iterator[Finding]:
    return (_finding(analysis, c) for c in captures.causes(analysis) if not c.is_split)


def _finding(analysis: Analysis, cause: Cause) -> Finding:
    first = cause.first
    image, winner = first.asker.image, first.winner
    taken = {name for c in cause.captures if c.asker is first.asker for name in c.taken}
    is_fallback = not winner.owner and all(
        map(is_platform_name, map(image.plain_name, cause.symbols))
    )
    is_own_choice = all(map(_is_own_choice, cause.captures))
    own = "its own definitions" if first.own is first.asker else analysis.display(first.own)
    others = [leaf(c.asker.name) for c in cause.captures if c.asker is not first.asker]
    rival = "another copy" if winner.owner is first.own.owner else possessive(package(winner.owner))
    is_note = not cause.is_reached or is_fallback or is_own_choice
    return RULE.finding(
        "note" if is_note else "warning",
        cause.subject,
        f"{cause.title} is replaced by {rival}{captures.order_remark(analysis, cause)}",
        evidence=[
            f"{analysis.display(first.asker)} takes {count(len(taken), 'symbol')} from "
            f"{analysis.display(winner)}",
            f"instead of {own}: {samples(image, taken)}",
            f"also affected: {listing(others)}" if others else "",
            versions.of_copies(analysis, first.component, first.own, first.winner),
        ],
        why=f"{captures.mechanism(analysis, first)} It works only while the two copies agree.",
        fix=captures.advice(analysis, cause, is_note),
        files=cause.files(analysis),
        symbols=cause.symbols,
        libraries=[component.name for component in cause.components],
        imports=cause.imports,
        at_odds=cause.at_odds,
        shared_cause=cause.shared(analysis),
        edits=captures.edits(analysis, cause),
    )


def _is_own_choice(capture: Capture) -> bool:
    """Whether the package brings both copies itself, so that this is how it has always run."""
    is_one_package = capture.own.owner is capture.winner.owner
    if capture.reason is Reason.FLAT:
        return is_one_package and capture.scenario.is_plain
    if is_one_package and _is_same_library(capture):
        return True
    return capture.reason is Reason.LOCAL_SCOPE and (
        is_one_package or capture.asker is not capture.own
    )


def _is_same_library(capture: Capture) -> bool:
    """Whether the two files export the very same names of it."""
    differing = capture.own.strong ^ capture.winner.strong
    return not (
        differing
        if capture.is_whole_copy
        else group(capture.own.image, differing)[capture.component]
    )


RULE = Rule("interposed-library", DOCUMENTATION, check)
