from collections.abc import Iterator

from symscope.binary.macho.program import has_unset_slots
from symscope.binary.model import Image, Use
from symscope.findings.records import Finding
from symscope.findings.rule import Rule, until_then
from symscope.findings.wording import count, listing, package, release, samples
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library
from symscope.rules.causes import code

DOCUMENTATION = """Xcode 15.0's linker made a binary that crashes on a macOS that it claims.

For older deployment targets, that linker (ld 1015.7) leaves the pointers to weak definitions null.
Only the dyld of macOS 12 and later fills them in, so C++ code crashes on macOS 11 and earlier,
usually in its first initialiser. Apple lists it in the release notes as 114813650, and fixed it in
Xcode 15.1.

It is an error when an import reaches the file, and otherwise a warning. With `--platform` for
macOS 12 or later, it is not reported.

Link with Xcode 15.1 or later, or with `-Wl,-ld_classic`.
"""

_FAULTY_FROM, _FIXED_IN = (1000, 0), (1022, 0)
_ITS_SDK = (14, 0)
_FIRST_UNAFFECTED_MACOS = (12, 0)


def check(analysis: Analysis) -> Iterator[Finding]:
    by_owner: dict[str, list[Library]] = {}
    for library in analysis.subjects:
        floor = analysis.install.floor_for(library.owner) if library.image.os == "macOS" else None
        if floor and floor < _FIRST_UNAFFECTED_MACOS and _is_faulty(analysis, library):
            by_owner.setdefault(package(library.owner), []).append(library)
    return (_finding(analysis, *item) for item in by_owner.items())


def _weakly_bound(image: Image) -> frozenset[bytes]:
    return frozenset().union(*(g.names for g in image.references if g.use is Use.OVERRIDE))


def _is_faulty(analysis: Analysis, library: Library) -> bool:
    image = library.image
    if not (library.binary and _weakly_bound(image)):
        return False
    if image.linker_version:
        return _FAULTY_FROM <= image.linker_version < _FIXED_IN
    # A file for a macOS before 10.14 doesn't name its linker.
    return image.sdk == _ITS_SDK and bool(analysis.install.ask(library.binary, has_unset_slots))


def _finding(analysis: Analysis, owner: str, libraries: list[Library]) -> Finding:
    libraries.sort(key=lambda x: (x not in analysis.reached, -len(_weakly_bound(x.image))))
    first, files = libraries[0], [analysis.display(library) for library in libraries]
    floor, weak = release(analysis.install.floor_for(first.owner) or ()), _weakly_bound(first.image)
    linker = f" (ld {release(first.image.linker_version)})" if first.image.linker_version else ""
    return RULE.finding(
        "error" if first in analysis.reached else "warning",
        [owner, analysis.install.machine.platform.arch],
        f"{owner} claims macOS {floor}, but Xcode 15.0's linker{linker} made it crash before 12",
        evidence=[
            f"{files[0]} reaches {count(len(weak), 'weak definition')} through null pointers: "
            f"{samples(first.image, weak, 1)}",
            f"also affected: {listing(files[1:])}" if files[1:] else "",
        ],
        why="that linker leaves the pointers to dyld, which fills them in only from macOS 12 on.",
        fix=[
            "link with Xcode 15.1 or later, or with -Wl,-ld_classic; or raise the tag to macOS 12",
            until_then("use macOS 12 or later"),
        ],
        files=files,
        floors=[("macOS", _FIRST_UNAFFECTED_MACOS)],
        imports=(code.importing(analysis, library) for library in libraries),
    )


RULE = Rule("faulty-linker", DOCUMENTATION, check)
