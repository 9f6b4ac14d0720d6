"""A private libstdc++ whose unique symbols meet another copy's."""

from collections import defaultdict
from collections.abc import Iterator

from symscope.binary.model import Trait
from symscope.components.catalogue import is_standard
from symscope.findings.edits import Edit
from symscope.findings.records import Finding
from symscope.findings.rule import Rule, until_then
from symscope.findings.wording import count, listing, package, possessive, samples
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, Loaded
from symscope.platforms.machine import System
from symscope.platforms.promises import linux_library
from symscope.rules.causes import fix_command

_SONAME = "libstdc++.so.6"


def check(analysis: Analysis, rule: Rule[Analysis]) -> Iterator[Finding]:
    if analysis.install.machine.platform.system is not System.GLIBC:
        return
    users = [x.library for x in analysis.coexisting if _uses_shared_copy(x)]
    private = dict(_private_copies(analysis))
    by_owner: dict[Distribution | None, dict[Library, frozenset[bytes]]] = defaultdict(dict)
    for library, facets in private.items():
        by_owner[library.owner][library] = facets
    for own in by_owner.values():
        rivals = [x for x in (*users, *private) if x not in own and x.owner]
        if any(map(analysis.is_subject, (*own, *rivals))):
            yield _finding(analysis, rule, own, rivals)


def _uses_shared_copy(loaded: Loaded) -> bool:
    return any(edge.need.name == _SONAME for edge in loaded.edges)


def _private_copies(analysis: Analysis) -> Iterator[tuple[Library, frozenset[bytes]]]:
    """Each with the locale facets that it shares."""
    holders = [x for x in analysis.coexisting if x.library.with_traits(Trait.UNIQUE)]
    promise = linux_library(System.GLIBC, _SONAME) if holders else None
    exports = promise.exports if promise else {}
    facets = {name for name, traits in exports.items() if traits and name.endswith(b"2idE")}
    for loaded in holders:
        library = loaded.library
        unique = library.with_traits(Trait.UNIQUE) & facets
        shared = unique and unique & library.image.referenced
        is_private = library.image.name != _SONAME or _joins_another_copy(analysis, library)
        if shared and library.owner and is_private and not _uses_shared_copy(loaded):
            yield library, shared


def _joins_another_copy(analysis: Analysis, library: Library) -> bool:
    """Under the system's name it is the only copy, unless it is opened by its path."""
    processes = (s.process for s in analysis.scenarios if library in s.process.loaded)
    return library.owner is not None and any(
        _SONAME in process.names and process.names[_SONAME].library is not library
        for process in processes
    )


def _finding(
    analysis: Analysis,
    rule: Rule[Analysis],
    own: dict[Library, frozenset[bytes]],
    rivals: list[Library],
) -> Finding:
    first, facets = next(iter(own.items()))
    owner = package(first.owner)
    others = listing(package(rival.owner) for rival in rivals)
    return rule.finding(
        "warning" if rivals else "note",
        [owner, "libstdc++"],
        f"{possessive(owner)} private libstdc++ shares its state with any other copy",
        evidence=[
            f"{analysis.display(first)} exports {count(len(facets), 'unique symbol')}: "
            f"{samples(first.image, facets, 1)}",
            f"another libstdc++ comes with {others}" if rivals else "",
        ],
        why="glibc keeps one definition of a unique symbol for the whole process, even with "
        "RTLD_LOCAL. Streams and regular expressions may then throw std::bad_cast or crash.",
        fix=[
            "link with -Wl,--exclude-libs,ALL, or use the system's libstdc++",
            *(fix_command.advice(analysis, first.owner, [rivals[0].owner]) if rivals else ()),
            until_then(f"import {analysis.import_that_brings(first)} before other C++ modules"),
        ],
        files=[analysis.display(library) for library in (*own, *rivals[:1])],
        symbols=[name for names in own.values() for name in names],
        edits=[(analysis.display(x), _hiding_all(x, unique)) for x, unique in own.items()],
    )


def _hiding_all(library: Library, unique: frozenset[bytes]) -> Edit:
    """Half a C++ runtime must not meet the other half of another, so all of it is hidden."""
    promise = linux_library(System.GLIBC, _SONAME)
    known = promise.exports if promise else {}
    return Edit(
        hide=frozenset(name for name in library.exported if name in known or is_standard(name)),
        pin=unique,
    )
