"""Two OpenMP runtimes."""

from collections.abc import Iterator

from symscope.binary.names import library_stem
from symscope.findings.records import Finding
from symscope.findings.rule import Rule, until_then
from symscope.findings.wording import leaf, listing
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library
from symscope.platforms.machine import System

_OPENMP_FAMILIES = (
    ("LLVM or Intel", b"__kmpc_fork_call", ("libomp", "libomp140", "libiomp5", "libiomp5md")),
    ("GNU", b"GOMP_parallel_start", ("libgomp",)),
    ("Microsoft", b"_vcomp_fork", ("vcomp140",)),
)


def check(analysis: Analysis, rule: Rule[Analysis]) -> Iterator[Finding]:
    requested = {e.need.name.lower() for loaded in analysis.coexisting for e in loaded.edges}
    copies: dict[str, tuple[Library, str]] = {}
    for loaded in analysis.coexisting:
        library = loaded.library
        if family := _openmp_family(library):
            # Of files that answer to one name, only the first is loaded.
            name = (library.image.name or "").lower()
            is_shared = (
                name in requested and analysis.install.machine.platform.system is not System.MUSL
            )
            is_windows = analysis.install.machine.platform.system is System.WINDOWS
            key = leaf(library.name).lower() if is_windows else name if is_shared else library.name
            copies.setdefault(key, (library, family))
    fatal = [copy for copy in copies.values() if copy[1] == _OPENMP_FAMILIES[0][0]]
    shown = fatal if len(fatal) > 1 else list(copies.values())
    libraries = [library for library, _ in shown]
    if len(shown) < 2 or not _concerns_subject(analysis, libraries):
        return
    users = {library: _users(analysis, library) for library in libraries}
    packages = sorted({name for names in users.values() for name in names})
    yield rule.finding(
        "warning" if len(fatal) > 1 else "note",
        ["openmp", *packages],
        f"{len(shown)} OpenMP runtimes come into one process, with {listing(packages)}",
        evidence=[
            f"{_whereabouts(analysis, library)} ({family}), for {listing(users[library])}"
            for library, family in shown
        ],
        why="such a runtime aborts with `OMP: Error #15`, or crashes, when it meets another."
        if len(fatal) > 1
        else "each starts a thread for every core, so they slow each other down.",
        fix=[
            "have the packages share one runtime",
            until_then("use them in separate processes, or install them all from conda-forge"),
        ],
        files=[analysis.display(library) for library in libraries if library.binary],
    )


def _users(analysis: Analysis, library: Library) -> list[str]:
    askers = (
        x.library for x in analysis.coexisting if any(e.target.library is library for e in x.edges)
    )
    return sorted({x.owner.name for x in (library, *askers) if x.owner})


def _whereabouts(analysis: Analysis, library: Library) -> str:
    source = f" from {library.supplier.names[0]}" if library.supplier else ""
    return analysis.display(library) + source


def _concerns_subject(analysis: Analysis, libraries: list[Library]) -> bool:
    """A runtime from outside the wheels is the business of whoever asks for it."""
    users = (
        loaded.library
        for loaded in analysis.coexisting
        if any(not e.target.library.owner and e.target.library in libraries for e in loaded.edges)
    )
    return any(map(analysis.is_subject, (*libraries, *users)))


def _openmp_family(library: Library) -> str | None:
    stem = library_stem(library.name).lower()
    for family, entry_point, stems in _OPENMP_FAMILIES:
        if library.image.raw_name(entry_point) in library.image.exports or stem in stems:
            return family
    return None
