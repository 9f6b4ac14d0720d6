"""Binaries for a later macOS than the tag's, by their own word or by the names that they use."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from symscope.binary.model import Image
from symscope.findings.records import Finding, Severity
from symscope.findings.rule import Rule
from symscope.findings.wording import count, leaf, listing, package, release, samples
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library
from symscope.platforms.machine import Release
from symscope.platforms.promises import macos_arrivals

_FIRST_WITH_CHAINED_FIXUPS = (10, 15)


class _TooNew(NamedTuple):
    library: Library
    needed: Release
    symbols: dict[bytes, Release]  # those that the tag's release lacks
    is_unparsable: bool
    is_reached: bool


def check(analysis: Analysis, rule: Rule[Analysis]) -> Iterator[Finding]:
    by_owner: dict[Distribution | None, list[_TooNew]] = defaultdict(list)
    for library in analysis.subjects:
        floor, image = analysis.install.floor_for(library.owner), library.image
        if not floor or image.os != "macOS":
            continue
        symbols = _newer_symbols(image, floor)
        needed = max([image.minimum_os or floor, *symbols.values()])
        if needed > floor:
            is_unparsable = image.chained_fixups and floor < _FIRST_WITH_CHAINED_FIXUPS
            found = _TooNew(library, needed, symbols, is_unparsable, library in analysis.reached)
            by_owner[library.owner].append(found)
    return (_finding(analysis, rule, found) for found in by_owner.values())


def _newer_symbols(image: Image, floor: Release) -> dict[bytes, Release]:
    """A weak import is how code tests for a new function, so only strong ones count."""
    imported = [
        name
        for group in image.references
        if group.need is not None and not group.weak
        if image.needs[group.need].name.startswith("/usr/lib/")
        for name in group.names
    ]
    arrivals = macos_arrivals()
    return {name: arrivals[name] for name in imported if arrivals.get(name, floor) > floor}


def _finding(analysis: Analysis, rule: Rule[Analysis], found: list[_TooNew]) -> Finding:
    found.sort(
        key=lambda x: (x.is_reached, x.is_unparsable, bool(x.symbols), x.needed), reverse=True
    )
    worst, owner = found[0], found[0].library.owner
    floor, needed = release(analysis.install.floor_for(owner) or ()), release(worst.needed)
    severity: Severity = "error" if worst.is_unparsable else "warning"
    files = [analysis.display(x.library) for x in found]
    used = samples(worst.library.image, worst.symbols)
    return rule.finding(
        severity if worst.is_reached else "note",
        [package(owner), analysis.install.machine.platform.arch],
        f"{package(owner)} claims macOS {floor}, but {leaf(files[0])} is for {needed}",
        evidence=[
            f"{count(len(files), 'file is', 'files are')} too new: {listing(files)}",
            f"{leaf(files[0])} uses {used}" if used else "",
        ],
        why=_consequence(worst),
        fix=[f"build all of it with MACOSX_DEPLOYMENT_TARGET={floor}, or raise the wheel's tag"],
        files=files,
        floors=[("macOS", x.needed) for x in found],
        symbols=[name for x in found for name in x.symbols],
    )


def _consequence(worst: _TooNew) -> str:
    if worst.is_unparsable:
        return "it has chained fixups, which dyld cannot parse before macOS 10.15."
    if worst.symbols:
        first = release(max(worst.symbols.values()))
        return f"before macOS {first}, it fails with `Symbol not found`."
    return "dyld loads it on older releases too, and it fails there if it uses anything new."
