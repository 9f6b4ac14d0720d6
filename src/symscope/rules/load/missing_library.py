import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from symscope.binary.names import has_repair_hash, library_stem
from symscope.components import suppliers
from symscope.components.system_libraries import system_library
from symscope.findings.edits import Edit
from symscope.findings.records import Finding, Location, Remedy
from symscope.findings.rule import Rule, for_owner, until_then
from symscope.findings.wording import leaf, listing, package
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.model import Binary, Install
from symscope.loader.absent import copies_in_reach, usual_supplier
from symscope.loader.analysis import Analysis, Failure, Impact
from symscope.loader.model import Edge, Loaded, MissingLibrary, Request, Source, Supplier, Via
from symscope.platforms.machine import System
from symscope.platforms.promises import macos_library
from symscope.platforms.python_api import is_libpython
from symscope.rules.causes import damage, failures, fix_command, installer, system_install

DOCUMENTATION = """A binary needs a library that the loader will not find.

The library is not installed and not among those that the platform tag promises, or it is installed
where no search path leads. In an environment, the real system's libraries count instead of the
tag's promise. Windows is taken to have the Visual C++ redistributable.

It is an error when an import or an installed script reaches the binary. It is a warning when the
load works once a dependency or a sibling module was imported, when a `try` hides the failure, and
when the library comes only from Homebrew or from a Linux desktop. Plug-ins and tools that no import
reaches get one note a package, or a warning if the package has no other native code.

For wheels, what a GPU driver or a dependency that you didn't give may supply is listed as
unchecked, and a library that Python code seeks on the system is a warning. In an environment on a
real system both are simply there or not. A submodule that lacks only an extra, a driver or another
conda package is a warning, if its package imports.

Bundle the library with auditwheel, delocate or delvewheel, or correct the run path.
`symscope tree` shows every place that was tried.
"""

_Missing = list[tuple[MissingLibrary, Failure]]
_DEBUG_RUNTIME = re.compile(r"((vcruntime|msvc[pr]|vcomp)[\d_]+|ucrtbase)d\.dll", re.IGNORECASE)
_REPAIR_TOOLS = {System.MACOS: "delocate-wheel", System.WINDOWS: "delvewheel repair"}


def check(analysis: Analysis) -> Iterator[Finding]:
    groups: dict[tuple[object, ...], _Missing] = defaultdict(list)
    first_keys: dict[tuple[object, ...], tuple[object, ...]] = {}
    for fault, failure in failures.faults_of(analysis, MissingLibrary):
        name = fault.edge.need.name
        # An unreadable file, one for another machine, and libpython have rules of their own.
        is_bad_file = failures.rejected_file(fault) or (fault.asker and is_libpython(name))
        if is_bad_file or failure.impact is Impact.UNREACHED:
            continue
        owner = failures.owner_of(fault, failure)
        is_installed = bool(_copies(analysis, name, owner))
        # A library that is nowhere is one cause, whoever asks. A bad path is its file's own fault.
        identity = (owner, name, fault.asker and fault.asker.library if is_installed else None)
        key = (owner, failure.impact, failure.guard, is_installed)
        groups[first_keys.setdefault(identity, key)].append((fault, failure))
    yield from (_not_found(analysis, missing) for missing in groups.values())
    yield from _found_by_luck(analysis)
    yield from _sought_on_the_system(analysis)
    yield from failures.unreached_notes(analysis, RULE, about_libraries=True)


def _copies(analysis: Analysis, name: str, owner: Distribution | None) -> list[Binary]:
    return list(filter(analysis.install.image_of, copies_in_reach(analysis.install, name, owner)))


