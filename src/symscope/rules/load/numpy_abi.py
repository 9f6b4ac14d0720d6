from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from symscope.findings.records import Finding, Remedy
from symscope.findings.rule import Rule, for_owner
from symscope.findings.wording import listing, package, release
from symscope.inputs.install.distribution import Distribution, holds_on
from symscope.loader.analysis import Analysis, Failure
from symscope.loader.contracts import numpy
from symscope.loader.model import BrokenContract, Library
from symscope.rules.causes import failures, installer

if TYPE_CHECKING:  # slow to import
    from packaging.requirements import Requirement

DOCUMENTATION = """A module was compiled for a NumPy whose C API the installed one does not offer.

A module that was built for NumPy 1 cannot be imported beside NumPy 2, and none can be imported
beside an older C API than it was built for. These are errors, whether it comes from C, Cython or
f2py. Code from pybind11 before 2.12, and from Rust's numpy crate, makes no such test: it imports
beside NumPy 2, and then misreads arrays. That is a warning.

Without a NumPy among the targets, the wheel's `Requires-Dist` is held to the same: it is an error
to admit NumPy 2 for a build that fails with it, and a warning to admit a NumPy that is too old. The
C API of a build for NumPy 1 is read from its code, on x86-64 and arm64.

Build against NumPy 2. The result also works with NumPy 1.
"""

_REBUILD = "build it against NumPy 2, which also works with NumPy 1"
_NUMPY_1 = [(1, minor) for minor in range(27)]
_Broken = list[tuple[BrokenContract, Failure]]


def check(analysis: Analysis) -> Iterator[Finding]:
    install = analysis.install
    groups: dict[tuple[Distribution | None, str], _Broken] = defaultdict(list)
    for fault, failure in failures.faults_of(analysis, BrokenContract):
        if fault.breach.term in (numpy.BUILT_FOR_1, numpy.NEEDS_NEWER):
            groups[fault.asker.library.owner, fault.breach.term].append((fault, failure))
    yield from (_breach(analysis, owner, broken) for (owner, _), broken in groups.items())
    builds: dict[Distribution, dict[Library, numpy.Build]] = defaultdict(dict)
    for library in analysis.subjects:
        if library.owner and (build := numpy.build_of(install, library)):
            builds[library.owner][library] = build
    installed = numpy.installed_release(install)
    for owner, own in builds.items():
        old = [library for library, build in own.items() if build.is_for_1]
        if installed is None and not install.is_environment:
            yield from _declared(analysis, owner, own)
        elif installed and installed >= numpy.NUMPY_2:
            is_told = (owner, numpy.BUILT_FOR_1) in groups
            if not (is_told or analysis.reached.isdisjoint(old)):
                yield _unnoticed(analysis, owner, old)


def _breach(analysis: Analysis, owner: Distribution | None, broken: _Broken) -> Finding:
    install, (fault, failure) = analysis.install, broken[0]
    installed = install.layout.distributions["numpy"]
    files = list(dict.fromkeys(analysis.display(f.asker.library) for f, _ in broken))
    if fault.breach.term == numpy.BUILT_FOR_1:
        built, cause = "NumPy 1", "NumPy 2 changed the layout of its structures."
        fix = [_back_to_1(analysis), _REBUILD]
    else:
        oldest = max(
            (f.breach.details[0] for f, _ in broken), key=lambda v: [*map(int, v.split("."))]
        )
        built, cause = f"NumPy {oldest} or later", "an older NumPy lacks part of that C API."
        ceiling = ",<2" if oldest.startswith("1.") else ""  # its neighbours may be for NumPy 1
        upgrade = installer.change(install, "upgrade NumPy", ("numpy", f">={oldest}{ceiling}"))
        if not ceiling and (old := _owners_with(analysis, lambda build: build.is_for_1)):
            upgrade = for_owner(
                f"install an older {package(owner)}, or upgrade NumPy with {listing(old)}"
            )
        fix = [upgrade, f"require numpy>={oldest}"]
    return RULE.finding(
        failures.severity_of(failure),
        [package(owner), fault.breach.term],
        f"{owner} was built for {built}, and {installed} is installed",
        evidence=[f"in {listing(files, 2)}"],
        why=f"{cause} {failures.consequence(analysis, failure)}",
        fix=fix,
        files=files,
        imports=failures.imports(broken),
        at_odds=[owner, installed],
        shared_cause=f"{installed} is installed, beside packages that were built for another NumPy",
    )


def _owners_with(analysis: Analysis, is_chosen: Callable[[numpy.Build], bool]) -> list[str]:
    builds = ((x, numpy.build_of(analysis.install, x)) for x in analysis.reached)
    return sorted({package(x.owner) for x, build in builds if build and is_chosen(build)})


