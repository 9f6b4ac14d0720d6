"""What the rules about failed loads share: whose fault it is, and how much it matters."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from symscope.components.suppliers import supplying_project
from symscope.findings.records import Finding, Remedy, Severity
from symscope.findings.rule import Rule, until_then
from symscope.findings.wording import count, leaf, listing, package, samples
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.layout import Layout
from symscope.inputs.install.model import Binary
from symscope.loader.analysis import Analysis, Failure, Impact
from symscope.loader.model import (
    BrokenContract,
    Fault,
    Library,
    MissingLibrary,
    MissingSymbols,
    Verdict,
)
from symscope.rules.causes.plug_ins import can_never_bind
from symscope.startup.steps import Line

F = TypeVar("F", bound=Fault)


def faults_of(analysis: Analysis, kind: type[F]) -> Iterator[tuple[F, Failure]]:
    """The faults of one kind that the user asked about, the gravest first."""
    for failure in sorted(analysis.failures, key=lambda failure: -failure.impact):
        for fault in failure.load.faults:
            if isinstance(fault, kind) and _concerns_subject(analysis, fault, failure):
                yield fault, failure


def place(layout: Layout, line: Line) -> str:
    return f"{layout.display(line.path)}:{line.number}"


def owner_of(fault: Fault, failure: Failure) -> Distribution | None:
    return (fault.asker and fault.asker.library.owner) or failure.load.request.owner


def _concerns_subject(analysis: Analysis, fault: Fault, failure: Failure) -> bool:
    if failure.impact is Impact.AFTER_OTHER_PACKAGE:
        return True
    if failure.impact is Impact.CERTAIN and analysis.is_asked_for(failure.load.request.imported):
        return True
    owner, root = owner_of(fault, failure), failure.load.root.target.library
    if fault.asker is None:
        return not owner or owner in analysis.install.asked_for
    provider = fault.bindings.target if isinstance(fault, MissingSymbols) else None
    return (
        analysis.is_subject(fault.asker.library)
        or (analysis.is_subject(root) and owner is root.owner)
        or (provider is not None and analysis.is_subject(provider))
    )


def rejected_file(fault: MissingLibrary) -> Binary | None:
    """The installed file that would have served, were it readable and for this machine."""
    rejected = fault.edge.rejected
    is_bad = rejected and rejected.verdict in (Verdict.UNREADABLE, Verdict.OTHER_MACHINE)
    return (
        rejected.binary
        if rejected and is_bad and rejected.binary and rejected.binary.owner
        else None
    )


def severity_of(failure: Failure) -> Severity:
    if failure.impact is Impact.UNREACHED:
        return "note"
    return "error" if failure.impact >= Impact.AFTER_OTHER_PACKAGE else "warning"


def consequence(analysis: Analysis, failure: Failure) -> str:
    """What the user will see, as a sentence."""
    request = failure.load.request
    action = f"`import {request.imported}`" if request.imported else f"loading {leaf(request.name)}"
    caught = f"{place(analysis.install.layout, failure.guard)}" if failure.guard else ""
    if failure.dependent:
        user = place(analysis.install.layout, failure.dependent)
        return f"{caught} hides that, but {user} needs the library, so {action} fails."
    match failure.impact:
        case Impact.OPTIONAL:
            return f"So {action} fails, though the package itself imports."
        case Impact.UNREACHED:
            return "No import loads it, and whatever does will fail."
        case Impact.UNSEEN:
            return "No import is seen to load it, but it is the package's own native code."
        case Impact.CAUGHT:
            return f"The load is optional at {caught}, so it fails in silence."
        case Impact.NEEDS_IMPORT:
            silence = f" Otherwise {caught} hides the failure." if caught else ""
            return f"It loads only once {failure.other} has been imported.{silence}"
        case Impact.AFTER_SAME_PACKAGE | Impact.AFTER_OTHER_PACKAGE:
            reverse = {
                True: " The other order works.",
                False: " The other order fails too.",
                None: "",
            }
            return f"{action} fails after `import {failure.other}`.{reverse[failure.reverse_works]}"
    return f"So {action} fails."


def workaround(failure: Failure) -> Remedy | None:
    imported = failure.load.request.imported
    if failure.impact is Impact.NEEDS_IMPORT:
        return until_then(f"import {failure.other} first")
    if failure.reverse_works:
        return until_then(f"import {imported} before {failure.other}")
    return None


def imports(faults: Iterable[tuple[Fault, Failure]]) -> list[str | None]:
    """Those that fail. Where none is sure to, those that go without something."""
    found = [failure for _, failure in faults]
    failing = [failure for failure in found if failure.impact >= Impact.OPTIONAL]
    return [failure.load.request.imported for failure in failing or found]


def involved(
    analysis: Analysis, faults: Iterable[tuple[Fault, Failure]]
) -> list[Distribution | None]:
    """The packages that ask, and those whose libraries they load or seek."""
    found: list[Distribution | None] = []
    for fault, failure in faults:
        closure = fault.asker.closure() if fault.asker else ()
        found += [owner_of(fault, failure), *(loaded.library.owner for loaded in closure)]
        if isinstance(fault, MissingLibrary):
            lender = supplying_project(fault.edge.need.name) or ""
            found.append(analysis.install.layout.distributions.get(lender))
        found += [fault.breach.provider] if isinstance(fault, BrokenContract) else []
    return found


def asker_name(analysis: Analysis, fault: Fault, failure: Failure) -> str:
    """The binary that asked, or else the Python file."""
    request = failure.load.request
    if fault.asker:
        return analysis.display(fault.asker.library)
    return analysis.install.layout.display(request.line.path if request.line else request.name)


class _Unreached(NamedTuple):
    files: list[str]
    libraries: list[str]
    symbols: dict[Library, set[bytes]]


def unreached_notes(
    analysis: Analysis, rule: Rule[Analysis], about_libraries: bool
) -> Iterator[Finding]:
    """One note a package. It is `missing-library`'s if any library is missing."""
    by_owner: dict[Distribution | None, _Unreached] = defaultdict(lambda: _Unreached([], [], {}))
    graver = {
        fault.edge.need.name
        for fault, failure in faults_of(analysis, MissingLibrary)
        if failure.impact is not Impact.UNREACHED
    }
    for absent, failure in faults_of(analysis, MissingLibrary):
        is_new = not absent.edge.rejected and absent.edge.need.name not in graver
        if failure.impact is Impact.UNREACHED and is_new:
            found = by_owner[owner_of(absent, failure)]
            found.files.append(asker_name(analysis, absent, failure))
            found.libraries.append(leaf(absent.edge.need.name))
    for undefined, failure in faults_of(analysis, MissingSymbols):
        if failure.impact is Impact.UNREACHED and not can_never_bind(analysis, undefined):
            found = by_owner[owner_of(undefined, failure)]
            found.files.append(asker_name(analysis, undefined, failure))
            names = found.symbols.setdefault(undefined.asker.library, set())
            names |= undefined.bindings.names
    for owner, (files, libraries, symbols) in by_owner.items():
        if bool(libraries) == about_libraries:
            lacking = [f"{leaf(k.name)} lacks {samples(k.image, v, 1)}" for k, v in symbols.items()]
            yield rule.finding(
                "note",
                [package(owner), "unreached"],
                f"{package(owner)} has {count(len(set(files)), 'optional file')} that won't load",
                evidence=[
                    listing(files),
                    f"not found: {listing(sorted(libraries), 8)}" if libraries else "",
                    listing(lacking),
                ],
                why="no import is seen to load such a file, so whoever does may bring the rest.",
                fix=["bundle what is missing, or leave out of the wheel what needs it"],
                files=files,
                libraries=libraries,
                symbols=[name for names in symbols.values() for name in names],
            )
