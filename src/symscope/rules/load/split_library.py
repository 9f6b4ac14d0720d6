from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial

from packaging.utils import canonicalize_name

from symscope.binary.model import Trait
from symscope.binary.names import MANGLING_MARKS
from symscope.components.catalogue import Component, group
from symscope.findings.records import Finding, Severity
from symscope.findings.rule import Rule
from symscope.findings.wording import count, leaf, listing, package, possessive, samples
from symscope.inputs.install.distribution import Distribution
from symscope.loader.analysis import Analysis
from symscope.loader.model import Library, Outcome, Reason
from symscope.rules.causes import captures, versions
from symscope.rules.causes.captures import Cause

DOCUMENTATION = """Calls into one library go partly to one copy of it and partly to another.

Two packages each carry a copy of a library, and the loader gives some of one copy's names to the
other. Names that only the first copy has stay with it. An object made by one version is then used
by another, which corrupts memory at run time though the import works.

It is an error when the other copy is another package's. It is a warning within one package, with
a system library, in a plug-in, when importing a declared dependency first avoids it, or when the
split was fixed at link time: a binary defines most of a library and imports the rest from another
package's copy.

Hide the private copy (`-fvisibility=hidden`, `-Wl,--exclude-libs,ALL`, `-load_hidden`), or give
its symbols a prefix. If the half that stays is hidden or inlined, no table shows it, and the
finding is `interposed-library` instead.
"""

# Fewer definitions than this may be hooks or a plug-in's entry points, not a second copy.
_LEAST_DEFINED = 8


def check(analysis: Analysis) -> Iterator[Finding]:
    reported: set[tuple[Distribution | None, Component]] = set()
    for cause in captures.causes(analysis):
        reported |= {(cause.first.own.owner, component) for component in cause.components}
        if cause.is_split:
            yield _split_at_load(analysis, cause)
    for (owner, component), splits in _link_time_splits(analysis).items():
        if (owner, component) not in reported:
            yield _split_at_link(analysis, component, splits)


def _needs_dependency_first(analysis: Analysis, cause: Cause) -> bool:
    """Whether it happens only when a module is the first to load a declared dependency."""
    machine = analysis.install.machine
    return all(
        capture.reason is Reason.LOCAL_SCOPE
        and (importer := capture.load.request.owner)
        and package(capture.asker.owner) in importer.dependencies(machine)
        for capture in cause.captures
    )


def _split_at_load(analysis: Analysis, cause: Cause) -> Finding:
    first = cause.first
    image, winner = first.asker.image, analysis.display(first.winner)
    own = "its own copy" if first.own is first.asker else analysis.display(first.own)
    go, stay = (
        "goes" if len(first.taken) == 1 else "go",
        "stays" if len(first.kept) == 1 else "stay",
    )
    halves = [(first.taken, f"{go} to {winner}"), (first.kept, f"{stay} in {own}")]
    digits, width = max(len(f"{len(n):,}") for n, _ in halves), max(len(w) for _, w in halves)
    used = count(len(first.taken) + len(first.kept), "of its symbols", "of its symbols")
    others = [leaf(c.asker.name) for c in cause.captures if c.asker is not first.asker]
    is_certain = cause.is_between_packages and not _needs_dependency_first(analysis, cause)
    severity: Severity = "error" if is_certain else "warning"
    if not cause.is_reached:
        severity = "warning" if cause.is_between_packages else "note"
    return RULE.finding(
        severity,
        cause.subject,
        f"{cause.title} is split between two copies{captures.order_remark(analysis, cause)}",
        evidence=[
            f"{analysis.display(first.asker)} uses {used}:",
            *(
                f"  {len(n):>{digits},} {where:<{width}}   {samples(image, n)}"
                for n, where in halves
            ),
            f"also affected: {listing(others)}" if others else "",
            versions.of_copies(analysis, first.component, first.own, first.winner),
        ],
        why=f"{captures.mechanism(analysis, first)} "
        "What one copy creates, the other then works on.",
        fix=captures.advice(analysis, cause, is_note=severity == "note"),
        files=cause.files(analysis),
        symbols=cause.symbols,
        libraries=[component.name for component in cause.components],
        imports=cause.imports,
        at_odds=cause.at_odds,
        shared_cause=cause.shared(analysis),
        edits=captures.edits(analysis, cause),
    )


