from collections import defaultdict
from collections.abc import Iterator

from symscope.binary.names import library_stem
from symscope.findings.merging import SEVERITIES
from symscope.findings.records import Finding, Severity
from symscope.findings.rule import Rule, until_then
from symscope.findings.wording import count, leaf, listing, package, release, samples
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, MissingSymbols, MissingVersion
from symscope.platforms.machine import System
from symscope.platforms.promises import windows_dlls
from symscope.rules.causes import captures
from symscope.rules.causes.clashes import Clash, clashes

DOCUMENTATION = """Different libraries go by one name, and the first one loaded serves everyone.

A loader answers a request from what it has already loaded: by SONAME on glibc, by install name on
macOS, and by file name on Windows. If two packages bring different builds under one name, the
second package gets the first one's.

It is an error when the import then fails, and the finding says which order works. It is a warning
when the two export different names, and when a `msvcp140.dll` older than 14.40 reaches code whose
`std::mutex` it cannot lock; in an environment, that is an error too. It is a note when they look
alike, or when one is the system's. Identical files are never reported.

Give bundled libraries unique names, as auditwheel and delvewheel do.
"""

# From 14.40 on, std::mutex is initialised at compile time, which older DLLs take for garbage.
_FIRST_WITH_CONSTEXPR_MUTEX = (14, 40)


def check(analysis: Analysis) -> Iterator[Finding]:
    groups: dict[frozenset[str], list[Clash]] = defaultdict(list)
    for clash in clashes(analysis):
        groups[frozenset(package(x.owner) for x in (clash.wanted, clash.got))].append(clash)
    for packages, group in groups.items():
        group.sort(key=lambda c: SEVERITIES.index(_severity(analysis, c)))
        yield _finding(analysis, sorted(packages), group)


def _severity(analysis: Analysis, clash: Clash) -> Severity:
    if clash.fails:
        is_between_packages = clash.bringer.owner is not clash.load.request.owner
        is_between_packages |= clash.wanted.owner is not clash.got.owner
        return "error" if is_between_packages and not clash.load.request.guard else "warning"
    if _cannot_lock(clash):
        return "error" if analysis.install.is_environment else "warning"
    # The redistributable's builds are compatible by design, and so are a system's libraries.
    is_compatible = clash.name.lower() in windows_dlls("redistributable")
    is_compatible |= not (clash.wanted.owner and clash.got.owner)
    return "note" if is_compatible or clash.wanted.strong == clash.got.strong else "warning"


def _cannot_lock(clash: Clash) -> bool:
    version, used = clash.got.image.file_version, clash.asker.image.referenced
    is_old = version is not None and version < _FIRST_WITH_CONSTEXPR_MUTEX
    is_new_mutex = b"_Mtx_lock" in used and b"_Mtx_init_in_situ" not in used
    return clash.name.lower() == "msvcp140.dll" and is_old and is_new_mutex


def _described(analysis: Analysis, library: Library) -> str:
    if not library.owner:
        is_own = analysis.install.is_environment and library.binary
        return library.name if is_own else "the system's"
    version = library.image.file_version
    return analysis.display(library) + (f" ({release(version[:2])})" if version else "")


def _finding(analysis: Analysis, packages: list[str], group: list[Clash]) -> Finding:
    first = group[0]
    severity = _severity(analysis, first)
    worst = [clash for clash in group if _severity(analysis, clash) == severity]
    asker = first.asker.library
    own, other = map(analysis.import_that_brings, (asker, first.got))
    other = other if first.got.owner else first.bringer.imported or ""
    lacking = {
        (fault.asker.library, name)
        for clash in worst
        for fault in clash.load.faults
        if isinstance(fault, MissingSymbols)
        for name in fault.bindings.names
    }
    reverse = [clash for clash in worst if clash.got.owner is first.wanted.owner]
    reverse = [clash for clash in reverse if clash.got.owner]
    is_stranger = other and analysis.owner_of_module(other) is not asker.owner
    is_reversible = is_stranger and not reverse and captures.order_helps(analysis, own, other)
    system = analysis.install.machine.platform.system
    hint = {System.WINDOWS: ", as delvewheel does", System.MACOS: ""}.get(
        system, ", as auditwheel does"
    )
    names = listing(leaf(clash.name) for clash in worst)
    return RULE.finding(
        severity,
        [*packages, library_stem(min(clash.name for clash in worst)).lower()],
        f"{package(asker.owner)} gets {names} from {package(first.got.owner)}"
        + (f" when {other} is imported first" if other else ""),
        evidence=[
            f"{analysis.display(asker)} asks for {first.name}",
            f"  and gets   {_described(analysis, first.got)}",
            f"  instead of {_described(analysis, first.wanted)}",
        ],
        why="a library that is already loaded answers every later request for its name. "
        + _consequence(first, own)
        + (f" The other order {'fails' if first.fails else 'clashes'} too." if reverse else ""),
        fix=[
            f"give the bundled library a unique name{hint}" if first.wanted.owner else None,
            until_then(f"import {own} before {other}") if is_reversible else None,
        ],
        files=[
            analysis.display(library)
            for library in (
                asker,
                *(x for c in worst for x in (c.got, c.wanted, c.asker.library)),
                *sorted({library for library, _ in lacking}, key=lambda library: library.name),
            )
            if library.binary
        ],
        at_odds=[asker.owner, first.got.owner],
        libraries=[leaf(clash.name) for clash in worst],
        imports=[clash.load.request.imported for clash in worst],
        symbols=[name for _, name in lacking] or ([b"_Mtx_lock"] if _cannot_lock(first) else []),
    )


def _consequence(clash: Clash, own: str) -> str:
    for fault in clash.load.faults if clash.fails else ():
        if isinstance(fault, MissingSymbols):
            wanted = samples(fault.asker.image, fault.bindings.names, 1)
            return f"`import {own}` then fails, for want of {wanted.removesuffix(', …')}."
        if isinstance(fault, MissingVersion):
            return f"`import {own}` then fails, for want of version {fault.need.version}."
    if _cannot_lock(clash):
        return "This one predates 14.40, and crashes on a std::mutex from a newer compiler."
    different = len(clash.wanted.strong ^ clash.got.strong) if clash.wanted.binary else 0
    return (
        f"The two differ in {count(different, 'export')}."
        if different and clash.got.binary
        else "They may differ."
    )


RULE = Rule("library-name-clash", DOCUMENTATION, check)
