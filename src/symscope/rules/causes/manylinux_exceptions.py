"""Libraries and symbols that some systems with a tag's glibc lack, whatever their versions say."""

from collections import defaultdict
from collections.abc import Iterator

from symscope.binary.model import text
from symscope.findings.records import Finding
from symscope.findings.rule import Rule
from symscope.findings.wording import listing, package
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, Loaded
from symscope.platforms.machine import Release
from symscope.platforms.promises import manylinux_exceptions
from symscope.platforms.symbol_versions import is_promised


def check(analysis: Analysis, rule: Rule[Analysis]) -> Iterator[Finding]:
    install = analysis.install
    by_owner: dict[Distribution | None, dict[Library, set[bytes]]] = defaultdict(dict)
    for loaded, _, _ in () if install.has_real_system else analysis.each_loaded():
        library = loaded.library
        floor = install.floor_for(library.owner)
        if floor and analysis.is_subject(library) and library not in by_owner[library.owner]:
            by_owner[library.owner][library] = set(_unpromised(loaded, floor))
    for owner, uses in by_owner.items():
        if names := set().union(*uses.values()):
            users = [library for library in uses if uses[library]]
            yield _finding(analysis, rule, owner, users, names)


def _unpromised(loaded: Loaded, floor: Release) -> Iterator[bytes]:
    exceptions, image = manylinux_exceptions(), loaded.image
    used = {e.need.name.encode() for e in loaded.edges if e.target.library.is_promised}
    for bindings in loaded.bindings:
        if bindings.target and bindings.target.is_promised and not bindings.references.weak:
            used |= {name for name in exceptions if name in bindings.names}
    used &= exceptions.keys()
    for need in image.version_needs if used else ():
        if not is_promised(need.version, image.arch, floor):  # that has a finding already
            used -= {need.library.encode(), *need.names}
    return (name for name in used if (first := exceptions[name]) is None or first > floor)


def _finding(
    analysis: Analysis,
    rule: Rule[Analysis],
    owner: Distribution | None,
    users: list[Library],
    names: set[bytes],
) -> Finding:
    install = analysis.install
    claim = "manylinux_{}_{}".format(*install.floor_for(owner) or ())
    firsts = [manylinux_exceptions()[name] for name in names]
    fitting = max(filter(None, firsts)) if all(firsts) else None
    files = [analysis.display(library) for library in users]
    shown = listing(sorted(map(text, names)))
    libraries = {name for name in names if b".so" in name}
    return rule.finding(
        "error" if any(library in analysis.reached for library in users) else "note",
        [package(owner), install.machine.platform.arch, "unpromised"],
        f"{package(owner)} uses {shown}, which {claim} does not promise",
        evidence=[f"in {listing(files)}"],
        why="some systems with that glibc lack it, so auditwheel refuses the tag.",
        fix=[
            "link that library statically, or do without the function",
            fitting and "or tag the wheel manylinux_{}_{}".format(*fitting),
        ],
        files=files,
        symbols=names - libraries,
        libraries=map(text, libraries),
    )
