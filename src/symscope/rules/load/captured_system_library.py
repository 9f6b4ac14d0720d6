import re
from collections.abc import Iterator
from typing import NamedTuple

from symscope.binary.model import Trait
from symscope.binary.names import library_stem
from symscope.binary.source import Buffer
from symscope.components.catalogue import group
from symscope.findings.edits import Edit
from symscope.findings.merging import SEVERITIES
from symscope.findings.records import Finding, Severity
from symscope.findings.rule import Rule, until_then
from symscope.findings.wording import count, leaf, package, possessive, samples
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, Loaded, Outcome, Purpose, Reason
from symscope.rules.causes import fix_command

DOCUMENTATION = """A system library's calls to itself go to a package's stray copies.

On Linux, a system library that is loaded for a module is bound in that module's scope, where the
module and its bundled libraries come first. If they export pieces of that library, as a static
libstdc++ or a manylinux compiler's add-ons do, it runs half its own code and half theirs, for
every package that uses it afterwards.

It is an error when the two halves are known to disagree and another package uses them: an old
`std::random_device` crashes whoever constructs one with the old string ABI. It is a warning when
another package uses a part that keeps state, such as locales, exceptions or all of zlib, and a note
when none does. Functions that keep no state are not reported.

Link with `-Wl,--exclude-libs,ALL`. Until then, import the other package first.
"""

# The parts of the C++ runtime whose functions share private state.
_RANDOM_DEVICE = re.compile(rb"_ZNK?St13random_device")
_STATEFUL = (
    _RANDOM_DEVICE,
    re.compile(rb"_ZNK?St6locale|_ZNSt8ios_base4Init"),
    re.compile(
        rb"__cxa_(get_globals|throw|begin_catch|end_catch|(allocate|free)_exception)$|_Unwind_"
    ),
)
_CXX_RUNTIMES = ("libstdc++", "libgcc_s")
# It passes its argument on to the other ABI's, which a stray copy then answers.
_OLD_ABI_CONSTRUCTOR = b"_ZNSt13random_device7_M_initERKSs"


class _Capture(NamedTuple):
    system: Library
    stray: Library
    names: frozenset[bytes]
    victim: Library | None
    used: frozenset[bytes]  # what the victim takes from the system's library
    severity: Severity


def check(analysis: Analysis) -> Iterator[Finding]:
    found: dict[tuple[object, Library], list[_Capture]] = {}
    for system, stray, names in dict.fromkeys(_captured(analysis)):
        for capture in _harms(analysis, system, stray, names):
            if any(one and analysis.is_subject(one) for one in (stray, capture.victim)):
                found.setdefault((stray.owner, system), []).append(capture)
    for captures in found.values():
        yield _finding(analysis, min(captures, key=lambda one: SEVERITIES.index(one.severity)))


def _captured(analysis: Analysis) -> Iterator[tuple[Library, Library, frozenset[bytes]]]:
    for loaded, load, scenario in analysis.distinctly_bound:
        system = loaded.library
        if system.owner or load.request.purpose is Purpose.PROGRAM or not scenario.is_reached:
            continue
        taken: dict[Library, set[bytes]] = {}
        for bindings in loaded.bindings:
            stray = bindings.target
            if (
                stray
                and stray.owner
                and bindings.reason in (Reason.LOCAL_SCOPE, Reason.GLOBAL_SCOPE)
            ):
                own = bindings.names & system.exported
                taken.setdefault(stray, set()).update(
                    own - system.among(own, Trait.VAGUE | Trait.DATA)
                )
        for stray, names in taken.items():
            # A whole second build of the library is for the rules about copies.
            if names and library_stem(stray.name) != library_stem(system.name):
                yield system, stray, frozenset(names)


def _harms(
    analysis: Analysis, system: Library, stray: Library, names: frozenset[bytes]
) -> Iterator[_Capture]:
    is_runtime = library_stem(system.name) in _CXX_RUNTIMES
    if not is_runtime:
        names = frozenset().union(*group(system.image, names).values())
    for part in _STATEFUL if is_runtime else [re.compile(b"")]:
        if not (taken := frozenset(filter(part.match, names))):
            continue
        users = ((x.library, _used(x, system, part)) for x in analysis.coexisting)
        victims = [(x, used) for x, used in users if used and x.owner not in (None, stray.owner)]
        severity: Severity = "warning"
        if part is _RANDOM_DEVICE:
            victims = [(x, used) for x, used in victims if _OLD_ABI_CONSTRUCTOR in used]
            if not (
                victims
                and stray.binary
                and analysis.install.ask(stray.binary, _has_old_random_device)
            ):
                continue
            severity = "error"
        victim, used = victims[0] if victims else (None, frozenset[bytes]())
        yield _Capture(system, stray, taken, victim, used, severity if victim else "note")


def _used(loaded: Loaded, system: Library, part: re.Pattern[bytes]) -> frozenset[bytes]:
    bound = (b.names for b in loaded.bindings if b.target is system and b.outcome is Outcome.BOUND)
    return frozenset(name for names in bound for name in filter(part.match, names))


def _has_old_random_device(content: Buffer) -> bool:
    """The one that keeps a FILE. Its successor keeps a function, and names its sources."""
    return (
        content.find(b"/dev/urandom") >= 0
        and content.find(b"rand_s\0") < 0
        and content.find(b"rdseed\0") < 0
    )


def _finding(analysis: Analysis, capture: _Capture) -> Finding:
    system, stray, names, victim, used, severity = capture
    own = analysis.import_that_brings(stray)
    other = analysis.import_that_brings(victim) if victim else None
    name, file = leaf(system.name), analysis.display(stray)
    consequence = {
        "error": f"The two disagree, so after `import {own}`, {other} crashes when it uses them.",
        "warning": f"After `import {own}`, {other} works only while the two copies agree.",
        "note": "Nothing else here uses them, but another package may.",
    }
    return RULE.finding(
        severity,
        [package(stray.owner), library_stem(system.name)],
        f"the system's {name} runs {possessive(package(stray.owner))} copies of its own functions",
        evidence=[
            f"{name} takes {count(len(names), 'function')} from {file}:",
            f"  {samples(system.image, names)}",
            f"{analysis.display(victim)} then uses the system's {samples(victim.image, used)}"
            if victim
            else "",
        ],
        why=f"when {name} is first loaded, {leaf(file)} is searched before it. "
        + consequence[severity],
        fix=[
            f"link {leaf(file)} with -Wl,--exclude-libs,ALL, so that it exports nothing of {name}",
            until_then(f"import {other} before {own}") if other else None,
            *(fix_command.advice(analysis, stray.owner, [victim.owner]) if victim else ()),
        ],
        files=[file, *([analysis.display(victim)] if victim else [])],
        symbols=names,
        imports=[other],
        edits=[(file, Edit(withdraw=names))],
        at_odds=[stray.owner, victim and victim.owner],
    )


RULE = Rule("captured-system-library", DOCUMENTATION, check)
