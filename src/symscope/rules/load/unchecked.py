"""What the inputs cannot settle: said once for each thing that would settle it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from symscope.findings.records import Unchecked
from symscope.findings.wording import count, leaf, listing, printable, release
from symscope.loader.analysis import Analysis, Impact, Scenario
from symscope.loader.model import Edge, MissingLibrary, Purpose, Source, Supplier, Via
from symscope.platforms import python_api
from symscope.rules.causes import code
from symscope.rules.causes.failures import faults_of, place
from symscope.rules.causes.flat_lookups import unlinked
from symscope.startup.steps import Line

_WARNED_OF = (Source.DESKTOP, Source.PACKAGE_MANAGER, Source.SYSTEM_PACKAGE)


@dataclass
class _Open:
    files: dict[str, None] = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)
    symbols: set[bytes] = field(default_factory=set)


def unchecked(analysis: Analysis) -> Iterator[Unchecked]:
    groups: dict[Supplier, _Open] = defaultdict(_Open)
    for load in analysis.loads:
        request, supplier = load.request, load.root.target.library.supplier
        is_subject = request.owner and not request.owner.companion
        if supplier and request.line and is_subject and not request.guard:
            groups[supplier].libraries.add(request.name)
            groups[supplier].files[analysis.install.layout.display(request.line.path)] = None
    for loaded, _, scenario in analysis.each_loaded():
        if not analysis.is_subject(loaded.library):
            continue
        for edge in loaded.edges:
            if supplier := edge.target.library.supplier or _assumption(edge, scenario):
                groups[supplier].libraries.add(edge.need.name)
                groups[supplier].files[analysis.display(loaded.library)] = None
        for bindings in loaded.bindings:
            if not bindings.supplier:
                continue
            warned_of = unlinked(loaded, bindings) if scenario.is_reached else set()
            if names := bindings.names - warned_of:
                groups[bindings.supplier].symbols |= names
                groups[bindings.supplier].files[analysis.display(loaded.library)] = None
    for supplier, found in _merged(groups).items():
        if supplier.source not in _WARNED_OF:
            yield _described(analysis, supplier, found)
    yield from _behind_others_faults(analysis)
    yield from _beyond_limits(analysis)
    yield from _newer_python(analysis)
    yield from code.unread(analysis)
    yield from _unknown_loads(analysis, {supplier.line for supplier in groups})
    yield from _not_given(analysis)
    yield from _lost_editables(analysis)


def _unknown_loads(analysis: Analysis, told: set[Line | None]) -> Iterator[Unchecked]:
    layout = analysis.install.layout
    limited = {line.path for line in analysis.unfollowed}
    for owner, line in analysis.unknown_loads.items():
        is_asked = analysis.is_explicit or not (owner and owner.companion)
        if is_asked and line not in told and line.path not in limited:
            yield Unchecked(
                id=f"start-up:{layout.display(line.path)}",
                message=printable(
                    f"{place(layout, line)} loads a library that could not be worked out"
                ),
                fix="only running the import settles it",
                files=(layout.display(line.path),),
                libraries=(),
            )


def _lost_editables(analysis: Analysis) -> Iterator[Unchecked]:
    layout = analysis.install.layout
    for path, cause in layout.lost_editables.items():
        if (owner := layout.owners.get(path)) and not owner.companion:
            yield Unchecked(
                id=f"editable:{owner.name}",
                message=printable(f"the editable install of {owner.name} was not read: {cause}"),
                fix="install it again, or give its folder or its wheel as a target",
                files=(layout.display(path),),
                libraries=(),
            )


def _not_given(analysis: Analysis) -> Iterator[Unchecked]:
    if modules := analysis.not_given:
        display = analysis.install.layout.display
        yield Unchecked(
            id="script-imports",
            message=printable(
                f"the script imports {listing(modules, 6)}, which no target supplies"
            ),
            fix="give those packages, or their environment, with --with",
            files=tuple(dict.fromkeys(display(line.path) for line in modules.values())),
            libraries=tuple(sorted(modules)),
        )


def _newer_python(analysis: Analysis) -> Iterator[Unchecked]:
    python = analysis.install.machine.python
    if python_api.is_too_new(python) and analysis.subjects:
        known = release(python_api.listed_versions()[-1])
        yield Unchecked(
            id="python:too-new",
            message=f"Python {python} is newer than symscope knows, so it is taken to import as "
            f"{known} does, and to have all of the C API that modules use",
            fix="upgrade symscope",
            files=(),
            libraries=(),
        )


def _beyond_limits(analysis: Analysis) -> Iterator[Unchecked]:
    layout = analysis.install.layout
    # What else a package may do is moot once its own import is known to fail.
    failing = {f.load.request.imported for f in analysis.failures if f.impact is Impact.CERTAIN}
    broken = {owner for owner, tops in analysis.top_modules.items() if failing.intersection(tops)}
    for line, limit in analysis.unfollowed.items():
        owner, file = layout.owners.get(line.path), layout.display(line.path)
        if owner not in broken and (analysis.is_explicit or not (owner and owner.companion)):
            yield Unchecked(
                id=f"limit:{file}",
                message=printable(f"{place(layout, line)} was not followed: {limit}"),
                fix="only running the import settles what it loads",
                files=(file,),
                libraries=(),
            )


def _behind_others_faults(analysis: Analysis) -> Iterator[Unchecked]:
    """A library that the interpreter or a companion lacks is no finding, but it may hide one."""
    reported = {fault.edge.need.name for fault, _ in faults_of(analysis, MissingLibrary)}
    libraries: set[str] = set()
    files: dict[str, None] = {}
    for load in analysis.loads:
        is_start = load.request.purpose is Purpose.PROGRAM and not load.request.owner
        if is_start and analysis.install.root and analysis.install.interpreter:
            continue  # `broken-install` tells of that
        if is_start or any(analysis.is_subject(loaded.library) for loaded in load.added):
            for fault in (fault for fault in load.faults if isinstance(fault, MissingLibrary)):
                if fault.asker and fault.edge.need.name not in reported:
                    libraries.add(leaf(fault.edge.need.name))
                    files[analysis.display(fault.asker.library)] = None
    if libraries:
        yield Unchecked(
            id="others-faults",
            message=printable(
                f"{listing(files, 2)} cannot find {listing(sorted(libraries))}, "
                "so some symbols could not be checked"
            ),
            fix="give that package as a target to see why",
            files=tuple(files),
            libraries=tuple(sorted(libraries)),
        )


def _assumption(edge: Edge, scenario: Scenario) -> Supplier | None:
    """The line that we couldn't follow, if a library was found only by trusting it."""
    owner = edge.target.library.owner
    is_assumed = edge.place and edge.place.via is Via.ASSUMED and scenario.is_reached
    line = scenario.process.findable.get(owner) if is_assumed and owner else None
    return Supplier(Source.START_UP, (), line) if line else None