_LinkSplits = dict[tuple[Library, Library], set[bytes]]


def _link_time_splits(
    analysis: Analysis,
) -> dict[tuple[Distribution | None, Component], _LinkSplits]:
    """Binaries that define a library themselves, and yet import part of it from a rival copy."""
    borrowed: _LinkSplits = defaultdict(set)
    lends = cache(partial(_lends, analysis))
    c_names = cache(lambda library: _c_names(library, library.image.exports))
    for loaded, _, _ in analysis.distinctly_bound:
        asker = loaded.library
        for bindings in loaded.bindings if analysis.is_subject(asker) else ():
            lender = bindings.target
            is_bound = bindings.outcome is Outcome.BOUND and lender is not asker
            is_linked = is_bound and any(edge.target.library is lender for edge in loaded.edges)
            if is_linked and lender and lender.owner and lends(lender, asker.owner):
                borrowed[asker, lender] |= bindings.names - asker.exported
    found: dict[tuple[Distribution | None, Component], _LinkSplits] = defaultdict(dict)
    for (asker, lender), names in borrowed.items():
        # C++ code extends another library's namespace freely, so only C names tell.
        imported = group(asker.image, _c_names(asker, names))
        for component, own in imported.items():
            is_its_home = component.name.lower() in leaf(lender.name).lower()
            least = max(len(own), _LEAST_DEFINED)
            if not is_its_home and _count(component, asker, c_names(asker)) > least:
                found[asker.owner, component][asker, lender] = own
    return found


def _count(component: Component, holder: Library, c_names: list[bytes]) -> int:
    """How many are one library's, and strong. Finding the library of each would take far longer."""
    starts = (*component.prefixes, *component.names) if component.is_listed else [component.name]
    wanted = tuple(start.encode().lstrip(b"_") for start in starts)
    alike = {name for name in c_names if name.lstrip(b"_").startswith(wanted)}
    return len(group(holder.image, alike - holder.among(alike, Trait.VAGUE))[component])


def _lends(analysis: Analysis, lender: Library, borrower: Distribution | None) -> bool:
    """A library that only took the name of the asker's own copy was never on its link line."""
    namesakes = analysis.install.binaries_named(lender.name)
    declared = borrower.requirements if borrower and borrower.metadata else None
    is_related = declared is None or lender.owner is borrower or not analysis.install.is_environment
    is_related |= any(canonicalize_name(r.name) == package(lender.owner) for r in declared or ())
    return is_related and all(binary.owner is not borrower for binary in namesakes)


def _c_names(library: Library, names: Iterable[bytes]) -> list[bytes]:
    marks = tuple(map(library.image.raw_name, MANGLING_MARKS))
    return [name for name in names if not name.startswith(marks)]


def _split_at_link(analysis: Analysis, component: Component, splits: _LinkSplits) -> Finding:
    (asker, lender), names = max(splits.items(), key=lambda item: len(item[1]))
    defined = group(asker.image, asker.exported)[component]
    return RULE.finding(
        "warning",
        [package(asker.owner), component.name, package(lender.owner)],
        f"{possessive(package(asker.owner))} {component.name} was linked from two copies",
        evidence=[
            f"{analysis.display(asker)} defines {len(defined):,} of its symbols, but imports "
            f"{len(names):,} more",
            f"from {analysis.display(lender)}: {samples(asker.image, names)}",
        ],
        why=f"{leaf(lender.name)} came before the archive on the link line, so the linker took "
        f"from it what it had. A release of {package(lender.owner)} may change or drop them.",
        fix=[f"put {possessive(component.name)} archive before {leaf(lender.name)} when linking"],
        files=[
            analysis.display(library) for pair in ((asker, lender), *splits) for library in pair
        ],
        symbols=[name for own in splits.values() for name in own],
    )


RULE = Rule("split-library", DOCUMENTATION, check)