def _not_found(analysis: Analysis, missing: _Missing) -> Finding:
    fault, failure = missing[0]
    layout = analysis.install.layout
    owner = failures.owner_of(fault, failure)
    names = list(dict.fromkeys(layout.display(f.edge.need.name) for f, _ in missing))
    askers = list(dict.fromkeys(failures.asker_name(analysis, *pair) for pair in missing))
    copies = [copy for f, _ in missing for copy in _copies(analysis, f.edge.need.name, owner)[:1]]
    is_luck = failure.impact is Impact.NEEDS_IMPORT and not failure.guard
    what = listing(map(leaf, names), 2)
    headline = (
        f"{leaf(askers[0])} finds {what} only after `import {failure.other}`"
        if is_luck
        else f"{package(owner)} cannot find {what}"
    )
    edits = [_edit_to_reach(analysis, f) for f, _ in missing]
    is_curable = None not in edits
    verb = "needs" if len(askers) == 1 else "need"
    subject = library_stem(askers[0]) if copies else library_stem(min(names))
    lenders = [layout.distributions.get(suppliers.supplying_project(n) or "") for n in names]
    owners = failures.involved(analysis, missing)
    return RULE.finding(
        failures.severity_of(failure),
        [package(owner), subject],
        headline,
        evidence=[
            f"{listing(askers, 2)} {verb} {listing(names, 6)}",
            _searched(analysis, fault.edge),
            f"installed at: {layout.display(copies[0].path)}" if copies else "",
            *damage.evidence(analysis.install, owners),
        ],
        why=f"{_cause(analysis, fault, copies)} {failures.consequence(analysis, failure)}",
        fix=[
            *_advice(analysis, missing, owners, copies),
            *(fix_command.advice(analysis, owner) if is_curable else ()),
            failures.workaround(failure),
        ],
        files=[*askers, *(layout.display(copy.path) for copy in copies)],
        libraries=map(leaf, names),
        imports=failures.imports(missing),
        edits=filter(None, edits),
        at_odds=[owner, *lenders]
        if (any(lenders) or copies or any(map(has_repair_hash, names)))
        and damage.deleted_by_leaf(analysis.install).keys().isdisjoint(map(leaf, names))
        else (),
        shared_cause=f"the system lacks {what}"
        if all(map(system_library, names)) and not copies
        else None,
    )


def _edit_to_reach(analysis: Analysis, fault: MissingLibrary) -> tuple[str, Edit] | None:
    """An edit that leads the loader to the copy in the asker's own package, if there is one."""
    install, name = analysis.install, fault.edge.need.name
    platform = install.machine.platform
    if not fault.asker or platform.system is System.WINDOWS or (platform.is_linux and "/" in name):
        return None
    copies = [
        binary
        for binary in install.binaries_named(name)
        if binary.owner is fault.asker.library.owner
        and binary.leaf == leaf(name)
        and install.image_of(binary)
    ]
    # Of several different builds, only the maintainer knows which is meant.
    if len({copy.content_key for copy in copies}) != 1:
        return None
    folder = posixpath.relpath(*map(posixpath.dirname, (copies[0].path, fault.asker.path)))
    return analysis.display(fault.asker.library), Edit(reach=frozenset([(name, folder)]))


def _searched(analysis: Analysis, edge: Edge) -> str:
    display = analysis.install.layout.display
    places = [
        place.entry or display(posixpath.dirname(place.path))
        for place, _, _ in edge.tried
        if place.via not in (Via.PATH, Via.SYSTEM, Via.DEFAULT, Via.CACHE)
    ]
    return f"searched: {listing(places, 4)}" if places else ""


def _cause(analysis: Analysis, fault: MissingLibrary, copies: list[Binary]) -> str:
    if rejected := fault.edge.rejected:
        return f"{analysis.install.layout.display(rejected.place.path)} is {rejected.verdict}."
    name = leaf(fault.edge.need.name)
    if copies:
        return f"no search path leads to {name}."
    if former := damage.deleted_by_leaf(analysis.install).get(name):
        return f"{name} is in the RECORD of {former}, but it is gone."
    if analysis.install.has_real_system:
        return f"{name} is neither installed nor on this system."
    return f"{name} is not installed, and the platform does not promise it."