def _merged(groups: Mapping[Supplier, _Open]) -> dict[Supplier, _Open]:
    """Join the dependencies, since one flag supplies them all. Those surely needed come first."""
    dependencies = sorted(
        (s for s in groups if s.source is Source.DEPENDENCY), key=lambda s: len(s.names)
    )
    merged = {supplier: found for supplier, found in groups.items() if supplier not in dependencies}
    names: list[str] = []
    whole = _Open()
    for supplier in dependencies:
        if not set(supplier.names) & set(names):
            names += supplier.names
        whole.files |= groups[supplier].files
        whole.libraries |= groups[supplier].libraries
        whole.symbols |= groups[supplier].symbols
    return ({Supplier(Source.DEPENDENCY, tuple(names)): whole} if names else {}) | merged


def _described(analysis: Analysis, supplier: Supplier, found: _Open) -> Unchecked:
    libraries = sorted(map(leaf, found.libraries))
    parts = [listing(libraries), count(len(found.symbols), "symbol") if found.symbols else ""]
    what = ", with ".join(filter(None, parts))
    users = f"{count(len(found.files), 'file')} need{'s' * (len(found.files) == 1)}"
    subject = "+".join(supplier.names)
    match supplier.source:
        case Source.DEPENDENCY:
            absent = listing(supplier.names, joint="or")
            message = f"{absent} was not given, and may supply what {users}: {what}"
            fix = f"pass {' '.join(f'--with {name}' for name in supplier.names[:3])}, or --deps"
            if any(owner.conda for owner in analysis.install.layout.distributions.values()):
                fix = "pass --with and their conda packages, or an environment that has them"
        case Source.START_UP if supplier.line:
            subject = analysis.install.layout.display(supplier.line.path)
            where = place(analysis.install.layout, supplier.line)
            message = f"{where} could not be followed, and may bring what {users}: {what}"
            fix = "only running the import settles it"
        case Source.SYSTEM:
            message = (
                f"macOS itself may define what {users}: {what} looked up in the flat namespace"
            )
            fix = "only a Mac settles it; or link to the library that has them"
        case _:
            message = f"{subject} may supply what {users}: {what}"
            fix = "check the installed environment on a machine that has it, or pass --sysroot"
    return Unchecked(
        id=f"{supplier.source.name.lower().replace('_', '-')}:{subject}",
        message=printable(message),
        fix=printable(fix),
        files=tuple(found.files),
        libraries=tuple(libraries),
    )
