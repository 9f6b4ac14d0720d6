from collections import defaultdict
from collections.abc import Iterator

from symscope.findings.records import Finding, Remedy
from symscope.findings.rule import Rule, until_then
from symscope.findings.wording import leaf, listing, package
from symscope.loader.analysis import Analysis, Failure
from symscope.loader.glibc import STATIC_TLS_SURPLUS
from symscope.loader.model import Library, NoStaticTls
from symscope.platforms.machine import System
from symscope.rules.causes import failures

DOCUMENTATION = """Initial-exec thread-local data does not fit in what is left for `dlopen`.

A library that reaches a thread-local variable at a fixed offset takes its whole TLS block from a
surplus of about 1,700 bytes that glibc sets aside at start-up. musl sets none aside. When it runs
out, the import fails with `cannot allocate memory in static TLS block`.

It is an error when a module fails alone, or after one other package. It is a warning when the
installed packages together need more than there is, and a note when one library takes more than a
quarter.

Compile with `-ftls-model=global-dynamic`, or shrink the thread-local data.
"""

_MODEL = "compile it, and any allocator in it, with -ftls-model=global-dynamic"
_FIX = f"{_MODEL}; or shrink its thread-local data"
_WAY_ROUND = until_then("set GLIBC_TUNABLES=glibc.rtld.optional_static_tls=65536")
_SURPLUS = f"glibc keeps about {STATIC_TLS_SURPLUS:,} bytes for all such libraries together."


def check(analysis: Analysis) -> Iterator[Finding]:
    groups: dict[tuple[str, ...], list[tuple[NoStaticTls, Failure]]] = defaultdict(list)
    for fault, failure in failures.faults_of(analysis, NoStaticTls):
        is_too_big = fault.holder.image.tls_size > STATIC_TLS_SURPLUS
        holders = [fault.holder] if is_too_big else [fault.holder, *fault.used_before]
        groups[tuple(sorted({package(x.owner) for x in holders}))].append((fault, failure))
    yield from (_exhausted(analysis, packages, found) for packages, found in groups.items())
    if not groups:
        yield from _crowded(analysis)


def _sizes(analysis: Analysis, libraries: list[Library]) -> list[str]:
    return [f"{x.image.tls_size:>6,} bytes  {analysis.display(x)}" for x in libraries[:6]]


def _exhausted(
    analysis: Analysis, packages: tuple[str, ...], found: list[tuple[NoStaticTls, Failure]]
) -> Finding:
    fault, failure = found[0]
    is_musl = analysis.install.machine.platform.system is System.MUSL
    holders = list(dict.fromkeys([fault.holder, *fault.used_before, *(f.holder for f, _ in found)]))
    name = f"{leaf(fault.holder.name)} of {package(fault.holder.owner)}"
    fix: list[Remedy | str]
    if is_musl:
        headline = f"{name} needs static TLS, which musl gives to no module"
        cause = "musl allows initial-exec TLS only in what the program itself links."
        fix = [_MODEL, until_then("use the manylinux wheel, on a system with glibc")]
    else:
        headline, cause = f"{name} has no room for static TLS", _SURPLUS
        fix = [_FIX, failures.workaround(failure) or _WAY_ROUND]
    return RULE.finding(
        failures.severity_of(failure),
        packages,
        headline,
        evidence=_sizes(analysis, holders),
        why=f"{cause} {failures.consequence(analysis, failure)}",
        fix=fix,
        imports=failures.imports(found),
        files=map(analysis.display, holders),
    )


def _crowded(analysis: Analysis) -> Iterator[Finding]:
    """Any two packages fit, but all of them may not."""
    scenarios = (*analysis.footprints.values(), *(s for s in analysis.scenarios if s.imports))
    # Of libraries with one SONAME, only the first is loaded. Modules are opened by path.
    by_name = {
        library.name if library.image.entry_points else library.image.name or library.name: library
        for scenario in scenarios
        for library in scenario.process.static_tls
    }
    holders = sorted(by_name.values(), key=lambda library: -library.image.tls_size)
    total = sum(library.image.tls_size for library in holders)
    own = [library for library in holders if analysis.is_subject(library)]
    if own and (total > STATIC_TLS_SURPLUS or own[0].image.tls_size > STATIC_TLS_SURPLUS // 4):
        packages = sorted({package(library.owner) for library in holders})
        yield RULE.finding(
            "warning" if total > STATIC_TLS_SURPLUS else "note",
            packages,
            f"static TLS can run out: {total:,} bytes go to {listing(packages)}",
            evidence=_sizes(analysis, holders),
            why=f"{_SURPLUS} Whichever is imported after that fails.",
            fix=[_FIX, _WAY_ROUND],
            files=map(analysis.display, holders),
        )


RULE = Rule("static-tls", DOCUMENTATION, check)