def _back_to_1(analysis: Analysis) -> Remedy | None:
    """No command, where NumPy 1 would break others."""
    install, advice = analysis.install, "upgrade what was built for NumPy 1"
    wanted = {
        other.name: requirement
        for other in install.layout.distributions.values()
        if (requirement := other.dependencies(install.machine).get("numpy"))
    }
    series = [one for one in _NUMPY_1 if one >= numpy.first_release_for(install)]
    others = [name for name in wanted if not any(_admits([wanted[name]], one) for one in series)]
    others += _owners_with(analysis, lambda build: (build.oldest or (1,)) >= numpy.NUMPY_2)
    common = [one for one in series if _admits([*wanted.values()], one)]
    if others or not common:
        return for_owner(
            advice + f", since NumPy 2 is required by {listing(others)}" * bool(series and others)
        )
    ceiling = "<2" if common[-1] == _NUMPY_1[-1] else f"<1.{common[-1][1] + 1}"
    back = installer.change(install, f"{advice}, or go back to it", ("numpy", ceiling))
    return back or for_owner(f"{advice}, or pin numpy{ceiling}")


def _unnoticed(analysis: Analysis, owner: Distribution, old: list[Library]) -> Finding:
    install, files = analysis.install, list(map(analysis.display, old))
    installed = install.layout.distributions["numpy"]
    return RULE.finding(
        "warning",
        [owner.name, numpy.BUILT_FOR_1],
        f"{owner} was built for NumPy 1, and {installed} is installed",
        evidence=[f"in {listing(files, 2)}"],
        why="it imports all the same, and then fails on arrays or misreads their types.",
        fix=[_back_to_1(analysis), _REBUILD],
        files=files,
        imports=map(analysis.import_that_brings, old),
        at_odds=[owner, installed],
        shared_cause="packages that were built for NumPy 1 import, and may misread arrays",
    )


def _declared(
    analysis: Analysis, owner: Distribution, builds: dict[Library, numpy.Build]
) -> Iterator[Finding]:
    """For a wheel alone: whether pip may put it beside a NumPy that it cannot load with."""
    install = analysis.install
    named = [r for r in owner.requirements if canonicalize_name(r.name) == "numpy"]
    required = [r for r in named if holds_on(r, install.machine)]
    if not required:
        return
    shown = "numpy" + ",".join(filter(None, (str(r.specifier) for r in required)))
    old = [library for library, build in builds.items() if build.is_for_1]
    has_2 = install.machine.python.version >= (3, 9)
    if old and has_2 and any(_admits(required, (2, minor)) for minor in range(3)):
        failing = [
            x for x in old if builds[x].checks and (x.image.entry_points or builds[x].raises)
        ]
        files = list(map(analysis.display, failing or old))
        is_fatal = not analysis.reached.isdisjoint(failing)
        yield RULE.finding(
            "error" if is_fatal else "warning",
            [owner.name, numpy.BUILT_FOR_1],
            f"{owner} was built for NumPy 1, but `{shown}` admits NumPy 2",
            evidence=[f"in {listing(files, 2)}"],
            why="pip installs the latest NumPy with it, "
            + ("and the import then fails." if is_fatal else "whose arrays it then misreads."),
            fix=[_REBUILD, "or require numpy<2", for_owner("pin numpy<2")],
            files=files,
            imports=map(analysis.import_that_brings, failing),
        )
    # The modules of one wheel are compiled against one NumPy, and reading the version is slow.
    library = next((x for x in builds if builds[x].checks), None)
    oldest = library and numpy.oldest_release(install, library, builds[library])
    first = numpy.first_release_for(install)
    earlier = _NUMPY_1 + [(2, minor) for minor in range(40)]
    if library and oldest and any(first <= r < oldest and _admits(required, r) for r in earlier):
        yield RULE.finding(
            "warning",
            [owner.name, numpy.NEEDS_NEWER],
            f"{owner} was built for NumPy {release(oldest)} or later, but `{shown}` "
            "admits older ones",
            evidence=[f"in {analysis.display(library)}"],
            why="pip keeps an older NumPy that is already installed, and the import then fails.",
            fix=[f"require numpy>={release(oldest)}"],
            files=[analysis.display(library)],
        )


def _admits(requirements: list["Requirement"], series: tuple[int, ...]) -> bool:
    versions = (f"{release(series)}.{patch}" for patch in range(7))
    return any(all(r.specifier.contains(version) for r in requirements) for version in versions)


RULE = Rule("numpy-abi", DOCUMENTATION, check)