def _advice(
    analysis: Analysis, missing: _Missing, owners: list[Distribution | None], copies: list[Binary]
) -> Iterator[Remedy | str | None]:
    install, (fault, failure) = analysis.install, missing[0]
    names = list(dict.fromkeys(leaf(f.edge.need.name) for f, _ in missing))
    is_condas = owners[0] and install.conda.package_of(owners[0])
    cures = list(filter(None, damage.remedies(install, owners)))
    former = filter(None, map(damage.deleted_by_leaf(install).get, names))
    if restore := installer.reinstall(install, former) or _restore_in_conda(install, names[0]):
        yield restore
    elif copies:
        yield from _how_to_reach(install, fault, copies[0])
        yield from cures
    else:
        if not (failure.load.request.from_system or is_condas):
            yield from _how_to_supply(install, fault.edge.need.name)
        yield from cures
        # A wheel's RUNPATH turns off the interpreter's path to conda's libraries.
        sees_conda = bool(is_condas or not fault.asker or fault.asker.image.runpaths is None)
        ways = () if cures else _how_to_get(install, owners[0], names, sees_conda)
        for remedy in filter(None, ways):
            is_lasting = failure.load.request.from_system
            yield remedy if is_lasting else until_then(remedy.text, remedy.command)


def _restore_in_conda(install: Install, name: str) -> Remedy | None:
    path = f"{install.layout.prefix}/lib/{name}"
    own = None if install.layout.tree.is_file(path) else install.conda.owner_of(path)
    command = own and installer.conda_command(
        install, "--force-reinstall", f"{own.name}={own.version}"
    )
    return for_owner("conda installed it, and it is gone", command) if command else None


def _how_to_get(
    install: Install, owner: Distribution | None, names: list[str], sees_conda: bool
) -> Iterator[Remedy | None]:
    """For the environment's owner."""
    if all(map(system_library, names)):
        yield from system_install.remedies(install, names, sees_conda)
        return
    unmet = damage.unmet(install, owner) if owner else {}
    absent = {name: r for name, r in unmet.items() if name not in install.layout.distributions}
    extra = usual_supplier(install, names[0], owner, ())
    is_private = has_repair_hash(names[0]) or suppliers.supplying_project(names[0])
    if own := owner and install.conda.package_of(owner):
        yield for_owner(
            f"install the conda package that has {names[0]}, which {own.name} leaves out"
        )
    elif absent:
        yield damage.meet(install, absent)
    elif extra and extra.source is Source.DEPENDENCY:
        yield for_owner(f"install {listing(extra.names, joint='or')}")
    elif extra and extra.source is Source.OUTSIDE:
        yield for_owner(f"install {extra.names[0]}, or a build of {package(owner)} that needs none")
    elif not (extra or is_private or install.machine.platform.system is System.WINDOWS):
        yield from system_install.remedies(install, names)


def _how_to_reach(install: Install, fault: MissingLibrary, copy: Binary) -> Iterator[str]:
    system, name = install.machine.platform.system, fault.edge.need.name
    folder = posixpath.dirname(copy.path)
    if fault.asker is None:
        yield "load it by its full path"
    elif system is System.WINDOWS:
        yield f"call os.add_dll_directory for {install.layout.display(folder)} first"
    else:
        origin = "@loader_path" if system is System.MACOS else "$ORIGIN"
        path = posixpath.relpath(folder, posixpath.dirname(fault.asker.path))
        yield f"link {leaf(fault.asker.path)} with the rpath {origin}/{path}".removesuffix("/.")
        if system is System.MACOS and not name.startswith("@rpath/"):
            yield f"and refer to the library as @rpath/{leaf(name)}"


