from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from symscope.binary.model import text
from symscope.findings.records import Finding, Severity
from symscope.findings.rule import Rule, for_owner
from symscope.findings.wording import listing, package
from symscope.loader.analysis import Analysis
from symscope.loader.contracts import pybind11
from symscope.loader.model import Library

DOCUMENTATION = """Two packages' pybind11 modules register the same C++ type.

Modules that were built with a compatible pybind11 share one table of types. If both bind a type,
the second import fails with `generic_type: type "X" is already registered!`.

It is an error when the symbols of both files show that they register it for the whole process. A
stripped file does not show whether the binding is `module_local`, so it is a warning when only one
file shows it, and a note when neither does. MSVC's files keep no such names.

Bind the type with `py::module_local()`, or import it from the other package.
"""

_Name = tuple[bytes, ...]
# By how many of the two files show that they register it.
_SEVERITY: tuple[Severity, ...] = ("note", "warning", "error")


def check(analysis: Analysis) -> Iterator[Finding]:
    install = analysis.install
    libraries = [loaded.library for loaded in analysis.coexisting if loaded.library.owner]
    if len({library.owner for library in libraries}) < 2:
        return
    sharing: dict[bytes, list[Library]] = defaultdict(list)
    for library in libraries:
        if internals := pybind11.internals_of(install, library):
            sharing[internals].append(library)
    for modules in sharing.values():
        if len({library.owner for library in modules}) > 1:
            yield from _among(analysis, modules)


def _among(analysis: Analysis, modules: list[Library]) -> Iterator[Finding]:
    types = {library: pybind11.types_of(analysis.install, library) for library in modules}
    binders: dict[_Name, list[Library]] = defaultdict(list)
    for library, own in types.items():
        for name in (own.registered | own.perhaps_registered) - own.local:
            binders[name].append(library)
    pairs: dict[tuple[Library, Library], list[_Name]] = defaultdict(list)
    for name in sorted(binders):
        first_of_each = {library.owner: library for library in reversed(binders[name])}
        for pair in combinations(sorted(first_of_each.values(), key=lambda x: x.name), 2):
            pairs[pair].append(name)
    for pair, names in pairs.items():
        shown = {name: sum(name in types[x].registered for x in pair) for name in names}
        most = max(shown.values())
        # A package that builds on another has its types without registering them.
        one, other = (library.owner for library in pair)
        is_related = any(
            package(b) in a.dependencies(analysis.install.machine)
            for a, b in ((one, other), (other, one))
            if a
        )
        if any(map(analysis.is_subject, pair)) and (most == 2 or not is_related):
            yield _finding(analysis, pair, [n for n in names if shown[n] == most], _SEVERITY[most])


def _finding(
    analysis: Analysis, pair: tuple[Library, Library], names: list[_Name], severity: Severity
) -> Finding:
    packages, spelt = sorted(package(x.owner) for x in pair), [b"::".join(name) for name in names]
    is_sure = severity == "error"
    return RULE.finding(
        severity,
        packages,
        f"{listing(packages)} {'both' if is_sure else 'may both'} register "
        f"{listing(map(text, spelt), 2)} with pybind11",
        evidence=[f"in {listing(map(analysis.display, pair))}"],
        why="they share pybind11's table of types, so whichever is imported second fails"
        + ("." if is_sure else ", unless one binding is module_local."),
        fix=[
            "bind the types with py::module_local()",
            for_owner("use them in separate processes, or change the release of one"),
        ],
        files=map(analysis.display, pair),
        symbols=spelt,
        imports=map(analysis.import_that_brings, pair),
        at_odds=[library.owner for library in pair],
    )


RULE = Rule("duplicate-type", DOCUMENTATION, check)