def _how_to_supply(install: Install, name: str) -> Iterator[Remedy | str]:
    system = install.machine.platform.system
    shared = f"/usr/lib/{leaf(name)}"
    if system is System.MACOS and macos_library(shared, named_directly=False):
        yield f"link to the system's own {shared}"
    elif _DEBUG_RUNTIME.fullmatch(name):
        yield "build it in Release mode: only Visual Studio installs the debug runtime"
    elif strangers := [b for b in install.binaries_named(name) if b.owner and install.image_of(b)]:
        lender = package(strangers[0].owner)
        yield f"bundle it; or, if the one in {lender} is meant, depend on {lender} and import it"
    elif project := suppliers.supplying_project(name):
        yield f"it comes with {project}: depend on a release of {project} that has it"
    elif not suppliers.outside_supplier(name):
        yield f"bundle it ({_REPAIR_TOOLS.get(system, 'auditwheel repair')}), or link it statically"


def _found_by_luck(analysis: Analysis) -> Iterator[Finding]:
    """Libraries that many machines have, and that nothing promises."""
    groups: dict[tuple[Distribution | None, Supplier], list[tuple[Loaded, Edge]]] = defaultdict(
        list
    )
    for loaded, _, scenario in analysis.each_loaded():
        for edge in (
            loaded.edges if scenario.is_reached and analysis.is_subject(loaded.library) else ()
        ):
            supplier = edge.target.library.supplier
            is_luck = supplier and supplier.source in (Source.DESKTOP, Source.PACKAGE_MANAGER)
            if supplier and is_luck and not is_libpython(edge.need.name):
                groups[loaded.library.owner, supplier].append((loaded, edge))
    for (owner, supplier), needs in groups.items():
        askers = [analysis.display(loaded.library) for loaded, _ in needs]
        names = sorted({edge.need.name for _, edge in needs})
        is_desktop, source = supplier.source is Source.DESKTOP, supplier.names[0]
        them = "it" if len(names) == 1 else "them"
        yield RULE.finding(
            "warning",
            [package(owner), "desktop" if is_desktop else source],
            f"{package(owner)} needs {listing(map(leaf, names))} from {source}",
            evidence=[f"needed by {listing(askers, 2)}:", f"  {listing(names, 12)}"],
            why=f"the platform tag does not promise {them}, so the import "
            + ("can fail in a slim container." if is_desktop else f"fails without {source}."),
            fix=[
                "name the system packages in the install instructions"
                if is_desktop
                else f"bundle {them} with delocate-wheel",
                *system_install.remedies(analysis.install, names),
            ],
            files=askers,
            libraries=map(leaf, names),
        )


def _sought_on_the_system(analysis: Analysis) -> Iterator[Finding]:
    """For a wheel alone: the libraries that its Python code opens, and cannot do without."""
    groups: dict[Distribution | None, list[Request]] = defaultdict(list)
    for load in analysis.loads:
        supplier, request = load.root.target.library.supplier, load.request
        is_sought = supplier and supplier.source is Source.SYSTEM_PACKAGE and not request.guard
        if is_sought and analysis.is_asked_for(request.imported):
            groups[request.owner].append(request)
    for owner, requests in groups.items():
        tops = analysis.top_modules.get(owner, []) if owner else []
        # Its other modules are mostly bindings for other systems.
        main = [
            r
            for r in requests
            if analysis.is_explicit or r.imported in tops or system_library(r.name)
        ]
        names = list(dict.fromkeys(request.name for request in main or requests))
        layout, lines = analysis.install.layout, [r.line for r in main or requests if r.line]
        yield RULE.finding(
            "warning" if main else "note",
            [package(owner), "system"],
            f"{package(owner)} needs {listing(names)} from the system",
            evidence=[f"opened at {listing(failures.place(layout, line) for line in lines)}"],
            why=f"`import {(main or requests)[0].imported}` fails where that is not installed.",
            fix=[*system_install.remedies(analysis.install, names)],
            files=[Location(file=layout.display(line.path), line=line.number) for line in lines],
            libraries=names,
            imports=[request.imported for request in main or requests],
        )


RULE = Rule("missing-library", DOCUMENTATION, check)
